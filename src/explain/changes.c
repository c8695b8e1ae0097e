/* changes.c: finding each function again on the other side, where paths and addresses differ. */
#include "explain/changes.h"

#include <math.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

struct entry {
	struct function_cost function;
	int side;
};

typedef ARRAY(struct entry) entry_list;

static void list_objects(const struct costs *costs, struct keyset *ret)
{
	ARRAY_FOREACH(function, &costs->functions)
		keyset_add(ret, function->object, NULL);
}

/* Of the objects that only the later side has, the one that shares most names with old; else old. */
static void find_successor(const struct explanation *explanation, const struct keyset objects[N_SIDES],
			   const char *old, const char **ret)
{
	AUTO_KEYSET struct keyset names = { 0 };
	AUTO_FREE size_t *votes = memory_alloc(objects[AFTER].keys.count + 1, sizeof(*votes));
	size_t most = 0;

	ARRAY_FOREACH(function, &explanation->sides[BEFORE].functions)
		if (text_equal(function->object, old))
			keyset_add(&names, function->name, NULL);
	*ret = old;
	ARRAY_FOREACH(function, &explanation->sides[AFTER].functions) {
		size_t index;
		if (!keyset_find(&objects[BEFORE], function->object, NULL) &&
		    keyset_find(&names, function->name, NULL) &&
		    keyset_find(&objects[AFTER], function->object, &index) && ++votes[index] > most) {
			most = votes[index];
			*ret = function->object;
		}
	}
}

/* Gives ./old the name of ./new. */
static void pair_objects(struct explanation *explanation, struct keyset objects[N_SIDES])
{
	for (int side = 0; side < N_SIDES; side++)
		list_objects(&explanation->sides[side], &objects[side]);

	ARRAY_FOREACH(old, &objects[BEFORE].keys) {
		const char *successor;
		if (keyset_find(&objects[AFTER], old->bytes, NULL))
			continue;
		find_successor(explanation, objects, old->bytes, &successor);
		arena_keep(&explanation->arena, &successor);
		ARRAY_FOREACH(function, &explanation->sides[BEFORE].functions)
			if (text_equal(function->object, old->bytes))
				function->object = successor;
	}
}

static int compare_namesakes(const void *a, const void *b)
{
	const struct function_cost *left = &((const struct entry *)a)->function;
	const struct function_cost *right = &((const struct entry *)b)->function;
	return strcmp(left->object, right->object) ?: strcmp(left->name, right->name);
}

/* The last depth components of path. */
static const char *path_tail(const char *path, size_t depth)
{
	const char *tail = path + strlen(path);
	while (depth > 0 && tail > path)
		if (*--tail == '/' && --depth == 0)
			return tail + 1;
	return tail;
}

/* How much of their paths it takes to tell apart the functions of one name on each side. */
static size_t telling_depth(const struct entry *group, size_t count)
{
	size_t depth = 0;
	for (const struct entry *a = group; a < group + count; a++)
		for (const struct entry *b = group; b < a; b++)
			while (a->side == b->side && !text_equal(a->function.file, b->function.file) &&
			       text_equal(path_tail(a->function.file, depth),
					  path_tail(b->function.file, depth)))
				depth++;
	return depth;
}

static void add_namesakes(struct explanation *explanation, const struct entry *group, size_t count)
{
	const char *object = group->function.object;
	const char *name = *group->function.name ? group->function.name
						 : arena_printf(&explanation->arena,
								*object == '[' ? "%s" : "[%s]", object);
	size_t depth = telling_depth(group, count);
	size_t first = explanation->changes.count;

	for (const struct entry *entry = group; entry < group + count; entry++) {
		const char *tail = path_tail(entry->function.file, depth);
		struct change change = { .object = object, .name = name, .file = *tail ? tail : NULL };
		size_t index = first;
		while (index < explanation->changes.count &&
		       !text_equal(explanation->changes.items[index].file, change.file))
			index++;
		if (index == explanation->changes.count)
			ARRAY_PUSH(&explanation->changes, change);
		explanation->changes.items[index].costs[entry->side] += entry->function.cost;
	}
}

static int compare_changes(const void *a, const void *b)
{
	const struct change *left = a;
	const struct change *right = b;
	quantity excess = fabsl(change_size(right)) - fabsl(change_size(left));
	if (excess == 0)
		excess = change_size(right) - change_size(left);
	if (excess != 0)
		return excess > 0 ? 1 : -1;
	return strcmp(left->name, right->name) ?: strcmp(left->object, right->object) ?: strcmp(left->file ?: "", right->file ?: "");
}

static void cut(struct explanation *explanation, size_t top)
{
	size_t kept = 0;
	ARRAY_FOREACH(change, &explanation->changes) {
		if (change_size(change) == 0)
			break;
		if (kept < top) {
			kept++;
			continue;
		}
		explanation->n_others++;
		for (int side = 0; side < N_SIDES; side++)
			explanation->others.costs[side] += change->costs[side];
	}
	explanation->changes.count = kept;
}

void explanation_compare(struct explanation *explanation, size_t top)
{
	struct keyset objects[N_SIDES] = { 0 };
	pair_objects(explanation, objects);
	keyset_free(&objects[BEFORE]);
	keyset_free(&objects[AFTER]);

	AUTO_ARRAY entry_list entries = { 0 };
	for (int side = 0; side < N_SIDES; side++)
		ARRAY_FOREACH(function, &explanation->sides[side].functions)
			ARRAY_PUSH(&entries, ((struct entry){ *function, side }));
	ARRAY_SORT(&entries, compare_namesakes);

	for (size_t first = 0, end = 0; first < entries.count; first = end) {
		while (end < entries.count &&
		       compare_namesakes(&entries.items[first], &entries.items[end]) == 0)
			end++;
		add_namesakes(explanation, &entries.items[first], end - first);
	}
	ARRAY_SORT(&explanation->changes, compare_changes);
	cut(explanation, top);
}

void explanation_free(struct explanation *explanation)
{
	for (int side = 0; side < N_SIDES; side++)
		costs_free(&explanation->sides[side]);
	array_free(&explanation->changes);
	arena_free(&explanation->arena);
}
