/* selection.c: matching tests against a plan. The globs come first and the shards are dealt from what is
 * left, so that every shard of a filtered suite gets its share. */
#include "plan/selection.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

int selection_open(struct selection *selection, const struct plan *plan, struct diag *diag)
{
	selection->plan = plan;
	ARRAY_FOREACH(key, &plan->only)
		keyset_add(&selection->only, *key, NULL);
	if (!plan->shard)
		return 0;

	char *end;
	selection->shard = strtoul(plan->shard, &end, 10);
	selection->n_shards = *end == '/' ? strtoul(end + 1, &end, 10) : 0;
	if (*end || plan->shard[strspn(plan->shard, "0123456789/")] || selection->shard < 1 ||
	    selection->shard > selection->n_shards)
		return diag_fail(diag, -EINVAL, "write it as 2/4: the second of four, counting from 1",
				 "--shard: '%s' is not I/N with I from 1 to N", plan->shard);
	return 0;
}

void selection_close(struct selection *selection)
{
	keyset_free(&selection->only);
}

bool selection_is_whole(const struct plan *plan, bool under_driver)
{
	return !plan->only.count && !plan->tests.count && (under_driver || !plan->ways.count) &&
	       (!plan->shard || text_equal(plan->shard, "1/1"));
}

const char *selection_key(const char *test, const char *way, struct arena *arena)
{
	return arena_printf(arena, "%zu:%s%s", strlen(way), way, test);
}

static bool any_matches(const string_list *globs, const char *name)
{
	ARRAY_FOREACH(glob, globs)
		if (text_matches(*glob, name))
			return true;
	return globs->count == 0;
}

bool selection_names(const struct plan *plan, const char *test, const char *way)
{
	return any_matches(&plan->tests, test) && any_matches(&plan->ways, way);
}

bool selection_takes(struct selection *selection, const char *test, const char *way, bool listed)
{
	const struct plan *plan = selection->plan;
	if (plan->only.count) {
		AUTO_ARENA struct arena arena = { 0 };
		return keyset_find(&selection->only, selection_key(test, way, &arena), NULL);
	}
	if (!selection_names(plan, test, way))
		return false;

	size_t place = listed ? selection->n_dealt++ : hash_text(HASH_START, test) >> 16;
	return selection->n_shards == 0 || place % selection->n_shards == selection->shard - 1;
}
