/* cases.h: the runs of the cases that a command has reported. Each case gathers readings over the repeats as
 * the command itself does, and becomes a run of its own. */
#pragma once

#include "run/case_tallies.h"
#include "run/readings.h"

struct job;
struct repeat;

struct run_case {
	struct readings readings;
	const char *syscalls;
	quantity iterations;
	bool failed;
};

/* Start from a zeroed one. */
struct run_cases {
	bool are_reported;
	struct keyset names;
	ARRAY(struct run_case) items; /* by the index of the name */
	uint64_t company;
};

/* Calls add() with the figures of each case of the repeat, and with those of the command itself unless its
 * cases stand for it. */
int job_gather(struct job *job, const struct repeat *repeat,
	       int (*add)(struct job *job, const struct repeat *repeat, struct diag *diag),
	       struct diag *diag);

/* Gives the sink the job's finished run, unless it has no readings, and that of each case. */
int job_give_runs(struct job *job, struct diag *diag);

void run_cases_free(struct run_cases *cases);
