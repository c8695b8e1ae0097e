/* stopwatch.h: runs a command once, natively, and tells what it cost with all its threads and descendants.
 * Several can run at once. Whatever happens to perfward, nothing of the command outlives its run. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "plan/plan.h"

/* A lap that uses more cores than this is parallel. */
#define PARALLEL_FROM 1.1

/* One timed execution. */
struct lap {
	int status; /* as a shell gives it */
	bool timed_out;
	double cpu_ns;
	double wall_ns;     /* less the time that other work on the machine kept it from a core */
	double held_up_ns;  /* that time */
	double parallelism; /* as census_parallelism() gives it */
	bool never_waited;  /* it was one thread, which was always ready to run */

	/* The kernel tells its own time from the user's only by where each of its ticks finds a thread, and a
	 * process that no tick has found counts as user time. So up to brief_ns more may be the kernel's. */
	double kernel_ns;
	double brief_ns; /* the CPU time of threads that ran for less than a tick */

	/* The run descends from a child of ours that had this id, or any if it is 0, at these times of the
	 * monotonic clock. */
	pid_t keeper;
	int64_t from_ns, until_ns;
};

struct stopwatch_request {
	const struct plan *script; /* as run/script.h describes it */
	int output;                /* gets its standard output and error */
	int errors;
	int core; /* to bind it to, or -1. A lap on one core has no wall time, parallelism or brief_ns */
	double timeout_s; /* 0 for none */
	int code_report;  /* as for placement_look_at(); 0 for none. It needs a lap with all cores */
};

/* Start from a zeroed one. */
struct stopwatch {
	pid_t keeper; /* 0 unless it runs */
	int link;
	int64_t started_ns;
};

int stopwatch_start(struct stopwatch *stopwatch, const struct stopwatch_request *request, struct diag *diag);

/* Waits for the lap. A command that fails is no error, but -EINTR is, as process/interrupt.h gives it. */
int stopwatch_read(struct stopwatch *stopwatch, struct lap *ret, struct diag *diag);

/* Kills the command if it still runs, and waits until it is gone. */
void stopwatch_close(struct stopwatch *stopwatch);
