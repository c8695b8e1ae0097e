/* breakdown.h: a breakdown is a paired timing of one test that gives no verdict and no run, but all that its
 * laps have shown, from which explain tells where the time went. It goes on until the change is known well,
 * or the budget is spent. Put one into a timing_request to ask for it. */
#pragma once

#include "timing/parts.h"

struct breakdown {
	const char *test; /* with its phase, it picks one of those that run */
	const char *phase;

	/* For a profiler that follows all that descends from us. start comes once everything is built, with a
	 * guess of the CPU time that the laps will take in all. finish comes once the pairs are filled, while
	 * the programs that ran still exist. */
	int (*start)(void *context, double cpu_ns, struct diag *diag);
	int (*finish)(void *context, struct diag *diag);
	void *context;

	bool is_benchmark; /* its times are those of one iteration, however many a lap has run */
	const char *roots[N_TIMED_SIDES]; /* of the checkouts; NULL for two commands */
	struct pairs pairs;               /* at least one, after a success. The caller frees the list */
};
