/* edits.c: reads a patch without context. It comes from git's plumbing, which heeds none of the user's
 * settings for diffs. */
#include "git/edits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"

/* git quotes an odd name as C does a string, and this undoes that in place. */
static void unquote(char *name)
{
	static const char letters[] = "abtnvfr"; /* for the characters from '\a' on */

	for (const char *at = name + 1; *at && *at != '"'; at++) {
		if (*at != '\\' || !at[1]) {
			*name++ = *at;
		} else if (strspn(++at, "01234567") >= 3) {
			*name++ = (char)strtol((const char[]){ at[0], at[1], at[2], '\0' }, NULL, 8);
			at += 2;
		} else {
			const char *letter = strchr(letters, *at);
			*name++ = (char)(letter ? '\a' + (letter - letters) : *at);
		}
	}
	*name = '\0';
}

/* git ends a name that has a space with a tab. */
static const char *read_path(char *name, struct arena *arena)
{
	name[strcspn(name, "\t")] = '\0';
	if (*name == '"')
		unquote(name);
	return text_equal(name, "/dev/null") ? NULL : arena_strdup(arena, name);
}

static void add_file(struct git_edits *edits, const char *const paths[2])
{
	struct git_edited_file file = { { paths[0], paths[1] } };

	/* A path that a side lacks, or has had already, still needs a key of its own. */
	for (int side = 0; side < 2; side++)
		if (!paths[side] || !keyset_add(&edits->paths[side], paths[side], NULL))
			keyset_add(&edits->paths[side],
				   arena_printf(&edits->arena, "/%zu", edits->files.count), NULL);
	ARRAY_PUSH(&edits->files, file);
}

/* header is what follows "@@ " in "@@ -FIRST,COUNT +FIRST,COUNT @@ HEADING", where a count of 1 is left out.
 * This takes the hunk's lines off *rest, since they can look like headers. */
static struct git_edit read_edit(char *header, char **rest, struct arena *arena)
{
	struct git_edit edit = { 0 };

	for (int side = 0; side < 2; side++) {
		header += strspn(header, " +-");
		edit.first[side] = (int)strtol(header, &header, 10);
		edit.count[side] = *header == ',' ? (int)strtol(header + 1, &header, 10) : 1;
		edit.first[side] += edit.count[side] == 0;
	}

	/* git names the function before the hunk, which is wrong for a hunk that starts one itself, and for
	 * one that lies between functions. Nothing of that is indented, but for the lines of a comment. */
	const char *own_heading = NULL;
	bool is_in_body = false;
	for (long left = (long)edit.count[0] + edit.count[1]; left > 0 && *rest;) {
		const char *line = strsep(rest, "\n");
		left -= *line != '\\';
		if (!own_heading && *line && isalpha((unsigned char)line[1]) && strchr(line, '('))
			own_heading = line + 1;
		is_in_body |= *line && *line != '\\' && isblank((unsigned char)line[1]) &&
			      !text_after_prefix(line + 1, " *");
	}
	edit.heading = arena_strdup(arena, own_heading ?: is_in_body ? header + strspn(header, " @") : "");
	return edit;
}

int git_list_edits(const struct git *git, const char *from, const struct revision *to, struct git_edits *ret,
		   struct diag *diag)
{
	AUTO_CAPTURE struct capture patch = { 0 };
	const struct git_call call = { .words = WORDS("-c", "core.quotePath=false",
						      to->changes ? "diff-index" : "diff-tree", "-p", "-U0",
						      "-M", "--no-prefix", "--end-of-options", from,
						      to->changes ? "--" : to->commit) };
	const char *paths[2] = { NULL };
	bool is_renamed = false; /* such a file is added at once, since it may have no edits */

	TRY(git_run(git, &call, &patch, diag));
	for (char *at = patch.out; (at = memchr(at, '\0', patch.out + patch.out_size - at));)
		*at = ' ';
	for (char *rest = patch.out, *line; (line = strsep(&rest, "\n"));) {
		if (text_after_prefix(line, "diff ")) {
			is_renamed = false;
		} else if (text_after_prefix(line, "rename from ")) {
			paths[0] = read_path(line + strlen("rename from "), &ret->arena);
		} else if (text_after_prefix(line, "rename to ")) {
			paths[1] = read_path(line + strlen("rename to "), &ret->arena);
			add_file(ret, paths);
			is_renamed = true;
		} else if (text_after_prefix(line, "--- ")) {
			paths[0] = read_path(line + strlen("--- "), &ret->arena);
		} else if (text_after_prefix(line, "+++ ") && !is_renamed) {
			paths[1] = read_path(line + strlen("+++ "), &ret->arena);
			add_file(ret, paths);
		} else if (text_after_prefix(line, "@@ ") && ret->files.count > 0) {
			struct git_edit edit = read_edit(line + strlen("@@ "), &rest, &ret->arena);
			ARRAY_PUSH(&ret->files.items[ret->files.count - 1].edits, edit);
		}
	}
	return 0;
}

const struct git_edited_file *git_find_edited(const struct git_edits *edits, int side, const char *path)
{
	size_t index;
	return keyset_find(&edits->paths[side], path, &index) ? &edits->files.items[index] : NULL;
}

/* The first edit that does not lie wholly before the line, or the end of them. */
static const struct git_edit *skip_to(const struct git_edited_file *file, int side, int line)
{
	size_t low = 0, high = file->edits.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct git_edit *edit = &file->edits.items[middle];
		if (edit->first[side] + edit->count[side] <= line)
			low = middle + 1;
		else
			high = middle;
	}
	return file->edits.items + low;
}

const struct git_edit *git_find_edit(const struct git_edited_file *file, int side, int first, int last)
{
	if (!file || file->edits.count == 0)
		return NULL;

	const struct git_edit *edit = skip_to(file, side, first);
	return edit < file->edits.items + file->edits.count && edit->first[side] <= last ? edit : NULL;
}

int git_follow_line(const struct git_edited_file *file, int line)
{
	if (!file || file->edits.count == 0)
		return line;

	const struct git_edit *edit = skip_to(file, 0, line);
	if (edit < file->edits.items + file->edits.count && edit->first[0] <= line)
		return edit->first[1] + MIN(line - edit->first[0], MAX(edit->count[1] - 1, 0));
	if (edit-- == file->edits.items)
		return line;
	return line + edit->first[1] + edit->count[1] - edit->first[0] - edit->count[0];
}

void git_edits_free(struct git_edits *edits)
{
	ARRAY_FOREACH(file, &edits->files)
		array_free(&file->edits);
	array_free(&edits->files);
	keyset_free(&edits->paths[0]);
	keyset_free(&edits->paths[1]);
	arena_free(&edits->arena);
}
