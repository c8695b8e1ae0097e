/* lookup.c: keeps the names, paths and scopes that the readers of a file find, and in the end makes symbols
 * of them. */
#include "symbols/lookup.h"

#include <ctype.h>
#include <string.h>

#include "symbols/demangle.h"
#include "symbols/tidy.h"
#include "util/cleanup.h"
#include "util/text.h"

void lookup_add_spot(struct lookup *lookup, uint64_t address, struct symbol *ret)
{
	ARRAY_PUSH(&lookup->spots,
		   ((struct spot){ .address = address, .ret = ret, .name = UNKNOWN, .scope = UNKNOWN }));
}

struct spot *lookup_first(const struct lookup *lookup, uint64_t address)
{
	size_t low = 0, high = lookup->spots.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (lookup->spots.items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return lookup->spots.items + low;
}

bool lookup_has_any(const struct lookup *lookup, uint64_t start, uint64_t end)
{
	const struct spot *first = lookup_first(lookup, start);
	return first < lookup->spots.items + lookup->spots.count && first->address < end;
}

uint32_t lookup_name(struct lookup *lookup, const char *name)
{
	size_t index;
	if (!name || !*name)
		return UNKNOWN;
	keyset_add(&lookup->names, name, &index);
	return (uint32_t)index;
}

uint32_t lookup_symbol(struct lookup *lookup, const char *symbol)
{
	if (!symbol)
		return UNKNOWN;

	/* Compilers and linkers tell local functions of one name apart by a number. */
	AUTO_FREE char *name = symbols_tidy_name(text_copy(symbol));
	char *dot = strrchr(name, '.');
	if (dot && dot > name && isdigit((unsigned char)dot[1]) && !dot[1 + strspn(dot + 1, "0123456789")])
		*dot = '\0';
	return lookup_name(lookup, name);
}

/* Takes "." and ".." out of the path of a file that is not on this machine, in place. */
static void shorten_path(char *path)
{
	char *start = path + (*path == '/'), *end = start;
	size_t depth = 0;

	for (const char *part = start; *part; part += strspn(part, "/")) {
		size_t length = strcspn(part, "/");
		bool is_up = length == 2 && text_after_prefix(part, "..");
		if (is_up && depth > 0) {
			end = memrchr(start, '/', (size_t)(end - start)) ?: start;
			depth--;
		} else if (length > 1 || (length == 1 && *part != '.')) {
			if (end > start)
				*end++ = '/';
			memmove(end, part, length);
			end += length;
			depth += !is_up;
		}
		part += length;
	}
	*end = '\0';
}

const char *lookup_path(struct lookup *lookup, const char *folder, const char *path)
{
	if (!path || !*path)
		return NULL;

	/* A folder that is itself relative, as in a distribution's packages, may be in the path already. */
	bool is_whole = *path == '/' || !folder || !*folder || text_below_folder(path, folder);
	AUTO_FREE char *joined = is_whole ? text_copy(path) : text_printf("%s/%s", folder, path);
	size_t index;
	if (keyset_add(&lookup->paths, joined, &index)) {
		AUTO_FREE char *real = *joined == '/' ? realpath(joined, NULL) : NULL;
		if (!real)
			shorten_path(joined);
		ARRAY_PUSH(&lookup->full_paths, arena_strdup(lookup->arena, real ?: joined));
	}
	return lookup->full_paths.items[index];
}

uint32_t lookup_add_scope(struct lookup *lookup, struct scope scope)
{
	ARRAY_PUSH(&lookup->scopes, scope);
	return (uint32_t)(lookup->scopes.count - 1);
}

static struct symbol make_symbol(struct lookup *lookup, const struct spot *spot, const char *const *names)
{
	const struct scope *scopes = lookup->scopes.items, *outermost = NULL;
	size_t depth = 0;
	for (uint32_t at = spot->scope; at != UNKNOWN; at = outermost->caller) {
		outermost = &scopes[at];
		depth++;
	}

	struct symbol symbol = { 0 };
	uint32_t name = spot->name == UNKNOWN && outermost ? outermost->name : spot->name;
	if (name != UNKNOWN)
		symbol.function.function = names[name];
	if (outermost) {
		symbol.function.file = outermost->file;
		symbol.function.line = outermost->line;
	}
	if (!spot->file && depth <= 1)
		return symbol;

	symbol.n_lines = depth ?: 1;
	struct source_line *line = arena_alloc(lookup->arena, symbol.n_lines, sizeof(*line));
	symbol.lines = line;
	*line = (struct source_line){ .file = spot->file, .line = spot->line };
	for (uint32_t at = spot->scope; depth > 1; at = scopes[at].caller, depth--) {
		line->function = scopes[at].name == UNKNOWN ? NULL : names[scopes[at].name];
		*++line = (struct source_line){ .file = scopes[at].file, .line = scopes[at].line };
	}
	line->function = symbol.function.function;
	return symbol;
}

static bool are_alike(const struct spot *a, const struct spot *b)
{
	return a->name == b->name && a->scope == b->scope && a->file == b->file && a->line == b->line;
}

void lookup_finish(struct lookup *lookup)
{
	size_t count = lookup->names.keys.count;
	AUTO_FREE const char **names = memory_alloc(count + 1, sizeof(*names));
	for (size_t i = 0; i < count; i++)
		names[i] = lookup->names.keys.items[i].bytes;
	demangle_all(names, count, lookup->arena);

	ARRAY_FOREACH(spot, &lookup->spots) {
		bool repeats = spot > lookup->spots.items && are_alike(spot - 1, spot);
		*spot->ret = repeats ? *spot[-1].ret : make_symbol(lookup, spot, names);
	}
}

void lookup_free(struct lookup *lookup)
{
	array_free(&lookup->spots);
	array_free(&lookup->scopes);
	array_free(&lookup->full_paths);
	keyset_free(&lookup->names);
	keyset_free(&lookup->paths);
}
