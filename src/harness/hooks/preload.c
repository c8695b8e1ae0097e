/* preload.c: a hook's way in, and its end of the two pipes. The pipes are opened only when the harness has
 * been reached, and at high numbers, so that the test's own files get the descriptors of a plain run. */
#include "preload.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	ANSWER_BYTES = 5,
	MOST_DUE = 8,
	HIGH_FD = 250,
	PATIENCE_MS = 20 * 1000,
	VALUE_MAX = 512,
};

struct pipe_end {
	char path[VALUE_MAX];
	int fd;
};

static struct pipe_end control = { .fd = -1 }, ack = { .fd = -1 };
static bool is_silent;
static size_t due_bytes; /* of answers that have not been read */

static void take_variable(const char *name, char value[VALUE_MAX])
{
	snprintf(value, VALUE_MAX, "%s", getenv(name) ?: "");
	unsetenv(name);
}

static void fall_silent(void)
{
	is_silent = true;
}

/* Valgrind puts libraries of its own before ours. */
static void leave_preloads(void)
{
	char *libraries = getenv("LD_PRELOAD");
	Dl_info self;
	char *own = libraries && dladdr(&control, &self) ? strstr(libraries, self.dli_fname) : NULL;

	if (!own)
		return;

	const char *rest = own + strlen(self.dli_fname);
	if (*rest || own > libraries)
		memmove(*rest ? own : own - 1, *rest ? rest + 1 : rest, *rest ? strlen(rest) : 1);
	else
		unsetenv("LD_PRELOAD");
}

const char *preload_begin(void)
{
	static char setting[VALUE_MAX];
	const char *addressee = getenv(HOOK_SETTING) ?: "";
	size_t length = strlen(program_invocation_short_name);

	if (strncmp(addressee, program_invocation_short_name, length) != 0 || addressee[length] != '/')
		return NULL;
	leave_preloads();
	if (strcmp(getenv("LD_BIND_NOW") ?: "", HOOK_BINDS_NOW) == 0)
		unsetenv("LD_BIND_NOW");
	take_variable("PERFWARD_CASE_CTL", control.path);
	take_variable("PERFWARD_CASE_ACK", ack.path);
	take_variable(HOOK_SETTING, setting);
	pthread_atfork(NULL, NULL, fall_silent);
	return setting + length + 1;
}

/* This does not wait for the other side, but reads and writes will. */
static bool open_end(struct pipe_end *end, int mode)
{
	int fd = open(end->path, mode | O_CLOEXEC | O_NONBLOCK);

	end->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, HIGH_FD);
	if (end->fd < 0)
		end->fd = fd;
	else
		close(fd);
	return end->fd >= 0 && fcntl(end->fd, F_SETFL, 0) == 0;
}

/* The pipes are opened at the first line, and again if a case has closed all descriptors. One that is open
 * for reading too can never raise SIGPIPE. */
static bool send_line(const char *line, size_t size)
{
	return syscall(SYS_write, control.fd, line, size) >= 0 ||
	       (errno == EBADF && open_end(&control, O_RDWR) && open_end(&ack, O_RDONLY) &&
		syscall(SYS_write, control.fd, line, size) >= 0);
}

/* Who has answered once will answer again, or close the pipe. */
static bool await_answers(void)
{
	static bool has_answered;
	char answers[MOST_DUE * ANSWER_BYTES];

	if (!has_answered && poll(&(struct pollfd){ ack.fd, POLLIN, 0 }, 1, PATIENCE_MS) == 0)
		return false;
	has_answered = true;
	while (due_bytes > 0) {
		ssize_t size = read(ack.fd, answers, due_bytes);
		if (size == 0 || (size < 0 && errno != EINTR))
			return false;
		due_bytes -= size > 0 ? size : 0;
	}
	return true;
}

static void tell(const char *line, size_t size, bool waits)
{
	int saved_errno = errno;

	if (!is_silent && size > 0) {
		is_silent = !send_line(line, size);
		due_bytes += ANSWER_BYTES;
	}
	if (!is_silent && due_bytes > 0 && (waits || due_bytes == (size_t)MOST_DUE * ANSWER_BYTES))
		is_silent = !await_answers();
	errno = saved_errno;
}

void channel_choose(const char *name)
{
	/* A name that does not fit makes a line that is too long, which perfward refuses. */
	char line[2 * PIPE_BUF];
	char *end = stpcpy(line, *name ? "case " : "case");

	for (; *name && end < line + sizeof(line) - 3; name++) {
		if (*name == '\\' || *name == '\n')
			*end++ = '\\';
		*end++ = (char)(*name == '\n' ? 'n' : *name);
	}
	*end++ = '\n';
	tell(line, end - line, false);
}

void channel_count(bool on)
{
	channel_finish();
	tell(on ? "enable\n" : "disable\n", on ? strlen("enable\n") : strlen("disable\n"), true);
}

void channel_describe(const char *line)
{
	tell(line, strlen(line), false);
}

void channel_finish(void)
{
	tell(NULL, 0, true);
}

void preload_print(const char *line)
{
	syscall(SYS_write, STDOUT_FILENO, line, strlen(line));
}
