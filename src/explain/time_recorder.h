/* time_recorder.h: has perf record sample the CPU time of every process that we start from now on. perf is
 * attached to us and not put before a command, so the laps run as in any timing, and a thousand short ones
 * cost only one start of perf. Nothing outside this room includes it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "util/diag.h"

/* Start from a zeroed one. */
struct recorder {
	char *folder; /* private */
	pid_t perf;   /* 0 unless it runs */
	int control;  /* perf's control pipe, while it runs */
};

/* Returns once perf samples, at a rate that suits so much CPU time. An error says why it cannot. */
int recorder_start(struct recorder *recorder, double cpu_ns, struct diag *diag);

/* Stops perf, and gives what it has seen in the order of time, for free(). Each line that starts with a tab
 * is a frame of the sample before it, innermost first: "OFFSET FUNCTION (OBJECT)". Only frames of user code
 * are listed, and only one unless stacks are wanted. Other lines are "PID MODE SECONDS: " and then a sample's
 * period or the name of a record, where MODE is K for a sample in the kernel and may be missing. */
int recorder_finish(struct recorder *recorder, bool wants_stacks, char **ret, struct diag *diag);

void recorder_free(struct recorder *recorder);
