/* noise.c: both estimates look at the moves between neighbouring points, and not at the points themselves,
 * since a step then spoils only one number. */
#include "stats/noise.h"

#include <math.h>

#include "stats/basic.h"
#include "stats/learned.h"
#include "stats/level.h"
#include "stats/scale.h"

/* The upper quartile of the moves of normal noise, in standard deviations. */
static const double MOVE_SHARE = 0.75;
static const double MOVE_DEVIATIONS = 1.627;

double noise_level(const double *values, size_t count)
{
	double points[LEARNED_HISTORY];
	struct scale scale;
	size_t first = count;
	size_t found = 0;

	while (first > 0 && found < LEARNED_HISTORY)
		if (isfinite(values[--first]))
			found++;
	if (found < LEVEL_MIN_POINTS)
		return NAN;

	scale_series(values + first, count - first, &scale, points, NULL);

	/* A move between two points holds the noise of both. */
	return scale_fraction(&scale, level_learn(points, found).move / M_SQRT2);
}

double noise_deviation(const double *points, size_t count, quantity *scratch)
{
	size_t moves = count - 1;

	for (size_t i = 0; i < moves; i++)
		scratch[i] = fabs(points[i + 1] - points[i]);

	/* A move that was made, not a blend with the step that ranks next. */
	double share = moves > 1 ? floor(MOVE_SHARE * (moves - 1)) / (moves - 1) : 0;
	return (double)stats_quantile(scratch, moves, share) / MOVE_DEVIATIONS;
}
