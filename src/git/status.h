/* status.h: finds which revision is checked out, modified files included. Asking and getting the answer are
 * two calls, so that git can work while the caller does something else. */
#pragma once

#include "git/git.h"
#include "model/run.h"

/* Files here are allowances, not code: changing them does not make the tree count as modified. */
#define ALLOWANCE_DIR "perf-allow"

/* Start from a zeroed one. */
struct status_query {
	struct capture head;
	struct capture status;
};

int status_ask(const struct git *git, struct status_query *query, struct diag *diag);

/* Returns 1 and fills *ret, or 0 if the branch has no commit yet. */
int status_answer(const struct git *git, struct status_query *query, struct arena *arena,
		  struct revision *ret, struct diag *diag);

void status_query_free(struct status_query *query);
