/* allow.c: the set of allowances, and the rule for what they cover. A change may name thousands of tests, so
 * plain names are indexed, and only globs are tried on every series. */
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
	if (keyset_add(&set->names, kept->test, &index)) {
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

static void add_naming(const struct allowances *set, const struct series *series, const char *test,
		       allowance_list *ret)
{
	size_t index;
	for (size_t length = 0; (length = test_next_name(test, length)) > 0;) {
		if (!keyset_find_bytes(&set->names, test, length, &index))
			continue;
		for (struct allowance *named = set->by_name.items[index]; named; named = named->same_name)
			if (passes_filters(named->block, series))
				ARRAY_PUSH(ret, named);
	}

	ARRAY_FOREACH(glob, &set->globs)
		if (passes_filters((*glob)->block, series) && test_matches((*glob)->test, test))
			ARRAY_PUSH(ret, *glob);
}

void allow_find(const struct allowances *set, const struct series *series, const char *former_name,
		allowance_list *ret)
{
	ret->count = 0;
	add_naming(set, series, series->test, ret);
	if (former_name)
		add_naming(set, series, former_name, ret);
}

bool allow_came_with(const struct allow_source *source, struct allow_step step)
{
	return step.to < source->added_after && source->added_after <= step.from &&
	       (!source->removed || source->removed_after <= step.to);
}

bool allow_covers(const struct allow_block *block, struct allow_step step)
{
	return allow_came_with(block->source, step) &&
	       (block->increase ? step.change > 0 : step.change < 0) &&
	       fabs(step.change) <= block->up_to + ROUNDING_SLACK;
}

struct allow_outcome allow_apply(const allowance_list *allowances, struct allow_step step)
{
	struct allow_outcome outcome = { 0 };
	ARRAY_FOREACH(item, allowances) {
		struct allowance *allowance = *item;
		if (allow_covers(allowance->block, step)) {
			allowance->used = true;
			outcome.covering = outcome.covering ?: allowance->block;
		} else if (allow_came_with(allowance->block->source, step)) {
			allowance->fell_short = true;
			outcome.falls_short = allowance->block;
		}
	}
	return outcome;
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
