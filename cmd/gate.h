/* gate.h: what the files of `perfward gate` share. gate.c measures and judges the user's checkout,
 * gate_base.c measures the base where the store cannot stand in for it, gate_company.c measures cases again
 * in the same company, gate_retry.c confirms failures, gate_paired.c compares time,
 * gate_full.c lets the parts of --full give way, and gate_at.c fills in history.
 */
#pragma once

#include "recording.h"
#include "sharing.h"
#include "util/stage.h"

struct gate {
	struct project *project;
	struct plan *plan;     /* as flags and variables gave it, less what has had to give way */
	struct plan completed; /* with the settings, and what --full implies */
	const char *manner;    /* as suite_manner() gave it before any part gave way */
	const struct check_options *check;
	const struct sharing *sharing;
	struct suite_context context;
	struct base base;
	bool is_paired;        /* paired timing has been tried */
	bool always_measures;  /* the base, whatever the store has */
	bool needs_comparison; /* under --against, having nothing to compare with is an error */

	struct checkout checkout;   /* the user's own, but for --at */
	struct checkout copy;       /* a fresh one with the same files, if one was needed */
	struct checkout of_base;    /* the last base that was needed */
	const char *suspicion;      /* that the build in the user's own is stale; NULL if there is none */
	bool copy_is_judged;        /* its runs have replaced all those of the user's own */
	struct recording recording; /* of what was measured in these two */

	struct keyset untimed;       /* the selection keys of the tests and cases that --full need not time */
	retry_list rejected_retries; /* their names live in the arena of the remarks */
	struct judgement remarks;    /* holds only notices, which the final judgement gets */
	const char *base_counter;    /* while set, the base is measured with it, for the tests whose counter
					changed */
	struct diag base_failure;    /* why the base could not be built; empty unless that was so */
	struct diag timing_failure;  /* the same for why no test could be timed */
};

void gate_free(struct gate *gate);

/* gate_at.c. Measures the commit or the range A..B, says what it did, and pushes. Returns the exit status. */
int gate_fill_history(const struct gate *gate, const char *at, struct diag *diag);

/* gate_full.c. The first takes the parts out of --full that cannot apply here. It is an error if --paired was
 * asked for by name and cannot. */
int gate_fit_full(struct gate *gate, bool is_at, struct diag *diag);

/* Measures a suite as recording_measure() does, and again without the implied parts that may have harmed it.
 */
int gate_measure_first(struct gate *gate, struct recording *recording, struct checkout *checkout,
		       struct diag *diag);

/* Calls gate_time(), and sets is_paired. Only an interrupt is an error: other trouble is a remark if --paired
 * is implied, and else the timing_failure. */
int gate_compare_time(struct gate *gate, const struct judgement *judgement, struct diag *diag);

/* Under --full, the gate's own remarks tell why time was not compared. */
void gate_drop_advice_to_time(const struct gate *gate, struct judgement *judgement);

/* Replaces the judgement with one of the runs so far. */
int gate_judge(struct gate *gate, struct judgement *judgement, struct diag *diag);

/* Measures the base if the judgement calls for that, or only a fresh copy if there is a suspicion, and then
 * judges again. A base that cannot be measured is
 * no error, but a warning among the gate's remarks. */
int gate_measure_base(struct gate *gate, struct judgement *judgement, struct diag *diag);

/* Gives a rematch to each case whose company the judgement doubts, and judges again. One that still fails is
 * retried there so many times. A side that cannot be measured is no error, but a warning. */
int gate_rematch(struct gate *gate, struct judgement *judgement, int n_retries, struct diag *diag);

/* These open copy, and of_base at a commit, unless they are there already. */
int gate_open_copy(struct gate *gate, struct diag *diag);
int gate_open_base(struct gate *gate, const char *name, struct diag *diag);

/* Opens of_base at a commit, and gives the checkout of the user's files that can be compared with it. */
int gate_open_sides(struct gate *gate, const char *commit, struct checkout **ret_ours, struct diag *diag);

/* Gives each failure its causes, and stores those. If there is no failure, it does nothing. */
int gate_explain(struct gate *gate, struct judgement *judgement, struct diag *diag);

/* Times each test against the judgement's base, if there is one, and stores the paired runs. */
int gate_time(struct gate *gate, const struct judgement *judgement, double budget_s, struct diag *diag);

/* Measures each test that fails a window in judgement count more times, whatever those give, because stopping
 * at the first that passes would pick the luckiest. Returns 0, or 1 if a test failed. */
int gate_retry(struct gate *gate, const struct judgement *judgement, int count, struct diag *diag);
