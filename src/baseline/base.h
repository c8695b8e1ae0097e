/* base.h: finds the base, the commit that a revision is judged against. For a branch or request that is its
 * merge base with the branch that it goes into, its target. A trunk has no such commit, and is judged against
 * its own nearest measured ancestor. docs/baselines.md gives the rules. */
#pragma once

#include "git/ancestors.h"
#include "model/run.h"

enum base_fetch {
	BASE_FETCH_NEVER,
	BASE_FETCH_IN_CI, /* in a CI job, or for a shallow clone and a target that the user has named */
	BASE_FETCH_ALWAYS,
};

/* A zeroed one asks for the default, from what the clone has. */
struct base_request {
	const char *into;          /* a branch, or any revision */
	const char *against;       /* the same, as --against spells it; it wins over all else */
	const char *const *trunks; /* globs of branches, ending with NULL; may be NULL */
	const char *remote;        /* to be asked for the target, beside origin and upstream; may be NULL */
	enum base_fetch fetch;
	bool is_elsewhere; /* the revision is not the one checked out, nor the one that a CI job is about */

	/* Requests that share an arena can share this list, empty at first, so that git lists the refs only
	 * once. May be NULL. */
	git_refs *refs;
};

struct base {
	const char *commit; /* NULL for a trunk */
	const char *why;    /* "the merge base with main"; for a trunk, "main is a trunk" */

	/* If the right base could not be found: a sentence that says so, and what to do about it. */
	const char *trouble, *hint;

	bool is_first_parent; /* of the revision, so a shallow clone knows it without having it */
	bool is_request; /* the commits since the base are under review, and have not been accepted yet */
	bool may_fetch;  /* the request allows fetching more of the history */
};

/* The strings live in the arena. It is an error if a target that the user has named does not exist. */
int base_find(const struct git *git, const struct revision *revision, const struct base_request *request,
	      struct arena *arena, struct base *ret, struct diag *diag);
