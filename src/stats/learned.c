/* learned.c: each series is first studied alone, by level.h. Where some of its siblings have moved with it in
 * the past, the move that they predict is taken out, and the narrower bounds of what is left apply. */
#include "stats/learned.h"

#include <math.h>

#include "stats/level.h"
#include "stats/scale.h"
#include "stats/sibling.h"
#include "util/cleanup.h"
#include "util/memory.h"

/* Widths, in typical moves: of a series alone, and of what its siblings leave unexplained. */
static const double OWN_MOVES = 2.4;
static const double UNEXPLAINED_MOVES = 2.7;

/* The most that the machine can account for, in the series' own widths. A change that slows every
 * test looks just like a slow machine, and fails here. */
static const double MACHINE_WIDTHS = 1.25;

/* The commits of a group that count, oldest first. */
struct learned_columns {
	size_t commit[LEARNED_HISTORY];
	size_t count;
};

/* One series, judged by itself. */
struct own_level {
	struct scale scale;
	struct level level;
	size_t index[LEARNED_HISTORY]; /* the column of each point */
	size_t count;
};

static bool any_measured(const struct learned_group *group, size_t commit)
{
	for (size_t i = 0; i < group->series; i++)
		if (isfinite(group->history[i][commit]))
			return true;
	return false;
}

/* Commits that only other groups were measured at use up none of this one's history. */
static struct learned_columns newest_columns(const struct learned_group *group)
{
	struct learned_columns columns = { 0 };
	size_t newest_first[LEARNED_HISTORY];

	for (size_t commit = group->commits; commit-- > 0 && columns.count < LEARNED_HISTORY;)
		if (any_measured(group, commit))
			newest_first[columns.count++] = commit;
	for (size_t i = 0; i < columns.count; i++)
		columns.commit[i] = newest_first[columns.count - 1 - i];
	return columns;
}

static struct level_range machine_range(const struct level *level)
{
	return level_range(level, level_width(level->move, OWN_MOVES * MACHINE_WIDTHS));
}

static void study(const double *history, double current, const struct learned_columns *columns,
		  struct own_level *own, struct sibling *sibling)
{
	double values[LEARNED_HISTORY] = { 0 };
	double points[LEARNED_HISTORY];

	for (size_t i = 0; i < columns->count; i++)
		values[i] = history[columns->commit[i]];
	own->count = scale_series(values, columns->count, &own->scale, points, own->index);
	if (own->count < LEARNED_MIN_POINTS)
		return;
	own->level = level_learn(points, own->count);

	sibling_prepare(sibling, points, own->index, own->count, &own->level);
	struct level_range explainable = machine_range(&own->level);
	sibling->current = scale_apply(&own->scale, current);
	sibling->surprise = sibling->current - own->level.centre;
	sibling->is_steady = isfinite(current) && sibling->current >= explainable.lower &&
			     sibling->current <= explainable.upper;
}

static struct learned_bounds fixed_bounds(const struct own_level *own)
{
	double level = own->count > 0 ? own->scale.origin : NAN;
	double margin = fabs(level) / 100 * LEARNED_FIXED_PERCENT;

	return (struct learned_bounds){
		.level = level,
		.lower = level - margin,
		.upper = level + margin,
		.basis.width = LEARNED_FIXED_PERCENT / 100.0,
		.basis.points = own->count,
		.basis.fixed = true,
	};
}

static struct learned_bounds bounds_of(const struct own_level *own, struct level_range range, double width)
{
	return (struct learned_bounds){
		.level = scale_undo(&own->scale, own->level.centre),
		.lower = scale_undo(&own->scale, range.lower),
		.upper = scale_undo(&own->scale, range.upper),
		.basis.width = scale_fraction(&own->scale, width),
		.basis.points = own->count,
	};
}

static struct learned_bounds bounds_alone(const struct own_level *own)
{
	double width = level_width(own->level.move, OWN_MOVES);
	return bounds_of(own, level_range(&own->level, width), width);
}

static double clamp(double value, double lowest, double highest)
{
	return fmin(fmax(value, lowest), highest);
}

/* Applies the same rule to what is left of the series without the move that it shares. */
static struct learned_bounds bounds_with_siblings(const struct own_level *own, const struct sibling *self,
						  const struct common_move *common)
{
	double unexplained[LEARNED_HISTORY];

	for (size_t i = 0; i < own->count; i++)
		unexplained[i] = self->points[own->index[i]] - common->points[own->index[i]];
	struct level rest = level_learn(unexplained, own->count);
	if (rest.move >= own->level.move)
		return bounds_alone(own);

	double width = level_width(hypot(rest.move, common->disagreement), UNEXPLAINED_MOVES);
	struct level_range range = level_range(&rest, width);
	struct level_range explainable = machine_range(&own->level);
	double centre = own->level.centre;

	/* The level stays inside: a test is not slower merely because the others got faster. */
	range.lower = clamp(range.lower + common->current, explainable.lower, centre - LEVEL_MIN_WIDTH);
	range.upper = clamp(range.upper + common->current, centre + LEVEL_MIN_WIDTH, explainable.upper);

	struct learned_bounds bounds = bounds_of(own, range, fmin(width, (range.upper - range.lower) / 2));
	bounds.basis.common = scale_fraction(&own->scale, rest.centre + common->current - centre);
	bounds.basis.siblings = common->siblings;
	return bounds;
}

void learned_find_bounds(const struct learned_group *group, struct learned_bounds *ret)
{
	if (group->series == 0)
		return;

	AUTO_FREE struct own_level *own = memory_alloc(group->series, sizeof(*own));
	AUTO_FREE struct sibling *siblings = memory_alloc(group->series, sizeof(*siblings));

	struct learned_columns columns = newest_columns(group);
	for (size_t i = 0; i < group->series; i++)
		study(group->history[i], group->current[i], &columns, &own[i], &siblings[i]);

	for (size_t i = 0; i < group->series; i++) {
		struct common_move common;
		if (own[i].count < LEARNED_MIN_POINTS)
			ret[i] = fixed_bounds(&own[i]);
		else if (sibling_predict(siblings, group->series, i, own[i].count, &common))
			ret[i] = bounds_with_siblings(&own[i], &siblings[i], &common);
		else
			ret[i] = bounds_alone(&own[i]);
	}
}
