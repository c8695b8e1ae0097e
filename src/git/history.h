/* history.h: asks git about commits: what a name stands for, their trees and their first-parent ancestors.
 * Each call starts git once. */
#pragma once

#include <stdint.h>

#include "git/git.h"
#include "model/run.h"
#include "util/array.h"

struct git_commit {
	const char *name;
	const char *tree;
	const char *subject;
	int64_t time; /* the committer's, in seconds since 1970 */
};

struct git_history {
	ARRAY(struct git_commit) commits; /* newest first */
	struct arena arena;
};

/* Fills a zeroed history with rev itself and its first-parent ancestors, limit commits at most. */
int git_first_parents(const struct git *git, const char *rev, size_t limit, struct git_history *ret,
		      struct diag *diag);

/* How many commits on the line of first parents from the commit to are not among the ancestors of from. */
int git_count_first_parents(const struct git *git, const char *from, const char *to, size_t *ret,
			    struct diag *diag);

void git_history_free(struct git_history *history);
#define AUTO_HISTORY __attribute__((cleanup(git_history_free)))

/* Gives the commit and tree that rev names. -ENOENT if it names none. */
int git_resolve(const struct git *git, const char *rev, struct arena *arena, struct revision *ret,
		struct diag *diag);

/* Sets the tree of each revision whose commit is a full object name that the repository has. */
int git_find_trees(const struct git *git, struct revision *revisions, size_t count, struct arena *arena,
		   struct diag *diag);

/* Appends the commit of each branch, local or remote, and of each worktree's HEAD; with_tags, of tags too. */
int git_list_tips(const struct git *git, bool with_tags, struct arena *arena, string_list *tips,
		  struct diag *diag);
