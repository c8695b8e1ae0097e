/* drift.h: measures how far a series has crept over a span of commits, and which steps contributed most.
 * Whether that is too far is for judge/drift.c to say. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	DRIFT_CONTRIBUTORS = 5
};

struct drift_step {
	size_t index;    /* in values, of the point after the step */
	double fraction; /* 0.02 is 2% up */
};

struct drift {
	double from;     /* the level at the start of the span, carried over the allowed steps */
	double to;       /* the level at its end */
	double fraction; /* to against from: 0.02 is 2% up; 0 with fewer than two points */
	double noise;    /* of fraction, as a standard deviation; 0 for a steady creep */
	size_t points;
	struct drift_step contributors[DRIFT_CONTRIBUTORS]; /* steps in that direction, largest first */
	size_t n_contributors;
};

/* values is the span, oldest first, and ends with the judged revision; NAN is a gap. allowed, unless
 * NULL, marks the commits whose step does not count; a mark on a gap goes to the next point.
 *
 * The two levels are the first and the last point of a quiet series, and medians of up to five
 * points of a noisy one. With a value of 0 or less in the span, fractions are of its largest
 * magnitude. */
void drift_measure(const double *values, const bool *allowed, size_t count, struct drift *ret);
