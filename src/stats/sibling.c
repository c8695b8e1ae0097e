/* sibling.c: a series follows the few nearby siblings whose past moves correlate best with its own. Their
 * moves are blended, and the blend is scaled to fit the series. */
#include "stats/sibling.h"

#include <math.h>

enum {
	NEIGHBOURS = 32, /* looked at; a bound keeps the cost linear and chance likeness rare */
	MOST_FOLLOWED = 6,
	MIN_POINTS = 16,
};

/* In typical moves. One step that two series share does not make them alike. */
static const double MOVE_CAP = 2.5;

/* Unrelated series seldom reach this correlation, nor this many times 1/sqrt(points). */
static const double MIN_CORRELATION = 0.55;
static const double CHANCE_CORRELATIONS = 3;

/* Keeps the weight of a perfect likeness finite. */
static const double LEAST_UNEXPLAINED = 1e-4;

struct likeness {
	const struct sibling *sibling;
	double correlation;
};

static double dot(const double *a, const double *b)
{
	double even = 0;
	double odd = 0;

	/* Two sums, so that the compiler may use vector instructions. */
	_Static_assert(LEARNED_HISTORY % 2 == 0, "items are taken in pairs");
	for (size_t i = 0; i < LEARNED_HISTORY; i += 2) {
		even += a[i] * b[i];
		odd += a[i + 1] * b[i + 1];
	}
	return even + odd;
}

void sibling_prepare(struct sibling *sibling, const double *points, const size_t *index, size_t count,
		     const struct level *level)
{
	if (count < MIN_POINTS)
		return;

	double cap = MOVE_CAP * level->move;
	size_t at = 0;
	for (size_t commit = 0; commit < LEARNED_HISTORY; commit++) {
		double move = 0;
		if (at + 1 < count && index[at + 1] == commit) {
			at++;
			move = points[at] - points[at - 1];
		}
		sibling->points[commit] = points[at];
		sibling->moves[commit] = fabs(move) > cap ? copysign(cap, move) : move;
	}

	sibling->length = sqrt(dot(sibling->moves, sibling->moves));
	if (sibling->length == 0)
		return;
	for (size_t commit = 0; commit < LEARNED_HISTORY; commit++)
		sibling->moves[commit] /= sibling->length;
}

/* Keeps best[] sorted, the most alike first. Returns the new count. */
static size_t keep_best(struct likeness *best, size_t count, struct likeness candidate)
{
	if (count == MOST_FOLLOWED && candidate.correlation <= best[count - 1].correlation)
		return count;
	if (count < MOST_FOLLOWED)
		count++;

	size_t rank = count - 1;
	for (; rank > 0 && best[rank - 1].correlation < candidate.correlation; rank--)
		best[rank] = best[rank - 1];
	best[rank] = candidate;
	return count;
}

static size_t choose(const struct sibling *group, size_t series, size_t self, size_t points,
		     struct likeness *best)
{
	double needed = fmax(MIN_CORRELATION, CHANCE_CORRELATIONS / sqrt(points));
	size_t span = series < NEIGHBOURS + 1 ? series : NEIGHBOURS + 1;
	size_t first = self > NEIGHBOURS / 2 ? self - NEIGHBOURS / 2 : 0;
	size_t count = 0;

	if (first + span > series)
		first = series - span;
	for (size_t i = first; i < first + span; i++) {
		if (i == self || !group[i].is_steady || group[i].length == 0)
			continue;
		double correlation = dot(group[self].moves, group[i].moves);
		if (correlation >= needed)
			count = keep_best(best, count, (struct likeness){ &group[i], correlation });
	}
	return count;
}

/* Weighs each by its ratio of signal to noise, and scales the blend to fit the series' moves. */
static void weigh(const struct sibling *self, const struct likeness *best, size_t count, double *ret_weights)
{
	double blend[LEARNED_HISTORY] = { 0 };

	for (size_t i = 0; i < count; i++) {
		double explained = best[i].correlation * best[i].correlation;
		double weight = explained / (1 - explained + LEAST_UNEXPLAINED);
		for (size_t commit = 0; commit < LEARNED_HISTORY; commit++)
			blend[commit] += weight * best[i].sibling->moves[commit];
		ret_weights[i] = weight;
	}

	double fit = self->length * dot(blend, self->moves) / dot(blend, blend);
	for (size_t i = 0; i < count; i++)
		ret_weights[i] *= fit;
}

static double disagreement(const struct likeness *best, const double *weights, size_t count)
{
	double total = 0;
	double sum = 0;
	double squares = 0;

	for (size_t i = 0; i < count; i++) {
		double surprise = best[i].sibling->surprise / best[i].sibling->length;
		total += weights[i];
		sum += weights[i] * surprise;
		squares += weights[i] * surprise * surprise;
	}
	return sqrt(fmax(0, total * squares - sum * sum));
}

bool sibling_predict(const struct sibling *group, size_t series, size_t self, size_t points,
		     struct common_move *ret)
{
	struct likeness best[MOST_FOLLOWED];
	double weights[MOST_FOLLOWED];

	if (group[self].length == 0)
		return false;
	size_t count = choose(group, series, self, points, best);
	if (count == 0)
		return false;
	weigh(&group[self], best, count, weights);

	struct common_move common = { .siblings = count };
	for (size_t i = 0; i < count; i++) {
		const struct sibling *sibling = best[i].sibling;
		double weight = weights[i] / sibling->length;
		for (size_t commit = 0; commit < LEARNED_HISTORY; commit++)
			common.points[commit] += weight * sibling->points[commit];
		common.current += weight * sibling->current;
	}
	common.disagreement = disagreement(best, weights, count);
	*ret = common;
	return true;
}
