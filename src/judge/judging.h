/* judging.h: the state of one judgement in the making, and the stages that work on it. check, compare and
 * replay all go through the same stages, which judging.c puts in order. Only judge/ and history/ include
 * this. */
#pragma once

#include "allow/allow.h"
#include "baseline/baseline.h"
#include "baseline/value_reader.h"
#include "judge/policy.h"

/* One series that is being judged. */
struct judged_series {
	const struct comparison *comparison;
	const struct window *window;
	bool higher_is_better;
	bool counts;                          /* as in struct window_basis */
	const struct learned_bounds *learned; /* NULL unless the window needs them, and there is a baseline */
	struct spread actual_spread, baseline_spread; /* of all the runs of each side's code */
	enum company_doubt company_doubt;
	bool rise_needs_others; /* as in struct result */
	struct result *result;  /* in the judgement; NULL until the windows are applied */
};

struct judging {
	struct project *project;
	const struct check_options *options;
	struct check_selection selection;
	struct keyset test_names; /* all that the selection gives */
	string_list test_globs;   /* those of them that are globs */
	struct policy policy;
	struct value_reader values; /* has the store */
	struct base base;           /* zeroed unless check judges a commit */
	struct ancestry ancestry;
	struct allowances allowances;

	/* The rest is of the revision that is judged. replay changes it from commit to commit. */
	struct revision revision;
	ptrdiff_t depth;              /* in the ancestry; ALLOW_NOW unless it is replayed */
	int64_t runs_id;              /* of the runs that stand for it */
	struct candidates candidates; /* for its baselines */
	struct comparisons comparisons;
	ARRAY(struct judged_series) series; /* the selected comparisons */
	bool judges_drift;
	struct candidates drift_span;
	struct judgement *judgement;
};

/* judging.c. Settles the policy and opens the store. Start from a zeroed judging. */
int judging_open(struct judging *judging, struct project *project, const struct check_options *options,
		 const struct check_selection *selection, struct judgement *judgement, struct diag *diag);

/* Opens the ancestry of the revision, as far back as the policy looks. start may be NULL. */
int judging_open_ancestry(struct judging *judging, const struct revision *start, struct diag *diag);

/* Lists the commits before the revision, at most so many back. past_edge is as in struct depth_range. */
void judging_list_earlier(const struct judging *judging, size_t most, bool past_edge, struct candidates *ret);

/* The query that compares the revision's runs with its candidates. */
struct baseline_query judging_query(const struct judging *judging);

/* The two halves of judging the comparisons. The first selects the series, and gives each its result by its
 * window. That tells how far back the allowances must be read for the second, which applies them and the
 * drift budget. The strings of the results are borrowed. */
int judging_apply_windows(struct judging *judging, struct diag *diag);
int judging_apply_allowances(struct judging *judging, struct diag *diag);

/* Makes a whole judgement of the comparisons: both halves, then the outcome, the notices and the advice. */
int judging_finish(struct judging *judging, struct diag *diag);

void judging_free(struct judging *judging);
#define AUTO_JUDGING AUTO(judging_free)

/* check.c. Compares the revision with its baselines, as the options ask. */
int judging_compare(struct judging *judging, struct diag *diag);

/* conditions.c. The series of a comparison, as the reader of values takes it. */
struct series_in_form comparison_wanted(const struct comparison *comparison);

/* Whether a candidate stands for the base. On a trunk, any does: the nearest that has a series is its base.
 */
bool judging_is_at_base(const struct judging *judging, const struct measured_commit *candidate);

/* How well the baseline fits the actual value; FIT_ALIKE if either is absent. */
enum fit comparison_fit(const struct comparison *comparison);

/* Tells each result what sets its two sides apart, and what doubt there is about its baseline. */
void judging_compare_conditions(struct judging *judging);

/* Names the base in the judgement, and adds the notices about all of this. */
void judging_notice_conditions(struct judging *judging);

/* company.c. Has each case that has moved judged by its rematch, and doubts the company of those without. */
void judging_match_company(struct judging *judging);
void judging_notice_company(struct judging *judging);

/* cases.c. The larger slack of the two sides, and the smaller number of iterations. */
struct case_scale comparison_scale(const struct comparison *comparison);

/* Whether the test of a series is measured case by case, which leaves it no time of its own. */
bool judging_has_cases(const struct judging *judging, const struct series *series);
void judging_notice_cases(struct judging *judging);

/* wholes.c. Lets the rise of a test as a whole pass where its cases account for it. */
void judging_set_wholes_beside_cases(struct judging *judging);

/* noise.c. The first gives each series its spreads, and marks the results that are unsteady. */
int judging_find_unsteady(struct judging *judging, struct diag *diag);
void judging_notice_noise(struct judging *judging);

/* costs.c. The window of one of the judging's comparisons. */
const struct window *judging_window_of(struct judging *judging, const struct comparison *comparison);

/* Whether the baseline has a cost that this revision was not asked to measure, which is then not missed. */
bool judging_lacks_cost_by_choice(const struct judging *judging, const struct comparison *comparison);

/* Lets a rise in copied bytes pass where the test's instructions have fallen by enough to pay for it. */
void judging_set_copies_beside_counts(struct judging *judging);

/* Lets a rise in system calls pass under the default window, if the reads of a pipeline can give it by
 * chance. */
void judging_excuse_reads_of_pipes(struct judging *judging);

/* Tells each result of system calls that has risen which calls those are. */
void judging_name_calls(struct judging *judging);
void judging_notice_costs(struct judging *judging);

/* uncounted.c. Adds, as missing, the series that a window names and a run cannot give. */
void judging_add_uncounted(struct judging *judging);

/* Whether a series is missing because its run was under Valgrind; and whether because of its heap. */
bool comparison_is_uncounted(const struct comparison *comparison);
bool comparison_is_of_unseen_heap(const struct comparison *comparison);

/* paired.c. Gives each paired comparison its base as a baseline, and its values in nanoseconds. */
void judging_place_pairs(struct judging *judging);

/* What window_judge() is for other series. */
struct window_outcome judging_weigh_pairs(const struct judged_series *series, struct paired_finding *ret);

/* Tells each paired result how the instructions moved, and lets those pass where time shows no cost. */
void judging_set_time_beside_counts(struct judging *judging);
void judging_notice_time(struct judging *judging);

/* select.c. Indexes the tests that the selection names, once. */
void judging_index_tests(struct judging *judging);

/* Whether the selection takes a series; and whether it would, were it not for the tests that it names. */
bool judging_selects(const struct judging *judging, const struct series *series);
bool check_selects_siblings(const struct check_selection *selection, const struct series *series);

/* Fills judging->series. The second fails if a test that was asked for is not among them. */
void judging_select(struct judging *judging);
int judging_refuse_unknown_tests(const struct judging *judging, struct diag *diag);

/* Whether tests or ways were left out. */
bool check_is_partial(const struct check_selection *selection);

/* learning.c. Sets the learned bounds of each series that needs them. Reads nothing if none does. */
int judging_learn(struct judging *judging, struct diag *diag);

/* verdicts.c. Gives each series its result by its window, --ignore and --strict. */
void judging_give_verdicts(struct judging *judging);

/* Lets the results pass that an allowance covers. */
void judging_allow_steps(struct judging *judging);

/* Where the step to a series' value starts: at its baseline, or at its count by another counter. May be NULL.
 */
const struct measured_commit *judged_start(const struct judged_series *series);

/* The step from a baseline, which may be NULL, to the revision. Its change is left at zero. */
struct allow_step judging_step_from(const struct judging *judging, const struct measured_commit *baseline);

/* The change that an allowance has to cover for a result outside its window, as a fraction. For a paired
 * result that is the end of its interval which is nearer to no change, or with at_most the other. */
double result_change_to_allow(const struct result *result, bool at_most);

/* The nearest baseline of any series, which bounds the change under review; NULL if there is none. */
const struct measured_commit *judging_nearest_baseline(const struct judging *judging);

/* allowances.c. Reads the allowances that can count for the results. */
int judging_read_allowances(struct judging *judging, struct diag *diag);

/* Reads those of the ancestors from depth first to last, for judging any step between them. */
int judging_read_allowances_between(struct judging *judging, size_t first, size_t last, struct diag *diag);

/* carried.c. Adds the allowances of the requests that have landed between the ancestors at two depths. */
int judging_read_carried(struct judging *judging, size_t first, size_t last, struct diag *diag);

/* drift.c. The first comes before the allowances are read, as they must reach back as far. */
void judging_list_drift_span(struct judging *judging);
int judging_apply_drift(struct judging *judging, struct diag *diag);

/* notices.c, and the files that add notices for it: shallow.c, window_notices.c and allowance_notices.c. */
int judging_add_notices(struct judging *judging, struct diag *diag);
int judging_notice_shallow_allowances(struct judging *judging, struct diag *diag);
void judging_notice_windows(struct judging *judging);
void judging_notice_imported(struct judging *judging);
void judging_notice_allowances(struct judging *judging);

/* advice.c. Adds the allowance to paste and the command to run. */
void judging_advise(struct judging *judging);

/* The allowance alone, for a judgement that has results. has_other_ways says that those may be only one
 * way's.
 */
void judgement_advise_allowance(struct judgement *judgement, bool has_other_ways, bool allows_luck);

/* Gives each result that has moved the causes that its run holds, if they were found against its baseline. */
void judging_recall_causes(struct judging *judging);
