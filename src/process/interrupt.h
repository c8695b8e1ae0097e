/* interrupt.h: puts off Ctrl-C, SIGTERM and SIGHUP, so that a verb can remove its scratch files and worktrees
 * before it dies. Meanwhile the programs that it waits for still get those signals. */
#pragma once

#include "process/spawn.h"

/* From now on those signals, unless they were ignored, are only recorded. */
void interrupt_defer(void);

/* Returns -EINTR if one has come. */
int interrupt_check(struct diag *diag);

/* Dies of the signal that has come, if any. Call it once everything is released. */
void interrupt_resume(void);

/* Waits for one of the children, whose pids are above 0, and gives its index. They are sent each deferred
 * signal that the terminal has not given them already. Returns the child's status as a shell gives it. */
int interrupt_wait(const pid_t *children, size_t count, size_t *ret_index, struct diag *diag);

/* Like spawn_run(), passing signals on, but -EINTR once one has come. */
int interrupt_run(const struct spawn *spawn, struct diag *diag);
