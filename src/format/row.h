/* row.h: a sample row, which is one sample with all that is known of its run, as text in named columns.
 * samples_csv.c and samples_json.c spell these rows as files; docs/formats.md lists the columns. */
#pragma once

#include "format/exporter.h"
#include "format/importer.h"
#include "input/numeral.h"
#include "util/arena.h"
#include "util/json.h"

/* In the order of an export. */
enum column {
	COLUMN_COMMIT,
	COLUMN_ENV,
	COLUMN_TEST,
	COLUMN_WAY,
	COLUMN_METRIC,
	COLUMN_VALUE,
	COLUMN_UNIT,
	COLUMN_STATE,
	COLUMN_USER_ONLY,
	COLUMN_WHY,
	COLUMN_RUN_ID,
	COLUMN_TIME_MS,
	COLUMN_ATTEMPT,
	COLUMN_FAILED,
	COLUMN_EXIT_STATUS,
	COLUMN_TREE,
	COLUMN_MODIFIED_FILES,
	COLUMN_COUNTER,
	COLUMN_CPU,
	COLUMN_KERNEL,
	COLUMN_TOOLS,
	COLUMN_COMMAND,
	COLUMN_NOT_MEASURED, /* the run's readings without samples, so that they need no rows */
	COLUMN_CONDITIONS,   /* the entries that follow the counter's version, which COLUMN_TOOLS has */
	COLUMN_COUNT,
	COLUMNS_REQUIRED = COLUMN_VALUE + 1,
};

enum cell_type {
	CELL_TEXT,
	CELL_NUMBER,
	CELL_FLAG,
	CELL_JSON
};

struct column_spec {
	const char *name;
	enum cell_type type;
};
extern const struct column_spec columns[COLUMN_COUNT];

/* The column of that name, in any case and with ' ' or '-' for '_'; else -1. */
int column_find(const char *name);

/* What the options put in place of a required column that the file lacks, or NULL. */
const char *column_stand_in(enum column column, const struct source *source);

/* A cell is NULL if its column is absent, and "" if it is empty. */
struct sample_row {
	const char *cells[COLUMN_COUNT];
	json_t *not_measured; /* for writing JSON: what that cell spells */
	bool value_is_json;   /* it was a JSON number, and so is not in the file's style of numerals */
};

/* Whether its run_id is another tool's, such as a CI job's number. That is no part of the sample. */
bool row_has_foreign_id(const struct sample_row *row);

/* Gives the source's sink what the row holds. */
int row_give(const struct sample_row *row, const struct source *source, struct numeral_style *style,
	     struct diag *diag);

typedef void row_writer(struct export_stream *stream, const struct sample_row *row);

/* Writes a row for each sample of run. A run without any gets one row, which has no metric and no value. */
void rows_write(struct export_stream *stream, const struct run *run, row_writer *write_row);

/* An object with the columns from first to last. What JSON cannot hold, text that is not UTF-8 and counts
 * from 2^63, is there as nearly as can be, and exactly under "raw". */
json_t *row_to_json(const struct sample_row *row, enum column first, enum column last);

/* The reverse. The cells point into object and arena. */
int row_from_json(const json_t *object, struct arena *arena, struct sample_row *ret, struct diag *diag);
