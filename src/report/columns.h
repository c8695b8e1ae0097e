/* columns.h: the columns and cells of the two tables in a report: one of series, and one of metrics. The text
 * and Markdown reports share them. */
#pragma once

#include "display/table.h"
#include "report/outline.h"

enum series_column {
	COLUMN_VERDICT, /* first, so that no line of a CI log starts with a test's name */
	COLUMN_TEST,
	COLUMN_WAY,
	COLUMN_ENV,
	COLUMN_METRIC,
	COLUMN_EXPECTED,
	COLUMN_LOWER,
	COLUMN_UPPER,
	COLUMN_ACTUAL,
	COLUMN_DEVIATION,
	COLUMN_INTERVAL,
	COLUMN_CAUSE,
	COLUMN_OTHERS,
	SERIES_COLUMNS,
};

enum {
	METRIC_COLUMNS = 5
};

/* cells points into texts, and into the judgement. */
struct report_row {
	struct table_cell cells[SERIES_COLUMNS];
	char texts[SERIES_COLUMNS][HUMAN_TEXT_MAX];
};

/* Hides the columns in which all rows would agree, and the bounds where causes or other metrics need the
 * room.
 */
void columns_of_series(struct table_column columns[SERIES_COLUMNS], const struct outline *outline,
		       bool bounds);
void columns_fill_series(struct report_row *row, const struct outline *outline,
			 const struct outline_entry *entry);

/* What to call so many entries that a table leaves out: "tests that pass", "cases, of which 3 fail". Returns
 * buffer. */
char *columns_name_rest(char buffer[HUMAN_TEXT_MAX], const struct outline *outline, size_t count,
			size_t failed);

extern const struct table_column columns_of_metrics[METRIC_COLUMNS];
void columns_fill_metric(struct report_row *row, const struct metric_summary *summary);
