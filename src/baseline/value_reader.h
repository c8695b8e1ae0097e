/* value_reader.h: reads the values of many series at many commits, by the rule of value.h. Learned windows,
 * drift, log, replay and bisect all get their history here. Lists of commits are oldest first. */
#pragma once

#include "baseline/ancestry.h"
#include "baseline/rename.h"
#include "baseline/value.h"

/* A series, and the form in which its values are wanted. Where they have no such form, it has a gap. */
struct series_in_form {
	struct series series; /* first, for series_compare() */
	struct value_form form;
	const struct conditions
		*under; /* as for value_of(), and their project is the series' own; may be NULL */
};

typedef ARRAY(struct series_in_form) series_list;

/* A row for each of some series, with a column for each of some commits. */
struct value_rows {
	double *values;                       /* NAN is a gap */
	const struct conditions **conditions; /* of each value */
	size_t n_commits;
};

void value_rows_free(struct value_rows *rows);
#define AUTO_VALUE_ROWS AUTO(value_rows_free)

/* The values of some series at some commits, held in memory. A zeroed one is empty. */
struct value_table {
	series_list series; /* in the order of series_compare() */
	struct value_rows rows;
	struct keyset revisions; /* the ids of the commits' runs, each once */
	ARRAY(size_t) columns;   /* for each of those, a column that has its values */
};

struct value_reader {
	struct store *store;
	const char *ci_env;          /* the runs of GHC's CI in this env serve every env; may be NULL */
	struct run_subset subset;    /* as in struct baseline_query */
	const rename_list *declared; /* may be NULL */
	int64_t judged; /* the id of the runs that come after any commit that is read; 0 if there are none */

	struct keyset
		former_names;   /* the selection keys of the tests whose values have gone to another name */
	struct keyset heirs;    /* those of the tests that have got them */
	string_list heirs_were; /* for each heir, the name that it had */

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

/* Fills zeroed rows with the values of distinct series. Before a test's first value come those that it had
 * under an earlier name. */
int values_read(struct value_reader *reader, const series_list *series, const commit_list *commits,
		struct value_rows *ret, struct diag *diag);

/* The name under which values_read() has last found earlier values of the series' test; or NULL. */
const char *values_former_name(const struct value_reader *reader, const struct series *series);

/* Takes the steps that the conditions made out of a row. The values before such a step are scaled to meet
 * those after it, and the last of them becomes a gap. */
void values_level(const struct series_in_form *series, struct value_rows *rows, size_t row);

/* Makes the reader's empty table hold these values, which values_read() gave for its series. It takes them
 * over. */
void values_hold(struct value_reader *reader, const commit_list *commits, struct value_rows *rows);

/* Leaves the store open. */
void value_reader_free(struct value_reader *reader);
