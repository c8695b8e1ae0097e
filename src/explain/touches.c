/* touches.c: finds the functions and the lines that a change has edited. With debug information, a function
 * reaches from its definition to the last line of it that ran. Without, it is known by its name in the
 * heading that git gives each edit. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "explain/changes.h"
#include "util/cleanup.h"
#include "util/text.h"

static const struct git_edited_file *find_file(const struct git_edits *edits, int side, const char *path)
{
	return edits && path ? git_find_edited(edits, side, path) : NULL;
}

struct line_change explanation_follow_line(const struct explanation *explanation, int side, size_t match,
					   struct source_spot spot)
{
	const struct matched_function *function = &explanation->functions.items[match];
	const struct git_edited_file *file = find_file(explanation->edits, side, spot.file);
	struct line_change line = { spot, .is_touched = git_find_edit(file, side, spot.line, spot.line) };

	if (file)
		line.spot.file = file->paths[AFTER] ?: file->paths[BEFORE];
	if (side == BEFORE && explanation->edits)
		line.spot.line = git_follow_line(file, spot.line);

	/* Two commands have no diff, so a line is taken to have moved as its function has. */
	if (side == BEFORE && !explanation->edits && function->first_lines[AFTER] > 0 &&
	    function->source.file && spot.file &&
	    text_equal(basename(spot.file), basename(function->source.file)))
		line.spot = (struct source_spot){ function->source.file,
						  spot.line + function->first_lines[AFTER] -
							  function->first_lines[BEFORE] };
	return line;
}

static void note_edit(struct matched_function *function, const struct git_edited_file *file, int line)
{
	if (!function->edit.file)
		function->edit =
			(struct source_spot){ file->paths[AFTER] ?: file->paths[BEFORE], MAX(line, 1) };
}

static void touch_by_lines(struct explanation *explanation, int side)
{
	ARRAY_FOREACH(cost, &explanation->sides[side].functions) {
		struct matched_function *function = &explanation->functions.items[cost->match];
		const struct git_edited_file *file =
			find_file(explanation->edits, side, *cost->file ? cost->file : NULL);
		const struct git_edit *edit = git_find_edit(file, side, cost->first_line, cost->last_line);

		if (!function->source.file && *cost->file)
			function->source =
				explanation_follow_line(explanation, side, cost->match,
							(struct source_spot){ cost->file, cost->first_line })
					.spot;
		if (edit && cost->first_line > 0)
			note_edit(function, file,
				  side == AFTER ? MAX(edit->first[AFTER], cost->first_line)
						: edit->first[AFTER]);
	}
}

static bool is_of_word(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_';
}

/* The word that ends at end, as a key. */
static const char *word_before(const char *start, const char *end, struct arena *arena)
{
	while (end > start && end[-1] == ' ')
		end--;
	const char *word = end;
	while (word > start && is_of_word(word[-1]))
		word--;
	return arena_strndup(arena, word, end - word);
}

/* The first edit under each name of a function. */
struct edited_names {
	struct keyset keys; /* "NAME", and "NAME FILE" with the file's name up to its first dot */
	ARRAY(struct source_spot) spots; /* zeroed for a name that several files have */
};

static void edited_names_free(struct edited_names *names)
{
	keyset_free(&names->keys);
	array_free(&names->spots);
}

static const char *key_in_file(struct edited_names *names, const char *word, const char *path)
{
	const char *name = basename(path);
	return arena_printf(&names->keys.arena, "%s %.*s", word, (int)strcspn(name, "."), name);
}

static void add_name(struct edited_names *names, const char *key, struct source_spot spot)
{
	size_t index;

	ARRAY_RESERVE(&names->spots, names->spots.count + 1);
	if (keyset_add(&names->keys, key, &index))
		ARRAY_PUSH(&names->spots, spot);
	else if (names->spots.items[index].file != spot.file)
		names->spots.items[index] = (struct source_spot){ 0 };
}

/* Any word of a heading that stands before a parenthesis may be the function's name. Every program has a
 * main, so that one, like a name in several files, is taken only from a file that is named as the program is,
 * or main. */
static void touch_by_names(struct explanation *explanation)
{
	AUTO(edited_names_free) struct edited_names names = { 0 };

	ARRAY_FOREACH(file, &explanation->edits->files)
		ARRAY_FOREACH(edit, &file->edits)
			for (const char *at = edit->heading; file->paths[AFTER] && (at = strchr(at, '('));
			     at++) {
				const struct source_spot spot = { file->paths[AFTER],
								  MAX(edit->first[AFTER], 1) };
				const char *word = word_before(edit->heading, at, &names.keys.arena);
				const char *key = key_in_file(&names, word, spot.file);
				add_name(&names, key, spot);
				if (!text_equal(word, "main") || text_equal(key, "main main"))
					add_name(&names, word, spot);
			}

	if (names.spots.count == 0)
		return;
	ARRAY_FOREACH(function, &explanation->functions) {
		const char *word =
			word_before(function->name, strchrnul(function->name, '('), &names.keys.arena);
		size_t index;
		if (*word && !function->source.file && !function->is_foreign &&
		    (keyset_find(&names.keys, key_in_file(&names, word, function->object), &index) ||
		     keyset_find(&names.keys, word, &index)))
			function->source = function->edit = names.spots.items[index];
	}
}

void explanation_find_touches(struct explanation *explanation)
{
	touch_by_lines(explanation, AFTER);
	touch_by_lines(explanation, BEFORE);
	if (explanation->edits)
		touch_by_names(explanation);
}
