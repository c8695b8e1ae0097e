/* commits.h: the commits that bisect searches, with the value of one series at each. The values are those
 * that check would see, as far as they were measured under the same conditions, and a commit that lacks one
 * can be built and measured. A commit is given by its depth: 0 is the newest. */
#pragma once

#include "baseline/value_reader.h"
#include "config/project.h"
#include "model/chosen_test.h"
#include "model/noise.h"

/* What was learned from building. It holds for all commits that have one tree. */
struct tree_state {
	bool skipped;   /* it has no value, as it does not build or the test fails there */
	bool exhausted; /* it cannot give more samples */
	bool was_built; /* by this search */
};

struct bisect_commit {
	const char *name, *subject;
	quantity value; /* NAN if there is none */
	size_t n_samples, n_attempts;
	quantity deviation;         /* the standard deviation of the samples */
	struct spread spread;       /* of the samples */
	quantity error;             /* the standard error of the value, if the series is a paired one */
	bool was_dropped;           /* it had a value under other conditions */
	bool has_company, is_aside; /* the run behind the value has these tags */
	struct tree_state *tree;
	const struct conditions *conditions; /* of the value; only while the values are being read */
};

/* Fill in the first two fields of a zeroed one. */
struct bisect_commits {
	struct project *project;
	const struct chosen_test *chosen;

	ARRAY(struct bisect_commit) list;
	struct series series; /* its metric is NULL until one is chosen */
	struct value_form form;
	quantity noise; /* the usual standard deviation at one commit; NAN if no commit has two samples */
	const struct conditions *telling; /* of some value: one that met noise, if any did; may be NULL */
	bool suspects_clock; /* the test is noisy, and its counter cannot tell whether the clock is why */
	size_t n_built;
	bool is_paired; /* the values are times against the last of the list, and none is stored */

	/* How the conditions of some stored values differed, which were left out for that; else NULL. */
	const char *other_conditions;
	size_t n_dropped; /* of the commits */

	struct ancestry ancestry;
	struct keyset trees;
	struct tree_state *tree_states; /* one for each of trees */
	struct arena arena;
};

/* Paired times that differ by less are taken to be the same. */
#define PAIRED_LEAST_FRACTION 0.01

/* Takes a commit and its first parents down to max_depth, and what an interrupted search had to skip. */
int commits_open(struct bisect_commits *commits, const struct revision *newest, size_t max_depth,
		 struct diag *diag);

/* Of the test's stored metrics that match glob, which may be NULL, takes the most telling, and reads its
 * values. Returns 1, or 0 if there is none. */
int commits_choose_metric(struct bisect_commits *commits, const char *glob, struct diag *diag);

/* Builds the commit, runs the test so many times, and stores the runs. -ENOEXEC if that gives no sample. */
int commits_measure(struct bisect_commits *commits, size_t depth, int times, bool silent, struct diag *diag);

/* Records in the store which commits were skipped, for a search that is started again; or forgets them. */
int commits_remember_skipped(const struct bisect_commits *commits, bool forget, struct diag *diag);

void commits_free(struct bisect_commits *commits);
