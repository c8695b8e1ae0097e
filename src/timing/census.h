/* census.h: finds out how long a command would have taken with the cores to itself. On a shared machine a
 * command spends part of its wall time waiting for a core that something else holds. The kernel counts that
 * for each thread, but forgets it when the thread is gone, so the threads are looked at while they run. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "util/array.h"

enum {
	CENSUS_GAP_OVER_COST = 30 /* looks at a command are this much further apart than they take */
};

struct census_thread {
	pid_t id;
	int64_t delay_ns;   /* how long it has waited for a core so far */
	int64_t lasting_ns; /* its CPU time so far, or 0 while that is under a tick */
};

/* It covers all that descends from the calling process, which must adopt orphans. */
struct census {
	ARRAY(struct census_thread) threads; /* those that were alive at the last look */
	pid_t newest;                        /* the highest id that has been looked for */
	pid_t unborn;                        /* an id that was taken, but did not show yet; or 0 */
	int64_t looked_ns;
	bool has_several; /* a second thread or process has been seen */

	int64_t delay_ns;   /* of all threads */
	int64_t crowded_ns; /* the part of it that they caused each other, by being more than their cores */
	int64_t busy_ns;    /* during which some thread was ready to run */
	int64_t cores_ns;   /* the same, times the number of cores that they could have used */
	int64_t lasting_ns; /* of all threads */
};

/* Fills a zeroed census, right after the command has been started. */
void census_open(struct census *census, pid_t command);

/* Looks at the threads. Call it once more when the command has ended, before it is reaped. Returns how long
 * to wait until the next look, which is longer the more threads there are. */
int64_t census_look(struct census *census);

/* How many cores the command wanted on average, while it wanted any. It is at least 1. */
double census_parallelism(const struct census *census);

/* By how much other work on the machine has held the command up. */
int64_t census_held_up_ns(const struct census *census);

/* The time from one of the kernel's ticks to the next. */
int64_t census_tick_ns(void);

/* How long a thread has waited for a core in all; 0 where the kernel does not tell. */
int64_t census_delay_of(pid_t id);

void census_free(struct census *census);
