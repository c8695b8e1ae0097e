/* level.c: both estimates are weighted averages in which newer points count for more. Large moves are capped,
 * so that a real step is not taken for noise. */
#include "stats/level.h"

#include <math.h>

#include "stats/learned.h"

/* What a point weighs against the next newer one. Noise changes slowly, the level quickly. */
static const double MOVE_DECAY = 0.96;
static const double CENTRE_DECAY = 0.75;

/* Moves count for at most this many times the largest ordinary one, so a step is not noise. */
static const double MOVE_CAP = 1.5;
static const double MIN_MOVE_CAP = 0.00075;

/* A jump of so many typical moves starts a new level. */
static const double STEP_MOVES = 4.6;

enum {
	RARE_ONE_IN = 10, /* the largest tenth of the moves are not ordinary */
	CENTRE_POINTS = 9,
	SETTLED_POINTS = 20,
};

/* A high rank, since the median move of a quantised series is 0. */
static double largest_ordinary_move(const double *points, size_t count)
{
	double largest[LEARNED_HISTORY / RARE_ONE_IN + 1] = { 0 };
	size_t rare = count > RARE_ONE_IN ? (count - 1) / RARE_ONE_IN : 1;

	for (size_t i = 1; i < count; i++) {
		double move = fabs(points[i] - points[i - 1]);
		if (move <= largest[rare])
			continue;

		size_t rank = rare;
		for (; rank > 0 && largest[rank - 1] < move; rank--)
			largest[rank] = largest[rank - 1];
		largest[rank] = move;
	}
	return largest[rare];
}

static double typical_move(const double *points, size_t count)
{
	double cap = fmax(MOVE_CAP * largest_ordinary_move(points, count), MIN_MOVE_CAP);
	double squares = 0;
	double weights = 0;

	for (size_t i = 1; i < count; i++) {
		double move = fabs(points[i] - points[i - 1]);
		if (move > cap)
			move = cap;
		squares = squares * MOVE_DECAY + move * move;
		weights = weights * MOVE_DECAY + 1;
	}

	/* A few points often look quieter than their series is. */
	double doubt = count < SETTLED_POINTS ? (double)SETTLED_POINTS / count : 1;
	return sqrt(doubt * squares / weights);
}

struct level level_learn(const double *points, size_t count)
{
	double move = typical_move(points, count);
	double step = level_width(move, STEP_MOVES);
	double sum = 0;
	double weights = 0;
	double weight = 1;

	for (size_t age = 0; age < count && age < CENTRE_POINTS; age++) {
		size_t i = count - 1 - age;
		if (age > 0 && fabs(points[i + 1] - points[i]) > step)
			break;
		sum += weight * points[i];
		weights += weight;
		weight *= CENTRE_DECAY;
	}
	return (struct level){ .centre = sum / weights, .newest = points[count - 1], .move = move };
}

double level_width(double move, double moves)
{
	return fmax(moves * move, LEVEL_MIN_WIDTH);
}

/* A step too small to start a new level must still fail only once, not until the centre has
 * caught up with it. */
struct level_range level_range(const struct level *level, double width)
{
	return (struct level_range){
		.lower = fmin(level->centre - width, level->newest - width / 2),
		.upper = fmax(level->centre + width, level->newest + width / 2),
	};
}
