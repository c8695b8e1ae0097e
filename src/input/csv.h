/* csv.h: reads a CSV file row by row, in bounded memory. It knows about quotes and line ends, and leaves the
 * header and the meaning of the cells to its caller. */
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
