/* relay.h: holds back the signals that are sent to a wrapper, since they are meant for its command. The
 * wrapper reads them one by one and decides which to pass on, and can at last die as the command did. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

#include "util/diag.h"

struct relay {
	int fd;                 /* readable while a signal waits */
	sigset_t original_mask; /* what the command is to get */
	int interrupt; /* the last signal that asked us to end: SIGHUP, SIGINT, SIGQUIT or SIGTERM; else 0 */
};

/* Blocks every signal. Most stay blocked for good: one that comes after the command has ended must not change
 * its status. */
int relay_open(struct relay *relay, struct diag *diag);

/* Takes the next waiting signal, passing over those that we caused ourselves. False if there is none. */
bool relay_next(struct relay *relay, struct signalfd_siginfo *ret);

/* Drops the waiting signals, and returns relay->interrupt. */
int relay_drain(struct relay *relay);

/* Waits for a child to end, without reaping it. Meanwhile its tree gets each signal that asks us to end. */
void relay_await(struct relay *relay, pid_t child);

/* Gives ourselves a signal with its default action: stops until continued, or dies without a core file. */
void relay_raise(int signal_number);

/* Lets a request to end reach us again, unless there has been one: its sender may well repeat it. */
void relay_close(struct relay *relay);
