/* markdown.h: writes the Markdown report so that it fits a given size. The github format uses this too, for a
 * step's summary. */
#pragma once

#include <stdio.h>

#include "report/digest.h"

/* GitHub's limits, the first less some room for what a workflow adds. */
enum {
	MARKDOWN_COMMENT_BYTES = 65000,
	MARKDOWN_SUMMARY_BYTES = 1 << 20,
	MARKDOWN_LEAST_BYTES = 2048
};

/* most_bytes is at least MARKDOWN_LEAST_BYTES. What does not fit is left out whole, and counted. */
void markdown_write_report(FILE *out, const struct digest *digest, size_t most_bytes, bool verbose);
