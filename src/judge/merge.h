/* merge.h: makes one judgement of the reports that several jobs have written for a revision, such as the
 * shards of a suite. The whole passes only if every part is there, and passes. */
#pragma once

#include "model/verdict.h"

struct merge_options {
	const char *const *paths; /* of JSON reports, or of folders that hold some; "-" is standard input */
	int least_reports;        /* how many there must be; 0 if only their shards tell */

	/* The names that the revision goes by, such as a request's head and its test merge; NULL-terminated.
	 * If there are none, it is the revision that most reports are of. */
	const char *const *commits;
};

/* Fills a zeroed judgement, whatever is wrong with the reports. Where one is missing, unreadable or of
 * another commit, or has measured nothing, the judgement has a warning and does not pass, and this returns
 * -ENODATA with the first such cause. */
int merge_reports(const struct merge_options *options, struct judgement *ret, struct diag *diag);
