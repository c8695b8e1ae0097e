/* regroup.c: each test gets a set of flags for the ways in which the two sides have measured it. Its cases
 * find that set by the start of their names. */
#include "baseline/regroup.h"

#include "model/paired.h"
#include "plan/selection.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	WHOLE_HERE = 1 << 0,
	CASES_HERE = 1 << 1,
	WHOLE_THERE = 1 << 2,
	CASES_THERE = 1 << 3,
};

struct groups {
	struct keyset tests;   /* by their selection keys */
	ARRAY(unsigned) flags; /* for each of those */
	struct arena arena;
};

static void groups_free(struct groups *groups)
{
	keyset_free(&groups->tests);
	array_free(&groups->flags);
	arena_free(&groups->arena);
}

static bool is_case(const struct comparison *comparison)
{
	return comparison_is_of_case(comparison) && !metric_is_paired(comparison->series.metric);
}

/* A test that has cases may still have statistics and regions, but no count or time of its whole process. */
static bool is_of_whole_process(const struct comparison *comparison)
{
	const char *metric = comparison->series.metric;
	return (metric_counts_instructions(metric) || metric_is_named(metric, "wall-time")) &&
	       !metric_is_of_compilation(metric) && !text_ends_with(metric, REGION_SUFFIX);
}

/* The pointer holds until the next call. */
static unsigned *flags_of(struct groups *groups, const struct comparison *comparison)
{
	const struct series *series = &comparison->series;
	const char *owner = is_case(comparison) ? case_owner(series->test, &groups->arena) : NULL;
	size_t index;

	if (keyset_add(&groups->tests, selection_key(owner ?: series->test, series->way, &groups->arena),
		       &index))
		ARRAY_PUSH(&groups->flags, 0);
	return &groups->flags.items[index];
}

static void add_flags(struct groups *groups, const struct comparison *comparison)
{
	bool of_case = is_case(comparison);
	if (!of_case && !is_of_whole_process(comparison))
		return;

	unsigned *flags = flags_of(groups, comparison);
	if (comparison->actual.state == ACTUAL_MEASURED)
		*flags |= of_case ? CASES_HERE : WHOLE_HERE;
	if (comparison->baseline.at)
		*flags |= of_case ? CASES_THERE : WHOLE_THERE;
}

/* Whether one side has the test only in the way that the comparison is not of. */
static bool is_measured_otherwise(struct groups *groups, const struct comparison *comparison, unsigned whole,
				  unsigned cases)
{
	return !metric_is_of_compilation(comparison->series.metric) &&
	       (*flags_of(groups, comparison) & (whole | cases)) == (is_case(comparison) ? whole : cases);
}

void regroup_tests(comparison_list *list, size_t first, size_t first_missing)
{
	AUTO(groups_free) struct groups groups = { 0 };
	bool has_cases = false;

	for (size_t i = first; i < list->count && !has_cases; i++)
		has_cases = is_case(&list->items[i]);
	if (!has_cases)
		return;
	for (size_t i = first; i < list->count; i++)
		add_flags(&groups, &list->items[i]);

	for (struct comparison *one = list->items + first; one < list->items + first_missing; one++)
		one->baseline.is_regrouped = !one->baseline.at && !metric_is_paired(one->series.metric) &&
					     (is_case(one) || (*flags_of(&groups, one) & WHOLE_HERE)) &&
					     is_measured_otherwise(&groups, one, WHOLE_THERE, CASES_THERE);

	size_t kept = first_missing;
	for (const struct comparison *one = list->items + first_missing; one < list->items + list->count;
	     one++)
		if (!is_measured_otherwise(&groups, one, WHOLE_HERE, CASES_HERE) ||
		    !(is_case(one) || (*flags_of(&groups, one) & WHOLE_THERE)))
			list->items[kept++] = *one;
	list->count = kept;
}
