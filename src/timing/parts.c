/* parts.c: a lap's wall time is its CPU time over its parallelism, plus its waiting. The change of that
 * quotient is shared out between the two factors, each at the mean of the other, which leaves no rest. */
#include "timing/parts.h"

#include <math.h>
#include <sys/param.h>

#include "stats/ratio.h"
#include "util/cleanup.h"

/* Where no tick or sample at all has found the kernel at work, so many may still have been due. */
#define MISSED_BY_CHANCE 4

/* What is worked out for each pair, beside its parts. */
enum {
	BEFORE_NS = N_PARTS_AND_SUMS,
	CPU_WEIGHT,
	SAMPLED_USER,
	SAMPLED_KERNEL,
	BRIEF,                             /* one for each side */
	CPU = BRIEF + N_TIMED_SIDES,       /* the same */
	PARALLELISM = CPU + N_TIMED_SIDES, /* the same */
	N_VALUES = PARALLELISM + N_TIMED_SIDES
};

struct estimate estimate_of(const double *values_ns, size_t count)
{
	size_t cut = ratio_count_trimmed(count), last = count - 1 - cut;
	double kept = (double)(count - 2 * cut), sum = 0, squares = 0;

	/* The error is that of the winsorised values, as in stats/ratio.c. */
	for (size_t i = cut; i <= last; i++)
		sum += values_ns[i];
	double winsorised_mean = (sum + (double)cut * (values_ns[cut] + values_ns[last])) / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += pow(values_ns[MIN(MAX(i, cut), last)] - winsorised_mean, 2);

	double reach =
		count > 1 ? ratio_interval_reach(count) * sqrt(squares / (kept * (kept - 1))) : INFINITY;
	return (struct estimate){ sum / kept, sum / kept - reach, sum / kept + reach };
}

bool estimate_is_sure(const struct estimate *estimate)
{
	return estimate->low_ns > 0 || estimate->high_ns < 0;
}

static double time_of(const struct lap *lap, enum clock clock)
{
	return clock == CLOCK_CPU ? lap->cpu_ns : lap->wall_ns;
}

static int compare_changes(const void *left, const void *right, void *clock)
{
	double changes[2];
	for (size_t i = 0; i < LENGTH(changes); i++) {
		const struct lap *laps = ((const struct pair *)(i ? right : left))->laps;
		changes[i] = time_of(&laps[SIDE_AFTER], *(enum clock *)clock) -
			     time_of(&laps[SIDE_BEFORE], *(enum clock *)clock);
	}
	return (changes[0] > changes[1]) - (changes[0] < changes[1]);
}

void pairs_sort(struct pairs *pairs, enum clock clock)
{
	qsort_r(pairs->list.items, pairs->list.count, sizeof(struct pair), compare_changes, &clock);
}

static void split(const struct pair *pair, enum clock clock, double ret[N_VALUES])
{
	const struct lap *before = &pair->laps[SIDE_BEFORE], *after = &pair->laps[SIDE_AFTER];
	double slowness[N_TIMED_SIDES]; /* the time on this clock that a nanosecond of CPU time takes */
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		slowness[side] = clock == CLOCK_CPU ? 1 : 1 / pair->laps[side].parallelism;
	double weight = (slowness[SIDE_BEFORE] + slowness[SIDE_AFTER]) / 2;

	ret[CPU_WEIGHT] = weight;
	ret[BEFORE_NS] = time_of(before, clock);
	ret[PART_WHOLE] = time_of(after, clock) - ret[BEFORE_NS];
	ret[PART_USER_OR_KERNEL] = weight * (after->cpu_ns - before->cpu_ns);
	ret[PART_KERNEL] = weight * (after->kernel_ns - before->kernel_ns);
	ret[PART_USER] = ret[PART_USER_OR_KERNEL] - ret[PART_KERNEL];
	ret[PART_WAITING_OR_CORES] = ret[PART_WHOLE] - ret[PART_USER_OR_KERNEL];
	ret[PART_CORES] =
		(before->cpu_ns + after->cpu_ns) / 2 * (slowness[SIDE_AFTER] - slowness[SIDE_BEFORE]);
	ret[PART_WAITING] = ret[PART_WAITING_OR_CORES] - ret[PART_CORES];

	ret[SAMPLED_USER] = weight * (pair->sampled_user_ns[SIDE_AFTER] - pair->sampled_user_ns[SIDE_BEFORE]);
	ret[SAMPLED_KERNEL] = ret[PART_USER_OR_KERNEL] - ret[SAMPLED_USER];
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		const struct lap *lap = &pair->laps[side];
		ret[BRIEF + side] = weight * lap->brief_ns;
		ret[CPU + side] = weight * lap->cpu_ns;
		ret[PARALLELISM + side] = lap->parallelism;
	}
}

static void estimate_values(const struct pairs *pairs, enum clock clock, struct estimate ret[N_VALUES])
{
	AUTO_ARENA struct arena arena = { 0 };
	size_t count = pairs->list.count;
	double *values = arena_alloc(&arena, N_VALUES * count, sizeof(*values));
	struct pairs sorted = *pairs;

	sorted.list.items = arena_copy(&arena, pairs->list.items, count, sizeof(struct pair));
	pairs_sort(&sorted, clock);
	for (size_t i = 0; i < count; i++) {
		double of_pair[N_VALUES];
		split(&sorted.list.items[i], clock, of_pair);
		for (size_t value = 0; value < N_VALUES; value++)
			values[value * count + i] = of_pair[value];
	}
	for (size_t value = 0; value < N_VALUES; value++)
		ret[value] = estimate_of(&values[value * count], count);
}

/* Allows for the kernel's part being smaller or larger by so much, at the cost of the user's. */
static void doubt_kernel(struct estimate *user, struct estimate *kernel, double less_ns, double more_ns)
{
	kernel->low_ns -= less_ns;
	user->high_ns += less_ns;
	kernel->high_ns += more_ns;
	user->low_ns -= more_ns;
}

static double width_of(const struct estimate *estimate)
{
	return estimate->high_ns - estimate->low_ns;
}

/* Samples are many times closer than ticks. But they miss a process that may not be watched, whose time would
 * then pass for the kernel's, so they count only where the ticks do not contradict them. */
static void tell_kernel_from_user(const struct pairs *pairs, struct estimate all[N_VALUES])
{
	struct estimate *kernel = &all[PART_KERNEL], *sampled = &all[SAMPLED_KERNEL];
	double missed = MISSED_BY_CHANCE / (double)pairs->list.count;

	doubt_kernel(&all[PART_USER], kernel, missed * pairs->tick_ns + all[BRIEF + SIDE_BEFORE].ns,
		     missed * pairs->tick_ns + all[BRIEF + SIDE_AFTER].ns);
	doubt_kernel(&all[SAMPLED_USER], sampled, missed * pairs->period_ns, missed * pairs->period_ns);
	if (pairs->period_ns > 0 && width_of(sampled) < width_of(kernel) && sampled->ns >= kernel->low_ns &&
	    sampled->ns <= kernel->high_ns) {
		all[PART_USER] = all[SAMPLED_USER];
		*kernel = *sampled;
	}

	/* Neither can have lost more time than there was, or gained more than there is. */
	for (enum part part = PART_USER; part <= PART_KERNEL; part++) {
		all[part].low_ns =
			fmax(all[part].low_ns, fmin(-all[CPU + SIDE_BEFORE].high_ns, all[part].ns));
		all[part].high_ns =
			fmin(all[part].high_ns, fmax(all[CPU + SIDE_AFTER].high_ns, all[part].ns));
	}
}

struct parts parts_of(const struct pairs *pairs, enum clock clock)
{
	struct estimate all[N_VALUES];
	estimate_values(pairs, clock, all);
	tell_kernel_from_user(pairs, all);

	/* A suite takes no census. */
	if (pairs->pairing == PAIRING_IN_SUITE && clock == CLOCK_WALL) {
		all[PART_WAITING].low_ns = all[PART_CORES].low_ns = -INFINITY;
		all[PART_WAITING].high_ns = all[PART_CORES].high_ns = INFINITY;
	}
	struct parts parts = { all[BEFORE_NS].ns, .cpu_weight = all[CPU_WEIGHT].ns };
	for (enum part part = 0; part < N_PARTS_AND_SUMS; part++)
		parts.changes[part] = all[part];
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		parts.parallelism[side] = all[PARALLELISM + side].ns;
	return parts;
}
