/* past.h: reading series along first-parent history, and replaying a policy over them.
 * The number of git calls does not depend on the number of commits or series. */
#pragma once

#include "judge/check.h"
#include "model/chronicle.h"

enum {
	PAST_DEFAULT_COMMITS = 1000
};

enum past_depth {
	PAST_VALUES,      /* with their steps, allowances and noise */
	PAST_BANDS,       /* and each value's window, as check would have drawn it */
	PAST_SUGGESTIONS, /* or instead the failures, and the windows that would have had none */
};

struct past_options {
	struct check_selection selection; /* its tests, env and way */
	const char *metric;               /* a glob; NULL for all */
	int last;                         /* how many measured commits; 0 for the default */
	bool catch_steps;                 /* suggest windows that still fail at the real steps */
	bool may_be_empty;                /* finding no series is no error */
};

/* Fills a zeroed chronicle that ends at project->revision, or at its nearest measured ancestor. */
int past_read(struct project *project, const struct check_options *policy, const struct past_options *options,
	      enum past_depth depth, struct chronicle *ret, struct diag *diag);
