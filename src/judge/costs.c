/* costs.c: what sets the metrics of --costs apart when they are judged. They are measured only on request, a
 * heap may be out of the counter's sight, and a rise in system calls can be put down to single calls. */
#include "model/costs.h"

#include "judge/judging.h"
#include "util/text.h"

/* Whether the test has measured some cost in that phase. Its comparisons are neighbours. */
static bool has_costs(const comparison_list *all, const struct comparison *one)
{
	const struct comparison *other = one;
	while (other > all->items && text_equal(other[-1].series.test, one->series.test))
		other--;
	for (; other < all->items + all->count && text_equal(other->series.test, one->series.test); other++)
		if (series_are_of_one_run(&one->series, &other->series) &&
		    metric_is_cost(other->series.metric) && other->actual.state != ACTUAL_MISSING)
			return true;
	return false;
}

const struct window *judging_window_of(struct judging *judging, const struct comparison *comparison)
{
	struct window_rules *rules = &judging->policy.windows;
	const struct series *series = &comparison->series;
	const struct window_rule *rule = window_rules_match(rules, series);

	if (rule)
		return &rule->window;
	bool beside_costs = metric_is_named(series->metric, GHC_ALLOCATION_NAME) &&
			    has_costs(&judging->comparisons.list, comparison);
	return window_rules_default(rules, metric_gated_like(series->metric, beside_costs));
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

static void notice_unseen_heaps(struct judging *judging)
{
	const struct heap_out_of_sight *first = NULL;
	size_t count = 0;
	ARRAY_FOREACH(heap, &judging->comparisons.unseen_heaps)
		if (judging_selects(judging, &heap->series) && count++ == 0)
			first = heap;
	if (first)
		judgement_remark(judging->judgement, "heap-unseen", NULL,
				 "the heap of %zu test%s is absent, such as that of '%s': %s", count,
				 text_plural(count), first->series.test, first->why);
}

static void notice_lost_heaps(struct judging *judging)
{
	ARRAY_FOREACH(series, &judging->series) {
		const struct result *result = series->result;
		if (result->verdict != VERDICT_MISSING || !result->gated || !result->why ||
		    !metric_is_cost(result->series.metric))
			continue;
		judgement_warn(
			judging->judgement, "heap-lost", "--strict fails what is missing",
			"the baseline has the heap of '%s', but it cannot be seen here, so a leak would pass",
			result->series.test);
		return;
	}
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
	notice_lost_heaps(judging);
	notice_unseen_heaps(judging);
	notice_unasked(judging);
}
