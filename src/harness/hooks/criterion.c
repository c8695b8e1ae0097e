/* criterion.c: the hook that counts one benchmark of Criterion, with its iterations fixed.
 *
 * Under --profile-time, Criterion warms up in passes until a second is over, and divides the time that is
 * left by that of an iteration to get the iterations of one last pass. Each pass opens and closes with a
 * reading of the monotonic clock. The hook dates the first reading far back, so that one iteration ends the
 * warm-up and the division gives the wanted number. No other reading is changed.
 *
 * The first pass also shows where those readings are made. If it has just one pair between them, that is
 * Criterion's timer, and the last pass is counted while the timer runs. Otherwise the benchmark reads the
 * clock itself, and the last pass is counted from its opening to its closing.
 *
 * The setting is the number of nanoseconds by which the first reading goes back. */
#include <errno.h>
#include <execinfo.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "preload.h"

KEEP_REAL(clock_gettime)
KEEP_REAL(write)

enum {
	NS_PER_S = 1000 * 1000 * 1000,
	MOST_FRAMES = 128,
	READINGS_WITH_TIMER = 4,
};

/* The calls that have led to a reading, innermost first. */
struct trace {
	void *frames[MOST_FRAMES];
	int count;
};

/* Only the thread that runs the benchmark ever leaves IDLE. */
static __thread __attribute__((tls_model("initial-exec"))) enum {
	IDLE,
	WARMING_UP,
	PAUSED,
	COUNTING,
} stage;

static unsigned long long shift_ns;
static struct trace opening, closing;
static size_t n_readings; /* of the first pass */
static bool has_counted;

/* A reading's depth is how much more stack is in use than at the opening of its pass. It tells most readings
 * apart at no cost. */
static intptr_t opening_stack, start_depth, stop_depth, closing_depth;

__attribute__((constructor)) static void begin(void)
{
	shift_ns = strtoull(preload_begin() ?: "", NULL, 10);
}

static bool holds(const void *bytes, size_t size, const char *text)
{
	return memmem(bytes, size, text, strlen(text));
}

/* Criterion announces the benchmark just before its warm-up. Only in the trial of harness/criterion.c does it
 * say how that went. The write then fails, and Rust's panic ends the program with all its cleaning up. */
STAND_IN ssize_t write(int fd, const void *buf, size_t n)
{
	ssize_t result = REAL(write)(fd, buf, n);

	if (shift_ns == 0 || stage == COUNTING || fd > STDERR_FILENO)
		return result;
	if (holds(buf, n, ": Profiling for ") || holds(buf, n, ": Warming up for ")) {
		/* A second benchmark of the same name would run for centuries. */
		if (n_readings > 0)
			exit(0);
		stage = WARMING_UP;
	}
	if (stage == IDLE || !holds(buf, n, " nanoseconds, estimated execution time is "))
		return result;
	stage = IDLE;
	errno = EIO;
	return -1;
}

/* Whether a reading is made at the same place as the opening or the closing. The frames that those two share
 * are the warm-up's, and differ in the last pass. */
static bool is_at(const struct trace *trace, const struct trace *place)
{
	int shared = 0;

	while (shared < opening.count && shared < closing.count &&
	       opening.frames[opening.count - 1 - shared] == closing.frames[closing.count - 1 - shared])
		shared++;

	int own = place->count - shared;
	return own > 0 && own <= trace->count &&
	       memcmp(trace->frames, place->frames, own * sizeof(void *)) == 0;
}

static void count(bool on)
{
	has_counted |= on;
	stage = on ? COUNTING : PAUSED;
	channel_count(on);
}

static void date_back(struct timespec *time)
{
	long ns = time->tv_nsec - (long)(shift_ns % NS_PER_S);

	time->tv_sec -= (time_t)(shift_ns / NS_PER_S) + (ns < 0);
	time->tv_nsec = ns < 0 ? ns + NS_PER_S : ns;
}

static void follow_warm_up(const struct trace *trace, intptr_t stack, struct timespec *time)
{
	if (n_readings == 0) {
		opening = *trace;
		opening_stack = stack;
		date_back(time);
	} else if (n_readings > 1 && is_at(trace, &opening)) {
		opening_stack = stack;
		heap_level();
		channel_choose("loop");
		count(n_readings != READINGS_WITH_TIMER);
		return;
	}
	n_readings++;
	closing = *trace;
	start_depth = stop_depth;
	stop_depth = closing_depth;
	closing_depth = opening_stack - stack;
}

static void finish(void)
{
	stage = IDLE;
	if (has_counted)
		preload_print(HOOK_SUCCESS);
}

STAND_IN int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	intptr_t stack = (intptr_t)__builtin_frame_address(0), depth = opening_stack - stack;
	bool has_timer = n_readings == READINGS_WITH_TIMER;
	int result = REAL(clock_gettime)(clock_id, tp);
	struct trace trace;

	if (stage == IDLE || clock_id != CLOCK_MONOTONIC)
		return result;
	if (stage == COUNTING) {
		if (depth != (has_timer ? stop_depth : closing_depth))
			return result;
		count(false);
		if (has_timer)
			return result;
	}

	trace.count =
		stage == WARMING_UP || depth == closing_depth ? backtrace(trace.frames, MOST_FRAMES) : 0;
	if (stage == WARMING_UP)
		follow_warm_up(&trace, stack, tp);
	else if (is_at(&trace, &closing))
		finish();
	else if (!has_timer || depth == start_depth)
		count(true);
	return result;
}
