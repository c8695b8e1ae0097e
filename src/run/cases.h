/* cases.h: the runs of the cases that a command has reported. The tallies of each execution are kept until
 * the command has run for the last time. Then each case gathers its readings from them, as the command itself
 * does from its repeats, and becomes a run of its own. */
#pragma once

#include "run/case_tallies.h"

struct job;
struct repeat;

/* Start from a zeroed one. */
struct run_cases {
	bool are_reported;
	bool has_own_counts; /* the command has some too, as a whole or in regions without a name */
	ARRAY(struct case_tallies) repeats;
	struct case_tallies extra; /* of the extra execution for the costs */
	struct diag extra_trouble; /* why that has given none; else empty */
	const char *conditions;    /* the run's, without what holds only for the command's own counts */
	bool quiet;                /* as in struct readings */
};

/* Returns whether the repeat has counts of the command's own, for which its cases do not stand. */
bool job_has_own_counts(struct job *job, const struct repeat *repeat);

/* Takes over the tallies of a repeat, and warns of what concerns all its cases. */
void job_keep_cases(struct job *job, struct repeat *repeat);

/* Gives the sink the job's finished run, unless it has no readings, and that of each case. */
int job_give_runs(struct job *job, struct diag *diag);

void run_cases_free(struct run_cases *cases);
