/* actual.h: from a test's runs on the revision being checked to its actual values. For the files of this room
 * only. */
#pragma once

#include "baseline/baseline.h"
#include "store/scan.h"

/* Appends a pair for each of the test's series, in the order of their metrics, and notes unavailable events.
 */
int actual_add_test(struct store *store, const struct test_runs *test, struct comparison *comparison,
		    struct diag *diag);

/* Whether two metrics are of the same phase, and so of runs that replace each other. */
bool actual_same_phase(const char *metric, const char *other);

/* Replace borrowed strings with the comparison's own. */
void comparison_keep_series(struct comparison *comparison, struct series *series);
void comparison_keep_provenance(struct comparison *comparison, struct provenance *from);
