/* edits.h: the lines in which two revisions differ, so that explain can find a line of one in the other, and
 * can tell which functions a change has touched. */
#pragma once

#include "git/git.h"
#include "model/run.h"
#include "util/keyset.h"

/* The arrays here have the older revision first, and then the newer. */
struct git_edit {
	int first[2],
		count[2]; /* With a count of 0, first is the line that the other side's lines stand before. */
	const char *heading; /* the line that seems to start the function in which the edit lies; may be "" */
};

struct git_edited_file {
	const char *paths[2];         /* from the root; NULL on the side that lacks the file */
	ARRAY(struct git_edit) edits; /* in the order of their lines */
};

/* Start from a zeroed one. */
struct git_edits {
	ARRAY(struct git_edited_file) files;
	struct keyset paths[2]; /* by the index of the file */
	struct arena arena;
};

/* from is the full name of a commit. If to has modified files, they are those of the work tree. */
int git_list_edits(const struct git *git, const char *from, const struct revision *to, struct git_edits *ret,
		   struct diag *diag);

/* The file that has this path on that side, or NULL if it is neither edited nor renamed. */
const struct git_edited_file *git_find_edited(const struct git_edits *edits, int side, const char *path);

/* The first edit that has, on that side, a line from first to last or a gap between them. file may be NULL.
 */
const struct git_edit *git_find_edit(const struct git_edited_file *file, int side, int first, int last);

/* Where a line of the older side is on the newer one. A line that is gone maps to what took its place. */
int git_follow_line(const struct git_edited_file *file, int line);

void git_edits_free(struct git_edits *edits);
