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
	struct keyset owners; /* the keys of the tests whose cases those may be */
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
 * evenly. Where no list is known, the hash of a test's name picks its shard.
 *
 * Under --cases, only a test's wrapper can tell what cases it has. This then says whether the test or any
 * case of it may be wanted, whatever the shard, and the wrapper asks the next two. */
bool selection_takes(struct selection *selection, const char *test, const char *way, bool listed);

/* Whether the plan names a case, by its full name or by its test's. With a NULL own_name, whether it names
 * the test itself. */
bool selection_names_case(const struct selection *selection, const char *test, const char *own_name,
			  const char *way);

/* Whether the hash of a name puts it in the plan's shard. Keys are in every shard. */
bool selection_has_in_shard(const struct selection *selection, const char *name);

/* Whether the plan's globs match the test, whatever its shard. */
bool selection_names(const struct plan *plan, const char *test, const char *way);
