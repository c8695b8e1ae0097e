/* scan.h: reading runs by the store's own ids, for searches that must not cost more as the store grows.
 *
 * Call these inside a transaction. Ids start at 1. They, and the names and shapes given here, hold until the
 * next transaction begins. */
#pragma once

#include "model/conditions.h"
#include "store/store.h"

/* Begins a transaction that only reads. Writers wait for it, so do nothing slow inside. */
int store_begin_reading(struct store *store, struct diag *diag);

/* Ends the transaction in which some work gave result: commits, or rolls back after a failure. Returns
 * result, unless the commit fails. */
int store_end(struct store *store, int result, struct diag *diag);

/* A run's counter and the list of its readings, without their samples. Most runs of a suite have the same
 * shape, so the table of that name holds each once. */
struct shape {
	int64_t id;
	const char *counter;
	const struct reading *readings;
	size_t n_readings;
};

/* As struct run, with ids for its names. */
struct stored_run {
	uint64_t id;
	int64_t time_ms;
	int attempt;
	int status;
	bool failed;
	const struct shape *shape;
	const struct reading *readings;      /* the shape's, with samples */
	const struct conditions *conditions; /* NULL if none is known; lives as long as the store is open */
	int64_t command;
};

/* All the runs of a test on one revision in one env, oldest first. */
struct test_runs {
	int64_t env;
	int64_t test;
	const struct stored_run *runs;
	size_t count;
};

struct scan_range {
	int64_t revision;
	int64_t env;
	int64_t first_test;
	int64_t last_test; /* included; 0 for no limit */
	bool values_only;  /* quicker: successful runs alone, without their command */
};

/* A negative result stops the scan. It may not start another scan. */
typedef int scan_visitor(void *context, const struct test_runs *test, struct diag *diag);

/* Visits each test in the range, in the order of their ids. Runs are valid during the visit, or as long as
 * keep if that is not NULL. */
int store_scan(struct store *store, struct scan_range range, struct arena *keep, scan_visitor *visit,
	       void *context, struct diag *diag);

/* Moves *env, 0 at first, to the next env in which revision has runs. Returns 1, or 0 at the end. */
int store_next_env(struct store *store, int64_t revision, int64_t *env, struct diag *diag);

/* Moves *shape, NULL at first, to the next that a successful run of the test has, on any revision. Returns 1
 * or 0. */
int store_next_shape(struct store *store, int64_t env, int64_t test, const struct shape **shape,
		     struct diag *diag);

/* Which revisions have a successful run of the test with this shape? */
struct revision_probe {
	int64_t env, test, shape;
	int64_t lowest, highest; /* the ids to look among */
	bool from_highest;
};

/* Returns 1 and the lowest or highest such revision, or 0 if there is none. */
int store_probe(struct store *store, const struct revision_probe *probe, int64_t *ret_revision,
		struct diag *diag);

typedef ARRAY(int64_t) id_list;

/* Appends the tests that have a successful run on one revision in the env, and no run on the other. */
int store_tests_not_in(struct store *store, int64_t revision, int64_t other, int64_t env, id_list *ret,
		       struct diag *diag);

/* Appends the revisions on which the test has a successful run. */
int store_revisions_of_test(struct store *store, int64_t env, int64_t test, id_list *ret, struct diag *diag);

/* Appends the other revisions that have this one's tree and changes: the twenty that were measured last. */
int store_revisions_with_same_files(struct store *store, int64_t revision, id_list *ret, struct diag *diag);

/* These give 0 for a name that the store does not have. */
int store_env_id(struct store *store, const char *env, int64_t *ret, struct diag *diag);
int store_test_id(struct store *store, const char *test, const char *way, int64_t *ret, struct diag *diag);

/* Fills all of *ret but the metric. */
int store_name_test(struct store *store, const struct test_runs *test, struct series *ret, struct diag *diag);
int store_name_command(struct store *store, const struct stored_run *run, const char **ret,
		       struct diag *diag);
