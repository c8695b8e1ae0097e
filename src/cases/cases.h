/* cases.h: measuring a test case by case. This stands between a wrapper and run_measure(): it finds the
 * test's harness, runs the commands that the harness asks for, and gives the sink a run for each case. */
#pragma once

#include "run/run.h"

/* What the caller of cases_measure() says and learns beside the runs. Start from a zeroed one. */
struct cases_report {
	bool may_leave_out;  /* in: a test of which nothing is wanted need not run */
	bool is_left_out;    /* so it has not run */
	bool has_left_out;   /* the test, or some case of it, belongs to another shard */
	bool has_chosen;     /* some case of it belongs to this one, even if it then skips itself */
	struct diag warning; /* for the user, if it has a cause */
};

/* As run_measure(), which is all that it does for a plan without --cases. The end is that of the test as a
 * whole. The command has not been started if there is no error and end->ended is not set. */
int cases_measure(const struct run_request *request, struct run_end *end, struct cases_report *report,
		  struct diag *diag);

/* apart.c. The plan less all that belongs to the test as a whole. It borrows the lists. */
struct plan plan_for_part(const struct plan *whole);

/* difference.c. A copy of a run that lives in the arena. */
struct run run_copy(const struct run *run, struct arena *arena);
