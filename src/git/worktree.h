/* worktree.h: a commit checked out in private scratch space, beside the user's work tree and apart from it.
 * checkout/checkout.h builds on this to measure another commit. */
#pragma once

#include "git/git.h"

/* Start from a zeroed one. */
struct worktree {
	const struct git *git;
	char *scratch; /* a private folder that holds the checkout; the caller may put more in it */
	char *root;
};

/* Checks commit out, with the submodules that the user's checkout has. No hook runs. */
int worktree_create(struct worktree *worktree, const struct git *git, const char *commit, struct diag *diag);

/* Gives a worktree of HEAD the changes that the user has made to tracked files. A changed submodule is an
 * error. */
int worktree_copy_changes(const struct worktree *worktree, struct diag *diag);

/* Whether a worktree's path can be made as short as that of the user's checkout, at least under /tmp. */
bool worktree_can_match_length(const struct git *git);

/* Removes the files, and git's record of them. */
void worktree_remove(struct worktree *worktree);
