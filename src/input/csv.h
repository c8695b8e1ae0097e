/* csv.h: the rows of a CSV file with quoting, in bounded memory. */
#pragma once

#include "input/fields.h"
#include "input/lines.h"

struct csv_row_sink {
	/* ended is false for a last row without a line end. */
	int (*take)(void *context, const struct fields *row, bool ended, struct diag *diag);
	void *context;
};

/* Gives the rows from the line that lines has just read to the end of its file. Empty rows are skipped.
 * The line is put before any error of the sink. */
int csv_read_rows(const struct lines *lines, char separator, const struct csv_row_sink *sink,
		  struct diag *diag);
