/* selection.c: matching tests against a plan. The globs come first and the shards are dealt from what is
 * left, so that every shard of a filtered suite gets its share. */
#include "plan/selection.h"

#include <string.h>

#include "model/series.h"
#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

int selection_open(struct selection *selection, const struct plan *plan, struct diag *diag)
{
	selection->plan = plan;
	ARRAY_FOREACH(key, &plan->only) {
		keyset_add(&selection->only, *key, NULL);
		for (const char *end = *key; (end = strstr(end, CASE_SEPARATOR)); end++)
			keyset_add_bytes(&selection->owners, *key, end - *key, NULL);
	}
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
	keyset_free(&selection->owners);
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

static bool has_key(const struct keyset *keys, const char *test, const char *way)
{
	AUTO_ARENA struct arena arena = { 0 };
	return keyset_find(keys, selection_key(test, way, &arena), NULL);
}

static bool names_test(const struct selection *selection, const char *test, const char *way)
{
	return selection->plan->only.count ? has_key(&selection->only, test, way)
					   : selection_names(selection->plan, test, way);
}

bool selection_names_case(const struct selection *selection, const char *test, const char *own_name,
			  const char *way)
{
	AUTO_ARENA struct arena arena = { 0 };
	return names_test(selection, test, way) ||
	       (own_name && names_test(selection, case_name(test, own_name, &arena), way));
}

/* A glob is taken to match some case if it agrees with their names up to its first wildcard. */
static bool may_name_cases(const struct selection *selection, const char *test, const char *way)
{
	const struct plan *plan = selection->plan;
	AUTO_ARENA struct arena arena = { 0 };
	const char *start = case_name(test, "", &arena);

	if (plan->only.count)
		return has_key(&selection->owners, test, way);
	ARRAY_FOREACH(glob, &plan->tests) {
		size_t length = strcspn(*glob, "*?[\\");
		if (text_after_prefix(*glob, start) ||
		    ((*glob)[length] && strncmp(*glob, start, length) == 0))
			return any_matches(&plan->ways, way);
	}
	return false;
}

static bool is_in_shard(const struct selection *selection, size_t place)
{
	return selection->plan->only.count || selection->n_shards == 0 ||
	       place % selection->n_shards == selection->shard - 1;
}

bool selection_has_in_shard(const struct selection *selection, const char *name)
{
	return is_in_shard(selection, hash_text(HASH_START, name) >> 16);
}

bool selection_takes(struct selection *selection, const char *test, const char *way, bool listed)
{
	bool is_named = names_test(selection, test, way);

	if (selection->plan->cases)
		return is_named || may_name_cases(selection, test, way);
	if (!is_named || selection->plan->only.count)
		return is_named;
	return listed ? is_in_shard(selection, selection->n_dealt++)
		      : selection_has_in_shard(selection, test);
}
