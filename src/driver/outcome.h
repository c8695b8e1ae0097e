/* outcome.h: what a driver made of each test. A test's status alone does not tell, because a test can be
 * meant to fail, or be failed or skipped for what it printed. */
#pragma once

#include "util/keyset.h"

enum outcome {
	OUTCOME_UNKNOWN,
	OUTCOME_SKIPPED,
	OUTCOME_PASSED,
	OUTCOME_FAILED,
};

/* By the names of the tests. A zeroed one is empty. */
struct outcomes {
	struct keyset names;
	ARRAY(enum outcome) items; /* by the index of the name */
};

/* Of several outcomes under one name, the one listed last above stands. */
void outcomes_add(struct outcomes *outcomes, const char *name, enum outcome outcome);
enum outcome outcomes_find(const struct outcomes *outcomes, const char *name);
void outcomes_free(struct outcomes *outcomes);

/* Reads a word of automake's or meson's, such as XFAIL or TIMEOUT. One that is not known is a failure. */
enum outcome outcome_of_word(const char *word);
