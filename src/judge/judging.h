/* judging.h: the state of one judgement in the making, and the steps that work on it. Private to this room.
 */
#pragma once

#include "allow/allow.h"
#include "baseline/timeline.h"
#include "judge/policy.h"

/* What stands behind one result. */
struct subject {
	const struct pair *pair;
	const struct window *window;
	bool counts; /* as in struct window_basis */
};

static inline bool subject_learns(const struct subject *subject)
{
	return subject->window->kind->needs_history && subject->pair->baseline.commit;
}

static inline bool is_outside_window(const struct result *result)
{
	return result->verdict == VERDICT_INCREASE || result->verdict == VERDICT_DECREASE;
}

struct judging {
	struct project *project;
	const struct check_options *options;
	struct check_selection selection;
	struct policy policy;
	struct store *store;

	struct revision revision; /* that is judged */
	struct baseline_options search;
	bool has_history; /* false when both sides are of one commit */
	struct comparison comparison;

	struct timeline drift_span; /* empty unless drift is judged */
	struct allowances allowances;
	struct keyset baselines; /* the commits, numbered as struct allow_source counts them */

	struct judgement *judgement;
	ARRAY(struct subject) subjects; /* beside judgement->results */
};

/* Settles the policy and opens the store. Start from a zeroed judging. */
int judging_open(struct judging *judging, struct project *project, const struct check_options *options,
		 const struct check_selection *selection, struct judgement *judgement, struct diag *diag);

/* Turns the comparison into the judgement, by the steps below. */
int judging_finish(struct judging *judging, struct diag *diag);

void judging_free(struct judging *judging);
#define AUTO_JUDGING AUTO(judging_free)

/* Takes the env from GHC's TEST_ENV or the settings, unless one was given. */
void judging_settle_env(struct judging *judging);

/* withheld.c: adds to the comparison, as missing, what a window names and a run under Valgrind cannot give.
 */
void judging_add_withheld(struct judging *judging);
bool pair_is_withheld(const struct pair *pair);
bool pair_is_from_valgrind(const struct pair *pair);

/* select.c: fills subjects. A test that was asked for and matches nothing is an error. */
int judging_select(struct judging *judging, struct diag *diag);

/* Says so if runs that selection.runs leaves out have series that would have been judged. */
int judging_notice_left_out(struct judging *judging, struct diag *diag);

/* The pair under its window. */
struct subject judging_subject(struct judging *judging, const struct pair *pair);

/* Whether tests or ways were left out. */
bool judging_is_partial(const struct judging *judging);

/* results.c: gives each subject its result by its window alone. */
int judging_apply_windows(struct judging *judging, struct diag *diag);

/* The same for one subject. The strings of the result are borrowed until result_keep_strings(). */
struct result judging_result(const struct judging *judging, const struct subject *subject,
			     const struct window_basis *basis);
void result_keep_strings(struct result *result, struct arena *arena);

/* allowances.c: reads those that can count. */
int judging_read_allowances(struct judging *judging, struct diag *diag);

/* Adds those of one commit message or file. */
struct git_text;
int judging_parse_allowances(struct judging *judging, const struct git_text *text, struct diag *diag);

/* The nearest baseline of any subject, which bounds the change under review; NULL if there is none. */
const struct baseline *judging_newest_baseline(const struct judging *judging);

/* The number of a baseline commit; for NULL, that of the nearest candidate. */
size_t judging_baseline_number(const struct judging *judging, const char *commit);

/* excuses.c: lets the results pass that an allowance covers, and points out the allowances of no use. */
void judging_apply_allowances(struct judging *judging);
void judging_review_allowances(struct judging *judging);

/* The change that an allowance has to cover for a result outside its window, as a fraction. */
double judging_change(const struct result *result);

/* drift.c: the first comes before the allowances are read, as they must reach back as far. */
int judging_open_drift_span(struct judging *judging, struct diag *diag);
int judging_apply_drift(struct judging *judging, struct diag *diag);

/* check.c: fills the comparison, from start if the options name a baseline. start must outlive the judging.
 */
int judging_compare(struct judging *judging, struct revision *start, struct diag *diag);

/* reach.c: warns when a shallow clone hides where the allowances of a changed series would stand. */
int judging_notice_cut_span(struct judging *judging, struct diag *diag);

/* idle.c: points out a window that judged nothing, which --strict can make a failure, and a drift budget that
 * saw too little history. */
int judging_notice_idle_windows(struct judging *judging, struct diag *diag);
int judging_notice_short_drift(struct judging *judging, struct diag *diag);

/* notices.c */
void judging_say_nothing_measured(struct judging *judging);
int judging_add_notices(struct judging *judging, struct diag *diag);

/* advice.c: the allowance to paste and the command to run. */
int judging_advise(struct judging *judging, struct diag *diag);
