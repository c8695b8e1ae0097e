/* shallow.h: deals with the edge of a shallow clone, where git's history stops short of the real one, and
 * moves it further back. Commits are given by their full names. */
#pragma once

#include "git/remote.h"

/* A search that lacks history asks for these growing counts of generations, so that it fetches little for a
 * short branch and makes few fetches for a long one. */
enum {
	GIT_FIRST_DEEPENING = 8,
	GIT_DEEPENING_GROWTH = 4,
	GIT_LAST_DEEPENING = 1 << 22
};

/* Whether the commit lies at the edge of a shallow clone. It starts no process. */
bool git_hides_parents(const struct git *git, const char *commit);

/* Whether the commits that head has and base lacks run into the edge, so that git cannot tell which they are.
 * Returns 1 or 0. base need not be in the repository. */
int git_span_is_cut(const struct git *git, const char *head, const char *base, struct diag *diag);

/* Fetches count more generations behind the tips, which end with NULL. Returns 1, or 0 if there are none. */
int git_deepen(const struct git_remote *remote, const char *const *tips, size_t count, struct diag *diag);
