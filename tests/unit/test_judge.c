/* test_judge.c: the verdicts, with their allowances and drift, on comparisons and history in memory. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>
#include <string.h>

#include "judge/judging.h"

enum {
	N_ANCESTORS = 5
};

static const char *const commit_names[N_ANCESTORS] = { "head", "one", "two", "three", "four" };

struct fixture {
	struct judging judging;
	struct judgement judgement;
};

/* HEAD and four measured commits before it, under the window 2%. There is no store. */
static int set_up(void **state)
{
	struct fixture *fixture = *state = memory_alloc(1, sizeof(*fixture));
	struct judging *judging = &fixture->judging;
	struct diag diag;

	*judging = (struct judging){ .revision.commit = "head",
				     .depth = ALLOW_NOW,
				     .ancestry.first = 1,
				     .judgement = &fixture->judgement };
	for (int depth = 0; depth < N_ANCESTORS; depth++) {
		struct ancestor ancestor = { { commit_names[depth], commit_names[depth], "" },
					     { depth + 1 } };
		ARRAY_PUSH(&judging->ancestry.ancestors, ancestor);
	}
	judging_list_earlier(judging, N_ANCESTORS, true, &judging->candidates);
	return window_rules_parse(&judging->policy.windows, "2%", &diag);
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;
	judging_free(&fixture->judging);
	judgement_free(&fixture->judgement);
	free(fixture);
	return 0;
}

/* The baseline lies at depth, unless that is 0. */
static struct comparison *add(struct judging *judging, const char *test, size_t depth, quantity baseline,
			      quantity actual)
{
	const commit_list *candidates = &judging->candidates.measured;
	struct comparison comparison = {
		.series = { "local", test, "normal", "runtime/m" },
		.actual.value = actual,
		.baseline = { baseline, depth > 0 ? &candidates->items[candidates->count - depth] : NULL },
	};
	ARRAY_PUSH(&judging->comparisons.list, comparison);
	return &judging->comparisons.list.items[judging->comparisons.list.count - 1];
}

/* Reads a text as the message of the commit at that depth. */
static void add_message(struct judging *judging, int depth, const char *text)
{
	allow_parse(&judging->allowances, text, strlen(text),
		    &(struct allow_source){ commit_names[depth], depth + 1 });
}

/* Judges, and asserts the verdicts in order. A failure has a "!" after it. */
static const struct result *assert_verdicts(struct judging *judging, const char *wanted)
{
	struct diag diag;
	char text[256] = "";
	assert_int_equal(judging_apply_windows(judging, &diag), 0);
	assert_int_equal(judging_apply_allowances(judging, &diag), 0);
	ARRAY_FOREACH(result, &judging->judgement->results)
		snprintf(strchr(text, '\0'), sizeof(text) - strlen(text), "%s%s%s", *text ? " " : "",
			 verdict_name(result->verdict), result->pass ? "" : "!");
	assert_string_equal(text, wanted);
	return judging->judgement->results.items;
}

static void add_one_of_each(struct judging *judging)
{
	add(judging, "a", 1, 100, 102);
	add(judging, "b", 1, 100, 103);
	add(judging, "c", 1, 100, 97);
	add(judging, "d", 0, NAN, 100);
	add(judging, "e", 1, 100, NAN)->actual.state = ACTUAL_MISSING;
	add(judging, "f", 1, 100, NAN)->actual = (struct actual){ NAN, ACTUAL_FAILED, .status = 3 };
}

static void window_gives_the_verdict(void **state)
{
	add_one_of_each(*state);
	const struct result *results =
		assert_verdicts(*state, "unchanged increase! decrease! new missing unmeasured!");
	assert_string_equal(results[5].why, "the command failed with status 3");
}

static void strict_and_ignore_decide_only_what_passes(void **state)
{
	struct judging *judging = *state;
	add_one_of_each(judging);
	judging->policy.strict = judging->policy.ignore_decreases = true;
	assert_true(assert_verdicts(judging, "unchanged increase! decrease new! missing! unmeasured!")[2]
			    .ignored);
}

static void allowance_covers_only_increases_and_decreases(void **state)
{
	struct judging *judging = *state;
	add_one_of_each(judging);
	judging->policy.strict = true;
	add_message(judging, 0, "Metric Increase: *\nMetric Decrease: *\n");
	assert_verdicts(judging, "unchanged increase decrease new! missing! unmeasured!");
}

static void selection_leaves_out_other_tests_and_missing_series(void **state)
{
	struct judging *judging = *state;
	add_one_of_each(judging);
	judging->selection = (struct check_selection){ WORDS("b", "[de]"), .measured_only = true };
	judging_index_tests(judging);
	assert_verdicts(judging, "increase! new");
}

static void allowance_counts_only_after_each_series_own_baseline(void **state)
{
	add(*state, "recent", 2, 100, 110);
	add(*state, "stale", 3, 100, 110);
	add_message(*state, 2, "Metric Increase: recent stale");
	assert_string_equal(assert_verdicts(*state, "increase! increase")[1].allowed_by, "two");
}

static void allowance_that_falls_short_is_named(void **state)
{
	add(*state, "down", 1, 100, 90);
	add(*state, "far", 1, 100, 110);
	add_message(*state, 0, "Metric Increase (up_to='5%'): down far");
	const struct result *results = assert_verdicts(*state, "decrease! increase!");
	assert_string_equal(results[0].why, "head allows only an increase");
	assert_string_equal(results[1].why, "head allows only up to 5%");
}

static void attempts_on_both_sides_of_a_bound_are_flaky(void **state)
{
	static const quantity mixed[] = { 110, 100, 101 }, steady[] = { 110, 111, 112 };
	add(*state, "a", 1, 100, NAN)->actual = (struct actual){ 101, .attempts = mixed, .n_attempts = 3 };
	add(*state, "b", 1, 100, NAN)->actual = (struct actual){ 111, .attempts = steady, .n_attempts = 3 };
	const struct result *results = assert_verdicts(*state, "unchanged increase!");
	assert_true(results[0].flaky && !results[1].flaky);
}

static void drift_leaves_out_allowed_steps_and_starts_afresh_at_a_reset(void **state)
{
	static const char *const tests[] = { "allowed", "creeps", "reset" };
	static const double history[][N_ANCESTORS - 1] = {
		{ 100, 100.5, 120, 120.5 },
		{ 100, 101, 102, 103 },
		{ 100, 101.5, 103, 104 },
	};
	struct judging *judging = *state;
	for (size_t i = 0; i < LENGTH(tests); i++) {
		const struct comparison *added = add(judging, tests[i], 1, history[i][3], history[i][3] + 1);
		ARRAY_PUSH(&judging->values.table.series, (struct series_in_form){ added->series });
	}
	struct value_rows rows = { memcpy(memory_alloc(1, sizeof(history)), history, sizeof(history)),
				   memory_alloc(LENGTH(history) * LENGTH(*history), sizeof(void *)),
				   LENGTH(*history) };
	values_hold(&judging->values, &judging->candidates.measured, &rows);
	judging->policy.drift = 0.03;
	judging->policy.drift_span = N_ANCESTORS;
	assert_verdicts(judging, "drift! drift! drift!");

	add_message(judging, 2, "Metric Increase: allowed\nMetric Increase (drift='reset'): reset\n");
	const struct drift_finding *drift = assert_verdicts(judging, "unchanged drift! unchanged")[1].drift;
	assert_true(fabs(drift->fraction - 0.04) < 1e-9);
	assert_string_equal(drift->since_commit, "four");
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_FIXTURE(window_gives_the_verdict),
		WITH_FIXTURE(strict_and_ignore_decide_only_what_passes),
		WITH_FIXTURE(allowance_covers_only_increases_and_decreases),
		WITH_FIXTURE(selection_leaves_out_other_tests_and_missing_series),
		WITH_FIXTURE(allowance_counts_only_after_each_series_own_baseline),
		WITH_FIXTURE(allowance_that_falls_short_is_named),
		WITH_FIXTURE(attempts_on_both_sides_of_a_bound_are_flaky),
		WITH_FIXTURE(drift_leaves_out_allowed_steps_and_starts_afresh_at_a_reset),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
