/* unit.h: converts values between units of time, of size and of rate, so that runs from different tools can
 * be compared, and tells from a unit which way is better. */
#pragma once

#include <stdbool.h>

#include "util/number.h"

#define UNIT_NS "ns"
#define UNIT_BYTES "bytes"

/* Rewrites *value from one unit to another: "ms" to "ns", "KiB" to "bytes", "us/op" to "ns/op", "ops/ms" to
 * "ops/s". An unknown (NULL) unit is taken to be the other one. Returns false if the two measure different
 * things. */
bool unit_convert(quantity *value, const char *from, const char *to);

/* Whether the unit is one thing for each of another, as "ns/op" and "Hz" are. */
bool unit_is_ratio(const char *unit);

/* Whether it is an amount of bits, or a rate of them. */
bool unit_is_of_bits(const char *unit);

/* Whether a fall of the series is its regression. That is so for a rate of work, such as "ops/s", and not for
 * a rate of waste, such as "errors/s". Where unit is NULL, the metric's name may tell, as "rows_per_second"
 * does.
 */
bool unit_higher_is_better(const char *metric, const char *unit);
