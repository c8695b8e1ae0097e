/* costs.c: sums the costs that a profiler reports by function. Names are first freed of versions, hashes and
 * compilers' suffixes, which differ from one build to the next. */
#include "explain/costs.h"

#include <inttypes.h>
#include <string.h>

#include "process/spawn.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define PROFILE_MAX_BYTES ((size_t)1 << 30)

uint32_t costs_find(struct costs *costs, const char *object, const char *file, const char *name)
{
	return costs_find_copy(costs, object, file, name, 0);
}

uint32_t costs_find_copy(struct costs *costs, const char *object, const char *file, const char *name,
			 uint64_t copy)
{
	if (!*name)
		file = "";
	AUTO_FREE char *key = text_printf("%s%c%s%c%s%c%" PRIx64, object, '\0', file, '\0', name, '\0', copy);
	size_t size = strlen(object) + 1 + strlen(file) + 1 + strlen(name) + 1;
	size += strlen(key + size);

	size_t index;
	if (keyset_add_bytes(&costs->keys, key, size, &index)) {
		struct function_cost function = { .object = costs->keys.keys.items[index].bytes,
						  .copy = copy };
		function.file = function.object + strlen(object) + 1;
		function.name = function.file + strlen(file) + 1;
		ARRAY_PUSH(&costs->functions, function);
	}
	return index;
}

void costs_add(struct costs *costs, const char *object, const char *file, char *name, quantity cost)
{
	AUTO_FREE char *path = text_copy(object);
	uint32_t index = costs_find(costs, symbols_tidy_object(path), file, symbols_tidy_name(name));

	costs->functions.items[index].cost += cost;
	costs->total += cost;
}

const char *costs_name(const struct function_cost *function, struct arena *arena)
{
	if (*function->name)
		return function->name;
	return *function->object == '[' ? function->object : arena_printf(arena, "[%s]", function->object);
}

uint32_t costs_host(const struct costs *costs, uint32_t node)
{
	while (costs->nodes.items[node].is_inlined)
		node = costs->nodes.items[node].parent;
	return node;
}

quantity *costs_inclusive(const struct costs *costs)
{
	quantity *sums = memory_alloc(costs->nodes.count + 1, sizeof(*sums));

	ARRAY_FOREACH(line, &costs->lines)
		sums[line->node] += line->cost;
	for (size_t i = costs->nodes.count; i-- > 0;)
		if (costs->nodes.items[i].parent != NO_NODE)
			sums[costs->nodes.items[i].parent] += sums[i];
	return sums;
}

void costs_fold(struct costs *costs)
{
	AUTO_FREE quantity *own = memory_alloc(costs->nodes.count + 1, sizeof(*own));
	AUTO_ARENA struct arena arena = { 0 };
	const char **names = arena_alloc(&arena, costs->functions.count + 1, sizeof(*names));
	const char **frames = arena_alloc(&arena, costs->nodes.count + 1, sizeof(*frames));

	for (size_t i = 0; i < costs->functions.count; i++)
		names[i] = costs_name(&costs->functions.items[i], &arena);
	ARRAY_FOREACH(line, &costs->lines)
		own[line->node] += line->cost;
	for (uint32_t i = 0; i < costs->nodes.count; i++) {
		size_t first = costs->nodes.count;
		for (uint32_t node = i; own[i] > 0 && node != NO_NODE; node = costs->nodes.items[node].parent)
			frames[--first] = names[costs->nodes.items[node].function];
		if (own[i] > 0)
			stacks_add(&costs->stacks, frames + first, costs->nodes.count - first, own[i]);
	}
}

static bool has_mangled_name(const char *text)
{
	for (const char *at = text; (at = strchr(at, '_')); at++)
		if (at > text && strchr("=' ", at[-1]) && (at[1] == 'R' || at[1] == 'Z'))
			return true;
	return false;
}

int costs_read_text(const char *folder, const char *name, char **ret, struct diag *diag)
{
	size_t size;
	AUTO_FREE char *path = text_printf("%s/%s", folder, name);
	TRY(file_read(path, PROFILE_MAX_BYTES, ret, &size, diag));
	if (!has_mangled_name(*ret))
		return 0;

	/* Without the program, the names are still right, only harder to read. */
	AUTO_CAPTURE struct capture filter = { 0 };
	struct spawn spawn = { .argv = WORDS("c++filt", "--no-verbose") };
	if (capture_start(&filter, &spawn, *ret, size, diag) < 0 || capture_finish(&filter, diag) < 0 ||
	    filter.status != 0)
		return 0;
	free(*ret);
	*ret = TAKE(filter.out);
	return 0;
}

void costs_free(struct costs *costs)
{
	array_free(&costs->functions);
	keyset_free(&costs->keys);
	stacks_free(&costs->stacks);
	array_free(&costs->nodes);
	array_free(&costs->calls_back);
	array_free(&costs->lines);
	keyset_free(&costs->files);
}

void profiling_free(struct profiling *profiling)
{
	file_remove_scratch(&profiling->folder);
	array_free(&profiling->prefix);
	arena_free(&profiling->arena);
}
