/* watch.h: perfward watch, which follows ratios of two events over time, such as instructions a cycle. The
 * counts come from perf stat -I, either live on a target or from a saved file. They can be plotted, written
 * out, and stored as a run. */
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
	ARRAY(struct watched_ratio) ratios;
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

/* The machine that is watched, with its CPU as we recognise it. */
struct watched_machine {
	struct target_facts facts;
	struct ratio_table cpu;
};

/* Connects to the machine that options name. Its description lives in arena. */
int watch_connect(const struct watch_options *options, struct arena *arena, struct target **ret_target,
		  struct watched_machine *ret, struct diag *diag);

/* Writes the CPU's ratios, their events, and whether perf can count them there. format is as below. */
int watch_list(const struct watch_options *options, const char *format, FILE *out, struct diag *diag);

/* format is one of WATCH_FORMATS, or NULL for text. */
void watch_write(const struct watch *watch, const char *format, FILE *out);

/* Draws over the previous call's plots and leaves the cursor at their top; with a NULL watch, erases them. */
void watch_draw(const struct watch *watch, FILE *terminal);

/* Stores each summary as the metric runtime/RATIO.geomean and so on. key->metric is not used. */
int watch_store(const struct watch *watch, const struct watch_options *options, const struct series *key,
		struct project *project, struct diag *diag);
