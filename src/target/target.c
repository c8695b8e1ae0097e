/* target.c: talks to the shell on a target. A request is one line of quoted words. Its answer is all that the
 * command prints, unencoded, followed by a random token and the command's status. */
#include "target/target.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "process/spawn.h"
#include "target/connection.h"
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

void target_hang_up(struct target *target)
{
	/* Closed for reading too, or an answer that nobody reads could keep the shell from cleaning up. */
	closep(&target->socket);
	if (target->pid > 0)
		target_reap(target->pid, CLEANUP_PATIENCE_MS);
	target->pid = 0;
}

/* Sets the cause to what went wrong, followed by what ssh, adb or the shell said. */
static void explain_link(struct target *target, const char *what, const char *hint, struct diag *diag)
{
	char log[sizeof(diag->cause)] = "";

	target_hang_up(target);
	char *said = pread(target->log_fd, log, sizeof(log) - 1, 0) > 0 ? text_trim(log) : log;
	for (char *end = said; (end = strpbrk(end, "\r\n"));)
		*end = ' ';
	diag_set(diag, hint, "%s %s%s%s", what, target->link.name, *said ? ": " : "", said);
}

int target_lost(struct target *target, struct diag *diag)
{
	explain_link(target, "lost the connection to", "this says nothing about the command; run it again",
		     diag);
	return -ECONNRESET;
}

/* The write function of target->requests. A plain write() would raise SIGPIPE once the link is gone. */
static ssize_t send_bytes(void *context, const char *bytes, size_t size)
{
	const struct target *target = context;
	for (size_t done = 0; done < size;) {
		ssize_t sent =
			TEMP_FAILURE_RETRY(send(target->socket, bytes + done, size - done, MSG_NOSIGNAL));
		if (sent < 0)
			return 0;
		done += sent;
	}
	return (ssize_t)size;
}

/* Sends what has been written to target->requests, copies the answer to out_fd, and returns its status.
 * Nothing follows an answer, so its trailer can only be at the very end. */
static int exchange(struct target *target, int out_fd, struct diag *diag)
{
	char buffer[CHUNK_BYTES + 1];
	int write_result = 0;

	if (fflush(target->requests) != 0 || ferror(target->requests))
		return target_lost(target, diag);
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
	/* A request is one line of words in single quotes, so a newline is spelled as the shell's $nl. */
	for (; *argv; argv++) {
		fputc('\'', target->requests);
		for (const char *c = *argv; *c; c++) {
			if (*c == '\'' || *c == '\n')
				fputs(*c == '\n' ? "'\"$nl\"'" : "'\\''", target->requests);
			else
				fputc(*c, target->requests);
		}
		fputs(argv[1] ? "' " : "'\n", target->requests);
	}
	return exchange(target, out_fd, diag);
}

static int read_answer(int fd, char **ret, size_t *ret_size, struct diag *diag)
{
	lseek(fd, 0, SEEK_SET);
	return file_read_fd(fd, "the target's answer", TEXT_MAX_BYTES, ret, ret_size, diag);
}

int target_capture(struct target *target, const char *const *argv, char **ret, struct diag *diag)
{
	AUTO_CLOSE int fd = -1;
	int status;

	TRY(fd = spawn_memory_file(NULL, 0, diag));
	TRY(status = target_execute(target, argv, fd, diag));
	TRY(read_answer(fd, ret, NULL, diag));
	return status;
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
	return read_answer(fd, ret, NULL, diag);
}

const char *target_perf(const struct target *target)
{
	return target->options->perf ?: "perf";
}

const char *target_rights_hint(const struct target *target)
{
	return target->link.kind->rights_hint;
}

static int start_link(struct target *target, struct diag *diag)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return diag_errno(diag, NULL, "cannot create a socket pair");
	AUTO_CLOSE int theirs = ends[1];
	target->socket = ends[0];
	target->requests =
		MEMORY_CHECK(fopencookie(target, "w", (cookie_io_functions_t){ .write = send_bytes }));
	setvbuf(target->requests, target->requests_buffer, _IOFBF, sizeof(target->requests_buffer));
	TRY(target->log_fd = spawn_memory_file(NULL, 0, diag));

	/* The login shell may be any shell, so it gets to see no more than this. */
	AUTO_ARRAY string_list argv = { 0 };
	string_list_extend(&argv, target->link.argv.items);
	string_list_add(&argv, target->link.kind->is_local ? "exec /bin/sh" : "exec sh");

	const struct spawn spawn = { .argv = argv.items,
				     .in = SPAWN_TO(theirs),
				     .out = SPAWN_TO(theirs),
				     .err = SPAWN_TO(target->log_fd),
				     .own_group = true,
				     .default_signals = true };
	return spawn_start(&spawn, &target->pid, diag);
}

/* Sends a script with its arguments. In braces, so that sh has read all of it before anything reads on. */
static int send_script(struct target *target, const char *arguments, const char *script, int out_fd,
		       struct diag *diag)
{
	fprintf(target->requests, "{ set -- %s\n%s}\n", arguments, script);
	return exchange(target, out_fd, diag);
}

/* The login makes the folder, and starts a second shell that reads the server from the connection. No su is
 * given a script as an argument, since those of Android do not agree on what their arguments mean. */
static int log_in(struct target *target, const char *folder_name, const char *root_shell, struct diag *diag)
{
	AUTO_FREE char *words = text_shell_join(WORDS(folder_name, target->token, root_shell));
	AUTO_FREE char *arguments =
		text_printf("\"${TMPDIR:-%s}\" %s", target->link.kind->temporary_dir, words);
	AUTO_FREE char *answer = NULL;
	AUTO_CLOSE int fd = -1;
	size_t size;

	TRY(fd = spawn_memory_file(NULL, 0, diag));
	TRY(send_script(target, arguments, target_script_login, fd, diag));
	TRY(read_answer(fd, &answer, &size, diag));

	/* Whatever else the login prints comes before the folder's name and its path. */
	const char *name = memmem(answer, size, folder_name, strlen(folder_name));
	if (!name)
		return -EPROTO;
	target->dir = arena_strdup(&target->arena, name + strlen(folder_name));
	AUTO_FREE char *of_server = text_shell_join(WORDS(target->dir, target->token));
	return send_script(target, of_server, target_script_server, -1, diag);
}

static int start_server(struct target *target, struct diag *diag)
{
	uint64_t random[2];
	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return diag_errno(diag, NULL, "cannot get random bytes");
	snprintf(target->token, sizeof(target->token), "%016" PRIx64, random[0]);
	AUTO_FREE char *folder_name = text_printf("perfward-%016" PRIx64, random[1]);

	const struct link_kind *kind = target->link.kind;
	const char *root_shell = target->options->as_root ? kind->root_shell : "";
	struct timeval patience = { .tv_sec = kind->is_local ? 0 : 2 * target->link.timeout_s };
	setsockopt(target->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (log_in(target, folder_name, root_shell, diag) < 0) {
		explain_link(target, "cannot start a shell on", kind->hint, diag);
		if (*root_shell && strstr(diag->cause, root_shell))
			diag_hint(diag, "--as-root needs '%s' to work there without a password", root_shell);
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

	TRY(link_parse(target, diag));
	TRY(start_link(target, diag));
	TRY(start_server(target, diag));
	*ret = TAKE(target);
	return 0;
}

void target_close(struct target *target)
{
	target_hang_up(target);
	fclosep(&target->requests);
	closep(&target->log_fd);
	array_free(&target->link.argv);
	arena_free(&target->arena);
	free(target);
}

static int ask(struct target *target, const char *const *argv, struct arena *arena, const char **ret,
	       struct diag *diag)
{
	AUTO_FREE char *answer = NULL;
	TRY(target_capture(target, argv, &answer, diag));
	*ret = arena_strdup(arena, text_trim(answer));
	return 0;
}

int target_describe(struct target *target, struct arena *arena, struct target_facts *ret, struct diag *diag)
{
	TRY(ask(target, WORDS("cat", "/proc/cpuinfo"), arena, &ret->cpuinfo, diag));
	TRY(ask(target, WORDS("ls", TARGET_PMU_FOLDER), arena, &ret->pmus, diag));
	ret->arm_events = "";
	if (strstr(ret->pmus, "armv"))
		TRY(ask(target, WORDS("eval", "cat " ARM_EVENT_FILES), arena, &ret->arm_events, diag));
	TRY(ask(target, WORDS("cat", "/proc/sys/kernel/osrelease"), arena, &ret->kernel, diag));
	TRY(ask(target, WORDS(target_perf(target), "--version"), arena, &ret->tools, diag));

	const char *version = text_after_prefix(ret->tools, "perf version ");
	if (version)
		ret->tools = arena_printf(arena, "perf %s", version);
	return 0;
}
