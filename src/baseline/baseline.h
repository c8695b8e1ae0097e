/* baseline.h: the one search for baselines. It sets each series' actual value at some revision beside its
 * value at the nearest of a list of candidate commits that has one. check, compare and replay differ only in
 * the candidates that they pass. docs/baselines.md gives the rules. */
#pragma once

#include "baseline/ancestry.h"
#include "baseline/rename.h"
#include "baseline/value.h"
#include "model/noise.h"
#include "stats/ratio.h"

/* How a value was obtained. Pointers are NULL if unknown, and the conditions live as long as the store. */
struct provenance {
	const char *counter;
	const char *command;
	const struct conditions *conditions;
	bool scaled;          /* multiplexed */
	bool whole;           /* every sample is an integer, in the series' unit */
	bool has_other_runs;  /* its revision has runs of the series besides those behind it */
	struct spread spread; /* of its samples */
};

enum actual_state {
	ACTUAL_MEASURED,
	ACTUAL_UNMEASURED, /* the counter gave the newest run nothing usable */
	ACTUAL_FAILED,     /* the test's newest run failed, which makes the series unmeasured too */
	ACTUAL_MISSING,    /* the baseline commit has the series, and this revision has not */
};

struct actual {
	quantity value; /* NAN unless measured */
	enum actual_state state;
	int status;      /* of the run */
	const char *why; /* there is no value; may be NULL */
	struct provenance from;
	const quantity *attempts; /* as in struct value, but NULL unless there are several */
	size_t n_attempts;
	bool first_repeat_stands_out;
	bool test_has_run; /* the series is missing, but its test has others in that phase */

	/* The values of the runs that were made aside since, newest first. */
	const struct actual *next_aside;
	struct ratio_estimate
		ratio; /* of a paired series, for which no baseline is looked for; else zeroed */
};

/* The nearest value of a test's instructions under another name, as another counter gives them. */
struct other_count {
	const char *metric;
	quantity value;
	const struct measured_commit *at; /* NULL if there is none */
};

struct baseline {
	quantity value;                   /* in the series' unit; NAN if there is none */
	const struct measured_commit *at; /* one of the candidates; NULL if there is no value */
	struct provenance from;
	quantity rival;          /* as in struct value */
	const char *former_name; /* under which it was found, if the test has been renamed since; else NULL */

	/* The nearest candidate that ran all of this test's suite, and had no such test; else NULL. */
	const struct measured_commit *absent_at;

	bool was_unseen;       /* it is of a heap that the nearest measured candidate could not see */
	bool passed_user_only; /* these two are as in struct value, for commits nearer than the baseline */
	const char *passed_unit;

	struct other_count other; /* only if none of the test's counts of those instructions has a baseline */

	/* The nearest measured candidate has the test as a whole where this is one of its cases, or the
	 * reverse. No older commit is then searched. */
	bool is_regrouped;
	const struct rematch *rematch; /* NULL if there is none */
};

/* Both values of a case once more, from runs that had the same company. */
struct rematch {
	struct actual actual;
	struct baseline baseline;
};

/* One series, with both of its values. */
struct comparison {
	struct series series; /* first, for series_compare() */
	struct value_form form;
	struct actual actual;
	struct baseline baseline;
};

typedef ARRAY(struct comparison) comparison_list;

/* A series that the judged revision lacks because the counter could not see the heap. */
struct heap_out_of_sight {
	struct series series;
	const char *unit; /* may be NULL */
	const char *why;
};

/* A case whose harness could not measure it. */
struct case_left_out {
	struct series series;
	const char *why;
};

/* Borrows the candidates, and owns all else that it points to. */
struct comparisons {
	comparison_list list;                         /* in the order of series_compare() */
	struct keyset unavailable;                    /* the default events that the machine lacks */
	const char *why_unavailable;                  /* may be NULL */
	ARRAY(struct heap_out_of_sight) unseen_heaps; /* those of one run are neighbours */
	ARRAY(struct case_left_out) unfit_cases;
	ARRAY(struct series) left_out; /* those that only runs outside the query's runs have */
	struct keyset strings;
	struct arena arena;
};

struct baseline_query {
	int64_t revision;       /* the id of the runs that give the actual values */
	commit_list candidates; /* oldest first; with none, only the actual values are read */

	const struct keyset *runs; /* the ids of those runs of the revision that count; NULL for all */
	const char *ci_env;        /* the runs of GHC's CI in this env serve every env; may be NULL */

	struct run_subset subset;    /* which project's runs count; only its scope and its folder are read */
	const rename_list *declared; /* may be NULL */

	/* To compare two ways or two envs, name one in each of these, and leave their other fields NULL. */
	struct series actual_side, baseline_side;
};

/* Fills zeroed comparisons. Envs in which the revision has no run are left out. */
int baseline_compare(struct store *store, const struct baseline_query *query, struct comparisons *ret,
		     struct diag *diag);

/* Whether the run of either side says that it is of a case. */
bool comparison_is_of_case(const struct comparison *comparison);

/* Adds others to a sorted list, each series once, and keeps it sorted. Sorts others too. */
void comparisons_merge(comparison_list *all, comparison_list *others);

void comparisons_free(struct comparisons *comparisons);
#define AUTO_COMPARISONS AUTO(comparisons_free)

/* All that the search asks of a store. A test fills this with functions that read runs from memory. */
struct scan_ops {
	typeof(store_env_id) *env_id;
	typeof(store_next_env) *next_env;
	typeof(store_scan) *scan;
	typeof(store_next_shape) *next_shape;
	typeof(store_probe) *probe;
	typeof(store_name_test) *name_test;
	typeof(store_name_command) *name_command;
};

/* baseline_compare() without its transaction. store is only passed on to ops. */
int baseline_search(const struct scan_ops *ops, struct store *store, const struct baseline_query *query,
		    struct comparisons *ret, struct diag *diag);

/* Outside git: makes a copy of the label's actual values the baseline. A series that is unmeasured now, or of
 * an env that the label lacks, keeps what it had. Gives how many series were pinned; -ENOENT if the label has
 * no value. */
int baseline_pin(struct store *store, const struct revision *label, size_t *ret_count, struct diag *diag);
