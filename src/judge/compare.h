/* compare.h: judges one commit, way or env against another, with the windows, allowances and reports of
 * check. */
#pragma once

#include "judge/check.h"

#define COMPARE_AXIS_NAMES "commit|way|env"

struct compare_sides {
	const char *expected; /* A */
	const char *actual;   /* B */
	const char *axis;     /* one of COMPARE_AXIS_NAMES; NULL for the first of them that has both sides */
};

/* Fills a zeroed judgement. Ways and envs are those of project->revision. A side without runs is an error. */
int compare_judge(struct project *project, const struct compare_sides *sides,
		  const struct check_options *options, const struct check_selection *selection,
		  struct judgement *ret, struct diag *diag);
