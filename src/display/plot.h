/* plot.h: draws one series as a scatter plot in the characters of a terminal. log and watch use it. */
#pragma once

#include <stdio.h>

#include "util/number.h"

struct plot_point { /* NOLINT(clang-analyzer-optin.performance.Padding): x before y */
	double x;
	quantity y;       /* NAN draws no dot */
	const char *mark; /* one character to show on the axis under the point; may be NULL */
};

enum {
	PLOT_EXTRA_LINES = 2 /* the axis and its labels */
};

struct plot {
	const struct plot_point *points; /* in any order */
	size_t n_points;
	const quantity *levels; /* where to draw dotted lines; NAN draws none */
	size_t n_levels;
	const char *first_label, *last_label; /* under the ends of the axis; users' text is made safe */
	int width;                            /* in columns, with the labels */
	int height;                           /* in lines, without PLOT_EXTRA_LINES; at least 2 */
	bool colour;
};

/* Writes height + PLOT_EXTRA_LINES lines. Points that share a column all show, so no outlier hides. */
void plot_write(FILE *out, const struct plot *plot);
