/* cpu_clock.h: the CPU time of a command that is still running, with all its threads and children. A
 * rehearsal reads it at the edges of each case, where wait4() cannot tell. */
#pragma once

#include "process/launch.h"

struct cpu_clock {
	int fd; /* the kernel's task-clock; negative if this user may not count events */
	struct process_tree tree;
};

/* Call it while the command is held. The caller must adopt its orphans. */
void cpu_clock_open(struct cpu_clock *clock, const struct launch *launch);

/* Only the difference between two readings has a meaning. Without the task-clock, the time of a child that
 * has ended is known only in the kernel's ticks of 10 ms, so a reading can even be below the one before. */
int64_t cpu_clock_read_ns(const struct cpu_clock *clock);

void cpu_clock_close(struct cpu_clock *clock);
