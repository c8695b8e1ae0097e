/* SPDX-License-Identifier: MIT */
/*
 * perfward/region.h: marks the part of a program that is to be counted. C99 or C++11, with nothing to link.
 *
 *	struct perfward_region region;
 *	perfward_region_open(&region);
 *	warm_up();
 *	PERFWARD_REGION_MEASURE(&region) {
 *		work();
 *	}
 *	perfward_region_close(&region);
 *
 * It speaks perf's control protocol, so it serves `perfward run --region` and `perf stat -D -1 --control`
 * alike. Without a channel in the environment every call does nothing. If the channel cannot be opened, or
 * the other side goes away, there is one warning on stderr and the program goes on.
 *
 * PERFWARD_REGION_CASE(&region, "name") is a region with a name, which gets a series of its own under
 * `perfward run --cases`. Anywhere else it is a region like the others.
 *
 * The switch is for the whole command, all threads and processes, so use it from one thread at a time.
 */
#ifndef PERFWARD_REGION_H
#define PERFWARD_REGION_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef __cplusplus
#include <exception>
#endif

/* After this long without an answer, the other side counts as gone. */
#ifndef PERFWARD_REGION_TIMEOUT_MS
#define PERFWARD_REGION_TIMEOUT_MS 3000
#endif

enum perfward_outcome {
	PERFWARD_UNTOLD, /* the case fares as the whole command does */
	PERFWARD_PASSED,
	PERFWARD_FAILED,
	PERFWARD_SKIPPED /* it gets no series */
};

/* Names that end in an underscore are private. */

/* A little more than perfward takes, so that it sees when a name has been cut, and refuses it. */
#define PERFWARD_REGION_LINE_ 4104

struct perfward_region_case_ {
	const char *line; /* that chooses it; NULL outside any case */
	unsigned long long iterations;
	enum perfward_outcome outcome;
};

/* The members are private. A zeroed one is closed. */
struct perfward_region {
	int control;
	int ack; /* -1 if the other side sends none */
	bool enabled;
	bool active;
	bool reads_too;    /* control is open for reading as well, so that a write can never raise SIGPIPE */
	bool awaits_cases; /* there is a channel for cases, which the first of them opens */
	bool knows_cases;  /* that is the one in use */
	bool only_cases;   /* nobody has asked for the regions without a name */
	struct perfward_region_case_ current;
};

extern int perfward_region_warned_;
__attribute__((weak)) int perfward_region_warned_; /* one for the whole program */

/* write(), poll() or read() at a region's edge. libc's own take some thirty instructions each, which would be
 * counted. */
#if defined(__linux__) && defined(__x86_64__) && !defined(__ILP32__)
#define PERFWARD_REGION_CALL_(name, first, second, third)              \
	__extension__({                                                \
		int result_ = SYS_##name;                              \
		__asm__ volatile("syscall"                             \
				 : "+a"(result_)                       \
				 : "D"(first), "S"(second), "d"(third) \
				 : "rcx", "r11", "memory");            \
		result_ < 0 ? (errno = -result_, -1) : result_;        \
	})
#else
#define PERFWARD_REGION_CALL_(name, first, second, third) name(first, second, third)
#endif

/* The same goes for calls in a build without optimisation. */
#define PERFWARD_REGION_EDGE_ static inline __attribute__((always_inline))

static inline void perfward_region_release_(struct perfward_region *region)
{
	if (region->control >= 0)
		close(region->control);
	if (region->ack >= 0)
		close(region->ack);
	region->control = region->ack = -1;
	region->enabled = region->active = region->reads_too = region->knows_cases = false;
}

static inline bool perfward_region_give_up_(struct perfward_region *region, const char *what, int error)
{
	if (!perfward_region_warned_)
		fprintf(stderr, "perfward: warning: regions are not marked: %s: %s\n", what, strerror(error));
	perfward_region_warned_ = 1;
	perfward_region_release_(region);
	return false;
}

static inline const char *perfward_region_variable_(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : "";
}

/* Takes fd over. An inherited number may since have come to mean one of the program's own files. */
static inline int perfward_region_adopt_(int fd)
{
	struct stat status;

	if (fd < 0)
		return -1;
	if (fstat(fd, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ||
	    S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
		close(fd);
		errno = EBADF;
		return -1;
	}
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

/* One end of the channel, from a descriptor's number or a FIFO's path. */
static inline int perfward_region_end_(const char *text, bool by_number, int mode)
{
	if (!by_number)
		return perfward_region_adopt_(open(text, mode | O_NONBLOCK));

	char *end;
	long number = strtol(text, &end, 10);
	int flags = *end || number < 0 || number > INT_MAX ? -1 : fcntl(number & INT_MAX, F_GETFL);

	errno = EBADF;
	if (flags < 0 || ((flags & O_ACCMODE) != mode && (flags & O_ACCMODE) != O_RDWR))
		return -1;
	return perfward_region_adopt_(dup(number & INT_MAX));
}

static inline bool perfward_region_has_listener_(const struct perfward_region *region)
{
	struct pollfd wanted = { region->control, POLLOUT, 0 };

	return poll(&wanted, 1, 0) == 1 && wanted.revents == POLLOUT;
}

/* Blocking SIGPIPE around each write would do as well, but those instructions would be counted. */
static inline void perfward_region_reopen_(struct perfward_region *region)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", region->control);

	int both_ways = perfward_region_adopt_(open(path, O_RDWR | O_NONBLOCK));
	if (both_ways >= 0) {
		close(region->control);
		region->control = both_ways;
		region->reads_too = true;
	}
}

/* Opens a channel in one of its two forms. Gives the name of the variable at fault, with errno; else "". */
static inline const char *perfward_region_try_(struct perfward_region *region, const char *control_name,
					       const char *ack_name, bool by_number)
{
	const char *ack = perfward_region_variable_(ack_name);
	char nothing = 0;

	region->control = perfward_region_end_(perfward_region_variable_(control_name), by_number, O_WRONLY);
	if (region->control < 0)
		return control_name;
	errno = EPIPE;
	if (!perfward_region_has_listener_(region))
		return control_name;
	if (!*ack)
		return "";

	/* The dynamic linker binds read() at its first call, which must not fall into a region. */
	region->ack = perfward_region_end_(ack, by_number, O_RDONLY);
	return region->ack < 0 || (read(region->ack, &nothing, 0) < 0 && errno != EAGAIN) ? ack_name : "";
}

static inline bool perfward_region_settle_(struct perfward_region *region, const char *fault)
{
	if (*fault)
		return perfward_region_give_up_(region, fault, errno);
	perfward_region_reopen_(region);
	return true;
}

static inline bool perfward_region_connect_(struct perfward_region *region)
{
	bool has_numbers = *perfward_region_variable_("PERF_CTL_FD") != '\0';
	bool has_paths = *perfward_region_variable_("PERF_CTL_FIFO") != '\0';

	if (!has_numbers && !has_paths)
		return false;

	/* A program in between may have closed the descriptors, as Python's subprocess does. */
	const char *fault =
		has_numbers ? perfward_region_try_(region, "PERF_CTL_FD", "PERF_ACK_FD", true) : "";
	if (has_paths && (*fault || !has_numbers)) {
		perfward_region_release_(region);
		fault = perfward_region_try_(region, "PERF_CTL_FIFO", "PERF_ACK_FIFO", false);
	}
	return perfward_region_settle_(region, fault);
}

/* For a socket, or a pipe that could not be opened again. */
static inline bool perfward_region_send_carefully_(struct perfward_region *region, const char *text,
						   size_t size)
{
	if (send(region->control, text, size, MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
		return true;
	if (errno != ENOTSOCK)
		return false;
	errno = EPIPE;
	return perfward_region_has_listener_(region) && write(region->control, text, size) > 0;
}

PERFWARD_REGION_EDGE_ bool perfward_region_await_ack_(struct perfward_region *region)
{
	/* One long wait, since waking up now and then would add to the count. But signals must not renew it
	 * for ever: after the first, the waits are short, and each signal uses up a millisecond. */
	int wait_ms = PERFWARD_REGION_TIMEOUT_MS;

	for (int left_ms = wait_ms; left_ms > 0; left_ms--, wait_ms = 100) {
		struct pollfd wanted = { region->ack, POLLIN, 0 };
		char answer[5]; /* and no more, which could be the answer to another process */
		int ready = PERFWARD_REGION_CALL_(poll, &wanted, 1, wait_ms);

		if (ready == 0)
			left_ms -= wait_ms - 1;
		if (ready <= 0)
			continue;

		/* A single byte is the NUL that a client which reads lines left behind. */
		ssize_t size = PERFWARD_REGION_CALL_(read, region->ack, &answer[0], sizeof(answer));
		if (size > 1)
			return true;
		if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN))
			return perfward_region_give_up_(region, "the other side is gone", EPIPE);
	}
	return perfward_region_give_up_(region, "the other side does not answer", ETIMEDOUT);
}

PERFWARD_REGION_EDGE_ bool perfward_region_tell_(struct perfward_region *region, const char *text,
						 size_t size)
{
	if (region->reads_too ? PERFWARD_REGION_CALL_(write, region->control, text, size) < 0
			      : !perfward_region_send_carefully_(region, text, size))
		return perfward_region_give_up_(region, "the other side is gone", errno);
	return region->ack < 0 || perfward_region_await_ack_(region);
}

/* Opens the channel that PERF_CTL_FD and PERF_ACK_FD, else PERF_CTL_FIFO and PERF_ACK_FIFO, name. Says if it
 * did. */
static inline bool perfward_region_open(struct perfward_region *region)
{
	int saved_errno = errno;

	memset(region, 0, sizeof(*region));
	region->control = region->ack = -1;
	region->awaits_cases = *perfward_region_variable_("PERFWARD_CASE_CTL") != '\0';
	region->enabled = perfward_region_connect_(region);
	errno = saved_errno;
	return region->enabled;
}

/* Whether there is a working channel. */
static inline bool perfward_region_enabled(const struct perfward_region *region)
{
	return region->enabled;
}

/* Whether counting is switched on. */
static inline bool perfward_region_active(const struct perfward_region *region)
{
	return region->active;
}

/* Switches counting on, and returns when it is on. Says if this call did it. */
static inline bool perfward_region_start(struct perfward_region *region)
{
	if (!region->enabled || region->active || (region->only_cases && !region->current.line))
		return false;
	region->active = true;
	return perfward_region_tell_(region, "enable\n", 7);
}

/* Switches counting off. Says if this call did it. */
static inline bool perfward_region_stop(struct perfward_region *region)
{
	if (!region->active)
		return false;
	region->active = false;
	return perfward_region_tell_(region, "disable\n", 8);
}

/* Goes on after a stop. The stretches add up. */
static inline bool perfward_region_resume(struct perfward_region *region)
{
	return perfward_region_start(region);
}

/* Stops, and closes its own copies of the channel. It can be opened again. */
static inline void perfward_region_close(struct perfward_region *region)
{
	perfward_region_stop(region);
	region->awaits_cases = false;
	if (region->enabled)
		perfward_region_release_(region);
}

struct perfward_region_scope_ {
	struct perfward_region *region;
	bool started;
	bool pending;
};

static inline struct perfward_region_scope_ perfward_region_enter_(struct perfward_region *region)
{
	struct perfward_region_scope_ scope = { region, perfward_region_start(region), true };

	return scope;
}

static inline void perfward_region_leave_(const struct perfward_region_scope_ *scope)
{
	if (scope->started)
		perfward_region_stop(scope->region);
}

/* Counts the statement or block that follows, however it is left. These nest. `break` leaves just this block.
 */
#define PERFWARD_REGION_MEASURE(region) PERFWARD_REGION_NUMBERED_(region, __LINE__)
#define PERFWARD_REGION_NUMBERED_(region, line) PERFWARD_REGION_SCOPE_(region, line)
#define PERFWARD_REGION_SCOPE_(region, line)                                                    \
	for (struct perfward_region_scope_ perfward_scope_##line                                \
	     __attribute__((cleanup(perfward_region_leave_))) = perfward_region_enter_(region); \
	     perfward_scope_##line.pending; perfward_scope_##line.pending = false)

/* Inside a case: says that its work has been done so many times more. Its counts are divided by the sum. */
static inline void perfward_region_iterations(struct perfward_region *region, unsigned long long iterations)
{
	region->current.iterations += iterations;
}

/* Inside a case: says how it has fared. */
static inline void perfward_region_outcome(struct perfward_region *region, enum perfward_outcome outcome)
{
	region->current.outcome = outcome;
}

/* Says whether the channel for cases is in use. A program without cases never opens it. */
static inline bool perfward_region_connect_cases_(struct perfward_region *region)
{
	if (!region->awaits_cases)
		return region->knows_cases;
	region->awaits_cases = false;
	region->only_cases = !region->enabled;
	perfward_region_release_(region);
	region->enabled = region->knows_cases = perfward_region_settle_(
		region, perfward_region_try_(region, "PERFWARD_CASE_CTL", "PERFWARD_CASE_ACK", false));
	return region->enabled;
}

static inline void perfward_region_say_(struct perfward_region *region, const char *line)
{
	if (region->knows_cases)
		perfward_region_tell_(region, line, strlen(line));
}

static inline void perfward_region_spell_(char line[PERFWARD_REGION_LINE_], const char *name)
{
	char *end = line + strlen("case ");

	memcpy(line, "case ", sizeof("case "));
	for (; *name && end < line + PERFWARD_REGION_LINE_ - sizeof("\\n\n"); name++) {
		if (*name == '\\' || *name == '\n')
			*end++ = '\\';
		*end++ = *name == '\n' ? 'n' : *name;
	}
	memcpy(end, "\n", sizeof("\n"));
}

static inline void perfward_region_describe_(struct perfward_region *region)
{
	static const char *const outcomes[] = { "", "passed\n", "failed\n", "skipped\n" };
	char line[sizeof("iterations 18446744073709551615\n")];

	if (region->current.iterations) {
		snprintf(line, sizeof(line), "iterations %llu\n", region->current.iterations);
		perfward_region_say_(region, line);
	}
	if (region->current.outcome > PERFWARD_UNTOLD && region->current.outcome <= PERFWARD_SKIPPED)
		perfward_region_say_(region, outcomes[region->current.outcome]);
}

struct perfward_region_case_scope_ {
	struct perfward_region_scope_ plain; /* all that it is, if nobody has asked for cases */
	bool is_named;
	bool was_active;
	struct perfward_region_case_ outer;
};

/* line must last until the case is left. */
PERFWARD_REGION_EDGE_ struct perfward_region_case_scope_
perfward_region_enter_case_(struct perfward_region *region, const char *name,
			    char line[PERFWARD_REGION_LINE_])
{
	struct perfward_region_case_scope_ scope = { { region, false, true }, false, false, region->current };
	int saved_errno = errno;

	if (name && *name && (region->awaits_cases || region->knows_cases)) {
		scope.was_active = perfward_region_stop(region);
		scope.is_named = perfward_region_connect_cases_(region);
	}
	if (scope.is_named) {
		struct perfward_region_case_ inner = { line, 0, PERFWARD_UNTOLD };

		if (!region->current.line)
			perfward_region_say_(region, "claim\n");
		region->current = inner;
		perfward_region_spell_(line, name);
		perfward_region_say_(region, line);
	}
	errno = saved_errno;
	scope.plain.started = perfward_region_start(region);
	return scope;
}

static inline void perfward_region_leave_case_(const struct perfward_region_case_scope_ *scope)
{
	struct perfward_region *region = scope->plain.region;

	if (!scope->is_named) {
		perfward_region_leave_(&scope->plain);
		return;
	}
	perfward_region_stop(region);
	perfward_region_describe_(region);
	region->current = scope->outer;
	perfward_region_say_(region, scope->outer.line ? scope->outer.line : "case\n");
	if (scope->was_active)
		perfward_region_start(region);
}

/* Counts the statement or block that follows as the case of that name, which is copied. Blocks of the same
 * name add up. A case inside another, or inside a region, takes its work away from that one. */
#define PERFWARD_REGION_CASE(region, name) PERFWARD_REGION_NUMBERED_CASE_(region, name, __LINE__)
#define PERFWARD_REGION_NUMBERED_CASE_(region, name, line) PERFWARD_REGION_CASE_SCOPE_(region, name, line)
#define PERFWARD_REGION_CASE_SCOPE_(region, name, line)                                       \
	for (char perfward_line_##line[PERFWARD_REGION_LINE_], perfward_once_##line = 1;      \
	     perfward_once_##line; perfward_once_##line = 0)                                  \
		for (struct perfward_region_case_scope_ perfward_case_##line                  \
		     __attribute__((cleanup(perfward_region_leave_case_))) =                  \
			     perfward_region_enter_case_(region, name, perfward_line_##line); \
		     perfward_case_##line.plain.pending; perfward_case_##line.plain.pending = false)

#ifdef __cplusplus
namespace perfward
{

/* The same calls for C++. It opens when it is made, and closes when it goes. */
class Region
{
      public:
	Region()
	{
		perfward_region_open(&region_);
	}
	~Region()
	{
		close();
	}
	Region(const Region &) = delete;
	Region &operator=(const Region &) = delete;

	bool enabled() const
	{
		return perfward_region_enabled(&region_);
	}
	bool active() const
	{
		return perfward_region_active(&region_);
	}
	bool start()
	{
		return perfward_region_start(&region_);
	}
	bool stop()
	{
		return perfward_region_stop(&region_);
	}
	bool resume()
	{
		return perfward_region_resume(&region_);
	}
	void close()
	{
		perfward_region_close(&region_);
	}

	void iterations(unsigned long long count)
	{
		perfward_region_iterations(&region_, count);
	}
	void outcome(perfward_outcome how)
	{
		perfward_region_outcome(&region_, how);
	}

	/* Counts from its making to the end of its scope, an exception included. */
	class Scope
	{
	      public:
		explicit Scope(Region &region) : region_(region), started_(region.start())
		{
		}
		~Scope()
		{
			if (started_)
				region_.stop();
		}
		Scope(const Scope &) = delete;
		Scope &operator=(const Scope &) = delete;

	      private:
		Region &region_;
		bool started_;
	};

	/* The same for the case of that name. If an exception leaves it, it has failed, unless it has said
	 * how it fared. */
	class Case
	{
	      public:
		Case(Region &region, const char *name)
		    : n_exceptions_(count_exceptions()),
		      scope_(perfward_region_enter_case_(&region.region_, name, line_))
		{
		}
		~Case()
		{
			perfward_region *region = scope_.plain.region;

			if (scope_.is_named) {
				perfward_region_stop(region);
				if (region->current.outcome == PERFWARD_UNTOLD &&
				    count_exceptions() > n_exceptions_)
					region->current.outcome = PERFWARD_FAILED;
			}
			perfward_region_leave_case_(&scope_);
		}
		Case(const Case &) = delete;
		Case &operator=(const Case &) = delete;

	      private:
		static int count_exceptions()
		{
#ifdef __cpp_lib_uncaught_exceptions
			return std::uncaught_exceptions();
#else
			return std::uncaught_exception();
#endif
		}

		char line_[PERFWARD_REGION_LINE_];
		int n_exceptions_;
		perfward_region_case_scope_ scope_;
	};

	template <typename Work> auto measure(const char *name, Work &&work) -> decltype(work())
	{
		Case scope(*this, name);
		return work();
	}

	/* Counts one call of work, and returns its result. */
	template <typename Work> auto measure(Work &&work) -> decltype(work())
	{
		Scope scope(*this);
		return work();
	}

      private:
	perfward_region region_;
};

} // namespace perfward
#endif

#endif
