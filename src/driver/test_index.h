/* test_index.h: finding a test's name in the wrapper, under a driver that does not tell it or whose names
 * repeat. gate files each test in the spool under the hash of its words, so a search costs the same in a
 * suite of any size. */
#pragma once

#include "util/arena.h"
#include "util/json.h"

/* test has "cmd", a list of words, and may have "env" and "workdir", as in meson's list of tests. */
int test_index_add(const char *spool, const json_t *test, const char *name, struct diag *diag);

/* Called in the wrapper, with the test's own variables and folder. -ENOENT if no test has these words. */
int test_index_identify(const char *spool, const char *const *command, struct arena *arena,
			const char **ret_name, struct diag *diag);

/* Keeps wrappers from taking this test for one that is just like it. Returns false if one has already. */
bool test_index_claim(const char *spool, const char *name);
