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
	VALUE_MAX = 256,
};

struct pipe_end {
	char path[VALUE_MAX];
	int fd;
};

static struct pipe_end control = { .fd = -1 }, ack = { .fd = -1 };
static bool is_silent;
static unsigned n_due; /* answers that have not been read */

static void take_variable(const char *name, char value[VALUE_MAX])
{
	snprintf(value, VALUE_MAX, "%s", getenv(name) ?: "");
	unsetenv(name);
}

static void fall_silent(void)
{
	is_silent = true;
}

const char *preload_begin(void)
{
	static char setting[VALUE_MAX];
	char *libraries = getenv("LD_PRELOAD");
	const char *others = libraries ? strchr(libraries, ':') : NULL;

	if (others)
		memmove(libraries, others + 1, strlen(others));
	else
		unsetenv("LD_PRELOAD");
	if (strcmp(getenv("LD_BIND_NOW") ?: "", HOOK_BINDS_NOW) == 0)
		unsetenv("LD_BIND_NOW");
	take_variable("PERFWARD_CASE_CTL", control.path);
	take_variable("PERFWARD_CASE_ACK", ack.path);
	take_variable(HOOK_SETTING, setting);
	pthread_atfork(NULL, NULL, fall_silent);
	return setting;
}

/* A pipe that is open for reading too can never raise SIGPIPE. */
static bool open_end(struct pipe_end *end)
{
	int fd = open(end->path, O_RDWR | O_CLOEXEC | O_NONBLOCK);

	end->fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, HIGH_FD);
	if (end->fd < 0)
		end->fd = fd;
	else
		close(fd);
	return end->fd >= 0;
}

/* The pipes are opened again if a case has closed all descriptors. */
static void send_line(const char *line, size_t size)
{
	if (is_silent)
		return;
	if (syscall(SYS_write, control.fd, line, size) < 0)
		is_silent = errno != EBADF || !open_end(&control) || !open_end(&ack) ||
			    syscall(SYS_write, control.fd, line, size) < 0;
	n_due++;
}

/* Returns whether the last answer was a yes. */
static bool await_answers(void)
{
	char answers[MOST_DUE * ANSWER_BYTES];
	size_t wanted = (size_t)n_due * ANSWER_BYTES;

	n_due = 0;
	for (size_t size = 0; size < wanted && !is_silent;) {
		int ready = poll(&(struct pollfd){ ack.fd, POLLIN, 0 }, 1, PATIENCE_MS);
		ssize_t more = ready > 0 ? read(ack.fd, answers + size, wanted - size) : ready;
		if (more > 0)
			size += more;
		else
			is_silent = more == 0 || errno != EINTR;
	}
	return !is_silent && wanted > 0 && answers[wanted - ANSWER_BYTES] == 'a';
}

static bool exchange(const char *line, size_t size, bool waits)
{
	int saved_errno = errno;

	if (size > 0)
		send_line(line, size);

	bool is_yes = (waits || n_due == MOST_DUE) && await_answers();
	errno = saved_errno;
	return is_yes;
}

bool channel_choose(const char *name)
{
	char line[PIPE_BUF];
	char *end = stpcpy(line, *name ? "case " : "case");

	for (; *name && end < line + sizeof(line) - 3; name++) {
		if (*name == '\\' || *name == '\n')
			*end++ = '\\';
		*end++ = (char)(*name == '\n' ? 'n' : *name);
	}
	*end++ = '\n';
	return exchange(line, end - line, true);
}

void channel_count(bool on)
{
	exchange(on ? "enable\n" : "disable\n", on ? strlen("enable\n") : strlen("disable\n"), true);
}

void channel_describe(const char *line)
{
	exchange(line, strlen(line), false);
}

void channel_finish(void)
{
	exchange(NULL, 0, true);
}

void preload_print(const char *line)
{
	syscall(SYS_write, STDOUT_FILENO, line, strlen(line));
}
