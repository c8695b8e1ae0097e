/* ancestors.h: asks git how commits are related, and which branches there are. Commits are given by their
 * full names. */
#pragma once

#include "git/git.h"

/* Gives the newest commit that head shares with any of the tips, which end with NULL; or NULL if the clone
 * shows none. */
int git_merge_base(const struct git *git, const char *head, const char *const *tips, struct arena *arena,
		   const char **ret, struct diag *diag);

struct git_parents {
	const char *first; /* NULL for a true root */
	bool is_merge;
};

/* Reads the parents that the commit itself names, even at the edge of a shallow clone, where git hides them.
 */
int git_named_parents(const struct git *git, const char *commit, struct arena *arena, struct git_parents *ret,
		      struct diag *diag);

/* Whether the repository has the commit. */
bool git_has_commit(const struct git *git, const char *commit);

struct git_ref {
	const char *name; /* in full */
	const char *commit;
	const char *target; /* the ref that it stands for; "" unless it is symbolic */
	bool is_checked_out;
};

typedef ARRAY(struct git_ref) git_refs;

/* Refills ret with the refs under the prefixes, which end with NULL. Their strings live in the arena. */
int git_list_refs(const struct git *git, const char *const *prefixes, struct arena *arena, git_refs *ret,
		  struct diag *diag);
