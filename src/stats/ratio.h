/* ratio.h: estimates how many times as long one thing takes as another, from the ratios of some pairs of
 * runs. Pairs are taken until the answer is clear, so the bounds here allow for being looked at again and
 * again. docs/timing.md gives the method. */
#pragma once

#include <stddef.h>

#include "util/number.h"

/* In natural logarithms. The centre is NAN without a pair, and the error is with fewer than two. */
struct ratio_estimate {
	double centre;
	double error; /* the standard error of the centre */
	size_t pairs;
};

struct ratio_range {
	double low, high; /* as ratios; NAN with fewer than two pairs */
};

/* Leaves out the highest and the lowest fifth of the ratios, since noise comes in bursts. A ratio that is not
 * over zero gives NAN. */
struct ratio_estimate ratio_estimate(const quantity *ratios, size_t count);

/* How many of so many pairs an estimate leaves out at each end. */
size_t ratio_count_trimmed(size_t pairs);

/* How many standard errors that estimate's interval reaches to either side. Infinite for under two pairs. */
double ratio_interval_reach(size_t pairs);

/* The interval that reports show. It holds the truth 95 times in 100, wherever the sampling has stopped. */
struct ratio_range ratio_interval(const struct ratio_estimate *estimate);

/* A range to decide by. If it is drawn anew after every second pair, up to a thousand, the chance that a
 * given one of its ends is ever on the wrong side of the truth is at most risk. */
struct ratio_range ratio_sure_range(const struct ratio_estimate *estimate, double risk);
