/* value_reader.h: reads the values of many series at many commits, by the rule of value.h. Learned windows,
 * drift, log, replay and bisect all get their history here. Lists of commits are oldest first. */
#pragma once

#include "baseline/ancestry.h"
#include "baseline/value.h"

/* A series, and the form in which its values are wanted. Where they have no such form, it has a gap. */
struct series_in_form {
	struct series series; /* first, for series_compare() */
	struct value_form form;
};

typedef ARRAY(struct series_in_form) series_list;

/* The values of some series at some commits, held in memory. A zeroed one is empty. */
struct value_table {
	series_list series; /* in the order of series_compare() */
	size_t n_commits;
	double *values;          /* a row of n_commits for each series; NAN is a gap */
	struct keyset revisions; /* the ids of the commits' runs, each once */
	ARRAY(size_t) columns;   /* for each of those, a column that has its values */
};

struct value_reader {
	struct store *store;
	const char *ci_env; /* the runs of GHC's CI in this env serve every env; may be NULL */

	/* What this holds is not read from the store again. A series that it lacks has no value at its
	 * commits. */
	struct value_table table;
	struct keyset envs_asked; /* the ids of a revision and an env */
	ARRAY(bool) envs_found;   /* for each of those, whether it has runs */
};

/* Fills an empty list with the newest commits, at most so many, that have runs which serve env. */
int values_filter_commits(struct value_reader *reader, const commit_list *commits, const char *env,
			  size_t most, commit_list *ret, struct diag *diag);

/* Fills an empty list with the series that have a value at any of the commits, in the order of
 * series_compare(), each in its newest form. The strings go into the arena. */
int values_list_series(const struct value_reader *reader, const commit_list *commits, struct arena *arena,
		       series_list *ret, struct diag *diag);

/* Receives the value that a series has at a commit. Both are given by their indexes. */
typedef void value_visitor(void *context, size_t series, size_t commit, const struct value *value);

/* Visits the values of distinct series, commit by commit, with memory for one commit's runs. Of two visits
 * for one series and commit, the later counts. The table is not used. */
int values_visit(const struct value_reader *reader, const series_list *series, const commit_list *commits,
		 value_visitor *visit, void *context, struct diag *diag);

/* Fills ret with a row of values for each of the distinct series, and a column for each commit. */
int values_read(const struct value_reader *reader, const series_list *series, const commit_list *commits,
		double *ret, struct diag *diag);

/* Makes the reader's empty table hold these values, which values_read() gave for its series. It takes them
 * over. */
void values_hold(struct value_reader *reader, const commit_list *commits, double *values);

/* Leaves the store open. */
void value_reader_free(struct value_reader *reader);
