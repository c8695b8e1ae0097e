#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "seeded.h"
#include "stats/learned.h"
#include "util/array.h"

enum {
	SERIES = 8,
	COMMITS = 60,
	TRIALS = 300
};

struct suite {
	double history[SERIES][COMMITS];
	double current[SERIES];
	struct learned_bounds bounds[SERIES];
};

static struct learned_bounds bounds_alone(const double *history, size_t commits)
{
	double current = NAN;
	struct learned_group suite = { &history, &current, 1, commits };
	struct learned_bounds bounds;

	learned_find_bounds(&suite, &bounds);
	return bounds;
}

static void learn(struct suite *suite)
{
	const double *rows[SERIES];

	for (size_t i = 0; i < SERIES; i++)
		rows[i] = suite->history[i];
	struct learned_group input = { rows, suite->current, SERIES, COMMITS };
	learned_find_bounds(&input, suite->bounds);
}

/* Tests around 1000 on a machine whose speed varies, and is ordinary on the judged code. */
static struct suite suite_with(struct seeded *random, double machine_noise, double own_noise)
{
	struct suite suite;
	double machine[COMMITS];

	seeded_series(random, machine, COMMITS, 1, machine_noise);
	seeded_series(random, suite.current, SERIES, 1000, own_noise);
	for (size_t i = 0; i < SERIES; i++) {
		seeded_series(random, suite.history[i], COMMITS, 1000, own_noise);
		for (size_t commit = 0; commit < COMMITS; commit++)
			suite.history[i][commit] *= machine[commit];
	}
	return suite;
}

static bool inside(struct learned_bounds bounds, double value)
{
	return value >= bounds.lower && value <= bounds.upper;
}

static void no_history_gives_no_band(void **state)
{
	(void)state;
	struct learned_bounds bounds = bounds_alone((double[]){ NAN, NAN }, 2);
	assert_true(bounds.basis.fixed && isnan(bounds.level) && isnan(bounds.upper));
	assert_int_equal(bounds.basis.points, 0);
}

static void short_history_gives_the_fixed_window_around_the_newest_point(void **state)
{
	(void)state;
	const double history[] = { 90, 90, 90, 90, 90, 90, 90, 200 };
	struct learned_bounds bounds = bounds_alone(history + 1, 7);

	assert_true(bounds.basis.fixed && bounds.lower == 190 && bounds.level == 200 && bounds.upper == 210);
	assert_int_equal(bounds.basis.points, 7);
	assert_false(bounds_alone(history, 8).basis.fixed);
}

static void constant_series_keeps_its_value_and_the_least_width(void **state)
{
	(void)state;
	const double constants[] = { 1234567, 0.25, -40, 0, 1e300 };

	for (size_t i = 0; i < LENGTH(constants); i++) {
		double history[COMMITS];
		for (size_t commit = 0; commit < COMMITS; commit++)
			history[commit] = constants[i];
		struct learned_bounds bounds = bounds_alone(history, COMMITS);
		double margin = fabs(constants[i]) / 1000;

		assert_true(bounds.level == constants[i]);
		assert_true(inside(bounds, constants[i] + margin) && inside(bounds, constants[i] - margin));
		assert_true(bounds.upper <= constants[i] + 3 * margin);
		assert_true(bounds.lower >= constants[i] - 3 * margin);
		assert_int_equal(bounds.basis.points, LEARNED_HISTORY);
	}
}

static void series_around_zero_gets_a_band_in_its_own_unit(void **state)
{
	(void)state;
	struct learned_bounds bounds = bounds_alone((double[]){ 0, 2, -1, 0, 1, -2, 0, 1, 0, -1 }, 10);
	assert_true(inside(bounds, 2) && inside(bounds, -2));
	assert_false(inside(bounds, 12) || inside(bounds, -12));
}

static void quantised_series_may_take_its_next_value(void **state)
{
	(void)state;
	double history[COMMITS];

	for (size_t commit = 0; commit < COMMITS; commit++)
		history[commit] = commit % 8 == 5 ? 51 : 50;
	assert_true(inside(bounds_alone(history, COMMITS), 51));
	assert_false(inside(bounds_alone(history, COMMITS), 53));
}

static void gaps_are_not_points(void **state)
{
	(void)state;
	struct seeded random = seeded_from(1);
	double dense[20];
	double sparse[5 * LENGTH(dense)];

	seeded_series(&random, dense, LENGTH(dense), 1000, 0.01);
	for (size_t commit = 0; commit < LENGTH(sparse); commit++)
		sparse[commit] = commit % 5 == 1 ? dense[commit / 5] : NAN;
	assert_true(bounds_alone(sparse, LENGTH(sparse)).upper == bounds_alone(dense, 20).upper);
}

static void noise_seldom_fails_and_a_large_step_nearly_always(void **state)
{
	(void)state;
	struct seeded random = seeded_from(2);
	const size_t lengths[] = { LEARNED_MIN_POINTS, 15, COMMITS };

	for (size_t i = 0; i < LENGTH(lengths); i++) {
		int alarms = 0;
		int caught = 0;
		for (int trial = 0; trial < 2000; trial++) {
			double values[COMMITS + 1];
			seeded_series(&random, values, lengths[i] + 1, 1000, 0.01);
			struct learned_bounds bounds = bounds_alone(values, lengths[i]);
			alarms += values[lengths[i]] > bounds.upper;
			caught += values[lengths[i]] * 1.1 > bounds.upper;
		}
		assert_in_range(alarms, 0, 20);
		assert_in_range(caught, 1900, 2000);
	}
}

static void large_step_starts_a_new_level_at_once(void **state)
{
	(void)state;
	struct seeded random = seeded_from(3);

	for (size_t age = 1; age < 20; age++) {
		double history[COMMITS];
		double level = age % 2 ? 1300 : 700;
		seeded_series(&random, history, COMMITS, 1000, 0.003);
		seeded_series(&random, history + COMMITS - age, age, level, 0.003);
		struct learned_bounds bounds = bounds_alone(history, COMMITS);

		assert_true(inside(bounds, level));
		assert_false(inside(bounds, level * 1.03) || inside(bounds, 1000));
	}
}

static void step_of_any_size_fails_only_once(void **state)
{
	(void)state;
	struct seeded random = seeded_from(4);

	for (int trial = 0; trial < TRIALS; trial++) {
		double history[COMMITS];
		seeded_series(&random, history, COMMITS, 1000, 0.01);
		history[COMMITS - 1] *= 0.85 + 0.3 * seeded_uniform(&random);
		assert_true(inside(bounds_alone(history, COMMITS), history[COMMITS - 1]));
	}
}

static void siblings_reveal_a_step_that_the_machine_hides(void **state)
{
	(void)state;
	struct seeded random = seeded_from(5);

	for (int trial = 0; trial < TRIALS; trial++) {
		struct suite suite = suite_with(&random, 0.05, 0.005);
		learn(&suite);
		assert_true(bounds_alone(suite.history[0], COMMITS).basis.width > 0.08);
		assert_true(suite.bounds[0].upper < fmax(1060, suite.bounds[0].level * 1.003));
		assert_true(suite.bounds[0].basis.siblings > 0 && suite.bounds[0].basis.width < 0.05);
	}
}

static void slow_machine_is_excused(void **state)
{
	(void)state;
	struct seeded random = seeded_from(6);
	int alarms = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct suite suite = suite_with(&random, 0.05, 0.005);
		for (size_t i = 0; i < SERIES; i++)
			suite.current[i] *= 1.08;
		learn(&suite);
		alarms += !inside(suite.bounds[0], suite.current[0]);
	}
	assert_in_range(alarms, 0, TRIALS / 50);
}

static void change_that_slows_every_test_fails_every_test(void **state)
{
	(void)state;
	struct seeded random = seeded_from(7);

	for (int trial = 0; trial < TRIALS; trial++) {
		struct suite suite = suite_with(&random, 0.02, 0.002);
		for (size_t i = 0; i < SERIES; i++)
			suite.current[i] *= 1.2;
		learn(&suite);
		for (size_t i = 0; i < SERIES; i++)
			assert_true(suite.current[i] > suite.bounds[i].upper);
	}
}

static void quiet_series_is_not_blinded_by_noisy_siblings(void **state)
{
	(void)state;
	struct seeded random = seeded_from(8);

	for (int trial = 0; trial < TRIALS; trial++) {
		struct suite suite = suite_with(&random, 0.1, 0.01);
		seeded_series(&random, suite.history[0], COMMITS, 1000, 0.0005);
		for (size_t i = 0; i < SERIES; i++)
			suite.current[i] *= 1.1;
		learn(&suite);
		assert_true(suite.bounds[0].upper < 1005);
	}
}

static void others_getting_faster_does_not_fail_a_test_at_its_level(void **state)
{
	(void)state;
	struct seeded random = seeded_from(9);

	for (int trial = 0; trial < TRIALS; trial++) {
		struct suite suite = suite_with(&random, 0.05, 0.005);
		for (size_t i = 1; i < SERIES; i++)
			suite.current[i] *= 1 - 0.5 * trial / TRIALS;
		learn(&suite);
		assert_true(inside(suite.bounds[0], suite.bounds[0].level));
	}
}

static void unrelated_siblings_are_seldom_asked(void **state)
{
	(void)state;
	struct seeded random = seeded_from(10);
	int asked = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct suite suite = suite_with(&random, 0, 0.03);
		learn(&suite);
		if (suite.bounds[0].basis.siblings > 0)
			asked++;
		else
			assert_true(suite.bounds[0].upper == bounds_alone(suite.history[0], COMMITS).upper);
	}
	assert_in_range(asked, 0, TRIALS / 15);
}

static void unmeasured_siblings_are_not_asked(void **state)
{
	(void)state;
	struct seeded random = seeded_from(11);
	struct suite suite = suite_with(&random, 0.05, 0.005);

	for (size_t i = 2; i < SERIES; i++)
		suite.current[i] = i % 2 ? NAN : 0;
	learn(&suite);
	assert_int_equal(suite.bounds[0].basis.siblings, 1);
}

static void own_current_value_has_no_say(void **state)
{
	(void)state;
	struct seeded random = seeded_from(12);
	struct suite suite = suite_with(&random, 0.05, 0.005);

	learn(&suite);
	double upper = suite.bounds[0].upper;
	suite.current[0] *= 3;
	learn(&suite);
	assert_true(suite.bounds[0].upper == upper);
}

static void any_mixture_gives_a_finite_band_around_its_level(void **state)
{
	(void)state;
	struct seeded random = seeded_from(13);
	const double odd[] = { NAN, INFINITY, 0, -1000, 1000 };

	for (int trial = 0; trial < TRIALS; trial++) {
		struct suite suite = suite_with(&random, 0.05, 0.005);
		for (int spoiled = 0; spoiled < trial; spoiled++) {
			size_t series = (size_t)(SERIES * seeded_uniform(&random));
			size_t commit = (size_t)(COMMITS * seeded_uniform(&random));
			suite.history[series][commit] = odd[(series + commit) % LENGTH(odd)];
		}
		learn(&suite);
		for (size_t i = 0; i < SERIES; i++) {
			assert_true(isfinite(suite.bounds[i].lower) && isfinite(suite.bounds[i].upper));
			assert_true(inside(suite.bounds[i], suite.bounds[i].level));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_history_gives_no_band),
		cmocka_unit_test(short_history_gives_the_fixed_window_around_the_newest_point),
		cmocka_unit_test(constant_series_keeps_its_value_and_the_least_width),
		cmocka_unit_test(series_around_zero_gets_a_band_in_its_own_unit),
		cmocka_unit_test(quantised_series_may_take_its_next_value),
		cmocka_unit_test(gaps_are_not_points),
		cmocka_unit_test(noise_seldom_fails_and_a_large_step_nearly_always),
		cmocka_unit_test(large_step_starts_a_new_level_at_once),
		cmocka_unit_test(step_of_any_size_fails_only_once),
		cmocka_unit_test(siblings_reveal_a_step_that_the_machine_hides),
		cmocka_unit_test(slow_machine_is_excused),
		cmocka_unit_test(change_that_slows_every_test_fails_every_test),
		cmocka_unit_test(quiet_series_is_not_blinded_by_noisy_siblings),
		cmocka_unit_test(others_getting_faster_does_not_fail_a_test_at_its_level),
		cmocka_unit_test(unrelated_siblings_are_seldom_asked),
		cmocka_unit_test(unmeasured_siblings_are_not_asked),
		cmocka_unit_test(own_current_value_has_no_say),
		cmocka_unit_test(any_mixture_gives_a_finite_band_around_its_level),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
