/* level.h: estimates the level at which a short series now stands, and how much it usually moves from one
 * commit to the next. The learned window and the noise figure both rest on this. All numbers are points on a
 * scale of scale.h. */
#pragma once

#include <stddef.h>

/* No learned window is narrower, so that a series which has never moved may still move a little. */
#define LEVEL_MIN_WIDTH 0.002

enum {
	LEVEL_MIN_POINTS = 3
};

struct level {
	double centre; /* of the points since the last step */
	double newest;
	double move; /* the typical difference between neighbours */
};

struct level_range {
	double lower;
	double upper;
};

/* Takes LEVEL_MIN_POINTS to LEARNED_HISTORY points, oldest first, without gaps. */
struct level level_learn(const double *points, size_t count);

/* The width that is so many typical moves. */
double level_width(double move, double moves);

/* The centre ± width, stretched so that the newest point is well inside. */
struct level_range level_range(const struct level *level, double width);
