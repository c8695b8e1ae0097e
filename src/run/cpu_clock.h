/* cpu_clock.h: the CPU time of a command that is still running, with all its threads and children. A
 * rehearsal reads it at the edges of each case, where wait4() cannot tell. */
#pragma once

#include "process/launch.h"
#include "util/array.h"

struct watched_process {
	pid_t pid;
	int64_t cpu_ns; /* at the last look */
};

/* Start from one whose fd is -1, and do not move it once it is open. */
struct cpu_clock {
	int fd; /* the kernel's task-clock; negative if this user may not count events */

	/* The rest serves only without that. */
	struct process_tree tree;
	ARRAY(struct watched_process) processes; /* those that were alive at the last look */
	pid_t newest;                            /* the highest id that has been looked for */
	int64_t sum_ns;
	struct launch_service service; /* the caller's own */
	int timer, both;               /* both is ready when the timer or that service is */
};

/* Call it while the command is held. The caller must adopt its orphans, and must wait for the command with
 * the service that this returns, which serves the given one too. */
struct launch_service cpu_clock_open(struct cpu_clock *clock, const struct launch *launch,
				     struct launch_service service);

/* Only the difference between two readings has a meaning. Without the task-clock, the last few milliseconds
 * of a child that has ended may be missing, or be added to a later reading. */
int64_t cpu_clock_read_ns(struct cpu_clock *clock);

void cpu_clock_close(struct cpu_clock *clock);
