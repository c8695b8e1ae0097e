/* googletest.c: the hook that reports the cases of a GoogleTest program. GoogleTest can stream its events to
 * a server that GTEST_STREAM_RESULT_TO names. The hook answers the question for that variable, and then
 * stands in for the socket, so no name is looked up and no socket is opened. Each write() is one event.
 *
 * What a process does only once would be charged to whichever case comes first. So counting pauses while a
 * function's static variable is initialised, and during pthread_once() on a static flag. */
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <netdb.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload.h"

#define HOST "perfward.invalid"

int __cxa_guard_acquire(void *guard);
void __cxa_guard_release(void *guard);
void __cxa_guard_abort(void *guard);

/* clang-format off */
#define STAND_INS(X) \
	X(__cxa_guard_acquire) X(__cxa_guard_release) X(__cxa_guard_abort) X(pthread_once) X(clone) X(waitpid) \
	X(write) X(getenv) X(getaddrinfo) X(freeaddrinfo) X(socket) X(connect)
/* clang-format on */
STAND_INS(KEEP_REAL)

enum {
	NO_FAMILY = INT_MAX,
	NO_FD = INT_MAX,
	MOST_SEGMENTS = 512,
	NAME_BYTES = 2048,
};

/* A case that has not passed. The events do not say whether it has failed or skipped itself. */
struct unpassed {
	struct unpassed *next;
	char name[];
};

static char suite[NAME_BYTES], full_name[2 * NAME_BYTES];
static struct unpassed *unpassed, *unpassed_before_suite;
static bool has_message;
static pid_t dying_pid;

static struct {
	uintptr_t start, size;
} segments[MOST_SEGMENTS];
static size_t n_segments;

/* These three belong together, and any thread may meet a first use. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int n_cases, n_first_uses; /* that are under way */

static void change(int cases, int first_uses)
{
	pthread_mutex_lock(&lock);

	bool was_on = n_cases > 0 && n_first_uses == 0;
	n_cases += cases;
	/* A first use that is still under way when a case begins must not hide that case. */
	n_first_uses = cases > 0 ? 0 : MAX(0, n_first_uses + first_uses);
	if (was_on != (n_cases > 0 && n_first_uses == 0))
		channel_count(!was_on);
	pthread_mutex_unlock(&lock);
}

/* The thread that held the lock at a fork does not exist in the child. */
static void renew_lock(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static int note_segments(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size, (void)context;
	for (int i = 0; i < object->dlpi_phnum && n_segments < MOST_SEGMENTS; i++)
		if (object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags & PF_W) {
			segments[n_segments].start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
			segments[n_segments++].size = object->dlpi_phdr[i].p_memsz;
		}
	return 0;
}

/* Looking for a function is a first use too. */
#define FIND_REAL(name) (void)REAL(name);

__attribute__((constructor)) static void begin(void)
{
	STAND_INS(FIND_REAL)
	preload_begin();
	pthread_atfork(NULL, NULL, renew_lock);
	dl_iterate_phdr(note_segments, NULL);
}

STAND_IN int __cxa_guard_acquire(void *guard)
{
	change(0, +1);

	int must_initialise = REAL(__cxa_guard_acquire)(guard);
	if (!must_initialise)
		change(0, -1);
	return must_initialise;
}

STAND_IN void __cxa_guard_release(void *guard)
{
	REAL(__cxa_guard_release)(guard);
	change(0, -1);
}

STAND_IN void __cxa_guard_abort(void *guard)
{
	REAL(__cxa_guard_abort)(guard);
	change(0, -1);
}

static bool is_static(const void *address)
{
	for (size_t i = 0; i < n_segments; i++)
		if ((uintptr_t)address - segments[i].start < segments[i].size)
			return true;
	return false;
}

static void end_first_use(const bool *unused)
{
	(void)unused;
	change(0, -1);
}

/* A flag that is part of an object guards ordinary work: std::async runs its whole task under one. */
STAND_IN int pthread_once(pthread_once_t *flag, void (*routine)(void))
{
	if (__atomic_load_n(flag, __ATOMIC_RELAXED) != PTHREAD_ONCE_INIT || !is_static(flag))
		return REAL(pthread_once)(flag, routine);
	change(0, +1);

	/* The routine may throw. */
	__attribute__((cleanup(end_first_use), unused)) const bool scope = true;
	return REAL(pthread_once)(flag, routine);
}

/* A death test of the style "threadsafe" starts the program anew, which registers every case. That child is
 * left out, or each new case would add to the test. GoogleTest ignores SIGPROF while it makes one. */
STAND_IN int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...)
{
	struct sigaction profiling;
	bool is_death_test = flags == SIGCHLD && sigaction(SIGPROF, NULL, &profiling) == 0 &&
			     profiling.sa_handler == SIG_IGN;
	va_list more;

	va_start(more, argument);
	void *parent_tid = va_arg(more, void *), *tls = va_arg(more, void *),
	     *child_tid = va_arg(more, void *);
	va_end(more);
	if (is_death_test)
		change(0, +1);

	int pid = REAL(clone)(routine, stack, flags, argument, parent_tid, tls, child_tid);
	dying_pid = is_death_test ? pid : dying_pid;
	return pid;
}

STAND_IN pid_t waitpid(pid_t pid, int *status, int options)
{
	pid_t ended = REAL(waitpid)(pid, status, options);

	if (ended > 0 && ended == dying_pid) {
		dying_pid = 0;
		change(0, -1);
	}
	return ended;
}

static void start_case(const char *name, int length)
{
	snprintf(full_name, sizeof(full_name), "%s.%.*s", suite, length, name);
	has_message = false;
	channel_choose(full_name);
	heap_level();
	change(+1, 0);
}

/* Under --gtest_repeat, one failure is enough. A failure always has a message. */
static void end_case(bool has_passed)
{
	change(-1, 0);
	for (const struct unpassed *earlier = unpassed; earlier; earlier = earlier->next)
		if (strcmp(earlier->name, full_name) == 0)
			return;
	channel_describe(has_passed ? "passed\n" : has_message ? "failed\n" : "skipped\n");

	size_t size = strlen(full_name) + 1;
	struct unpassed *item = has_passed || !has_message ? NULL : malloc(sizeof(*item) + size);
	if (item) {
		item->next = unpassed;
		memcpy(item->name, full_name, size);
		unpassed = item;
	}
}

/* In a suite that passes, a case that has not passed has skipped itself. */
static void end_suite(bool has_passed)
{
	while (has_passed && unpassed != unpassed_before_suite) {
		struct unpassed *item = unpassed;
		unpassed = item->next;
		channel_choose(item->name);
		channel_describe("skipped\n");
		free(item);
	}
	unpassed_before_suite = unpassed;
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* The line is a C++ string, so a NUL follows its line feed. What GoogleTest calls a case here is a suite. */
static void take_event(const char *line, const char *line_feed)
{
	const char *rest;

	if ((rest = after(line, "event=TestEnd&passed=")))
		end_case(*rest == '1');
	else if ((rest = after(line, "event=TestStart&name=")))
		start_case(rest, (int)(line_feed - rest));
	else if (after(line, "event=TestPartResult&"))
		has_message |= line_feed[-1] != '=';
	else if ((rest = after(line, "event=TestCaseStart&name=")))
		snprintf(suite, sizeof(suite), "%.*s", (int)(line_feed - rest), rest);
	else if ((rest = after(line, "event=TestCaseEnd&passed=")))
		end_suite(*rest == '1');
	else if (after(line, "event=TestProgramStart"))
		channel_choose("");
	else if (after(line, "event=TestProgramEnd"))
		channel_finish();
}

STAND_IN ssize_t write(int fd, const void *bytes, size_t size)
{
	if (fd != NO_FD)
		return REAL(write)(fd, bytes, size);

	int saved_errno = errno;
	take_event(bytes, (const char *)bytes + size - 1);
	errno = saved_errno;
	return (ssize_t)size;
}

/* GoogleTest asks once, before any case runs. */
STAND_IN char *getenv(const char *name)
{
	static char server[] = HOST ":0";
	static bool has_answered;

	if (has_answered || strcmp(name, "GTEST_STREAM_RESULT_TO") != 0)
		return REAL(getenv)(name);
	has_answered = true;
	return server;
}

static struct addrinfo no_address = { .ai_family = NO_FAMILY };

STAND_IN int getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
			 struct addrinfo **ret)
{
	if (!host || strcmp(host, HOST) != 0)
		return REAL(getaddrinfo)(host, port, hints, ret);
	*ret = &no_address;
	return 0;
}

STAND_IN void freeaddrinfo(struct addrinfo *addresses)
{
	if (addresses != &no_address)
		REAL(freeaddrinfo)(addresses);
}

STAND_IN int socket(int family, int type, int protocol)
{
	return family == NO_FAMILY ? NO_FD : REAL(socket)(family, type, protocol);
}

#ifndef __GLIBC__
#define __CONST_SOCKADDR_ARG const struct sockaddr *
#endif

STAND_IN int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	return fd == NO_FD ? 0 : REAL(connect)(fd, address, size);
}
