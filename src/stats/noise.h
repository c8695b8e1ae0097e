/* noise.h: estimates how much a series scatters around its level, in a way that its real steps do not
 * inflate. Nothing here allocates. */
#pragma once

#include <stddef.h>

#include "util/number.h"

/* The standard deviation over the newest points, steps left out, as a fraction: 0.02 is 2%. It is
 * the noise that a learned window rests on. Values are oldest first and NAN is a gap. Returns NAN
 * with fewer than 3 points. */
double noise_level(const double *values, size_t count);

/* A cruder estimate that up to a quarter of steps among the moves do not disturb. It takes two or
 * more points of scale.h and answers on that scale. scratch holds count items. */
double noise_deviation(const double *points, size_t count, quantity *scratch);
