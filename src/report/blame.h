/* blame.h: what the reports make of a result's causes: which one to point at, whether it has a place in the
 * repository, and the sentence for each. */
#pragma once

#include <stdio.h>

#include "model/verdict.h"

/* The cause that a reviewer should look at: the first that the change has touched and that moved in the
 * direction of the largest, or else the largest. NULL if the result names no function. */
const struct cause *blame_main(const struct result *result);

/* The same among the causes that lie in a file of the repository, and are touched or not much smaller than
 * the largest. */
const struct cause *blame_placed(const struct result *result);

/* Whether a short report has a line for the cause with this index. */
bool blame_is_worth_telling(const struct causes *causes, size_t index);

/* How a format writes prose, and the names of functions and files. Each escapes what it is given. */
struct pen {
	void (*text)(FILE *out, const char *text);
	void (*name)(FILE *out, const char *text);
};

/* "parse at lex.c:12, which this change edits: +1,234 instructions (92% of the rise), mostly in memcpy;
 * called by main" */
void blame_write(FILE *out, const struct pen *pen, const struct causes *causes, const struct cause *cause);
