/* add.h: the stages of adding a run, which store_add() goes through at once and a batch spreads over its two
 * passes. It is for the files of this room only. */
#pragma once

#include "store/store.h"

/* The ids of a run's names. */
struct run_names {
	int64_t revision, env, test, machine;
	int64_t command; /* 0 for none */
};

/* Refuses what breaks the rules of model/run.h, but does not look for a metric that is there twice. */
int add_check(const struct run *run, struct diag *diag);

int add_names(struct store *store, const struct run *run, struct run_names *ret, struct diag *diag);

/* Raises *time_ms, if need be, past that of every run on the revision. */
int add_make_newest(struct store *store, int64_t revision, int64_t *time_ms, struct diag *diag);

/* Takes the names from names, and the rest from run. Returns 1, or 0 if the run is there. After adding, the
 * caller owes the revision a QUERY_RAISE_NEWEST_TIME. */
int add_row(struct store *store, const struct run_names *names, const struct run *run, struct diag *diag);
