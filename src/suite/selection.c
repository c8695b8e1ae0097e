#include "suite/selection.h"

#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

int selection_set_shard(struct selection *selection, const char *text, struct diag *diag)
{
	char *end;
	unsigned long shard = strtoul(text, &end, 10);
	unsigned long n_shards = *end == '/' ? strtoul(end + 1, &end, 10) : 0;
	if (*end || text[strspn(text, "0123456789/")] || shard < 1 || shard > n_shards)
		return diag_fail(diag, -EINVAL, "write it as 2/4: the second of four, counting from 1",
				 "--shard: '%s' is not I/N with I from 1 to N", text);
	selection->shard = shard;
	selection->n_shards = n_shards;
	return 0;
}

bool selection_is_whole(const struct selection *selection)
{
	return !selection->only && !selection->tests.count && !selection->ways.count &&
	       selection->n_shards <= 1;
}

char *selection_key(const char *test, const char *way)
{
	return text_printf("%zu:%s%s", strlen(way), way, test);
}

int selection_add_key(struct keyset *only, const char *test, const char *way)
{
	AUTO_FREE char *key = selection_key(test, way);
	return keyset_add(only, key, NULL);
}

static bool any_matches(const string_list *globs, const char *name)
{
	ARRAY_FOREACH(glob, globs)
		if (text_matches(*glob, name))
			return true;
	return globs->count == 0;
}

int selection_takes(const struct selection *selection, const char *test, const char *way, size_t *turn)
{
	if (selection->only) {
		AUTO_FREE char *key = selection_key(test, way);
		return keyset_find(selection->only, key, NULL);
	}
	if (!any_matches(&selection->tests, test) || !any_matches(&selection->ways, way))
		return false;

	size_t place = turn ? (*turn)++ : hash_text(HASH_START, test) >> 16;
	return selection->n_shards == 0 || place % selection->n_shards == selection->shard - 1;
}
