/* line.h: cuts one line of perf stat's output into its columns, which stay text. It is private to this room,
 * where rows.c gives the columns their meaning. */
#pragma once

#include "input/fields.h"
#include "util/json.h"

#define PERF_NOT_COUNTED_TEXT "<not counted>"
#define PERF_NOT_SUPPORTED_TEXT "<not supported>"

/* A separator among these, with or without blanks around it, can be split at as it stands. */
#define PERF_PLAIN_SEPARATORS ";,|\t@^~!"

enum {
	PERF_SEPARATOR_MAX_BYTES = 15
};

/* The columns as printed; NULL where there is none. They live until the next line is cut. */
struct perf_line {
	const char *time;
	const char *place;
	const char *value;
	const char *unit;
	const char *event; /* NULL for a line that holds only a derived metric or a heading */
	const char *cgroup;
	const char *percent;
	bool per_cpu; /* place is a CPU or a group of CPUs, not a thread */
	bool padded;  /* whole numbers are printed with a fraction of zeros */
	bool whole;   /* the line shows that nothing is cut off its end */
};

/* What the earlier lines of a run have shown. Zero it when a run begins. */
struct perf_dialect {
	char separator;
	char odd_separator[PERF_SEPARATOR_MAX_BYTES + 1]; /* if there is one, tabs take its place */
	bool announced;                                   /* the run began with "# started on" */
	bool has_percent;
	bool ends_at_percent;
	bool has_cgroup; /* the column, be it empty */
};

int perf_line_from_csv(const char *text, struct perf_dialect *dialect, struct fields *fields,
		       struct perf_line *ret, struct diag *diag);

/* Replaces *object, which holds the text of the columns. */
int perf_line_from_json(const char *text, json_t **object, struct perf_line *ret, struct diag *diag);

/* Finds a separator other than the plain ones, by what stands around the row's run-time and percent. Returns
 * false, and leaves ret alone, if there is none or it is a character that most names or numbers hold. */
bool perf_separator_find(const char *row, char ret[PERF_SEPARATOR_MAX_BYTES + 1]);

/* The row with a tab for each separator, for free(). */
char *perf_separator_to_tabs(const char *row, const char *separator);
