/* rename.h: tells which of the tests that a commit has gained are those that it has lost, under other names.
 * docs/baselines.md gives the rules. */
#pragma once

#include "model/conditions.h"
#include "model/series.h"

/* A test that only one of two revisions has. */
struct test_identity {
	const char *test, *way;
	const char *command;                 /* of its newest run; may be NULL */
	const struct conditions *conditions; /* likewise */
	int64_t id;                          /* for the caller's own use */
	const struct test_identity *match;   /* the same test in the other list; NULL at first */
};

typedef ARRAY(struct test_identity) identity_list;

/* Pairs the tests that are declared to be one, and then those that alone have the same way and command.
 * declared may be NULL. Returns the number of pairs. */
size_t renames_match(identity_list *gone, identity_list *come, const rename_list *declared);
