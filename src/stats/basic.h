/* basic.h: means, medians and quantiles of measured quantities. Each function gives NAN for no values. */
#pragma once

#include <stddef.h>

#include "util/number.h"

quantity stats_mean(const quantity *values, size_t count);

/* The standard error of the mean; 0 for one value. */
quantity stats_standard_error(const quantity *values, size_t count);

/* The value at share (0 to 1) of the way through the sorted values, interpolated. Sorts values in place. */
quantity stats_quantile(quantity *values, size_t count, double share);

/* Sorts values in place. */
quantity stats_median(quantity *values, size_t count);
