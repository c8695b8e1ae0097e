#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "seeded.h"
#include "stats/changes.h"
#include "stats/noise.h"
#include "util/array.h"

enum {
	TRIALS = 200
};

struct found {
	struct change_point *changes;
	size_t count;
};

static struct found find(const double *values, size_t count)
{
	struct found found;
	changes_find(values, count, &found.changes, &found.count);
	return found;
}

static size_t count_changes(const double *values, size_t count)
{
	struct found found = find(values, count);
	free(found.changes);
	return found.count;
}

static void assert_change(struct change_point change, size_t index, double before, double after)
{
	assert_int_equal(change.index, index);
	assert_true(change.before == before && change.after == after);
}

static void short_and_constant_series_have_none(void **state)
{
	(void)state;
	assert_int_equal(count_changes(NULL, 0), 0);
	assert_int_equal(count_changes((double[]){ 1, 1, 9, 9, 9 }, 5), 0);
	assert_int_equal(count_changes((double[]){ 0, 0, 0, 0, 0, 0, 0 }, 7), 0);
	assert_int_equal(count_changes((double[]){ 7, 7, 7, NAN, 7, 7, 7, 7 }, 8), 0);
}

static void steps_are_found_through_gaps_zeros_and_negative_values(void **state)
{
	(void)state;
	const double values[] = { 0, 0, NAN, 0, 0, NAN, 8, 8, 8, 8, -3, -3, NAN, -3 };
	struct found found = find(values, LENGTH(values));

	assert_int_equal(found.count, 2);
	assert_change(found.changes[0], 6, 0, 8);
	assert_change(found.changes[1], 10, 8, -3);
	free(found.changes);
}

static void two_points_are_a_spike_and_three_a_level(void **state)
{
	(void)state;
	double values[30];

	for (size_t i = 0; i < LENGTH(values); i++)
		values[i] = i == 0 || i == 10 || i == 11 || i >= 28 ? 500 : 100;
	assert_int_equal(count_changes(values, LENGTH(values)), 0);
	values[12] = values[27] = 500;
	assert_int_equal(count_changes(values, LENGTH(values)), 3);
}

static void every_step_of_an_exact_staircase_is_found(void **state)
{
	(void)state;
	struct seeded random = seeded_from(1);

	for (int trial = 0; trial < TRIALS; trial++) {
		double values[400];
		size_t starts[21] = { 0 };
		for (size_t step = 0; step < 20; step++) {
			double level = (step % 2 ? 1000 : 2020) + 1000 * seeded_uniform(&random);
			starts[step + 1] = starts[step] + 5 + (size_t)(15 * seeded_uniform(&random));
			for (size_t i = starts[step]; i < starts[step + 1]; i++)
				values[i] = level;
		}
		struct found found = find(values, starts[20]);
		assert_int_equal(found.count, 19);
		for (size_t i = 0; i < found.count; i++)
			assert_change(found.changes[i], starts[i + 1], values[starts[i]],
				      values[starts[i + 1]]);
		free(found.changes);
	}
}

static void noise_with_spikes_seldom_has_any(void **state)
{
	(void)state;
	struct seeded random = seeded_from(2);
	size_t total = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		double values[300];
		seeded_series(&random, values, 200, 1000, 0.002);
		seeded_series(&random, values + 200, 100, 1000, 0.05);
		values[trial] *= 2;
		total += count_changes(values, LENGTH(values));
	}
	assert_in_range(total, 0, TRIALS / 30);
}

static void clear_step_in_noise_is_found_at_its_commit(void **state)
{
	(void)state;
	struct seeded random = seeded_from(3);
	int exact = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		double values[100];
		size_t at = 5 + trial % 90;
		seeded_series(&random, values, at, 1000, 0.01);
		seeded_series(&random, values + at, LENGTH(values) - at, trial % 2 ? 1080 : 920, 0.01);
		struct found found = find(values, LENGTH(values));
		exact += found.count == 1 && found.changes[0].index == at;
		free(found.changes);
	}
	assert_in_range(exact, TRIALS * 98 / 100, TRIALS);
}

static void step_as_small_as_the_noise_shows_in_a_long_series(void **state)
{
	(void)state;
	struct seeded random = seeded_from(4);
	static double values[10000];

	seeded_series(&random, values, 7000, 1000, 0.01);
	seeded_series(&random, values + 7000, 3000, 1010, 0.01);
	struct found found = find(values, LENGTH(values));
	assert_int_equal(found.count, 1);
	assert_in_range(found.changes[0].index, 6980, 7020);
	free(found.changes);
}

static void noise_level_is_the_deviation_without_the_steps(void **state)
{
	(void)state;
	struct seeded random = seeded_from(5);
	double sum = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		double values[100];
		seeded_series(&random, values, 80, 1000, 0.02);
		seeded_series(&random, values + 80, 20, 5000, 0.02);
		values[90] = NAN;
		sum += noise_level(values, LENGTH(values));
	}
	assert_float_equal(sum / TRIALS, 0.02, 0.003);
	assert_true(noise_level((double[]){ 5, 5, 5 }, 3) == 0);
	assert_true(isnan(noise_level((double[]){ 5, NAN, 6 }, 3)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_and_constant_series_have_none),
		cmocka_unit_test(steps_are_found_through_gaps_zeros_and_negative_values),
		cmocka_unit_test(two_points_are_a_spike_and_three_a_level),
		cmocka_unit_test(every_step_of_an_exact_staircase_is_found),
		cmocka_unit_test(noise_with_spikes_seldom_has_any),
		cmocka_unit_test(clear_step_in_noise_is_found_at_its_commit),
		cmocka_unit_test(step_as_small_as_the_noise_shows_in_a_long_series),
		cmocka_unit_test(noise_level_is_the_deviation_without_the_steps),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
