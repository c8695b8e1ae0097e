/* interrupt.c: a handler only records the signal. The wait for children sleeps in ppoll(), so no signal
 * can slip in between looking and sleeping. */
#include "process/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/stage.h"

static const int deferred_signals[] = { SIGINT, SIGTERM, SIGHUP };

static volatile sig_atomic_t caught;
static volatile sig_atomic_t to_pass_on;
static volatile sig_atomic_t from_terminal;

static void record_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (number == SIGCHLD)
		return;
	caught = number;
	to_pass_on = number;
	from_terminal = info->si_code == SI_KERNEL;
}

static const struct sigaction recording = { .sa_sigaction = record_signal,
					    .sa_flags = SA_SIGINFO | SA_RESTART };

void interrupt_defer(void)
{
	for (size_t i = 0; i < LENGTH(deferred_signals); i++) {
		struct sigaction old;
		if (sigaction(deferred_signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(deferred_signals[i], &recording, NULL);
	}
}

int interrupt_check(struct diag *diag)
{
	return caught ? diag_fail(diag, -EINTR, NULL, "stopped: %s", strsignal(caught)) : 0;
}

void interrupt_resume(void)
{
	if (!caught)
		return;
	fflush(NULL);
	signal(caught, SIG_DFL);
	raise(caught);
}

/* Returns 1 and the index of a child that has ended, without reaping it, or 0. */
static int find_ended(const pid_t *children, size_t count, size_t *ret_index)
{
	for (size_t i = 0; i < count; i++) {
		siginfo_t info = { 0 };
		if (children[i] > 0 && (waitid(P_PID, children[i], &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
					info.si_pid != 0)) {
			*ret_index = i;
			return 1;
		}
	}
	return 0;
}

int interrupt_wait(const pid_t *children, size_t count, size_t *ret_index, struct diag *diag)
{
	sigset_t watched;
	sigset_t before;
	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	for (size_t i = 0; i < LENGTH(deferred_signals); i++)
		sigaddset(&watched, deferred_signals[i]);
	sigprocmask(SIG_BLOCK, &watched, &before);
	sigaction(SIGCHLD, &recording, NULL);

	static const struct timespec tick = { .tv_nsec = NS_PER_SECOND / 2 };
	sigset_t asleep = before;
	sigdelset(&asleep, SIGCHLD);
	while (!find_ended(children, count, ret_index)) {
		/* The terminal signals its foreground group, which a child such as timeout has left. */
		for (size_t i = 0; i < count && to_pass_on; i++)
			if (children[i] > 0 && (!from_terminal || getpgid(children[i]) != getpgrp()))
				kill(children[i], to_pass_on);
		to_pass_on = 0;
		ppoll(NULL, 0, stage_tick() ? &tick : NULL, &asleep);
	}
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return spawn_wait(children[*ret_index], diag);
}

int interrupt_run(const struct spawn *spawn, struct diag *diag)
{
	pid_t child;
	size_t index;

	TRY(interrupt_check(diag));
	fflush(NULL);
	TRY(spawn_start(spawn, &child, diag));
	int status = interrupt_wait(&child, 1, &index, diag);
	TRY(interrupt_check(diag));
	return status;
}
