/* timing.h: paired timing. It times two commands, or each test of a suite in two checkouts, pair by pair
 * until the windows can judge them or the budget is spent. Each test gives one run, as model/paired.h
 * describes it. docs/timing.md gives the method. Call interrupt_defer() first. */
#pragma once

#include "suite/suite.h"
#include "window/rules.h"

enum side {
	SIDE_BEFORE,
	SIDE_AFTER,
	N_TIMED_SIDES
};

enum clock {
	CLOCK_CPU,
	CLOCK_WALL,
	N_CLOCKS
};

struct breakdown;

struct timing_request {
	const struct plan *plan;      /* as flags and variables gave it */
	double budget_s;              /* for all the pairs; 0 for the default */
	struct window_rules *windows; /* that will judge the runs */
	const char *against;          /* the commit or label of the side before */
	struct run_sink sink;

	/* If set, one test is timed to fill this, as breakdown.h says. There is then no need for windows,
	 * against or a sink, and it is an error if the test cannot be timed. */
	struct breakdown *breakdown;
};

/* Times two shell lines as the plan's one test, for the revision. What their first runs print goes to the
 * descriptor output, and their errors to ours. It is an error if the line before fails, but if the one after
 * does, the run is a failed one. In a breakdown, what they print is shown only after a failure. */
int timing_commands(const struct timing_request *request, const char *const lines[N_TIMED_SIDES],
		    const struct revision *revision, int output, struct diag *diag);

struct timed_checkouts {
	struct checkout *sides[N_TIMED_SIDES]; /* scratch worktrees, which are built if need be */
	struct suite_context context;          /* without a sink */
	rename_list renames;                   /* from the names before to those after */
	const struct keyset *untimed; /* the keys after of the tests that are only rehearsed; may be NULL */
};

/* Times the tests that both sides have. A test that cannot be timed gives a run whose readings say why. It
 * is an error if the side after cannot be built, or runs no test. */
int timing_suite(const struct timing_request *request, const struct timed_checkouts *checkouts,
		 struct diag *diag);
