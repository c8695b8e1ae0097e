/* export.h: the work of `export`, which writes the store's runs as a file that `import` or another tool can
 * read. */
#pragma once

#include "config/project.h"

#define EXPORT_FORMAT_NAMES "csv|json|notes"

struct export_options {
	const char *format; /* NULL for that of the output's name, else CSV */
	const char *output; /* NULL for standard output */
	const char *commit; /* NULL for all, or for the one checked out where the format holds only one */
	const char *test;   /* globs; NULL for any */
	const char *way;
	const char *env;
};

/* A file appears whole or not at all. */
int export_runs(struct project *project, const struct export_options *options, struct diag *diag);
