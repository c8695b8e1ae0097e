/* report.h: writes a judgement in one of the report formats, for people or for programs.
 *
 * To add a format, write its file and list it in REPORT_FORMATS. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "util/diag.h"

struct digest;
struct judgement;

/* Each is a struct report_format report_NAME. The first is the default. */
#define REPORT_FORMATS(X) X(text) X(json) X(markdown) X(junit) X(github) X(gitlab)

/* "text|json|…" */
#define REPORT_BAR_AND_NAME(name) "|" #name
#define REPORT_FORMAT_NAMES (&REPORT_FORMATS(REPORT_BAR_AND_NAME)[1])

struct report_options {
	bool verbose; /* list every series, not only those that need a look */
};

struct report_format {
	const char *name;

	/* Errors of writing to out stay in the stream, for whoever closes it. */
	int (*write)(FILE *out, const struct digest *digest, const struct report_options *options,
		     struct diag *diag);

	bool shares_stream; /* it is lines for a log, which other output between them does not spoil */
};

/* Gives the format of that name; NULL is text. -EINVAL, with the nearest name, if there is none. */
int report_find(const char *name, const struct report_format **ret, struct diag *diag);

/* Writes judgement in the named format. options may be NULL. Colour and width follow from out.
 * The github format also appends to the file that GITHUB_STEP_SUMMARY names. */
int report_write(const char *format, FILE *out, const struct judgement *judgement,
		 const struct report_options *options, struct diag *diag);
