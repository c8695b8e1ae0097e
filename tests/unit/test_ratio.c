/* The promises of paired timing, held against simulated pairs that are looked at as timing looks at them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "seeded.h"
#include "window/window.h"

enum {
	TRIALS = 2000,
	FIRST_LOOK = 6,
	MOST_PAIRS = 60
};

#define BASE_NS 1e8

struct ending {
	struct window_outcome outcome;
	struct ratio_estimate ratio;
};

/* With bursts, one run in ten is slowed by several times the usual noise, on either side. */
static quantity draw(struct seeded *random, double truth, double noise, bool bursts)
{
	double error = seeded_normal(random);
	for (int sign = -1; bursts && sign <= 1; sign += 2)
		if (seeded_uniform(random) < 0.1)
			error += sign * 8 * seeded_uniform(random);
	return truth * exp(noise * error);
}

static struct ending time_until_clear(struct seeded *random, const char *spec, double truth, double noise,
				      bool bursts, size_t n_series)
{
	quantity ratios[MOST_PAIRS];
	struct ending ending = { .outcome.verdict = VERDICT_INCONCLUSIVE };
	struct window window;
	assert_int_equal(window_parse(spec, &window, &(struct diag){ 0 }), 0);

	for (size_t count = 1; count <= MOST_PAIRS && ending.outcome.verdict == VERDICT_INCONCLUSIVE;
	     count++) {
		ratios[count - 1] = draw(random, truth, noise, bursts);
		if (count < FIRST_LOOK || count % 2)
			continue;
		ending.ratio = ratio_estimate(ratios, count);
		ending.outcome = window_judge_paired(&window, BASE_NS, &ending.ratio, n_series);
	}
	return ending;
}

static void interval_follows_student(void **state)
{
	/* The upper 1% points for 1, 2, 3, 5 and 11 degrees of freedom. */
	static const struct {
		size_t pairs;
		double t;
	} points[] = { { 2, 31.821 }, { 3, 6.965 }, { 4, 4.541 }, { 8, 3.365 }, { 20, 2.718 } };
	(void)state;
	for (size_t i = 0; i < LENGTH(points); i++) {
		struct ratio_range range =
			ratio_interval(&(struct ratio_estimate){ 0, 0.01, points[i].pairs });
		assert_true(fabs(log(range.high) / 0.01 - points[i].t) < 0.001);
		assert_true(fabs(range.low * range.high - 1) < 1e-12);
	}
}

static void estimate_ignores_a_burst_and_refuses_nonsense(void **state)
{
	(void)state;
	struct ratio_estimate ratio = ratio_estimate((quantity[]){ 2, 2, 90, 2, 0.1, 2 }, 6);
	assert_true(fabs(exp(ratio.centre) - 2) < 1e-12 && ratio.error < 1e-12);
	assert_true(isnan(ratio_estimate((quantity[]){ 1, 0, 1 }, 3).centre));
	assert_true(isnan(ratio_estimate(NULL, 0).centre));
	ratio = ratio_estimate((quantity[]){ 3 }, 1);
	assert_true(isnan(ratio_interval(&ratio).high));
}

static void test_on_its_bound_seldom_fails_and_seldom_passes(void **state)
{
	struct seeded random = seeded_from(1);
	(void)state;
	for (int bursts = 0; bursts <= 1; bursts++) {
		int failed = 0, passed = 0;
		for (int i = 0; i < TRIALS; i++) {
			struct ending ending = time_until_clear(&random, "+2%", 1.02, 0.02, bursts, 1);
			failed += !ending.outcome.pass;
			passed += ending.outcome.verdict == VERDICT_UNCHANGED;
		}
		assert_in_range(failed, 1, TRIALS / 100);
		assert_in_range(passed, 1, TRIALS * 5 / 100);
	}
}

static void risk_of_a_false_alarm_is_shared_by_the_suite(void **state)
{
	struct window window;
	const struct ratio_estimate ratio = { log(1.06), 0.005, 10 };
	(void)state;
	window_parse("+2%", &window, &(struct diag){ 0 });
	assert_int_equal(window_judge_paired(&window, BASE_NS, &ratio, 2).verdict, VERDICT_INCREASE);
	assert_int_equal(window_judge_paired(&window, BASE_NS, &ratio, 200).verdict, VERDICT_INCONCLUSIVE);
}

static void interval_holds_the_truth_wherever_timing_stops(void **state)
{
	static const double truths[] = { 1, 1.015, 1.04, 2 };
	struct seeded random = seeded_from(2);
	(void)state;
	for (size_t t = 0; t < LENGTH(truths); t++) {
		int held = 0;
		for (int i = 0; i < TRIALS; i++) {
			struct ending ending = time_until_clear(&random, "+2%", truths[t], 0.015, i % 2, 2);
			struct ratio_range range = ratio_interval(&ending.ratio);
			held += range.low <= truths[t] && truths[t] <= range.high;
		}
		assert_in_range(held, TRIALS * 95 / 100, TRIALS * 99 / 100);
	}
}

static void twofold_slowdown_in_a_large_suite_takes_at_most_ten_pairs(void **state)
{
	struct seeded random = seeded_from(3);
	(void)state;
	for (int i = 0; i < TRIALS; i++) {
		struct ending ending = time_until_clear(&random, "+2%", 2, 0.03, false, 200);
		assert_int_equal(ending.outcome.verdict, VERDICT_INCREASE);
		assert_in_range(ending.ratio.pairs, FIRST_LOOK, 10);
	}
}

static void each_side_of_a_window_needs_its_own_proof(void **state)
{
	static const struct {
		const char *spec;
		double ratio, error;
		enum verdict verdict;
		bool pass;
	} cases[] = {
		{ "+2%", 0.5, 0.001, VERDICT_DECREASE, true },
		{ "2%", 0.5, 0.001, VERDICT_DECREASE, false },
		{ "-2%", 2, 0.001, VERDICT_INCREASE, true },
		{ "+2%", 0.975, 0.008, VERDICT_UNCHANGED, true },
		{ "2%", 0.975, 0.008, VERDICT_INCONCLUSIVE, true },
		{ "+2%", 1, 0.05, VERDICT_INCONCLUSIVE, true },
		{ "always", 9, 0.5, VERDICT_UNCHANGED, true },
		{ "max=1.5e8", 2, 0.001, VERDICT_INCREASE, false },
		{ "+2%,floor=2e8", 2, 0.001, VERDICT_UNCHANGED, true },
	};
	(void)state;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct window window;
		window_parse(cases[i].spec, &window, &(struct diag){ 0 });
		struct window_outcome outcome = window_judge_paired(
			&window, BASE_NS, &(struct ratio_estimate){ log(cases[i].ratio), cases[i].error, 10 },
			2);
		assert_int_equal(outcome.verdict, cases[i].verdict);
		assert_int_equal(outcome.pass, cases[i].pass);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interval_follows_student),
		cmocka_unit_test(estimate_ignores_a_burst_and_refuses_nonsense),
		cmocka_unit_test(test_on_its_bound_seldom_fails_and_seldom_passes),
		cmocka_unit_test(risk_of_a_false_alarm_is_shared_by_the_suite),
		cmocka_unit_test(interval_holds_the_truth_wherever_timing_stops),
		cmocka_unit_test(twofold_slowdown_in_a_large_suite_takes_at_most_ten_pairs),
		cmocka_unit_test(each_side_of_a_window_needs_its_own_proof),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
