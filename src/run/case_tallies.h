/* case_tallies.h: what one execution has counted for each case that its command reported. run/region.c fills
 * it from the words of the protocol, and run/cases.c turns it into readings. */
#pragma once

#include "run/run.h"

enum {
	CASES_MAX = 1000 * 1000
};

enum case_outcome {
	CASE_UNTOLD, /* it fares as the command does */
	CASE_PASSED,
	CASE_FAILED,
	CASE_SKIPPED,
};

struct case_tally {
	struct count *counts; /* the sums of its stretches, as a counter gives them; NULL before the first */
	const char *syscalls; /* as counter.syscalls gives them; NULL if it has had several splits */
	int64_t wall_ns;
	quantity iterations; /* 0 unless it is a benchmark */
	enum case_outcome outcome;
};

/* Start from a zeroed one, and set the first two. */
struct case_tallies {
	struct case_filter filter;
	size_t n_counts;

	bool has_begun;                 /* the command speaks of cases, even if it has named none */
	struct keyset names;            /* the harness's own */
	ARRAY(struct case_tally) items; /* by the index of the name */
	struct case_tally unnamed;      /* the regions outside any case, as far as they have been split off */
	uint64_t company;               /* a hash of the names, in the order in which they were counted */
	struct arena arena;
};

/* The tally of that name, or NULL if the filter does not take it. It is valid until the next call. */
struct case_tally *case_tallies_find(struct case_tallies *tallies, const char *name);

/* Splits the counter, which is off and may be NULL, and adds what it has counted to a tally. */
int case_tallies_split(struct case_tallies *tallies, struct case_tally *tally, struct counter *counter,
		       struct diag *diag);

/* Adds the unnamed regions that were split off to the counts that the counter gave at the end. */
void case_tallies_add_unnamed(const struct case_tallies *tallies, struct count *counts);

void case_tallies_free(struct case_tallies *tallies);
