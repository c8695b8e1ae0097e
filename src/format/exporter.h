/* exporter.h: the table of the formats that runs are exported in. */
#pragma once

#include <stdio.h>

#include "model/run.h"

/* Set out and format, and leave the rest zeroed. Write errors stay in the stream, for whoever closes it. */
struct writer {
	const struct writer_format *format;
	FILE *out;
	size_t rows;
};

struct writer_format {
	const char *name;
	const char *extension;                /* of a file that is taken to want it */
	bool one_commit;                      /* its rows do not say which commit they belong to */
	void (*begin)(struct writer *writer); /* may be NULL */
	int (*write)(struct writer *writer, const struct run *run, struct diag *diag);
	void (*end)(struct writer *writer); /* may be NULL */
};

#define WRITER_FORMAT_NAMES "csv|json|notes"

extern const struct writer_format writer_csv, writer_json, writer_notes;

/* The format of that name; without one, that of path's extension; else CSV. Either may be NULL. */
const struct writer_format *writer_format_find(const char *name, const char *path);
