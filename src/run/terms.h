/* terms.h: how a run says where its attributed costs lie. Its value may be one execution's count, one case of
 * that, or the difference of two executions divided by a number of iterations. So TAG_ATTRIBUTION holds a sum
 * of terms, each of which names an execution, a case and a weight. No such run is ever stored. */
#pragma once

#include "counter/attribution.h"

/* The sum of one term. folder is the counter's attribution; if that is NULL, so is the result. */
const char *terms_of_execution(const char *folder, unsigned case_number, quantity weight,
			       struct arena *arena);

/* The terms of (first - less) / divisor. less may be NULL for nothing. */
const char *terms_subtract(const char *first, const char *less, quantity divisor, struct arena *arena);

/* A test's program may be deleted before its code is named, as `go test` does. This links each file of code
 * that an execution has run beside its folder. files is as counter_kind.list_files gives them. */
void terms_keep_code(const char *folder, const struct keyset *files);

/* Reads the costs of all terms. root is the plan's attribution. Adds, for each new object, the folder of the
 * execution that ran it, which lives in the attribution's arena. */
int terms_read(const char *terms, const char *root, struct attribution *attribution, string_list *folders,
	       struct diag *diag);

/* Where the file that the execution ran as path can be read now. */
const char *terms_find_code(const char *folder, const char *path, struct arena *arena);
