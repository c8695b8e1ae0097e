#include "store/parts.h"

#include "store/query.h"

void parts_find(struct parts *parts, uint32_t revision, uint32_t source, struct part **ret)
{
	uint32_t key[] = { revision, source };
	size_t index = 0;
	keyset_add_bytes(&parts->keys, key, sizeof(key), &index);
	if (index == parts->items.count)
		ARRAY_PUSH(&parts->items, (struct part){ .revision = revision });
	*ret = &parts->items.items[index];
}

int part_is_known(struct store *store, struct part *part, const struct run_names *names, struct diag *diag)
{
	if (part->asked)
		return part->known;

	int64_t known = 0;
	TRY(query_integer(store, QUERY_HAS_PART,
			  WITH(INTEGER(part->revision), INTEGER(part->digest), INTEGER(names->env),
			       INTEGER(names->test)),
			  &known, diag));
	part->asked = true;
	part->known = known;
	return part->known;
}

int parts_remember(struct store *store, const struct parts *parts, struct diag *diag)
{
	ARRAY_FOREACH(part, &parts->items)
		if (part->shared)
			TRY(query_run(store, QUERY_ADD_PART,
				      WITH(INTEGER(part->revision), INTEGER(part->digest)), diag));
	return 0;
}

void parts_free(struct parts *parts)
{
	keyset_free(&parts->keys);
	array_free(&parts->items);
}
