/* timeline.h: series along first-parent history, aligned by commit. Outside git, along labels in order of
 * time.
 *
 * A value is what the baseline would be at that commit: the mean of the samples of successful runs on
 * unmodified files, under the same-tree rule. */
#pragma once

#include "baseline/baseline.h"

struct timeline_options {
	struct baseline_options search;
	bool with_revision; /* end at the revision's own commit, as log does; else at the first candidate for
			   its baseline */
	size_t max_commits; /* keep the newest so many measured commits; 0 for all */
	const char *env;    /* a commit counts as measured if it has runs in this one; NULL for any */
};

struct timeline_commit {
	const char *commit;      /* or label */
	const char *measured_at; /* as in struct baseline */
	const char *subject;     /* "" for a label */
	int64_t time;            /* in seconds since 1970 */
	size_t depth;            /* as in struct baseline */
	int64_t revision_id;
};

/* Owns all that it points to, but the store. */
struct timeline {
	ARRAY(struct timeline_commit) commits; /* the measured ones, oldest first */
	struct baseline_search search;
	struct store *store;
	const char *ci_env;
	struct arena arena;
};

/* Values are converted to unit. Those that cannot be, or whose user_only is another, are gaps. */
struct timeline_series {
	struct series series;
	const char *unit;
	bool user_only;
};

typedef ARRAY(struct timeline_series) timeline_series_list;

/* Fills a zeroed timeline with its commits. Starts git at most twice; the calls below never do. */
int timeline_open(struct store *store, const struct git *git, const struct revision *revision,
		  const struct timeline_options *options, struct timeline *ret, struct diag *diag);

/* Returns 1 if the commit has runs in env, else 0. */
int timeline_has_env(const struct timeline *timeline, const struct timeline_commit *commit, const char *env,
		     struct diag *diag);

/* Fills an empty list with the series that have a value at any of the commits, in the order of
 * series_compare(), each with its newest unit. The strings belong to the timeline. */
int timeline_find_series(struct timeline *timeline, timeline_series_list *ret, struct diag *diag);

/* Sets values[s * commits.count + c] for each of the distinct series s and each commit c; NAN is a gap. One
 * pass over the commits' runs, with memory for one commit: to bound the matrix too, ask for a slice of the
 * series at a time. */
int timeline_read(struct timeline *timeline, const struct timeline_series *series, size_t n_series,
		  double *values, struct diag *diag);

void timeline_free(struct timeline *timeline);
#define AUTO_TIMELINE AUTO(timeline_free)
