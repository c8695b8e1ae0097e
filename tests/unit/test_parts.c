/* The parts of a change of time, from simulated pairs whose truth is known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "seeded.h"
#include "timing/parts.h"

#define MS 1e6
#define TICK_NS (4 * MS)

enum {
	PAIRS = 10,
	TRIALS = 400
};

struct truth {
	double user_ms, kernel_ms, waiting_ms, parallelism;
	double seen_share; /* of the user time, that a profiler samples; 0 without one */
};

/* The kernel's time is what the ticks happen to find, and none if there is no tick. */
static struct lap draw_lap(struct seeded *random, struct truth truth)
{
	double cpu_ns = (truth.user_ms + truth.kernel_ms) * MS * exp(0.03 * seeded_normal(random));
	int n_ticks = (int)(cpu_ns / TICK_NS + seeded_uniform(random)), n_in_kernel = 0;
	for (int i = 0; i < n_ticks; i++)
		n_in_kernel += seeded_uniform(random) * (truth.user_ms + truth.kernel_ms) < truth.kernel_ms;
	return (struct lap){ .cpu_ns = cpu_ns,
			     .wall_ns = cpu_ns / truth.parallelism + truth.waiting_ms * MS,
			     .parallelism = truth.parallelism,
			     .kernel_ns = n_ticks > 0 ? cpu_ns * n_in_kernel / n_ticks : 0,
			     .brief_ns = cpu_ns < TICK_NS ? cpu_ns : 0 };
}

static struct parts simulate(struct seeded *random, struct truth before, struct truth after)
{
	struct pair list[PAIRS];
	for (struct pair *pair = list; pair < list + PAIRS; pair++) {
		for (enum side side = 0; side < N_TIMED_SIDES; side++) {
			struct truth truth = side == SIDE_BEFORE ? before : after;
			pair->laps[side] = draw_lap(random, truth);
			pair->sampled_user_ns[side] = truth.seen_share * pair->laps[side].cpu_ns *
						      truth.user_ms / (truth.user_ms + truth.kernel_ms);
		}
	}
	const struct pairs pairs = {
		{ list, PAIRS }, PAIRING_IN_TURNS, TICK_NS, before.seen_share > 0 ? MS / 4 : 0
	};
	return parts_of(&pairs, CLOCK_WALL);
}

static bool holds(const struct estimate *estimate, double ms)
{
	return estimate->low_ns - 1 <= ms * MS && ms * MS <= estimate->high_ns + 1;
}

static void parts_add_up_and_their_intervals_hold_the_truth(void **state)
{
	struct seeded random = seeded_from(1);
	const double truths_ms[N_PARTS] = { 30, 15, 10, 65 };
	int n_held[N_PARTS] = { 0 };

	(void)state;
	for (int trial = 0; trial < TRIALS; trial++) {
		struct parts parts =
			simulate(&random, (struct truth){ 80, 20, 5, 2 }, (struct truth){ 120, 40, 15, 1 });
		double sum_ns = 0;
		for (enum part part = 0; part < N_PARTS; part++) {
			sum_ns += parts.changes[part].ns;
			n_held[part] += holds(&parts.changes[part], truths_ms[part]);
		}
		assert_true(fabs(sum_ns - parts.changes[PART_WHOLE].ns) < 1);
	}
	for (enum part part = 0; part < N_PARTS; part++)
		assert_in_range(n_held[part], TRIALS * 95 / 100, TRIALS);
}

static void ticks_tell_no_story_of_a_test_that_is_shorter_than_one(void **state)
{
	struct seeded random = seeded_from(2);

	(void)state;
	for (int trial = 0; trial < TRIALS; trial++) {
		struct parts parts =
			simulate(&random, (struct truth){ 0.2, 0.2, 0, 1 }, (struct truth){ 0.2, 1, 0, 1 });
		assert_false(estimate_is_sure(&parts.changes[PART_USER]));
		assert_true(estimate_is_sure(&parts.changes[PART_USER_OR_KERNEL]));
		assert_true(holds(&parts.changes[PART_KERNEL], 0.8) &&
			    !holds(&parts.changes[PART_KERNEL], 2));
	}
}

static void samples_tell_the_kernel_from_user_code_where_ticks_cannot(void **state)
{
	struct seeded random = seeded_from(3);
	struct parts parts =
		simulate(&random, (struct truth){ 0.2, 0.2, 0, 1, 1 }, (struct truth){ 0.2, 1, 0, 1, 1 });

	(void)state;
	assert_true(estimate_is_sure(&parts.changes[PART_KERNEL]) && holds(&parts.changes[PART_KERNEL], 0.8));
	assert_false(estimate_is_sure(&parts.changes[PART_USER]));
}

static void time_that_the_profiler_cannot_see_is_not_given_to_the_kernel(void **state)
{
	struct seeded random = seeded_from(4);
	struct parts parts = simulate(&random, (struct truth){ 100, 20, 0, 1, 0.01 },
				      (struct truth){ 200, 20, 0, 1, 0.01 });

	(void)state;
	assert_true(holds(&parts.changes[PART_USER], 100));
	assert_false(estimate_is_sure(&parts.changes[PART_KERNEL]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parts_add_up_and_their_intervals_hold_the_truth),
		cmocka_unit_test(ticks_tell_no_story_of_a_test_that_is_shorter_than_one),
		cmocka_unit_test(samples_tell_the_kernel_from_user_code_where_ticks_cannot),
		cmocka_unit_test(time_that_the_profiler_cannot_see_is_not_given_to_the_kernel),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
