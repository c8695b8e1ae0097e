/* withheld.c: the series that a window names, and that a run under Valgrind cannot give.
 *
 * Any machine can measure them with another counter, so a window on them is never meant for some other
 * machine. They are missing: said, and failed by --strict. */
#include <math.h>

#include "judge/judging.h"
#include "util/text.h"

#define WHY "under Valgrind only instructions are counted"

typedef ARRAY(struct pair) pair_list;

bool pair_is_from_valgrind(const struct pair *pair)
{
	return counter_slows(pair->actual.from.counter);
}

bool pair_is_withheld(const struct pair *pair)
{
	return pair->actual.state == ACTUAL_MISSING && pair->actual.why;
}

/* A window for every metric, or for a glob that takes in the instructions too, asks for none in particular.
 */
static bool is_asked_for(struct judging *judging, const struct series *series, const struct pair *counted)
{
	const struct window_rule *rule = window_rules_match(&judging->policy.windows, series);
	return rule && !rule->window.kind->never_fails && rule->pattern.metric &&
	       !metric_matches(rule->pattern.metric, counted->series.metric);
}

/* counted is a test's instructions. */
static void find_withheld(struct judging *judging, const struct pair *counted, pair_list *absent)
{
	struct comparison *comparison = &judging->comparison;
	const char *like = counted->series.metric;

	for (const struct counter_metric *native = counter_native_metrics; native->name; native++) {
		char metric[64];
		snprintf(metric, sizeof(metric), "%.*s%s%s", (int)(metric_name(like) - like), like,
			 native->name, text_ends_with(like, REGION_SUFFIX) ? REGION_SUFFIX : "");
		struct pair pair = {
			.series = counted->series,
			.unit = native->unit,
			.actual = { ACTUAL_MISSING, .value = NAN, .why = WHY },
			.baseline.value = NAN,
		};
		pair.series.metric = metric;
		if (!is_asked_for(judging, &pair.series, counted))
			continue;

		struct pair *known = bsearch(&pair, comparison->pairs.items, comparison->pairs.count,
					     sizeof(pair), pair_compare);
		if (!known) {
			keyset_share(&comparison->strings, &pair.series.metric);
			ARRAY_PUSH(absent, pair);
		} else if (known->actual.state == ACTUAL_MISSING) {
			known->actual.why = WHY;
		}
	}
}

void judging_add_withheld(struct judging *judging)
{
	struct comparison *comparison = &judging->comparison;
	AUTO_ARRAY pair_list absent = { 0 };
	if (judging->policy.windows.list.count == 0)
		return;

	ARRAY_FOREACH(pair, &comparison->pairs)
		if (pair->actual.state == ACTUAL_MEASURED && pair_is_from_valgrind(pair) &&
		    metric_counts_instructions(pair->series.metric))
			find_withheld(judging, pair, &absent);
	if (absent.count == 0)
		return;

	/* A test that both of Valgrind's counters measured gives each series twice. */
	ARRAY_SORT(&absent, pair_compare);
	ARRAY_FOREACH(pair, &absent)
		if (pair == absent.items || pair_compare(pair - 1, pair) != 0)
			ARRAY_PUSH(&comparison->pairs, *pair);
	ARRAY_SORT(&comparison->pairs, pair_compare);
}
