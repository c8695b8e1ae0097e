/* drift.c: the allowed steps are taken out of the series first. The drift is then the distance between its
 * two ends, each of which is steadied by a median only as far as the series is noisy. */
#include "stats/drift.h"

#include <math.h>

#include "stats/basic.h"
#include "stats/noise.h"
#include "stats/scale.h"
#include "util/cleanup.h"
#include "util/memory.h"

enum {
	END_POINTS = 5
};

/* How far noise can have taken the point at one end from its level. */
static const double END_DEVIATIONS = 4;

/* The variance of a median, against that of a mean. */
static const double MEDIAN_VARIANCE = M_PI / 2;

/* What is left of an allowed step. */
static const double ROUNDING = 1e-12;

/* Shifts the points before each allowed step by that step, as if it had always been there. */
static void remove_allowed(double *points, const size_t *index, size_t count, const bool *allowed)
{
	double shift = 0;

	for (size_t i = count - 1; i > 0; i--) {
		for (size_t commit = index[i - 1] + 1; commit <= index[i]; commit++)
			if (allowed[commit])
				shift = points[i] - points[i - 1];
		points[i - 1] += shift;
	}
}

/* Noise takes back what it gave and creep does not, so only moves against the trend count. */
static double deviation(const double *points, size_t count, quantity *scratch)
{
	double up = 0;
	double down = 0;

	for (size_t i = 1; i < count; i++) {
		double move = points[i] - points[i - 1];
		up += fmax(move, 0);
		down += fmax(-move, 0);
	}
	if (up == 0 || down == 0)
		return 0;

	double reversed = fmin(up, down) / fmax(up, down);
	return reversed * noise_deviation(points, count, scratch);
}

/* A median lags behind a creep, so it may correct the end point only as far as noise reaches. */
static double end_level(const double *points, size_t count, double end, double reach)
{
	quantity sorted[END_POINTS];

	for (size_t i = 0; i < count; i++)
		sorted[i] = points[i];
	return fmin(fmax((double)stats_median(sorted, count), end - reach), end + reach);
}

static void blame(struct drift *drift, struct drift_step step)
{
	struct drift_step *contributors = drift->contributors;

	if (step.fraction * drift->fraction <= 0)
		return;

	size_t rank = drift->n_contributors;
	if (rank < DRIFT_CONTRIBUTORS)
		drift->n_contributors++;
	for (; rank > 0 && fabs(contributors[rank - 1].fraction) < fabs(step.fraction); rank--)
		if (rank < DRIFT_CONTRIBUTORS)
			contributors[rank] = contributors[rank - 1];
	if (rank < DRIFT_CONTRIBUTORS)
		contributors[rank] = step;
}

void drift_measure(const double *values, const bool *allowed, size_t count, struct drift *ret)
{
	AUTO_FREE double *points = memory_alloc(count + 1, sizeof(*points));
	AUTO_FREE size_t *index = memory_alloc(count + 1, sizeof(*index));
	AUTO_FREE quantity *scratch = memory_alloc(count + 1, sizeof(*scratch));
	struct scale scale;

	size_t found = scale_series(values, count, &scale, points, index);
	*ret = (struct drift){ .from = NAN, .to = NAN, .points = found };
	if (found < 2)
		return;
	if (allowed)
		remove_allowed(points, index, found, allowed);

	size_t end_points = found < 2 * END_POINTS ? found / 2 : END_POINTS;
	double noise = deviation(points, found, scratch);
	double reach = END_DEVIATIONS * noise;
	double from = end_level(points, end_points, points[0], reach);
	double to = end_level(points + found - end_points, end_points, points[found - 1], reach);

	ret->from = scale_undo(&scale, from);
	ret->to = scale_undo(&scale, to);
	ret->fraction = scale_fraction(&scale, to - from);
	ret->noise = scale_fraction(&scale, noise * sqrt(2 * MEDIAN_VARIANCE / end_points));
	for (size_t i = 1; i < found; i++) {
		double fraction = scale_fraction(&scale, points[i] - points[i - 1]);
		if (fabs(fraction) > ROUNDING)
			blame(ret, (struct drift_step){ index[i], fraction });
	}
}
