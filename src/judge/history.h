/* history.h: reads the history of the series under a learned window, and of their siblings. */
#pragma once

#include "baseline/timeline.h"
#include "stats/learned.h"

/* The values of some series of one env, at the newest commits before the judged revision that have runs in
 * it. */
struct history_request {
	const struct timeline_series *series;
	size_t n_series;
	size_t max_commits;
	struct arena *arena; /* for the values */
};

struct history_values {
	double *values; /* a row for each series, oldest first; runs that repeat the column before are gaps */
	size_t commits;
};

/* What baseline_compare() was given, and what it found. */
struct history_source {
	struct store *store;
	const struct git *git;
	const struct revision *revision;
	const struct baseline_options *search; /* may be NULL */
	const struct comparison *comparison;   /* whole: unselected tests are siblings too */

	/* For a caller that holds the values already: unless NULL, it replaces the first four fields. */
	int (*recall)(void *context, const struct history_request *request, struct history_values *ret,
		      struct diag *diag);
	void *context;
};

/* wanted and ret have an item for each pair of the comparison. Sets ret[i] wherever wanted[i] is true;
 * without any history that is a fixed band of 0 points. Reads nothing if none is wanted. */
int history_learn(const struct history_source *source, const bool *wanted, struct learned_bounds *ret,
		  struct diag *diag);
