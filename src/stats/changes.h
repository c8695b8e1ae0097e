/* changes.h: finds the change points of a series: the steps that start a lasting new level. log, replay and
 * the page show them. Values are oldest first and NAN is a gap; zeros and negative values are fine. */
#pragma once

#include <stddef.h>

/* A level that lasts for fewer points is a spike, so the newest two points never start one. */
enum {
	CHANGES_MIN_POINTS = 3
};

struct change_point {
	size_t index;  /* in values, of the first point of the new level */
	double before; /* the medians of the two levels */
	double after;
};

/* Finds the steps, improvements included, oldest first, in O(count log count) time whether there
 * are any or not. The caller frees *ret. */
void changes_find(const double *values, size_t count, struct change_point **ret, size_t *ret_count);
