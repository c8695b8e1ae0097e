/* changes.c: stretches of doubling length slide over the series, and each may split once, where two means fit
 * it best. Short stretches go first, and none spans a step that was already found, so every pass is linear.
 * The splits are then checked against their final neighbours. */
#include "stats/changes.h"

#include <math.h>
#include <stdbool.h>
#include <sys/param.h>

#include "stats/basic.h"
#include "stats/noise.h"
#include "stats/scale.h"
#include "util/arena.h"

enum {
	SHORTEST_STRETCH = 2 * CHANGES_MIN_POINTS,
	SLIDES_PER_STRETCH = 4,
	SPIKE_SPAN = 2 * CHANGES_MIN_POINTS - 1,
	NOISE_BLOCK = 16, /* points that share an estimate */
	NOISE_SPAN = 2 * NOISE_BLOCK,
};

/* Steps of about 0.1% and less are not worth a line in a report. */
static const double MIN_DEVIATION = 0.00025;

static const double SPIKE_DEVIATIONS = 2;

/* The square of a step must exceed PENALTY + PENALTY_PER_LOG * ln(points) times its variance. */
static const double PENALTY = 12;
static const double PENALTY_PER_LOG = 2;

/* Over all points before one. */
struct running_totals {
	double sum;
	double squares;
	double variance; /* of the noise */
};

struct change_search {
	size_t count;
	double penalty;
	double *points;
	size_t *index;
	struct running_totals *totals; /* count + 1 */
	bool *starts_level;
	quantity *scratch;
};

static double deviation_before(const struct change_search *search, size_t end)
{
	end = MIN(MAX(end, NOISE_SPAN), search->count);
	size_t count = MIN(NOISE_SPAN, end);

	return noise_deviation(search->points + end - count, count, search->scratch);
}

/* Pulls a spike in towards the median around it, which leaves the edge of a step sharp. */
static double despiked(const struct change_search *search, size_t at, double deviation)
{
	size_t first = MIN(at - MIN(at, SPIKE_SPAN / 2), search->count - SPIKE_SPAN);
	const double *around = search->points + first;
	double point = search->points[at];
	double reach = SPIKE_DEVIATIONS * deviation;
	size_t far_below = 0;
	size_t far_above = 0;

	/* Counting shows that most points need no median, which is dear. */
	for (size_t i = 0; i < SPIKE_SPAN; i++) {
		far_below += around[i] < point - reach;
		far_above += around[i] > point + reach;
	}
	if (far_below <= SPIKE_SPAN / 2 && far_above <= SPIKE_SPAN / 2)
		return point;

	for (size_t i = 0; i < SPIKE_SPAN; i++)
		search->scratch[i] = around[i];
	double median = (double)stats_median(search->scratch, SPIKE_SPAN);
	return point > median ? median + reach : median - reach;
}

/* A series that moves to another machine changes its noise, so each block takes the larger of the
 * estimates that reach back and ahead from it. */
static void add_up(struct change_search *search)
{
	double ahead = deviation_before(search, NOISE_BLOCK);
	double deviation = 0;

	for (size_t i = 0; i < search->count; i++) {
		if (i % NOISE_BLOCK == 0) {
			double back = ahead;
			ahead = deviation_before(search, i + NOISE_SPAN);
			deviation = fmax(fmax(back, ahead), MIN_DEVIATION);
		}
		double point = despiked(search, i, deviation);
		search->totals[i + 1] = (struct running_totals){
			.sum = search->totals[i].sum + point,
			.squares = search->totals[i].squares + point * point,
			.variance = search->totals[i].variance + deviation * deviation,
		};
	}
}

/* The sum of squares that two means explain and one does not. */
static double gain(const struct change_search *search, size_t begin, size_t split, size_t end)
{
	double left = split - begin;
	double right = end - split;
	double difference = (search->totals[split].sum - search->totals[begin].sum) * right -
			    (search->totals[end].sum - search->totals[split].sum) * left;

	return difference * difference / (left * right * (left + right));
}

static size_t best_split(const struct change_search *search, size_t begin, size_t end, size_t margin)
{
	size_t best = begin + margin;
	double best_gain = 0;

	for (size_t split = begin + margin; split + margin <= end; split++) {
		double split_gain = gain(search, begin, split, end);
		if (split_gain > best_gain) {
			best = split;
			best_gain = split_gain;
		}
	}
	return best;
}

/* The scatter of the points guards against noise that was taken for less than it is. */
static double variance_of_mean(const struct change_search *search, size_t begin, size_t end)
{
	const struct running_totals *first = &search->totals[begin];
	const struct running_totals *last = &search->totals[end];
	double count = end - begin;
	double sum = last->sum - first->sum;
	double scatter = (last->squares - first->squares - sum * sum / count) / (count - 1);

	return fmax((last->variance - first->variance) / count, scatter) / count;
}

static double mean(const struct change_search *search, size_t begin, size_t end)
{
	return (search->totals[end].sum - search->totals[begin].sum) / (end - begin);
}

/* Welch's test, since the two sides need not be equally noisy. */
static bool significant(const struct change_search *search, size_t begin, size_t split, size_t end)
{
	double step = mean(search, split, end) - mean(search, begin, split);
	double variance = variance_of_mean(search, begin, split) + variance_of_mean(search, split, end);

	return step * step > search->penalty * variance;
}

/* Where the level that holds begin ends, or limit. */
static size_t level_end(const struct change_search *search, size_t begin, size_t limit)
{
	size_t end = begin + 1;

	while (end < limit && !search->starts_level[end])
		end++;
	return end;
}

static void slide(struct change_search *search, size_t length)
{
	size_t begin = 0;

	while (begin < search->count) {
		size_t end = level_end(search, begin, MIN(begin + length, search->count));
		size_t split = best_split(search, begin, end, 1);

		if (split >= begin + CHANGES_MIN_POINTS && split + CHANGES_MIN_POINTS <= end &&
		    significant(search, begin, split, end)) {
			search->starts_level[split] = true;
			begin = split;
		} else if (end == search->count || search->starts_level[end]) {
			begin = end;
		} else {
			begin += length / SLIDES_PER_STRETCH;
		}
	}
}

/* Moves each split to its best place between its neighbours, or drops it. Returns how many stay. */
static size_t settle(struct change_search *search)
{
	size_t kept = 0;
	size_t begin = 0;
	size_t previous = 0;

	for (size_t split = level_end(search, 0, search->count); split < search->count;) {
		size_t end = level_end(search, split, search->count);
		size_t best = best_split(search, previous, end, CHANGES_MIN_POINTS);

		search->starts_level[split] = false;
		if (significant(search, begin, best, end)) {
			search->starts_level[best] = true;
			begin = previous = best;
			kept++;
		} else {
			/* Not back to begin, so that a run of dropped splits stays linear. */
			previous = split;
		}
		split = end;
	}
	return kept;
}

static double level_median(const struct change_search *search, const double *values, size_t begin, size_t end)
{
	for (size_t i = begin; i < end; i++)
		search->scratch[i - begin] = values[search->index[i]];
	return (double)stats_median(search->scratch, end - begin);
}

/* Returns how many it wrote: two levels of a quantised series may differ in their means alone. */
static size_t describe(const struct change_search *search, const double *values, struct change_point *changes)
{
	size_t written = 0;
	size_t begin = level_end(search, 0, search->count);
	double before = level_median(search, values, 0, begin);

	while (begin < search->count) {
		size_t end = level_end(search, begin, search->count);
		double after = level_median(search, values, begin, end);
		if (after != before)
			changes[written++] = (struct change_point){ search->index[begin], before, after };
		before = after;
		begin = end;
	}
	return written;
}

void changes_find(const double *values, size_t count, struct change_point **ret, size_t *ret_count)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct change_search search = {
		.points = arena_alloc(&arena, count + 1, sizeof(*search.points)),
		.index = arena_alloc(&arena, count + 1, sizeof(*search.index)),
		.totals = arena_alloc(&arena, count + 1, sizeof(*search.totals)),
		.starts_level = arena_alloc(&arena, count + 1, sizeof(*search.starts_level)),
		.scratch = arena_alloc(&arena, count + 1, sizeof(*search.scratch)),
	};
	struct scale scale;

	*ret = NULL;
	*ret_count = 0;

	search.count = scale_series(values, count, &scale, search.points, search.index);
	if (search.count < SHORTEST_STRETCH)
		return;
	search.penalty = PENALTY + PENALTY_PER_LOG * log(search.count);
	add_up(&search);

	for (size_t length = SHORTEST_STRETCH; length < 2 * search.count; length *= 2)
		slide(&search, length);
	size_t splits = settle(&search);
	if (splits == 0)
		return;

	*ret = memory_alloc(splits, sizeof(**ret));
	*ret_count = describe(&search, values, *ret);
}
