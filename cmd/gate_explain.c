/* gate_explain.c: gate --explain, which finds the causes of each failure. The failing tests run once more on
 * each side, with the exact counter attributing what it counts. The causes go into the judgement, and into a
 * tag of the run that was judged, from which check and the HTML page take them. Trouble here never changes a
 * verdict: it becomes the remark of the causes. */
#include <math.h>

#include "cases/cases.h"
#include "explain/attributed.h"
#include "explain/changes.h"
#include "gate_paired.h"
#include "model/paired.h"
#include "plan/selection.h"
#include "process/interrupt.h"
#include "util/file.h"
#include "util/text.h"

enum {
	MOST_TESTS =
		50, /* or cases; one change that slows more of them down has mostly the same causes in all */
};

struct failure {
	struct result *result;
	const char *baseline;
	const struct explained_metric *metric;
	bool is_in_hand;          /* it is of the baseline that is being explained */
	struct run runs[N_SIDES]; /* each is zeroed until that side has given one */
};

struct explaining {
	struct gate *gate;
	struct judgement *judgement;
	ARRAY(struct failure) failures; /* the worst first */
	struct checkout *checkouts[N_SIDES];
	int side; /* that is being measured */
	char *folder;
	struct arena arena;
};

static void explaining_free(struct explaining *explaining)
{
	array_free(&explaining->failures);
	file_remove_scratch(&explaining->folder);
	arena_free(&explaining->arena);
}

static double size_of(const struct result *result)
{
	return fabs(result_change(result));
}

static int compare_failures(const void *a, const void *b)
{
	const struct result *left = ((const struct failure *)a)->result,
			    *right = ((const struct failure *)b)->result;
	return (size_of(left) < size_of(right)) - (size_of(left) > size_of(right))
		       ?: series_compare(left, right);
}

static void give_remark(struct explaining *explaining, struct result *result, const char *why)
{
	struct arena *arena = &explaining->judgement->arena;
	const struct causes causes = {
		.change = NAN, .remark = arena_printf(arena, "The cause could not be found: %s.", why)
	};
	result->causes = arena_copy(arena, &causes, 1, sizeof(causes));
}

static void list_failures(struct explaining *explaining)
{
	AUTO_KEYSET struct keyset tests = { 0 };
	size_t n_kept = 0;

	ARRAY_FOREACH(result, &explaining->judgement->results) {
		const struct explained_metric *metric = explained_metric_for(
			result->paired.pairs > 0 ? "instructions" : result->series.metric);
		if (!result->pass && metric && result->baseline_commit &&
		    (result_is_outside_window(result) || result->drift))
			ARRAY_PUSH(&explaining->failures,
				   ((struct failure){ result,
						      result->drift ? result->drift->since_commit
								    : result->baseline_commit,
						      metric }));
	}
	ARRAY_SORT(&explaining->failures, compare_failures);
	ARRAY_FOREACH(failure, &explaining->failures) {
		size_t index;
		keyset_add(&tests,
			   selection_key(failure->result->series.test, failure->result->series.way,
					 &tests.arena),
			   &index);
		if (index < MOST_TESTS)
			explaining->failures.items[n_kept++] = *failure;
	}
	explaining->failures.count = n_kept;
	if (tests.keys.count > MOST_TESTS)
		judgement_remark(explaining->judgement, "partly-explained",
				 "'perfward explain' takes any of the others",
				 "causes were looked for in the worst %d of the %zu tests that fail",
				 MOST_TESTS, tests.keys.count);
}

static const char *name_on_side(const struct result *result, int side)
{
	return side == BEFORE && result->former_name ? result->former_name : result->series.test;
}

static int take_run(void *context, const struct run *run, struct diag *diag)
{
	struct explaining *explaining = context;

	(void)diag;
	ARRAY_FOREACH(failure, &explaining->failures) {
		const struct series *series = &failure->result->series;
		if (failure->is_in_hand && run->n_readings > 0 && text_equal(run->way, series->way) &&
		    text_equal(run->test, name_on_side(failure->result, explaining->side)) &&
		    run_is_of_compilation(run) == metric_is_of_compilation(series->metric))
			failure->runs[explaining->side] = run_copy(run, &explaining->arena);
	}
	return 0;
}

/* A case runs in the company in which it was judged, so that it counts the same. */
static void choose_test(struct explaining *explaining, const struct result *result, struct plan *plan)
{
	const char *name = name_on_side(result, explaining->side), *way = result->series.way;
	struct arena *arena = &explaining->arena;

	string_list_add(&plan->only, selection_key(name, way, arena));
	string_list_add(&plan->attributed_tests, name);
	if (!result_rests_on_company(result))
		return;
	if (selection_is_whole(explaining->gate->plan, true)) {
		string_list_add(&plan->only, selection_key(case_owner(name, arena), way, arena));
		return;
	}
	ARRAY_FOREACH(other, &explaining->judgement->results)
		if (text_equal(other->company, result->company) &&
		    text_equal(other->series.metric, result->series.metric))
			string_list_add(&plan->only,
					selection_key(name_on_side(other, explaining->side), way, arena));
}

static int measure_side(struct explaining *explaining, int side, struct diag *diag)
{
	const struct gate *gate = explaining->gate;
	AUTO_PLAN struct plan plan = { .attribution = explaining->folder,
				       .own_tests_only = !gate->needs_comparison };
	struct suite_context context = gate->context;
	struct suite_result result;
	bool has_phase[2] = { false };

	explaining->side = side;
	ARRAY_FOREACH(failure, &explaining->failures) {
		if (!failure->is_in_hand)
			continue;
		choose_test(explaining, failure->result, &plan);
		plan.costs |= failure->metric->index != ATTRIBUTED_INSTRUCTIONS;
		has_phase[metric_is_of_compilation(failure->result->series.metric)] = true;
	}
	plan.profiled_phase = !has_phase[true] ? PHASE_RUN : !has_phase[false] ? PHASE_COMPILE : NULL;
	plan_inherit(&plan, gate->plan, PLAN_ANY);
	context.output = SUITE_OUTPUT_NEVER;
	context.sink = (struct run_sink){ take_run, explaining };
	return suite_measure(explaining->checkouts[side], &plan, &context, &result, diag);
}

static bool lacks_a_run(const struct explaining *explaining, int side)
{
	ARRAY_FOREACH(failure, &explaining->failures)
		if (failure->is_in_hand && (!failure->runs[side].test || failure->runs[side].failed))
			return true;
	return false;
}

static int measure_sides(struct explaining *explaining, const char *baseline, struct diag *diag)
{
	struct gate *gate = explaining->gate;

	TRY(gate_open_sides(gate, baseline, &explaining->checkouts[AFTER], diag));
	explaining->checkouts[BEFORE] = &gate->of_base;
	TRY(measure_side(explaining, BEFORE, diag));

	/* A fresh copy lacks the files that are not added to git yet. */
	int result = measure_side(explaining, AFTER, diag);
	if (result == -EINTR || explaining->checkouts[AFTER] == &gate->checkout ||
	    !lacks_a_run(explaining, AFTER))
		return result;
	explaining->checkouts[AFTER] = &gate->checkout;
	return measure_side(explaining, AFTER, diag);
}

/* The edits of a drift are those of its whole span, while a report speaks of those of this change. */
static void keep_own_touches(const struct explaining *explaining, const struct result *result,
			     struct explanation *explanation)
{
	const struct project *project = explaining->gate->project;
	AUTO(git_edits_free) struct git_edits own = { 0 };
	bool is_known = git_list_edits(project->git, result->baseline_commit, &project->revision, &own,
				       &(struct diag){ 0 }) >= 0;

	ARRAY_FOREACH(cause, &explanation->causes)
		cause->touched = cause->touched && is_known && cause->file &&
				 git_find_edit(git_find_edited(&own, AFTER, cause->file), AFTER, cause->line,
					       cause->line);
}

static int find_causes(struct explaining *explaining, struct failure *failure, const struct git_edits *edits,
		       struct symbol_cache *cache, struct diag *diag)
{
	struct result *result = failure->result;
	AUTO(explanation_free)
	struct explanation explanation = { .unit = failure->metric->unit,
					   .metric = failure->metric->name,
					   .edits = edits };

	for (int side = 0; side < N_SIDES; side++) {
		const struct run *run = &failure->runs[side];
		const char *root =
			checkout_path(explaining->checkouts[side], explaining->gate->project->root);
		if (!run->test || run->failed)
			return diag_fail(diag, -ENOEXEC, NULL,
					 "the test %s when it ran again %s, under the exact counter",
					 run->test ? "failed" : "was not measured",
					 side == BEFORE ? "at the baseline" : "here");
		TRY(costs_read_attributed(&explanation.sides[side],
					  (struct attributed_run){ run, explaining->folder, root },
					  failure->metric, cache, diag));
	}
	explanation_hold_against(&explanation, result->series.metric,
				 result->drift ? result->drift->from : result->expected, result->actual);
	if (*cache->trouble.cause)
		explanation_remark(&explanation, "Functions have no names: %s.", cache->trouble.cause);
	if (result->drift)
		explanation_remark(&explanation, "The causes are those of the whole drift, since %.*s.",
				   GIT_SHOWN(failure->baseline));
	explanation_compare(&explanation, 0);
	if (result->drift)
		keep_own_touches(explaining, result, &explanation);
	result->causes = explanation_causes(&explanation, &explaining->judgement->arena);
	return 0;
}

/* A time that has moved with the instructions has their causes. Returns whether those are known already. */
static bool borrow_causes(const struct explaining *explaining, struct failure *failure)
{
	ARRAY_FOREACH(other, &explaining->failures)
		if (other->is_in_hand && other->metric == failure->metric &&
		    other->result->paired.pairs == 0 &&
		    series_are_of_one_run(&other->result->series, &failure->result->series))
			failure->result->causes = other->result->causes;
	return failure->result->causes;
}

static int explain_against(struct explaining *explaining, const char *baseline, struct diag *diag)
{
	const struct project *project = explaining->gate->project;
	AUTO(git_edits_free) struct git_edits edits = { 0 };
	AUTO(symbol_cache_free) struct symbol_cache cache = { 0 };

	TRY(counter_exact.available(&(struct counter_request){ 0 }, diag));
	if (!explaining->folder)
		TRY(file_make_scratch(&explaining->folder, diag));
	TRY(measure_sides(explaining, baseline, diag));
	TRY(git_list_edits(project->git, explaining->gate->of_base.revision.commit, &project->revision,
			   &edits, diag));
	for (int is_paired = 0; is_paired <= 1; is_paired++) {
		ARRAY_FOREACH(failure, &explaining->failures) {
			if (!failure->is_in_hand || (failure->result->paired.pairs > 0) != is_paired ||
			    (is_paired && borrow_causes(explaining, failure)))
				continue;
			TRY(interrupt_check(diag));
			stage_step("comparing the profiles", failure - explaining->failures.items,
				   explaining->failures.count);
			if (find_causes(explaining, failure, &edits, &cache, diag) < 0)
				give_remark(explaining, failure->result, diag->cause);
		}
	}
	return 0;
}

/* One timing serves both clocks of a test. */
static int explain_time(struct explaining *explaining, const struct result *first, struct diag *diag)
{
	const struct causes *causes[N_CLOCKS];
	AUTO_STAGE("Looking for where the time went");
	int error = gate_explain_time(explaining->gate, explaining->judgement, first,
				      &explaining->judgement->arena, causes, diag);

	TRY(interrupt_check(diag));
	ARRAY_FOREACH(failure, &explaining->failures) {
		struct result *result = failure->result;
		if (!result_needs_timing(result) || !text_equal(result->series.test, first->series.test) ||
		    !text_equal(result->series.way, first->series.way) ||
		    metric_is_of_compilation(result->series.metric) !=
			    metric_is_of_compilation(first->series.metric))
			continue;
		if (error < 0)
			give_remark(explaining, result, diag->cause);
		else
			result->causes =
				causes[metric_is_paired_cpu_time(result->series.metric) ? CLOCK_CPU
											: CLOCK_WALL];
	}
	return 0;
}

int gate_explain(struct gate *gate, struct judgement *judgement, struct diag *diag)
{
	AUTO(explaining_free) struct explaining explaining = { gate, judgement };

	list_failures(&explaining);
	if (explaining.failures.count == 0 || !gate->project->git)
		return 0;
	ARRAY_FOREACH(failure, &explaining.failures)
		if (!failure->result->causes && result_needs_timing(failure->result))
			TRY(explain_time(&explaining, failure->result, diag));
	ARRAY_FOREACH(first, &explaining.failures) {
		if (first->result->causes)
			continue;
		ARRAY_FOREACH(failure, &explaining.failures)
			failure->is_in_hand = text_equal(failure->baseline, first->baseline) &&
					      !result_needs_timing(failure->result);
		fprintf(stderr, "Looking for the causes, here and at %.*s\n", GIT_SHOWN(first->baseline));
		AUTO_STAGE("Looking for the causes");
		int result = explain_against(&explaining, first->baseline, diag);
		TRY(interrupt_check(diag));
		ARRAY_FOREACH(failure, &explaining.failures)
			if (result < 0 && failure->is_in_hand)
				give_remark(&explaining, failure->result, diag->cause);
	}
	if (recording_keep_causes(&gate->recording, judgement, diag) < 0)
		diag_warn(NULL, "the causes were not stored: %s", diag->cause);
	return interrupt_check(diag);
}
