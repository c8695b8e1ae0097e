/* exporter.h: the formats that `export` writes. Each is defined in the same file as its importer, and is
 * listed in sync/export.c. */
#pragma once

#include <stdio.h>

#include "model/run.h"

/* An export that is being written. Write errors stay in the stream, for whoever closes it. */
struct export_stream {
	FILE *out;
	size_t rows; /* so far */
};

struct exporter {
	const char *name;
	const char *extension;                       /* of a file that is taken to want it */
	bool one_commit;                             /* its rows do not say which commit they belong to */
	void (*begin)(struct export_stream *stream); /* may be NULL */
	int (*write)(struct export_stream *stream, const struct run *run, struct diag *diag);
	void (*end)(struct export_stream *stream); /* may be NULL */
};

extern const struct exporter exporter_csv, exporter_json, exporter_ghc_notes;
