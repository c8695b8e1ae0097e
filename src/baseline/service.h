/* service.h: what a CI service says about the job that perfward runs in. It knows GitHub's and GitLab's
 * variables, which docs/ci.md lists. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

/* Text is NULL where the service says nothing, as is all of it outside a job. */
struct service {
	const char *name;
	const char *default_branch;

	/* Of a request, or of a merge queue. */
	const char *into;     /* the branch that it goes into */
	const char *landmark; /* a commit that this branch has or had */
	const char *upstream; /* the address of that branch's repository, if the request comes from a fork */
	const char *fork;     /* the fork's address; NULL if the clone is known to be of the fork */
	bool is_test_merge;   /* the commit is one that the service made, by merging the request into it */
	bool is_queue;

	/* Of any other job. */
	const char *branch;
	bool is_protected, is_tag;
};

/* commit is the one that is judged. What the service says about another commit is left out. */
struct service service_read(const char *commit, struct arena *arena);
