/* read.h: reads a JSON report back into a judgement, so that another job can merge it with others and write
 * it in any format. The report may come from a fork's job, so nothing in it is trusted. */
#pragma once

#include "model/verdict.h"

enum {
	REPORT_MAX_BYTES = 128 << 20,
	REPORT_MAX_PARTS = 5000000, /* members and items; a result has about fifty */
	REPORT_MAX_DEPTH = 16,
};

/* Text that holds one report, or several in a row. Set all but the line. */
struct report_source {
	const char *name; /* for messages */
	const char *bytes;
	size_t size;
	size_t lines_read;
};

/* Fills a zeroed judgement with the next report, and moves the source past it. Returns whether more text
 * follows. Only the fields that a verdict cannot do without are required, so that the reports of other
 * releases can be read. What follows from the results, such as the totals, is not read, and a report with a
 * failing result never passes. */
int report_read(struct report_source *source, struct judgement *ret, struct diag *diag);
