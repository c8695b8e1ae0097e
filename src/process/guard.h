/* guard.h: a small process beside the command, for two things that a wrapper cannot do by itself. It kills
 * the command's tree if we are killed. And, as a member of our process group, it tells us whether a signal
 * went to the whole group or to us alone, which the kernel does not say. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A pid of 0 means that there is no guard. All calls are then harmless. */
struct guard {
	pid_t pid;
	int link; /* -1 once it is dismissed */
};

/* Call with all signals blocked. helper, unless 0, is killed along with the command. Failing to start is no
 * reason to keep a test from running, so it only leaves no guard. */
void guard_start(struct guard *guard, pid_t command, pid_t helper, bool own_group);

/* Whether the guard got this signal from this sender too. Each signal is reported once. */
bool guard_got_signal(const struct guard *guard, int signal_number, pid_t sender);

/* Has the guard send us SIGCONT once the command is no longer stopped, or at the monotonic deadline.
 * The next request cancels it. Returns whether it will. */
bool guard_wake_us(const struct guard *guard, int64_t deadline_ns);

/* Tells the guard to end, and to leave the command alone. It reports no signal from then on. */
void guard_dismiss(struct guard *guard);

/* The same, and waits until it is gone. */
void guard_close(struct guard *guard);
