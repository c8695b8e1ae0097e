/* costs.c: what sets the metrics of --costs apart when they are judged. They are measured only on request, a
 * heap may be out of the counter's sight, a rise in system calls can be put down to single calls, and copied
 * bytes may have taken the place of instructions. */
#include "model/costs.h"

#include <math.h>

#include "judge/judging.h"
#include "util/text.h"

enum {
	/* A loop of vector instructions moves about this many bytes with each, so a bulk copy that takes the
	 * place of a loop saves at least one instruction for so many bytes. */
	BYTES_PER_INSTRUCTION = 32
};

/* The share by which the reads of a pipeline may rise. Those of one build of lz4 were seen to move by a
 * fifth. */
#define READS_BY_CHANCE 0.5

typedef bool comparison_test(const struct comparison *other, const struct comparison *one);

/* Whether it holds for some series of the same test and phase as one. A test's comparisons are neighbours. */
static bool run_has(const comparison_list *all, const struct comparison *one, comparison_test *holds)
{
	const struct comparison *other = one;
	while (other > all->items && text_equal(other[-1].series.test, one->series.test))
		other--;
	for (; other < all->items + all->count && text_equal(other->series.test, one->series.test); other++)
		if (series_are_of_one_run(&one->series, &other->series) && holds(other, one))
			return true;
	return false;
}

static bool is_measured_cost(const struct comparison *other, const struct comparison *one)
{
	(void)one;
	return metric_is_cost(other->series.metric) && other->actual.state != ACTUAL_MISSING;
}

const struct window *judging_window_of(struct judging *judging, const struct comparison *comparison)
{
	struct window_rules *rules = &judging->policy.windows;
	const struct series *series = &comparison->series;
	const struct window_rule *rule = window_rules_match(rules, series);

	if (rule)
		return &rule->window;
	bool beside_costs = metric_is_named(series->metric, GHC_ALLOCATION_NAME) &&
			    run_has(&judging->comparisons.list, comparison, is_measured_cost);
	return window_rules_fit(rules, window_rules_default(rules, series->metric, beside_costs),
				series->metric, comparison_scale(comparison));
}

bool judging_lacks_cost_by_choice(const struct judging *judging, const struct comparison *comparison)
{
	if (comparison->actual.state != ACTUAL_MISSING || !comparison->actual.test_has_run ||
	    comparison->actual.why || !metric_is_cost(comparison->series.metric))
		return false;

	/* A window that names the metric still wants it. */
	const struct window_rule *rule = window_rules_match(&judging->policy.windows, &comparison->series);
	return !rule || !rule->pattern.metric || text_equal(rule->pattern.metric, "*") ||
	       rule->window.kind->never_fails;
}

/* The two must be of the same part of the test, and of the same change. */
static bool pays_for_copies(const struct comparison *count, const struct comparison *copies)
{
	return metric_counts_instructions(count->series.metric) &&
	       text_ends_with(count->series.metric, REGION_SUFFIX) ==
		       text_ends_with(copies->series.metric, REGION_SUFFIX) &&
	       count->baseline.at == copies->baseline.at && comparison_fit(count) != FIT_UNLIKE &&
	       (count->baseline.value - count->actual.value) * BYTES_PER_INSTRUCTION >=
		       copies->actual.value - copies->baseline.value;
}

/* By default copied bytes are gated as work that the instructions do not show. A window or a drift budget of
 * the user's own is about the bytes, and stands. */
void judging_set_copies_beside_counts(struct judging *judging)
{
	ARRAY_FOREACH(series, &judging->series) {
		struct result *result = series->result;
		if (result->verdict == VERDICT_INCREASE && !result->pass && judging->policy.drift == 0 &&
		    metric_is_named(result->series.metric, COST_COPIED_BYTES_NAME) &&
		    !window_rules_match(&judging->policy.windows, &result->series) &&
		    run_has(&judging->comparisons.list, series->comparison, pays_for_copies))
			result->pass = result->overruled = true;
	}
}

/* How much each read of a pipe gets depends on how the kernel schedules its two ends. */
static quantity reads_by_chance(const struct comparison *comparison)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *before =
		conditions_get(conditions_text(comparison->baseline.from.conditions), TAG_SYSCALLS, &arena);
	const char *after =
		conditions_get(conditions_text(comparison->actual.from.conditions), TAG_SYSCALLS, &arena);
	if (!before || !text_matches_any(WORDS("*pipe *", "*pipe2 *"), before) ||
	    !text_matches_any(WORDS("*fork *", "*clone *", "*clone3 *"), before))
		return 0;

	struct grown_calls calls = calls_compare(before, after, &arena);
	for (const struct grown_call *call = calls.items; call < calls.items + calls.count; call++)
		if (text_equal(call->name, "read"))
			return fminl(call->after - call->before, READS_BY_CHANCE * call->before);
	return 0;
}

void judging_excuse_reads_of_pipes(struct judging *judging)
{
	ARRAY_FOREACH(series, &judging->series) {
		struct result *result = series->result;
		if (result->verdict == VERDICT_INCREASE && !result->pass &&
		    metric_is_named(result->series.metric, COST_SYSCALLS_NAME) &&
		    !window_rules_match(&judging->policy.windows, &result->series) &&
		    result->actual - reads_by_chance(series->comparison) <= result->upper)
			result->pass = result->overruled = true;
	}
}

void judging_name_calls(struct judging *judging)
{
	struct arena *arena = &judging->judgement->arena;
	ARRAY_FOREACH(series, &judging->series) {
		const struct comparison *comparison = series->comparison;
		if (series->result->verdict == VERDICT_INCREASE &&
		    metric_is_named(comparison->series.metric, COST_SYSCALLS_NAME))
			series->result->calls = calls_compare(
				conditions_get(conditions_text(comparison->baseline.from.conditions),
					       TAG_SYSCALLS, arena),
				conditions_get(conditions_text(comparison->actual.from.conditions),
					       TAG_SYSCALLS, arena),
				arena);
	}
}

/* The tests that something holds for. Offer it their series in order, so that each counts once. */
struct test_tally {
	size_t count;
	const struct series *first, *last;
	const char *text; /* that came with the first */
};

static void tally_test(struct test_tally *tally, const struct series *series, const char *text)
{
	if (tally->count == 0)
		*tally = (struct test_tally){ .first = series, .text = text };
	tally->count += !tally->last || !text_equal(tally->last->test, series->test);
	tally->last = series;
}

static void notice_unseen_heaps(struct judging *judging)
{
	struct test_tally tests = { 0 };
	ARRAY_FOREACH(heap, &judging->comparisons.unseen_heaps)
		if (judging_selects(judging, &heap->series))
			tally_test(&tests, &heap->series, heap->why);
	if (tests.first)
		judgement_remark(judging->judgement, "heap-unseen", NULL,
				 "the heap of %zu test%s is absent, such as that of '%s': %s", tests.count,
				 text_plural(tests.count), tests.first->test, tests.text);
}

static void notice_partial_heaps(struct judging *judging)
{
	struct test_tally tests = { 0 };
	ARRAY_FOREACH(series, &judging->series) {
		const struct comparison *comparison = series->comparison;
		if (comparison->actual.state != ACTUAL_MEASURED ||
		    !metric_is_of_heap(comparison->series.metric))
			continue;
		const char *lacks = conditions_get(conditions_text(comparison->actual.from.conditions),
						   TAG_HEAP_LACKS, &judging->judgement->arena);
		if (lacks && *lacks)
			tally_test(&tests, &comparison->series, lacks);
	}
	if (tests.first)
		judgement_remark(
			judging->judgement, "heap-partial", NULL,
			"the heap of %zu test%s is counted only in part, such as that of '%s', which lacks %s",
			tests.count, text_plural(tests.count), tests.first->test, tests.text);
}

/* The first gated series that is missing for its heap, among those with a baseline or those without. */
static const struct result *find_unjudged_heap(const struct judging *judging, bool has_baseline)
{
	ARRAY_FOREACH(series, &judging->series)
		if (series->result->gated && comparison_is_of_unseen_heap(series->comparison) &&
		    (series->comparison->baseline.at != NULL) == has_baseline)
			return series->result;
	return NULL;
}

static void notice_unjudged_heaps(struct judging *judging)
{
	const struct result *lost = find_unjudged_heap(judging, true);
	const struct result *named = find_unjudged_heap(judging, false);
	if (lost)
		judgement_warn(
			judging->judgement, "heap-lost", "--strict fails what is missing",
			"the baseline has the heap of '%s', but it cannot be seen here, so a leak would pass",
			lost->series.test);
	if (named)
		judgement_warn(
			judging->judgement, "not-counted",
			"follow the advice in the reason, or keep the window off this test; --strict fails what is missing",
			"a window names %s of '%s', but that heap cannot be seen, so a leak would pass",
			named->series.metric, named->series.test);
}

static void notice_unasked(struct judging *judging)
{
	const struct series *first = NULL;
	size_t count = 0;
	ARRAY_FOREACH(comparison, &judging->comparisons.list)
		if (judging_lacks_cost_by_choice(judging, comparison) &&
		    judging_selects(judging, &comparison->series) && count++ == 0)
			first = &comparison->series;
	if (first)
		judgement_remark(
			judging->judgement, "costs-not-compared", "--costs measures them",
			"the baseline has %zu series of costs that were not asked for here, such as %s of '%s'",
			count, first->metric, first->test);
}

void judging_notice_costs(struct judging *judging)
{
	notice_unjudged_heaps(judging);
	notice_unseen_heaps(judging);
	notice_partial_heaps(judging);
	notice_unasked(judging);
}
