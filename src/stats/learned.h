/* learned.h: the learned window: the bounds within which a series' own history says that its next value
 * should fall. docs/learned.md gives the rule and its scores. */
#pragma once

#include "model/verdict.h"

enum {
	LEARNED_HISTORY = 30,         /* older commits are not looked at */
	LEARNED_SPARSE_HISTORY = 300, /* commits among which to find that many, for a series with many gaps */
	LEARNED_MIN_POINTS = 8,       /* with fewer, the window is a fixed one */
	LEARNED_FIXED_PERCENT = 5,    /* around the newest point */
};

/* Series that one machine measures together: the same env, way and metric, in the order of their
 * tests' names, since a series looks for siblings among its neighbours. NAN is a gap. */
struct learned_group {
	const double *const *history; /* [series][commit], oldest first, without the judged revision */
	const double *current;        /* [series], on the judged revision */
	size_t series;
	size_t commits;
};

/* Values are in the series' unit, and NAN when there are no points. Both edges are inside. */
struct learned_bounds {
	double level; /* where the series has been since its last step */
	double lower;
	double upper;
	struct learned_basis basis;
};

/* Fills ret[0..series). A series' own current value has no say in its bounds. Takes time linear in
 * the number of series. */
void learned_find_bounds(const struct learned_group *group, struct learned_bounds *ret);
