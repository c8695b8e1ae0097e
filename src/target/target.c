#include "target/target.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "process/spawn.h"
#include "target/shell.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/number.h"
#include "util/text.h"

#define TEXT_MAX_BYTES ((size_t)1 << 30)

enum {
	STATUS_BIAS = 1000, /* gives every status four digits */
	TRAILER_LENGTH = TARGET_TOKEN_LENGTH + sizeof("1000\n") - 1,
	CHUNK_BYTES = 1 << 16,
	CLEANUP_PATIENCE_MS = 15000,
	REAP_STEP_MS = 2,
};

void target_reap(pid_t pid, int64_t patience_ms)
{
	int64_t deadline_ns = clock_monotonic_ns() + patience_ms * NS_PER_MS;
	while (waitpid(pid, NULL, WNOHANG) == 0) {
		if (clock_monotonic_ns() >= deadline_ns && kill(-pid, SIGKILL) < 0)
			kill(pid, SIGKILL);
		poll(NULL, 0, REAP_STEP_MS);
	}
}

static void hang_up(struct target *target, int64_t patience_ms)
{
	if (target->pid <= 0)
		return;
	/* Closed altogether, so that an answer nobody will read cannot keep the other end from its cleaning.
	 */
	closep(&target->socket);
	target_reap(target->pid, patience_ms);
	target->pid = 0;
}

static int read_text(int fd, char **ret, struct diag *diag)
{
	lseek(fd, 0, SEEK_SET);
	return file_read_fd(fd, "the target's answer", TEXT_MAX_BYTES, ret, NULL, diag);
}

/* Sets the cause to what went wrong, followed by what ssh, adb or the shell said. */
static void explain_link(struct target *target, const char *what, const char *hint, struct diag *diag)
{
	AUTO_FREE char *log = NULL;

	hang_up(target, CLEANUP_PATIENCE_MS);
	char *said = read_text(target->log_fd, &log, diag) == 0 ? text_trim(log) : NULL;
	for (char *end = said; end && (end = strpbrk(end, "\r\n"));)
		*end = ' ';
	diag_set(diag, hint, "%s %s%s%s", what, target->link.name, said && *said ? ": " : "", said ?: "");
}

int target_lost(struct target *target, struct diag *diag)
{
	explain_link(target, "lost the connection to", "this says nothing about the command; run it again",
		     diag);
	return -ECONNRESET;
}

static int send_text(struct target *target, const char *text, struct diag *diag)
{
	for (size_t left = strlen(text); left;) {
		ssize_t sent = TEMP_FAILURE_RETRY(send(target->socket, text, left, MSG_NOSIGNAL));
		if (sent < 0)
			return target_lost(target, diag);
		text += sent;
		left -= sent;
	}
	return 0;
}

/* Returns the request's status. Nothing follows an answer, so its trailer can only be at the very end. */
static int receive_answer(struct target *target, int out_fd, struct diag *diag)
{
	char buffer[CHUNK_BYTES + 1];
	int write_result = 0;

	for (size_t filled = 0;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(target->socket, buffer + filled, CHUNK_BYTES - filled));
		if (got <= 0)
			return target_lost(target, diag);
		filled += got;
		if (filled < TRAILER_LENGTH)
			continue;

		size_t data = filled - TRAILER_LENGTH;
		if (out_fd >= 0 && write_result == 0)
			write_result = file_write_all(out_fd, buffer, data);
		memmove(buffer, buffer + data, TRAILER_LENGTH);
		filled = TRAILER_LENGTH;
		buffer[filled] = '\0';

		const char *status = text_after_prefix(buffer, target->token);
		if (!status)
			continue;
		errno = -write_result;
		if (write_result < 0)
			return diag_errno(diag, NULL, "cannot save what came from %s", target->link.name);
		return (int)strtol(status, NULL, 10) - STATUS_BIAS;
	}
}

int target_execute(struct target *target, const char *const *argv, int out_fd, struct diag *diag)
{
	AUTO_FREE char *words = text_shell_join(argv);

	/* A request is one line. A newline only ever stands between single quotes, so it can be spelled out.
	 */
	char *rest = words;
	for (const char *part; (part = strsep(&rest, "\n"));) {
		TRY(send_text(target, part, diag));
		TRY(send_text(target, rest ? "'\"$nl\"'" : "\n", diag));
	}
	return receive_answer(target, out_fd, diag);
}

int target_capture(struct target *target, const char *const *argv, char **ret, struct diag *diag)
{
	AUTO_CLOSE int fd = -1;
	int status;

	TRY(fd = spawn_memory_file(NULL, 0, diag));
	TRY(status = target_execute(target, argv, fd, diag));
	TRY(read_text(fd, ret, diag));
	return status;
}

int target_complaint(struct target *target, char **ret, struct diag *diag)
{
	TRY(target_capture(target, WORDS("complaint"), ret, diag));
	const char *trimmed = text_trim(*ret);
	memmove(*ret, trimmed, strlen(trimmed) + 1);
	return 0;
}

int target_signal(struct target *target, pid_t pid, int number, struct diag *diag)
{
	char process[NUMBER_TEXT_MAX];
	snprintf(process, sizeof(process), "%d", pid);
	/* By name, as the numbers differ between architectures. */
	TRY(target_execute(target, WORDS("kill", "-s", sigabbrev_np(number), process), -1, diag));
	return 0;
}

int target_fetch(struct target *target, const char *path, size_t offset, int out_fd, struct diag *diag)
{
	char from[NUMBER_TEXT_MAX];
	int status;

	snprintf(from, sizeof(from), "+%zu", offset + 1);
	TRY(status = target_execute(target, offset ? WORDS("tail", "-c", from, path) : WORDS("cat", path),
				    out_fd, diag));
	return status ? diag_fail(diag, -ENOENT, NULL, "cannot read '%s' on %s", path, target->link.name) : 0;
}

int target_fetch_text(struct target *target, const char *path, size_t offset, char **ret, struct diag *diag)
{
	AUTO_CLOSE int fd = -1;

	TRY(fd = spawn_memory_file(NULL, 0, diag));
	TRY(target_fetch(target, path, offset, fd, diag));
	return read_text(fd, ret, diag);
}

const char *target_perf(const struct target *target)
{
	return target->options->perf ?: "perf";
}

const char *target_path(struct target *target, const char *name)
{
	return arena_printf(&target->arena, "%s/%s", target->dir, name);
}

static int start_link(struct target *target, struct diag *diag)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return diag_errno(diag, NULL, "cannot create a socket pair");
	AUTO_CLOSE int theirs = ends[1];
	target->socket = ends[0];
	TRY(target->log_fd = spawn_memory_file(NULL, 0, diag));

	/* The login shell may be any shell, so it gets to see no more than this. */
	AUTO_ARRAY string_list argv = { 0 };
	string_list_extend(&argv, target->link.argv.items);
	string_list_add(&argv, target->link.kind->remote ? "exec sh" : "exec /bin/sh");

	const struct spawn spawn = { .argv = argv.items,
				     .in = SPAWN_TO(theirs),
				     .out = SPAWN_TO(theirs),
				     .err = SPAWN_TO(target->log_fd),
				     .own_group = true,
				     .default_signals = true };
	return spawn_start(&spawn, &target->pid, diag);
}

static int start_keeper(struct target *target, struct diag *diag)
{
	uint64_t random[2];
	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return diag_errno(diag, NULL, "cannot get random bytes");
	snprintf(target->token, sizeof(target->token), "%016" PRIx64, random[0]);

	const struct link_kind *kind = target->link.kind;
	const char *become = target->options->as_root ? kind->become_root : "";
	AUTO_FREE char *words = text_shell_join(WORDS(target->token, become, target_script_keeper));
	/* In braces, so that sh has read all of it before the keeper reads on. */
	AUTO_FREE char *script =
		text_printf("{ set -- \"${TMPDIR:-%s}/perfward-%016" PRIx64 "\" %s\n%s}\n",
			    kind->temporary_dir, random[1], words ?: "", target_script_login);

	/* Whatever the login prints comes before the first answer, and is dropped with it. */
	struct timeval patience = { .tv_sec = kind->remote ? 2 * target->link.timeout_s : 0 };
	setsockopt(target->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (send_text(target, script, diag) < 0 || receive_answer(target, -1, diag) < 0) {
		explain_link(target, "cannot start a shell on", kind->hint, diag);
		if (*become && strstr(diag->cause, become))
			diag_hint(diag, "--as-root needs '%s' to work there without a password", become);
		return -ECONNREFUSED;
	}
	setsockopt(target->socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0 }, sizeof(patience));
	return 0;
}

int target_open(const struct target_options *options, struct target **ret, struct diag *diag)
{
	AUTO_TARGET struct target *target = memory_alloc(1, sizeof(*target));
	*target = (struct target){ .options = options, .socket = -1, .log_fd = -1 };
	if (*target_perf(target) == '-')
		return diag_fail(diag, -EINVAL, "put ./ before it", "'%s' is not a program's name",
				 options->perf);

	AUTO_FREE char *dir = NULL;
	TRY(link_parse(options, &target->arena, &target->link, diag));
	TRY(start_link(target, diag));
	TRY(start_keeper(target, diag));
	TRY(target_capture(target, WORDS("where"), &dir, diag));
	target->dir = dir;
	arena_keep(&target->arena, &target->dir);
	*ret = TAKE(target);
	return 0;
}

void target_close(struct target *target)
{
	hang_up(target, CLEANUP_PATIENCE_MS);
	closep(&target->socket);
	closep(&target->log_fd);
	array_free(&target->link.argv);
	arena_free(&target->arena);
	free(target);
}
