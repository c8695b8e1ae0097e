#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "seeded.h"
#include "stats/drift.h"
#include "util/array.h"

static struct drift measure(const double *values, const bool *allowed, size_t count)
{
	struct drift drift;
	drift_measure(values, allowed, count, &drift);
	return drift;
}

static void one_point_has_not_drifted(void **state)
{
	(void)state;
	struct drift drift = measure((double[]){ NAN, 5 }, NULL, 2);
	assert_true(drift.fraction == 0 && drift.points == 1 && drift.n_contributors == 0);
}

static void steady_creep_counts_in_full_and_names_the_largest_steps(void **state)
{
	(void)state;
	const double values[] = { 1000, 1001, 1009, NAN, 1012, 1012, 1018, 1020, 1029, 1033, 1040 };
	const size_t contributors[DRIFT_CONTRIBUTORS] = { 8, 2, 10, 6, 9 };
	struct drift drift = measure(values, NULL, LENGTH(values));

	assert_float_equal(drift.fraction, 0.04, 1e-7);
	assert_float_equal(drift.from, 1000, 1e-4);
	assert_true(drift.to == 1040 && drift.noise == 0);
	assert_int_equal(drift.n_contributors, DRIFT_CONTRIBUTORS);
	for (size_t i = 0; i < DRIFT_CONTRIBUTORS; i++)
		assert_int_equal(drift.contributors[i].index, contributors[i]);
}

static void allowed_steps_do_not_count_even_on_a_gap(void **state)
{
	(void)state;
	const double values[] = { 100, 101, 202, NAN, 404, 408 };
	const bool allowed[] = { true, false, true, true, false, false };
	struct drift drift = measure(values, allowed, LENGTH(values));

	assert_float_equal(drift.fraction, 0.02, 1e-7);
	assert_float_equal(drift.from, 400, 1e-4);
	assert_int_equal(drift.n_contributors, 2);
	assert_int_equal(drift.contributors[0].index, 1);
	assert_int_equal(drift.contributors[1].index, 5);
}

static void series_from_zero_drifts_by_a_share_of_its_largest_value(void **state)
{
	(void)state;
	struct drift drift = measure((double[]){ 0, 1, 2, 4 }, NULL, 4);
	assert_true(drift.from == 0 && drift.to == 4 && drift.fraction == 1);
}

static void noise_stays_within_its_stated_deviation_and_creep_does_not(void **state)
{
	(void)state;
	struct seeded random = seeded_from(1);
	int alarms = 0;
	int caught = 0;

	for (int trial = 0; trial < 500; trial++) {
		double values[40];
		seeded_series(&random, values, LENGTH(values), 1000, 0.01);
		struct drift drift = measure(values, NULL, LENGTH(values));
		alarms += drift.fraction > 3 * drift.noise;

		for (size_t i = 0; i < LENGTH(values); i++)
			values[i] *= pow(1.0015, i);
		drift = measure(values, NULL, LENGTH(values));
		caught += drift.fraction > 0.03 && drift.fraction > 3 * drift.noise;
	}
	assert_in_range(alarms, 0, 10);
	assert_in_range(caught, 490, 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_point_has_not_drifted),
		cmocka_unit_test(steady_creep_counts_in_full_and_names_the_largest_steps),
		cmocka_unit_test(allowed_steps_do_not_count_even_on_a_gap),
		cmocka_unit_test(series_from_zero_drifts_by_a_share_of_its_largest_value),
		cmocka_unit_test(noise_stays_within_its_stated_deviation_and_creep_does_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
