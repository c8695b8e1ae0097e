/* changes.c: finds each function again on the other side. Paths and addresses differ between two builds, so
 * functions are matched by object and name, and by their source file only where several share a name. */
#include "explain/changes.h"

#include <math.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

/* A function's cost on one of the two sides. */
struct sided_cost {
	struct function_cost function;
	int side;
};

typedef ARRAY(struct sided_cost) sided_cost_list;

/* Among the objects that only the later side has, finds the one that shares most function names with old.
 * Gives NULL if none shares any. */
static const char *find_new_name(const struct explanation *explanation, const struct keyset objects[N_SIDES],
				 const char *old)
{
	AUTO_KEYSET struct keyset names = { 0 };
	AUTO_FREE size_t *votes = memory_alloc(objects[AFTER].keys.count + 1, sizeof(*votes));
	const char *best = NULL;
	size_t most = 0;

	ARRAY_FOREACH(function, &explanation->sides[BEFORE].functions)
		if (text_equal(function->object, old))
			keyset_add(&names, function->name, NULL);
	ARRAY_FOREACH(function, &explanation->sides[AFTER].functions) {
		size_t index;
		if (!keyset_find(&objects[BEFORE], function->object, NULL) &&
		    keyset_find(&names, function->name, NULL) &&
		    keyset_find(&objects[AFTER], function->object, &index) && ++votes[index] > most) {
			most = votes[index];
			best = function->object;
		}
	}
	return best;
}

/* Renames each object that only the earlier side has after its counterpart, as ./old for ./new. */
static void match_objects(struct explanation *explanation)
{
	struct keyset objects[N_SIDES] = { 0 };
	for (int side = 0; side < N_SIDES; side++)
		ARRAY_FOREACH(function, &explanation->sides[side].functions)
			keyset_add(&objects[side], function->object, NULL);

	ARRAY_FOREACH(old, &objects[BEFORE].keys) {
		if (keyset_find(&objects[AFTER], old->bytes, NULL))
			continue;
		const char *new_name = find_new_name(explanation, objects, old->bytes);
		ARRAY_FOREACH(function, &explanation->sides[BEFORE].functions)
			if (new_name && text_equal(function->object, old->bytes))
				function->object = new_name;
	}
	keyset_free(&objects[BEFORE]);
	keyset_free(&objects[AFTER]);
}

static int compare_namesakes(const void *a, const void *b)
{
	const struct function_cost *left = &((const struct sided_cost *)a)->function;
	const struct function_cost *right = &((const struct sided_cost *)b)->function;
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
static size_t distinguishing_depth(const struct sided_cost *group, size_t count)
{
	size_t depth = 0;
	for (const struct sided_cost *a = group; a < group + count; a++)
		for (const struct sided_cost *b = group; b < a; b++)
			while (a->side == b->side && !text_equal(a->function.file, b->function.file) &&
			       text_equal(path_tail(a->function.file, depth),
					  path_tail(b->function.file, depth)))
				depth++;
	return depth;
}

static void add_namesakes(struct explanation *explanation, const struct sided_cost *group, size_t count)
{
	const char *object = group->function.object;
	const char *name = *group->function.name ? group->function.name
						 : arena_printf(&explanation->arena,
								*object == '[' ? "%s" : "[%s]", object);
	size_t depth = distinguishing_depth(group, count);
	size_t first = explanation->changes.count;

	for (const struct sided_cost *entry = group; entry < group + count; entry++) {
		const char *tail = path_tail(entry->function.file, depth);
		struct function_change change = { .object = object,
						  .name = name,
						  .file = *tail ? tail : NULL };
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
	const struct function_change *left = a;
	const struct function_change *right = b;
	quantity excess = fabsl(change_size(right)) - fabsl(change_size(left));
	if (excess == 0)
		excess = change_size(right) - change_size(left);
	if (excess != 0)
		return excess > 0 ? 1 : -1;
	return strcmp(left->name, right->name) ?: strcmp(left->object, right->object) ?: strcmp(left->file ?: "", right->file ?: "");
}

static void keep_top(struct explanation *explanation, size_t top)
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
	match_objects(explanation);

	AUTO_ARRAY sided_cost_list entries = { 0 };
	for (int side = 0; side < N_SIDES; side++)
		ARRAY_FOREACH(function, &explanation->sides[side].functions)
			ARRAY_PUSH(&entries, ((struct sided_cost){ *function, side }));
	ARRAY_SORT(&entries, compare_namesakes);

	for (size_t first = 0, end = 0; first < entries.count; first = end) {
		while (end < entries.count &&
		       compare_namesakes(&entries.items[first], &entries.items[end]) == 0)
			end++;
		add_namesakes(explanation, &entries.items[first], end - first);
	}
	ARRAY_SORT(&explanation->changes, compare_changes);
	keep_top(explanation, top);
}

void explanation_free(struct explanation *explanation)
{
	for (int side = 0; side < N_SIDES; side++)
		costs_free(&explanation->sides[side]);
	array_free(&explanation->changes);
	arena_free(&explanation->arena);
}
