/* terms.c: a term is written as "WEIGHT CASE FOLDER;", with the weight in hexadecimal so that no digit of it
 * is lost, and with only the last part of the folder's path. */
#include "run/terms.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

struct term {
	quantity weight;
	unsigned case_number;
	const char *folder;
};

/* Takes the first term off *terms. Returns false if there is none. */
static bool next_term(const char **terms, struct term *ret, struct arena *arena)
{
	const char *end = *terms ? strchr(*terms, ';') : NULL;
	char *rest;

	if (!end)
		return false;
	ret->weight = strtold(*terms, &rest);
	ret->case_number = strtoul(rest, &rest, 10);
	rest += rest < end;
	ret->folder = arena_strndup(arena, rest, rest < end ? end - rest : 0);
	*terms = end + 1;
	return true;
}

const char *terms_of_execution(const char *folder, unsigned case_number, quantity weight, struct arena *arena)
{
	return folder ? arena_printf(arena, "%La %u %s;", weight, case_number, basename(folder)) : NULL;
}

static const char *divide(const char *terms, quantity divisor, struct arena *arena)
{
	const char *divided = "";

	for (struct term term; next_term(&terms, &term, arena);)
		divided = arena_printf(
			arena, "%s%s", divided,
			terms_of_execution(term.folder, term.case_number, term.weight / divisor, arena));
	return divided;
}

const char *terms_subtract(const char *first, const char *less, quantity divisor, struct arena *arena)
{
	return first ? arena_printf(arena, "%s%s", divide(first, divisor, arena),
				    divide(less, -divisor, arena))
		     : NULL;
}

static const char *name_link(const char *folder, const char *path, struct arena *arena)
{
	return arena_printf(arena, "%s.%016" PRIx64, folder, hash_text(HASH_START, path));
}

/* A link cannot lead to another file system. But what is soon deleted mostly lies in TMPDIR, as the folder
 * does. */
void terms_keep_code(const char *folder, const struct keyset *files)
{
	AUTO_ARENA struct arena arena = { 0 };

	ARRAY_FOREACH(file, &files->keys) {
		AUTO_FREE char *path = file->bytes[0] == FILE_RUN ? realpath(file->bytes + 1, NULL) : NULL;
		if (path && !text_below_folder(path, "/usr") &&
		    link(path, name_link(folder, path, &arena)) < 0)
			continue;
	}
}

int terms_read(const char *terms, const char *root, struct attribution *attribution, string_list *folders,
	       struct diag *diag)
{
	for (struct term term; next_term(&terms, &term, &attribution->arena);) {
		const char *folder = arena_printf(&attribution->arena, "%s/%s", root, term.folder);
		TRY(attribution_read(attribution, folder, term.case_number, term.weight, diag));
		while (folders->count < attribution->objects.count)
			string_list_add(folders, folder);
	}
	return 0;
}

/* The file itself is preferred, since separate debug information is looked for beside it. */
const char *terms_find_code(const char *folder, const char *path, struct arena *arena)
{
	const char *link = name_link(folder, path, arena);
	struct stat kept, present;

	return stat(link, &kept) < 0 || (stat(path, &present) == 0 && present.st_ino == kept.st_ino) ? path
												     : link;
}
