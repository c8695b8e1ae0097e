#include "stats/learned.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "stats/level.h"
#include "stats/scale.h"
#include "stats/witness.h"
#include "util/cleanup.h"
#include "util/memory.h"

/* Widths, in typical moves: of a series alone, and of what its witnesses leave unexplained. */
static const double OWN_MOVES = 2.4;
static const double UNEXPLAINED_MOVES = 2.7;

/* The most that the machine can excuse, in the series' own widths. A change that slows every
 * test looks just like a slow machine, and fails here. */
static const double EXCUSABLE_WIDTHS = 1.25;

/* The commits of a suite that count, oldest first. */
struct columns {
	size_t commit[LEARNED_HISTORY];
	size_t count;
};

/* One series, judged by itself. */
struct own {
	struct scale scale;
	struct level level;
	size_t index[LEARNED_HISTORY]; /* the column of each point */
	size_t count;
};

static bool any_measured(const struct learned_suite *suite, size_t commit)
{
	for (size_t i = 0; i < suite->series; i++)
		if (isfinite(suite->history[i][commit]))
			return true;
	return false;
}

/* Commits that only other suites were measured at use up none of this one's history. */
static struct columns newest_columns(const struct learned_suite *suite)
{
	struct columns columns = { 0 };
	size_t newest_first[LEARNED_HISTORY];

	for (size_t commit = suite->commits; commit-- > 0 && columns.count < LEARNED_HISTORY;)
		if (any_measured(suite, commit))
			newest_first[columns.count++] = commit;
	for (size_t i = 0; i < columns.count; i++)
		columns.commit[i] = newest_first[columns.count - 1 - i];
	return columns;
}

static struct range excusable_range(const struct level *level)
{
	return level_range(level, level_width(level->move, OWN_MOVES * EXCUSABLE_WIDTHS));
}

static void study(const double *history, double current, const struct columns *columns, struct own *own,
		  struct witness *witness)
{
	double values[LEARNED_HISTORY] = { 0 };
	double points[LEARNED_HISTORY];

	for (size_t i = 0; i < columns->count; i++)
		values[i] = history[columns->commit[i]];
	own->count = scale_series(values, columns->count, &own->scale, points, own->index);
	if (own->count < LEARNED_MIN_POINTS)
		return;
	own->level = level_learn(points, own->count);

	witness_prepare(witness, points, own->index, own->count, &own->level);
	struct range excusable = excusable_range(&own->level);
	witness->current = scale_apply(&own->scale, current);
	witness->surprise = witness->current - own->level.centre;
	witness->testifies = isfinite(current) && witness->current >= excusable.lower &&
			     witness->current <= excusable.upper;
}

static struct learned_band fixed_band(const struct own *own)
{
	double level = own->count > 0 ? own->scale.origin : NAN;
	double margin = fabs(level) / 100 * LEARNED_FIXED_PERCENT;

	return (struct learned_band){
		.level = level,
		.lower = level - margin,
		.upper = level + margin,
		.width = LEARNED_FIXED_PERCENT / 100.0,
		.points = own->count,
		.fixed = true,
	};
}

static struct learned_band band_of(const struct own *own, struct range range, double width)
{
	return (struct learned_band){
		.level = scale_undo(&own->scale, own->level.centre),
		.lower = scale_undo(&own->scale, range.lower),
		.upper = scale_undo(&own->scale, range.upper),
		.width = scale_fraction(&own->scale, width),
		.points = own->count,
	};
}

static struct learned_band own_band(const struct own *own)
{
	double width = level_width(own->level.move, OWN_MOVES);
	return band_of(own, level_range(&own->level, width), width);
}

static double clamp(double value, double lowest, double highest)
{
	return fmin(fmax(value, lowest), highest);
}

/* Applies the same rule to what is left of the series without the move that it shares. */
static struct learned_band witnessed_band(const struct own *own, const struct witness *self,
					  const struct testimony *testimony)
{
	double unexplained[LEARNED_HISTORY];

	for (size_t i = 0; i < own->count; i++)
		unexplained[i] = self->points[own->index[i]] - testimony->points[own->index[i]];
	struct level rest = level_learn(unexplained, own->count);
	if (rest.move >= own->level.move)
		return own_band(own);

	double width = level_width(hypot(rest.move, testimony->disagreement), UNEXPLAINED_MOVES);
	struct range range = level_range(&rest, width);
	struct range excusable = excusable_range(&own->level);
	double centre = own->level.centre;

	/* The level stays inside: a test is not slower merely because the others got faster. */
	range.lower = clamp(range.lower + testimony->current, excusable.lower, centre - LEVEL_MIN_WIDTH);
	range.upper = clamp(range.upper + testimony->current, centre + LEVEL_MIN_WIDTH, excusable.upper);

	struct learned_band band = band_of(own, range, fmin(width, (range.upper - range.lower) / 2));
	band.common = scale_fraction(&own->scale, rest.centre + testimony->current - centre);
	band.siblings = testimony->witnesses;
	return band;
}

void learned_bands(const struct learned_suite *suite, struct learned_band *ret)
{
	if (suite->series == 0)
		return;

	AUTO_FREE struct own *own = memory_alloc(suite->series, sizeof(*own));
	AUTO_FREE struct witness *witnesses = memory_alloc(suite->series, sizeof(*witnesses));

	struct columns columns = newest_columns(suite);
	for (size_t i = 0; i < suite->series; i++)
		study(suite->history[i], suite->current[i], &columns, &own[i], &witnesses[i]);

	for (size_t i = 0; i < suite->series; i++) {
		struct testimony testimony;
		if (own[i].count < LEARNED_MIN_POINTS)
			ret[i] = fixed_band(&own[i]);
		else if (witness_ask(witnesses, suite->series, i, own[i].count, &testimony))
			ret[i] = witnessed_band(&own[i], &witnesses[i], &testimony);
		else
			ret[i] = own_band(&own[i]);
	}
}
