/* learned.h: the band that a series' own history says its next value should fall in.
 * docs/learned.md gives the rule and its scores. No I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	LEARNED_HISTORY = 30,      /* older commits are not looked at */
	LEARNED_MIN_POINTS = 8,    /* with fewer, the band is fixed */
	LEARNED_FIXED_PERCENT = 5, /* around the newest point */
};

/* Series that one machine measures together: the same env, way and metric, in the order of their
 * tests' names, since a series looks for witnesses among its neighbours. NAN is a gap. */
struct learned_suite {
	const double *const *history; /* [series][commit], oldest first, without the judged code */
	const double *current;        /* [series], on the judged code */
	size_t series;
	size_t commits;
};

/* Values are in the series' unit, and NAN when there are no points. Both edges are inside. */
struct learned_band {
	double level; /* where the series has been since its last step */
	double lower;
	double upper;
	double width;    /* on either side, as a fraction: 0.02 is 2% */
	double common;   /* the move that the siblings predict and the band follows, as a fraction */
	size_t points;   /* of history that the band rests on */
	size_t siblings; /* that the prediction rests on; 0 when the series stands alone */
	bool fixed;      /* too little history: the width is LEARNED_FIXED_PERCENT */
};

/* Fills ret[0..series). A series' own current value has no say in its band. Takes time linear in
 * the number of series. */
void learned_bands(const struct learned_suite *suite, struct learned_band *ret);
