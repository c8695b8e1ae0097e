/* selection.h: which tests of a suite to measure. */
#pragma once

#include "util/keyset.h"

/* A zeroed one takes every test. */
struct selection {
	string_list tests;         /* globs; borrowed */
	string_list ways;          /* globs; borrowed */
	size_t shard;              /* from 1 */
	size_t n_shards;           /* 0 when the suite is not split */
	const struct keyset *only; /* if set, it alone decides */
};

/* Reads "I/N". */
int selection_set_shard(struct selection *selection, const char *text, struct diag *diag);

bool selection_is_whole(const struct selection *selection);

/* The key of a test and way in a selection's "only", for free(). */
char *selection_key(const char *test, const char *way);
int selection_add_key(struct keyset *only, const char *test, const char *way);

/* Returns whether to measure the test, or -ENOMEM. Given a list in order, with *turn at 0 first, it deals the
 * tests out to the shards evenly. Where there is no list, turn is NULL and the name decides. */
int selection_takes(const struct selection *selection, const char *test, const char *way, size_t *turn);
