/* perf_stat.h: reads what `perf stat -x SEP` and `perf stat -j` write, as single rows or as totals. The perf
 * counter, `watch`, `parse` and `import` all use it.
 *
 * The separator, the decimal mark and the columns are found from the text. Errors are -EINVAL and start with
 * "NAME:LINE: ". */
#pragma once

#include <stdio.h>

#include "perfstat/decimal.h"
#include "util/arena.h"
#include "util/array.h"
#include "util/cleanup.h"
#include "util/number.h"

/* The name of the counter that writes such files. */
#define PERF_STAT_COUNTER "perf"

enum perf_status {
	PERF_COUNTED,
	PERF_SCALED, /* ran for under 100% of the time; perf has scaled the value already */
	PERF_NOT_COUNTED,
	PERF_NOT_SUPPORTED,
};

/* "counted", "scaled", "not-counted" or "not-supported". */
const char *perf_status_name(enum perf_status status);

/* Whether event is task-clock or cpu-clock, with any modifiers. */
bool perf_event_is_clock(const char *event);

/* One event's line, for one interval and one CPU, thread or cgroup. */
struct perf_row {
	size_t run;          /* from 0; each "# started on" after the first row begins another */
	bool timed;          /* an interval's row; the summary after the intervals is not */
	double time_s;       /* the end of the interval, since perf started */
	const char *place;   /* "CPU3", "S0-D0-C1", "make-4242"; NULL without such a column */
	const char *cgroup;  /* NULL without one */
	const char *event;   /* with cpu_core/ and cpu_atom/ folded away */
	const char *printed; /* the event as perf printed it */
	bool hybrid;         /* event was folded: the row's part of the sum is value * percent / 100 */
	const char *unit;    /* "ns" for msec and the clocks; NULL for a plain count */
	enum perf_status status;
	quantity value; /* in unit; NAN unless counted or scaled */
	double percent; /* of the time that the counter ran */
	bool per_cpu;   /* place is a CPU or a group of CPUs, not a thread */
	decimal exact_value, exact_percent;
};

/* A row is valid during the call only. A negative result stops the reader. */
struct perf_row_sink {
	int (*take)(void *context, const struct perf_row *row, struct diag *diag);
	void *context;
};

/* Reads line by line, so it can follow a live perf. name is for messages, and is borrowed. */
struct perf_reader;
struct perf_reader *perf_reader_new(const char *name, struct perf_row_sink sink);

/* Takes one whole line, with or without its newline, and gives the sink its row, if it has one, at once. */
int perf_reader_line(struct perf_reader *reader, const char *line, struct diag *diag);

/* Takes every line of a stream. A cut-off last line is an error, and so is -ENODATA: no row at all. */
int perf_reader_stream(struct perf_reader *reader, FILE *in, struct diag *diag);

void perf_reader_free(struct perf_reader *reader);
DEFINE_CLEANUP(struct perf_reader *, perf_reader_free)
#define AUTO_PERF_READER AUTO(perf_reader_freep)

/* One event of one run, summed over intervals, CPUs, threads, cgroups and kinds of core. */
struct perf_total {
	const char *event; /* as in struct perf_row */
	const char *unit;  /* as in struct perf_row */
	enum perf_status status;
	quantity value;   /* NAN unless counted or scaled */
	const char *text; /* the value to its last digit, or "-" */
	bool repeated;    /* perf printed it twice for the same time and place, and the sum holds both */
};

struct perf_run {
	const struct perf_total *totals; /* distinct events, in the order of their first rows; at least one */
	size_t n_totals;
};

struct perf_file {
	ARRAY(struct perf_run) runs; /* at least one */
	struct arena arena;
};

/* Each fills a zeroed file, to be freed whatever the result. -ENODATA if the input has no row at all. */
int perf_file_read(FILE *in, const char *name, struct perf_file *ret, struct diag *diag);
int perf_file_load(const char *path, struct perf_file *ret, struct diag *diag);
int perf_file_parse(const char *bytes, size_t size, const char *name, struct perf_file *ret,
		    struct diag *diag);

void perf_file_free(struct perf_file *file);
#define AUTO_PERF_FILE AUTO(perf_file_free)

/* The total of that event, or NULL. */
const struct perf_total *perf_run_find(const struct perf_run *run, const char *event);

/* Writes "event<TAB>value<TAB>status" for each event of each run, sorted bytewise. */
void perf_file_write_totals(const struct perf_file *file, FILE *out);
