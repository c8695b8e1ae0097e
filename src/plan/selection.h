/* selection.h: which tests of a suite a plan asks for, by its globs, its shard or its list of keys. gate and
 * its wrappers both decide with this, since only some drivers can be told which tests to run. */
#pragma once

#include "plan/plan.h"
#include "util/keyset.h"

struct selection {
	const struct plan *plan;
	size_t shard;    /* from 1 */
	size_t n_shards; /* 0 when the suite is not split */
	struct keyset only;
	size_t n_dealt;
};

/* Fills a zeroed selection. It fails if the plan's shard is malformed. */
int selection_open(struct selection *selection, const struct plan *plan, struct diag *diag);
void selection_close(struct selection *selection);
#define AUTO_SELECTION __attribute__((cleanup(selection_close)))

/* Whether the plan asks for every test. A driver's tests have one way, which the plan names and does not
 * select. */
bool selection_is_whole(const struct plan *plan, bool under_driver);

/* The key of a test and way in plan.only. */
const char *selection_key(const char *test, const char *way, struct arena *arena);

/* Whether to measure the test. The tests of a list are offered in its order, and dealt out to the shards
 * evenly. Where no list is known, the hash of a test's name picks its shard. */
bool selection_takes(struct selection *selection, const char *test, const char *way, bool listed);

/* Whether the plan's globs match the test, whatever its shard. */
bool selection_names(const struct plan *plan, const char *test, const char *way);
