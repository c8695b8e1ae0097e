/* sources.c: a path outside the checkout may still be that of one of its files, as under -ffile-prefix-map,
 * Go's -trimpath, or a compiler's cache that has kept the path of another checkout. But Go's runtime/map.go
 * is not the project's map.go. So a folder stands for the root only if the checkout has most of its files
 * that ran. */
#include "explain/sources.h"

#include <string.h>
#include <sys/param.h>

#include "util/cleanup.h"
#include "util/text.h"

bool path_is_of_others(const char *path)
{
	return text_matches_any(WORDS("/usr/lib*", "/usr/bin/*", "/usr/include/*", "/usr/share/*",
				      "/usr/local/*", "/lib*", "/bin/*", "/rustc/*", "*/.cargo/*",
				      "*/pkg/mod/*", "*@v[0-9]*.go", "*/lib/python[0-9]*", "*site-packages/*",
				      "*node_modules/*", "node:*", "<*"),
				path);
}

bool object_is_of_others(const char *path, const char *root)
{
	return path_is_of_others(root && text_below_folder(path, root) ? text_from_folder(path, root) : path);
}

static bool checkout_has(const struct sources *sources, const char *tail)
{
	AUTO_FREE char *path = text_printf("%s/%s", sources->from->root, tail);
	return access(path, F_OK) == 0;
}

static struct source_folder *find_folder(struct sources *sources, const char *path, const char *tail)
{
	size_t index;

	if (keyset_add_bytes(&sources->names, path, tail - path, &index))
		ARRAY_PUSH(&sources->folders, (struct source_folder){ 0 });
	return &sources->folders.items[index];
}

/* Gives what follows the first folder of a path, or NULL if it has none. */
static const char *next_tail(const char *tail)
{
	const char *slash = strchr(tail, '/');
	return slash ? slash + 1 : NULL;
}

static void count_file(struct sources *sources, const char *path, struct keyset *seen)
{
	if (!path || !keyset_add(seen, path, NULL) || object_is_of_others(path, sources->from->root))
		return;
	for (const char *tail = path + (*path == '/'); tail; tail = next_tail(tail)) {
		struct source_folder *folder = find_folder(sources, path, tail);
		folder->n_files++;
		folder->n_matches += checkout_has(sources, tail);
		sources->most_matches = MAX(sources->most_matches, folder->n_matches);
	}
}

static void count_block(struct sources *sources, const struct code_block *block, struct keyset *seen)
{
	const struct named_attribution *from = sources->from;
	struct code_block part = attributed_part(block, from->index);

	for (uint32_t i = 0; i < part.count; i++) {
		const struct symbol *symbol = from->find(from->context, part.instructions[i]);
		count_file(sources, symbol->function.file, seen);
		for (size_t level = 0; level < symbol->n_lines; level++)
			count_file(sources, symbol->lines[level].file, seen);
	}
}

/* The files of the system's libraries have relative paths that tell nothing, so they take no part. */
static void survey(struct sources *sources)
{
	const struct named_attribution *from = sources->from;
	const struct attribution *attribution = from->attribution;
	AUTO_FREE bool *is_own = memory_alloc(attribution->objects.count + 1, sizeof(bool));
	AUTO_FREE bool *is_counted = memory_alloc(attribution->blocks.count + 1, sizeof(bool));
	AUTO_KEYSET struct keyset seen = { 0 };

	sources->is_surveyed = true;
	for (size_t i = 0; i < attribution->objects.count; i++) {
		const char *path = attribution->objects.items[i].path;
		is_own[i] = !path || !object_is_of_others(path, from->root);
	}
	ARRAY_FOREACH(cost, &attribution->costs) {
		const struct code_block *block = &attribution->blocks.items[cost->block];
		if (cost->of[from->index] == 0 || is_counted[cost->block])
			continue;
		is_counted[cost->block] = true;
		if (block->count > 0 && is_own[block->instructions[0].object])
			count_block(sources, block, &seen);
	}
	for (size_t i = 0; i < attribution->frames.count; i++) {
		const struct call_frame *frame = &attribution->frames.items[i];
		count_file(sources, frame->script_file, &seen);
		if (sources->leads_to_cost[i] && frame->parent != NO_FRAME && !frame->script_function &&
		    is_own[frame->site.object])
			count_block(sources, &(struct code_block){ &frame->site, 1 }, &seen);
	}
}

/* One match may be chance, so it counts only where no folder has more. */
static bool stands_for_root(struct sources *sources, const char *path, const char *tail)
{
	if (!sources->is_surveyed)
		survey(sources);

	const struct source_folder *folder = find_folder(sources, path, tail);
	return 2 * folder->n_matches > folder->n_files && folder->n_matches >= MIN(sources->most_matches, 2);
}

const char *sources_find(struct sources *sources, const char *path)
{
	const char *root = sources->from->root;

	if (text_below_folder(path, root))
		return text_from_folder(path, root);
	for (const char *tail = path + (*path == '/'); tail && !path_is_of_others(path);
	     tail = next_tail(tail))
		if (checkout_has(sources, tail) && (tail == path || stands_for_root(sources, path, tail)))
			return tail;
	return NULL;
}

void sources_free(struct sources *sources)
{
	keyset_free(&sources->names);
	array_free(&sources->folders);
}
