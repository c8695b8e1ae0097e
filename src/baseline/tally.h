/* tally.h: the mean of a series' samples at one commit. For the files of this room only. */
#pragma once

#include "baseline/baseline.h"
#include "store/scan.h"

/* A metric of some test, and what its value is to be comparable with. */
struct sought {
	const char *metric;
	const char *unit;
	bool user_only;
	struct provenance like; /* runs unlike this are the ones to name */

	/* Set by tally_runs(). Strings are the store's. */
	struct tally {
		struct provenance from; /* n_samples is 0 if there is no value */
		const char *unit;       /* the sought one, or failing that the first sample's */
		quantity first;
		quantity excess; /* the sum of the differences from first, which stays exact for the largest
				    counts */
		bool from_ci;
		bool passed_user_only;
		const char *passed_unit;
	} tally;
};

typedef ARRAY(struct sought) sought_list;

/* The sought metrics of a test, which are together and in order. */
struct sought_test {
	int64_t env, test;
	size_t first, count;
};

bool run_is_from_ci(const struct shape *shape);

/* NULL if metric is not among sought, which is in the order of strcmp(). */
struct sought *sought_find(struct sought *sought, size_t count, const char *metric);

/* NULL if test is not among tests, which are of one env and in order. */
const struct sought_test *sought_find_test(const struct sought_test *tests, size_t count, int64_t test);

/* Fills an empty list with every metric for which the runs have a value, as the newest of them has it. */
void sought_list_all(const struct test_runs *test, sought_list *ret);

/* Starts each tally afresh, and adds the test's successful runs; with ci_only, only those of COUNTER_GHC_CI.
 */
int tally_runs(struct store *store, const struct test_runs *test, bool ci_only, struct sought *sought,
	       size_t count, struct diag *diag);

/* NAN for no samples. */
quantity tally_mean(const struct tally *tally);
