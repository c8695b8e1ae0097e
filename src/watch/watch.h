/* watch.h: ratios of two counters over time, live or from a saved perf stat -I file. */
#pragma once

#include "config/project.h"
#include "model/series.h"
#include "target/measure.h"
#include "watch/intervals.h"

#define WATCH_FORMATS "text|csv|json"

enum {
	WATCH_MAX_RATIOS = 32
};

/* Zero is the default of every field. */
struct watch_options {
	string_list stats;   /* names of ratios, each perhaps several with commas */
	string_list customs; /* as for ratio_parse() */
	double interval_s;
	const char *from;    /* "-" is stdin */
	const char *cpuinfo; /* a file in place of the machine's own */
	struct target_scope scope;
	struct target_options target;
};

/* Start from a zeroed one. */
struct watch {
	struct ratio_series series[WATCH_MAX_RATIOS];
	size_t n_series;
	struct target_outcome outcome;
	struct machine machine; /* unknown for a file */
	struct intervals intervals;
	struct arena arena;
};

/* Measures or reads, and fills watch. If live is not NULL, it is a terminal to plot on meanwhile. */
int watch_collect(const struct watch_options *options, FILE *live, struct watch *watch, struct diag *diag);
void watch_free(struct watch *watch);

/* -ENODATA if a ratio was counted in no interval. */
int watch_check_counted(const struct watch *watch, struct diag *diag);

/* The CPU that facts describe, unless options name a cpuinfo file. */
int watch_recognise_cpu(const struct watch_options *options, const struct target_facts *facts,
			struct arena *arena, struct ratio_cpu *ret, struct diag *diag);

/* The ratios of this CPU, their events, and whether perf can count them there. format is as below. */
int watch_list(const struct watch_options *options, const char *format, FILE *out, struct diag *diag);

/* format is one of WATCH_FORMATS, or NULL for text. */
int watch_write(const struct watch *watch, const char *format, FILE *out, struct diag *diag);

/* Draws over the previous call's plots and leaves the cursor at their top; with a NULL watch, erases them. */
int watch_draw(const struct watch *watch, FILE *terminal, struct diag *diag);

/* Stores each summary as the metric runtime/RATIO.geomean and so on. key->metric is not used. */
int watch_store(const struct watch *watch, const struct watch_options *options, const struct series *key,
		struct project *project, struct diag *diag);
