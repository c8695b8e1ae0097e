/* uncounted.c: finds the series that a window names, and that a run under Valgrind cannot give. Any machine
 * can measure them with another counter, so such a window is never meant for some other machine. They are
 * reported as missing, which --strict fails. So are those of a heap that the counter could not see. */
#include <math.h>

#include "counter/counter.h"
#include "judge/judging.h"
#include "util/text.h"

#define WHY "under Valgrind only instructions are counted"

bool comparison_is_uncounted(const struct comparison *comparison)
{
	return comparison->actual.state == ACTUAL_MISSING && text_equal(comparison->actual.why, WHY);
}

bool comparison_is_of_unseen_heap(const struct comparison *comparison)
{
	return comparison->actual.state == ACTUAL_MISSING && comparison->actual.why &&
	       metric_is_of_heap(comparison->series.metric);
}

/* A window for every metric, or for a glob that matches the instructions too, names none in particular. Nor
 * does one that matches a paired time of the test. */
static bool is_asked_for(struct judging *judging, const struct series *series,
			 const struct comparison *counted)
{
	const struct window_rule *rule = window_rules_match(&judging->policy.windows, series);
	if (!rule || rule->window.kind->never_fails || !rule->pattern.metric)
		return false;

	const comparison_list *all = &judging->comparisons.list;
	for (const struct comparison *later = counted;
	     later < all->items + all->count && text_equal(later->series.test, series->test); later++)
		if ((later == counted || metric_is_paired(later->series.metric)) &&
		    metric_matches(rule->pattern.metric, later->series.metric))
			return false;
	return true;
}

/* counted is a test's instructions. */
static void find_uncounted(struct judging *judging, const struct comparison *counted, comparison_list *absent)
{
	struct comparisons *comparisons = &judging->comparisons;
	const char *like = counted->series.metric;

	for (const struct counter_metric *native = counter_native_metrics; native->name; native++) {
		char metric[64];
		snprintf(metric, sizeof(metric), "%.*s%s%s", (int)(metric_name(like) - like), like,
			 native->name, text_ends_with(like, REGION_SUFFIX) ? REGION_SUFFIX : "");
		struct comparison comparison = {
			.series = counted->series,
			.form.unit = native->unit,
			.actual = { .state = ACTUAL_MISSING, .value = NAN, .why = WHY },
			.baseline.value = NAN,
		};
		comparison.series.metric = metric;
		if (!is_asked_for(judging, &comparison.series, counted))
			continue;

		struct comparison *known = ARRAY_FIND(&comparisons->list, &comparison, series_compare);
		if (!known) {
			keyset_share(&comparisons->strings, &comparison.series.metric);
			ARRAY_PUSH(absent, comparison);
		} else if (known->actual.state == ACTUAL_MISSING) {
			known->actual.why = WHY;
		}
	}
}

/* A glob that matches the system calls too is for whichever costs a test has. */
static bool names_heap(struct judging *judging, const struct series *series)
{
	const struct window_rule *rule = window_rules_match(&judging->policy.windows, series);
	if (!rule || rule->window.kind->never_fails || !rule->pattern.metric)
		return false;

	AUTO_ARENA struct arena arena = { 0 };
	const char *calls = text_ends_with(series->metric, REGION_SUFFIX) ? COST_SYSCALLS_NAME REGION_SUFFIX
									  : COST_SYSCALLS_NAME;
	return !metric_matches(rule->pattern.metric, metric_in_phase_of(series->metric, calls, &arena));
}

/* A series that the baseline has is among the comparisons already. */
static void find_unseen_heaps(struct judging *judging, comparison_list *absent)
{
	ARRAY_FOREACH(heap, &judging->comparisons.unseen_heaps) {
		struct comparison comparison = {
			.series = heap->series,
			.form.unit = heap->unit,
			.actual = { .state = ACTUAL_MISSING, .value = NAN, .why = heap->why },
			.baseline.value = NAN,
		};
		if (names_heap(judging, &heap->series) &&
		    !ARRAY_FIND(&judging->comparisons.list, &comparison, series_compare))
			ARRAY_PUSH(absent, comparison);
	}
}

void judging_add_uncounted(struct judging *judging)
{
	comparison_list *all = &judging->comparisons.list;
	AUTO_ARRAY comparison_list absent = { 0 };
	if (judging->policy.windows.list.count == 0)
		return;

	ARRAY_FOREACH(comparison, all)
		if (comparison->actual.state == ACTUAL_MEASURED &&
		    counter_slows(comparison->actual.from.counter) &&
		    metric_counts_instructions(comparison->series.metric))
			find_uncounted(judging, comparison, &absent);
	find_unseen_heaps(judging, &absent);
	comparisons_merge(all,
			  &absent); /* a test that both of Valgrind's counters measured gives each twice */
}
