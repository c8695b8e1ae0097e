/* allow.c: the set of allowances, indexed by test name. */
#include "allow/allow.h"

#include <math.h>

#include "util/text.h"

/* Lets a change that lies exactly on the ceiling pass, though neither is exact in binary. */
#define ROUNDING_SLACK 1e-14

void allow_add(struct allowances *set, const struct allowance *allowance)
{
	struct allowance *kept = arena_copy(&set->arena, allowance, 1, sizeof(*kept));
	ARRAY_PUSH(&set->all, kept);
	if (kept->is_glob) {
		ARRAY_PUSH(&set->globs, kept);
		return;
	}

	size_t index;
	keyset_add(&set->names, kept->test, &index);
	if (index == set->by_name.count) {
		ARRAY_PUSH(&set->by_name, kept);
		return;
	}
	kept->same_name = set->by_name.items[index];
	set->by_name.items[index] = kept;
}

static bool passes_filters(const struct allow_block *block, const struct series *series)
{
	if ((block->way && !text_equal(block->way, series->way)) ||
	    (block->env && !text_equal(block->env, series->env)))
		return false;
	for (size_t i = 0; i < block->n_metrics; i++)
		if (text_equal(block->metrics[i], series->metric) ||
		    text_equal(block->metrics[i], metric_name(series->metric)))
			return true;
	return block->n_metrics == 0;
}

void allow_find(const struct allowances *set, const struct series *series, allowance_list *ret)
{
	ret->count = 0;

	size_t index;
	if (keyset_find(&set->names, series->test, &index))
		for (struct allowance *named = set->by_name.items[index]; named; named = named->same_name)
			if (passes_filters(named->block, series))
				ARRAY_PUSH(ret, named);

	ARRAY_FOREACH(glob, &set->globs)
		if (passes_filters((*glob)->block, series) && text_matches((*glob)->test, series->test))
			ARRAY_PUSH(ret, *glob);
}

bool allow_covers(const struct allow_block *block, double change)
{
	return (block->increase ? change > 0 : change < 0) && fabs(change) <= block->up_to + ROUNDING_SLACK;
}

void allow_free(struct allowances *set)
{
	array_free(&set->all);
	array_free(&set->problems);
	array_free(&set->globs);
	array_free(&set->by_name);
	keyset_free(&set->names);
	arena_free(&set->arena);
}
