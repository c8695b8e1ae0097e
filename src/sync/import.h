/* import.h: the work of `import`, which adds files of any known format, and other stores, to the store.
 * Either all of them are added or none is. */
#pragma once

#include "config/project.h"
#include "format/importer.h"
#include "store/batch.h"

#define IMPORT_FORMAT_STORE "store"
#define IMPORT_FORMAT_CHOICE(symbol, name) name "|"
#define IMPORT_FORMAT_NAMES IMPORTERS(IMPORT_FORMAT_CHOICE) IMPORT_FORMAT_STORE

struct import_options {
	const char *format; /* NULL to recognise each file by its content */
	struct source_options source;
	const char *store_path; /* NULL for the project's */
};

/* paths is NULL-terminated, and "-" is standard input. */
int import_files(struct project *project, const struct import_options *options, const char *const *paths,
		 struct batch_totals *ret, struct diag *diag);
