/* command.c: a command is a shell line, in which a path can stand anywhere. It is cut at the characters that
 * a path does not usually hold, and each piece is then shortened by itself. */
#include "model/command.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

#define PATH_ENDS " '\"=:,;"

enum {
	CARGO_HASH_DIGITS = 16
};

size_t command_cargo_stem_length(const char *name, size_t length)
{
	size_t stem = length > CARGO_HASH_DIGITS + 1 ? length - CARGO_HASH_DIGITS - 1 : 0;
	bool has_hash = stem > 0 && name[stem] == '-' &&
			strspn(name + stem + 1, "0123456789abcdef") >= CARGO_HASH_DIGITS;
	return has_hash ? stem : 0;
}

bool command_is_in_go_work_folder(const char *path, size_t length)
{
	AUTO_FREE char *copy = text_copy_n(path, length);
	return text_matches("*/go-build[0-9]*/b[0-9]*/*", copy);
}

/* Keeps only the last part of each path that starts with prefix, or that is new in every run of go. */
static const char *shorten_paths(const char *command, const char *prefix, struct arena *arena)
{
	char *shortened = arena_alloc(arena, strlen(command) + 1, 1), *end = shortened;
	for (const char *at = command; *at;) {
		size_t length = strcspn(at, PATH_ENDS) ?: 1;
		const char *slash = memrchr(at, '/', length), *next = at + length;
		if (slash &&
		    (!*prefix || text_after_prefix(at, prefix) || command_is_in_go_work_folder(at, length)))
			at = slash + 1;
		end = mempcpy(end, at, command_cargo_stem_length(at, next - at) ?: (size_t)(next - at));
		at = next;
	}
	return shortened;
}

const char *command_portable(const char *command, const struct conditions *conditions, struct arena *arena)
{
	const char *text = conditions_text(conditions);
	const char *build = conditions_get(text, TAG_BUILD, arena),
		   *root = conditions_get(text, TAG_ROOT, arena);
	if (!command)
		return NULL;
	if (build)
		command = arena_replace(arena, command, build, "BUILD");
	if (root)
		command = arena_replace(arena, command, root, ".");
	return shorten_paths(command, "/tmp/", arena);
}

const char *command_bare(const char *command, struct arena *arena)
{
	return command ? shorten_paths(command, "", arena) : NULL;
}
