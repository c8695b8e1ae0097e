/* spawn.c: helper programs on top of posix_spawn(). A child's output is captured in files in memory and not
 * in pipes, so that nobody has to read while it runs. */
#include "process/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "util/array.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/shell.h"
#include "util/text.h"
#include "util/variables.h"

#define CAPTURE_MAX_BYTES ((size_t)1 << 30)

static bool is_program(const char *cwd, const char *path)
{
	struct stat status;
	AUTO_FREE char *whole = cwd && *path != '/' ? text_printf("%s/%s", cwd, path) : text_copy(path);
	return stat(whole, &status) == 0 && S_ISREG(status.st_mode) && access(whole, X_OK) == 0;
}

/* Looks program up as a child with these variables would in the folder cwd. Either may be NULL for ours. */
static int find_program(const char *const *variables, const char *cwd, const char *program, char **ret_path)
{
	/* An empty entry of PATH is the working directory, and a name with a slash is not searched for. */
	const char *entry = strchr(program, '/') ? "" : variables_get(variables, "PATH") ?: "/bin:/usr/bin";

	for (;; entry++) {
		int length = (int)strcspn(entry, ":");
		AUTO_FREE char *path = text_printf("%.*s%s%s", length, entry, length ? "/" : "", program);
		if (is_program(cwd, path)) {
			*ret_path = TAKE(path);
			return 0;
		}
		entry += length;
		if (!*entry)
			return -ENOENT;
	}
}

int spawn_find(const char *program, char **ret_path)
{
	return find_program(NULL, NULL, program, ret_path);
}

int spawn_add_command(const char *line, const char *const *variables, struct arena *arena, string_list *words,
		      struct diag *diag)
{
	size_t first = words->count;
	AUTO_FREE char *found = NULL;

	TRY(shell_add_words(line, arena, words, diag));
	const char *program = words->items[first];
	if (!strchr(program, '/') && find_program(variables, NULL, program, &found) < 0) {
		words->count = first;
		string_list_extend(words, WORDS("/bin/sh", "-c", line));
	}
	return 0;
}

/* Returns 0 or a positive errno, as the posix_spawn functions do. */
static int arrange_files(posix_spawn_file_actions_t *actions, const struct spawn *spawn)
{
	const struct spawn_stream streams[] = { spawn->in, spawn->out, spawn->err };
	int error = 0;

	for (int fd = 0; fd < 3 && !error; fd++) {
		if (streams[fd].kind == SPAWN_NULL)
			error = posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
		else if (streams[fd].kind == SPAWN_FD)
			error = posix_spawn_file_actions_adddup2(actions, streams[fd].fd, fd);
	}
	/* Duplicating a descriptor onto itself clears its close-on-exec flag. */
	for (size_t i = 0; i < spawn->n_pass_fds && !error; i++)
		error = posix_spawn_file_actions_adddup2(actions, spawn->pass_fds[i], spawn->pass_fds[i]);
	if (spawn->cwd && !error)
		error = posix_spawn_file_actions_addchdir_np(actions, spawn->cwd);
	return error;
}

static void arrange_attributes(posix_spawnattr_t *attributes, const struct spawn *spawn)
{
	sigset_t signals;
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(attributes, &signals);
	if (spawn->default_signals)
		sigfillset(&signals);
	posix_spawnattr_setsigdefault(attributes, &signals);
	posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						     (spawn->own_group ? POSIX_SPAWN_SETPGROUP : 0));
}

int spawn_start(const struct spawn *spawn, pid_t *ret_pid, struct diag *diag)
{
	AUTO_ARRAY string_list environment = { 0 };
	AUTO_FREE char *found = NULL;
	variables_copy(&environment, spawn->variables);
	variables_change(&environment, spawn->env);

	/* posix_spawnp() searches our own PATH, whatever the child's is. */
	bool has_own_path = spawn->variables && !strchr(spawn->argv[0], '/');
	if (has_own_path && find_program(spawn->variables, spawn->cwd, spawn->argv[0], &found) < 0)
		return diag_fail(diag, -ENOENT, NULL, "cannot run '%s': %s", spawn->argv[0],
				 strerror(ENOENT));

	AUTO(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	AUTO(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	arrange_attributes(&attributes, spawn);

	int error = arrange_files(&actions, spawn);
	if (!error)
		error = (found ? posix_spawn : posix_spawnp)(ret_pid, found ?: spawn->argv[0], &actions,
							     &attributes, (char *const *)spawn->argv,
							     (char *const *)environment.items);
	errno = error;
	return error ? diag_errno(diag, NULL, "cannot run '%s'", spawn->argv[0]) : 0;
}

int spawn_wait(pid_t pid, struct diag *diag)
{
	int status;
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return diag_errno(diag, NULL, "cannot wait for process %d", pid);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int spawn_run(const struct spawn *spawn, struct diag *diag)
{
	pid_t pid;
	TRY(spawn_start(spawn, &pid, diag));
	return spawn_wait(pid, diag);
}

int spawn_memory_file(const void *bytes, size_t size, struct diag *diag)
{
	AUTO_CLOSE int fd = memfd_create("perfward", MFD_CLOEXEC);
	if (fd < 0 || file_write_all(fd, bytes, size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return diag_errno(diag, NULL, "cannot create a file in memory");
	return take_fd(&fd);
}

int capture_start(struct capture *capture, const struct spawn *spawn, const void *input, size_t input_size,
		  struct diag *diag)
{
	AUTO_CLOSE int in_fd = -1;
	AUTO_CLOSE int out_fd = -1;
	AUTO_CLOSE int err_fd = -1;
	struct spawn redirected = *spawn;

	if (input) {
		TRY(in_fd = spawn_memory_file(input, input_size, diag));
		redirected.in = SPAWN_TO(in_fd);
	}
	TRY(out_fd = spawn_memory_file(NULL, 0, diag));
	TRY(err_fd = spawn_memory_file(NULL, 0, diag));
	if (spawn->out.kind == SPAWN_NULL)
		redirected.out = SPAWN_TO(out_fd);
	if (spawn->err.kind == SPAWN_NULL)
		redirected.err = SPAWN_TO(err_fd);

	pid_t pid;
	TRY(spawn_start(&redirected, &pid, diag));
	*capture = (struct capture){ .pid = pid, .out_fd = take_fd(&out_fd), .err_fd = take_fd(&err_fd) };
	return 0;
}

static int read_back(int fd, char **ret, size_t *ret_size, struct diag *diag)
{
	lseek(fd, 0, SEEK_SET);
	return file_read_fd(fd, "a program's output", CAPTURE_MAX_BYTES, ret, ret_size, diag);
}

int capture_finish(struct capture *capture, struct diag *diag)
{
	AUTO_CLOSE int out_fd = capture->out_fd;
	AUTO_CLOSE int err_fd = capture->err_fd;

	capture->status = spawn_wait(capture->pid, diag);
	capture->pid = 0;
	TRY(capture->status);
	TRY(read_back(out_fd, &capture->out, &capture->out_size, diag));
	TRY(read_back(err_fd, &capture->err, NULL, diag));

	const char *trimmed = text_trim(capture->err);
	memmove(capture->err, trimmed, strlen(trimmed) + 1);
	return 0;
}

int capture_run(struct capture *capture, const struct spawn *spawn, struct diag *diag)
{
	TRY(capture_start(capture, spawn, NULL, 0, diag));
	return capture_finish(capture, diag);
}

void capture_free(struct capture *capture)
{
	if (capture->pid > 0) {
		struct diag ignored;
		kill(capture->pid, SIGKILL);
		spawn_wait(capture->pid, &ignored);
		close(capture->out_fd);
		close(capture->err_fd);
	}
	free(capture->out);
	free(capture->err);
	*capture = (struct capture){ 0 };
}
