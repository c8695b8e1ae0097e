/* read.h: reads a history from the store, and replays a policy over it if that is asked for. The number of
 * git calls does not depend on the number of commits or series. */
#pragma once

#include "history/history.h"
#include "judge/check.h"

enum history_detail {
	HISTORY_VALUES,      /* with their steps, allowances and noise */
	HISTORY_BOUNDS,      /* and the bounds of each value, as check would have drawn them */
	HISTORY_SUGGESTIONS, /* or instead the failures, and the windows that would have had none */
};

struct history_options {
	struct check_selection selection;
	int last;          /* how many measured commits; 0 for the default */
	bool catch_steps;  /* suggest windows that still fail at the real steps */
	bool may_be_empty; /* finding no series is no error */
};

/* Fills a zeroed history that ends at project->revision, or at its nearest measured ancestor. */
int history_read(struct project *project, const struct check_options *policy,
		 const struct history_options *options, enum history_detail detail, struct history *ret,
		 struct diag *diag);
