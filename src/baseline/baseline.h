/* baseline.h: each series' actual value on some revision, beside the value to compare it with.
 *
 * docs/baselines.md gives the rules. git is NULL outside a repository; a call starts it at most three times.
 */
#pragma once

#include "counter/counter.h"
#include "git/git.h"
#include "store/store.h"
#include "util/keyset.h"

enum {
	BASELINE_DEFAULT_DEPTH = 1000
};

/* A zeroed one gives the defaults. */
struct baseline_options {
	const struct revision *start; /* --baseline, resolved: the first candidate. NULL for the usual one */
	size_t max_depth;             /* how far back to look; 0 for the default */
	bool start_only;              /* do not go on to the ancestors of start */
	const char *ci_env;           /* COUNTER_GHC_CI runs of this env serve every env; may be NULL */
	const struct keyset *runs;    /* the ids of the judged revision's runs that count; NULL for all */
};

/* How a value was obtained. Strings are NULL if unknown. */
struct provenance {
	const char *counter;
	const char *cpu;
	bool scaled; /* multiplexed */
	bool whole;  /* every sample is an integer, in the pair's unit */
	size_t n_samples;
};

enum actual_state {
	ACTUAL_MEASURED,
	ACTUAL_UNMEASURED, /* the counter gave nothing usable */
	ACTUAL_FAILED,     /* the test's newest run failed, which makes the series unmeasured too */
	ACTUAL_MISSING,    /* the baseline commit has the series, and this revision has not */
};

struct actual {
	enum actual_state state;
	quantity value;      /* NAN unless measured */
	const char *why;     /* there is no value; may be NULL */
	int status;          /* of the run */
	const char *command; /* of the run; may be NULL */
	struct provenance from;
	const quantity *samples; /* from.n_samples of them, of all attempts, in no order */
	/* The median of each attempt, oldest first; one if the test was not retried. value is their median:
	 * of an even number, that of all but the first. */
	const quantity *attempts;
	size_t n_attempts;
};

struct baseline {
	quantity value;          /* in the pair's unit; NAN if there is none, and then commit is NULL */
	const char *commit;      /* the ancestor or label; equal commits are the same pointer */
	const char *measured_at; /* the commit that has the runs: another one under the same-tree rule */
	size_t depth;            /* first-parent steps from the revision's commit, or from options->start */
	struct provenance from;  /* where the runs differ, that of one unlike the actual value's */
	bool passed_user_only;   /* readings were passed over, as only one side was narrowed to user space */
	const char
		*passed_unit; /* readings in this unit were passed over, as it cannot be converted; or NULL */
};

struct pair {
	struct series series;
	const char *unit; /* may be NULL */
	bool user_only;
	struct actual actual;
	struct baseline baseline;
};

/* For qsort(): the order of series_compare(). */
int pair_compare(const void *left, const void *right);

/* A default event that the machine lacks. */
struct unavailable {
	const char *metric;
	const char *why; /* may be NULL */
};

/* Where baselines were looked for. */
struct baseline_search {
	const char *first; /* the nearest candidate; NULL if there was none: a root commit, or no pin */
	const char *last;  /* the furthest */
	const char *nearest_measured; /* the nearest that has runs, of whatever series; or NULL */
	size_t n_tried;
	size_t n_measured; /* of those, how many have runs, of whatever series */
	bool hit_limit;    /* history goes on past max_depth */
	bool shallow;      /* the clone is */
	bool past_edge;    /* last is known only as the parent of the clone's oldest commit */
	bool pinned;       /* the candidate was the pin, and first is the label that was pinned */
};

/* Owns all that it points to, and outlives the store. */
struct comparison {
	ARRAY(struct pair) pairs;              /* in the order of series_compare() */
	ARRAY(struct unavailable) unavailable; /* one for each metric */
	ARRAY(struct series) left_out;         /* those that only runs outside options->runs have */
	const char *measured_at; /* the commit whose runs are the actual values; NULL if this revision has no
				    run at all */
	bool other_changes; /* the commit has runs on files modified in another way, or on unmodified ones */
	struct baseline_search search;
	struct keyset strings;
	struct arena arena;
};

/* Fills a zeroed comparison. With no run on revision it has no pairs. options may be NULL. */
int baseline_compare(struct store *store, const struct git *git, const struct revision *revision,
		     const struct baseline_options *options, struct comparison *ret, struct diag *diag);

/* The same with actual values only, and no search: call it for each side to set any two revisions side by
 * side.
 */
int baseline_actuals(struct store *store, const struct git *git, const struct revision *revision,
		     struct comparison *ret, struct diag *diag);

void comparison_free(struct comparison *comparison);
#define AUTO_COMPARISON AUTO(comparison_free)

/* Outside git: makes a copy of the label's actual values the baseline. A series that is unmeasured now, or of
 * an env that the label lacks, keeps what it had. Gives how many series were pinned; -ENOENT if the label has
 * no value. */
int baseline_pin(struct store *store, const struct revision *label, size_t *ret_count, struct diag *diag);
