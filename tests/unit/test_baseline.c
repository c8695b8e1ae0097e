/* test_baseline.c: the value rule, the same-tree rule and the search for baselines, on runs in memory. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "baseline/baseline.h"
#include "counter/counter.h"
#include "seeded.h"
#include "util/text.h"

enum {
	ENV = 1,
	JUDGED = 100, /* the id of the judged revision; those of the candidates are 1, 2… from the oldest */
	MOST_SAMPLES = 8,
	MOST_RUNS = 256,
	TRIALS = 2000,
};

/* A run with one reading. A zero ends its samples. Runs are given oldest first. */
struct fake_run {
	quantity samples[MOST_SAMPLES];
	int64_t revision;
	int64_t test; /* 0 is 1 */
	const char *metric, *unit, *counter;
	int attempt;
	bool failed, user_only;
};

/* Each run has a shape of its own, whose id is also the run's. */
struct fake_store {
	size_t count, n_scans;
	struct fake_run given[MOST_RUNS];
	struct reading readings[MOST_RUNS];
	struct shape shapes[MOST_RUNS];
	struct stored_run runs[MOST_RUNS];
};

static struct fake_store fake;
static const char *const test_names[] = { NULL, "a", "b", "c" };

static void add_run(struct fake_run run)
{
	size_t i = fake.count++, n_samples = 0;
	assert_true(i < MOST_RUNS);
	while (n_samples < MOST_SAMPLES && run.samples[n_samples] != 0)
		n_samples++;
	run.test = run.test ?: 1;
	fake.given[i] = run;
	fake.readings[i] = (struct reading){ run.metric ?: "runtime/m",
					     run.unit,
					     n_samples > 0 ? READING_COUNTED : READING_UNMEASURED,
					     run.user_only,
					     .samples = fake.given[i].samples,
					     .n_samples = n_samples };
	fake.shapes[i] = (struct shape){ (int64_t)i + 1, run.counter, &fake.readings[i], 1 };
	fake.runs[i] = (struct stored_run){ .id = i + 1,
					    .attempt = run.attempt,
					    .failed = run.failed,
					    .shape = &fake.shapes[i],
					    .readings = &fake.readings[i] };
}

static void set_runs(const struct fake_run *runs, size_t count)
{
	fake.count = 0;
	for (size_t i = 0; i < count; i++)
		add_run(runs[i]);
}

#define RUNS(...) set_runs((struct fake_run[]){ __VA_ARGS__ }, LENGTH(((struct fake_run[]){ __VA_ARGS__ })))

static int fake_next_env(struct store *store, int64_t revision, int64_t *env, struct diag *diag)
{
	(void)store, (void)revision, (void)diag;
	return ++*env == ENV;
}

static int fake_scan(struct store *store, struct scan_range range, struct arena *keep, scan_visitor *visit,
		     void *context, struct diag *diag)
{
	(void)store, (void)keep;
	fake.n_scans++;
	for (int64_t test = range.first_test; test <= (range.last_test ?: (int64_t)LENGTH(test_names));
	     test++) {
		struct stored_run runs[MOST_RUNS];
		struct test_runs found = { ENV, test, runs };
		for (size_t i = 0; i < fake.count; i++)
			if (fake.given[i].revision == range.revision && fake.given[i].test == test)
				runs[found.count++] = fake.runs[i];
		if (found.count > 0)
			TRY(visit(context, &found, diag));
	}
	return 0;
}

static int fake_next_shape(struct store *store, int64_t env, int64_t test, const struct shape **shape,
			   struct diag *diag)
{
	(void)store, (void)env, (void)diag;
	for (size_t i = *shape ? (*shape)->id : 0; i < fake.count; i++) {
		*shape = &fake.shapes[i];
		if (fake.given[i].test == test && !fake.given[i].failed)
			return 1;
	}
	return 0;
}

static int fake_probe(struct store *store, const struct revision_probe *probe, int64_t *ret,
		      struct diag *diag)
{
	(void)store, (void)diag;
	*ret = fake.given[probe->shape - 1].revision;
	return *ret >= probe->lowest && *ret <= probe->highest;
}

static int fake_name_test(struct store *store, const struct test_runs *test, struct series *ret,
			  struct diag *diag)
{
	(void)store, (void)diag;
	*ret = (struct series){ DEFAULT_ENV, test_names[test->test], DEFAULT_WAY };
	return 0;
}

static int fake_name_command(struct store *store, const struct stored_run *run, const char **ret,
			     struct diag *diag)
{
	(void)store, (void)run, (void)diag;
	*ret = NULL;
	return 0;
}

/* Compares JUDGED with the revisions from 1 to n_candidates. */
static void search(size_t n_candidates, const struct keyset *runs, struct comparisons *ret)
{
	static const struct scan_ops ops = { NULL,       fake_next_env,  fake_scan,        fake_next_shape,
					     fake_probe, fake_name_test, fake_name_command };
	static struct measured_commit candidates[JUDGED];
	for (size_t i = 0; i < n_candidates; i++)
		candidates[i] =
			(struct measured_commit){ .depth = n_candidates - i, .runs.id = (int64_t)i + 1 };

	struct diag diag;
	struct baseline_query query = { JUDGED, { candidates, n_candidates }, runs };
	fake.n_scans = 0;
	assert_int_equal(baseline_search(&ops, NULL, &query, ret, &diag), 0);
}

/* The value of all the runs together. Its pointers are stale. */
static struct value value_in(const struct value_form *form)
{
	AUTO(test_readings_free) struct test_readings readings = { 0 };
	test_readings_load(&readings, &(struct test_runs){ ENV, 1, fake.runs, fake.count },
			   (struct run_subset){ 0 });
	return value_of(&readings, test_readings_find(&readings, "runtime/m"), form, NULL);
}

static void value_is_the_median_of_the_newest_run(void **state)
{
	(void)state;
	RUNS({ { 1 } }, { { 10, 90, 20 } });
	assert_true(value_in(NULL).amount == 20);

	RUNS({ { 10, 11 } });
	assert_true(value_in(NULL).amount == 10.5 && value_in(NULL).whole);
}

static void retries_are_pooled_into_an_odd_number_of_attempts(void **state)
{
	(void)state;
	RUNS({ { 1 } }, { { 120, 121, 900 } }, { { 100 }, .attempt = 1 }, { { 130 }, .attempt = 2 });
	assert_true(value_in(NULL).amount == 121);
	assert_int_equal(value_in(NULL).n_samples, 5);

	add_run((struct fake_run){ { 110 }, .attempt = 3 });
	assert_true(value_in(NULL).amount == 110);
	assert_int_equal(value_in(NULL).n_attempts, 4);
}

static void runs_that_failed_or_lack_the_metric_have_no_part(void **state)
{
	(void)state;
	RUNS({ { 5 } }, { { 6 }, .failed = true }, { { 7 }, .metric = "runtime/other" }, { { 0 } });
	assert_true(value_in(NULL).amount == 5);

	/* The retries of a run that failed are not those of the run before it. */
	RUNS({ { 5 } }, { { 5 }, .attempt = 1 }, { { 6 }, .failed = true }, { { 6 }, .attempt = 1 });
	assert_true(value_in(NULL).amount == 6);

	RUNS({ { 6 }, .failed = true });
	assert_true(isnan(value_in(NULL).amount));
}

static void value_is_taken_in_the_form_that_is_asked_for(void **state)
{
	(void)state;
	RUNS({ { 2 }, .unit = "s" }, { { 9 }, .unit = "bytes" }, { { 7 }, .unit = "s", .user_only = true });
	assert_true(value_in(NULL).amount == 7);
	assert_true(value_in(&(struct value_form){ "ms" }).amount == 2000);

	struct value none = value_in(&(struct value_form){ "joules" });
	assert_true(isnan(none.amount) && none.passed_user_only);
	assert_string_equal(none.passed_unit, "s");
}

static void ghc_notes_are_one_attempt_and_give_way_to_measurements(void **state)
{
	(void)state;
	RUNS({ { 10, 20 }, .counter = COUNTER_GHC }, { { 90 }, .counter = COUNTER_GHC },
	     { { 1 }, .counter = COUNTER_GHC_CI });
	assert_true(value_in(NULL).amount == 20);
	assert_int_equal(value_in(NULL).n_attempts, 1);

	RUNS({ { 5 } }, { { 90 }, .counter = COUNTER_GHC });
	assert_true(value_in(NULL).amount == 5);
}

static void first_repeat_stands_out_at_over_twice_the_others(void **state)
{
	(void)state;
	RUNS({ { 201, 100 } });
	assert_true(value_in(NULL).first_repeat_stands_out);
	RUNS({ { 200, 100, 100 } });
	assert_false(value_in(NULL).first_repeat_stands_out);
	RUNS({ { 100, 900, 100 } });
	assert_false(value_in(NULL).first_repeat_stands_out);
	RUNS({ { 900 } }, { { 100 }, .attempt = 1 });
	assert_false(value_in(NULL).first_repeat_stands_out);
}

/* The same seed gives the same runs, with each sample times factor. */
static void add_random_runs(int seed, int64_t revision, quantity factor)
{
	struct seeded random = seeded_from(seed);
	for (long runs = 1 + nrand48(random.state) % 3; runs > 0; runs--) {
		int attempts = 1 + (int)(nrand48(random.state) % 4);
		for (int attempt = 0; attempt < attempts; attempt++) {
			struct fake_run run = { .revision = revision,
						.attempt = attempt,
						.unit = nrand48(random.state) % 2 ? "ns" : "us" };
			for (long i = nrand48(random.state) % MOST_SAMPLES; i >= 0; i--) {
				double sample = 1000 * exp(seeded_normal(&random));
				run.samples[i] = (double)(factor * (seed % 2 ? ceil(sample) : sample));
			}
			add_run(run);
		}
	}
}

static void same_samples_are_no_change_and_higher_ones_their_factor(void **state)
{
	(void)state;
	for (int seed = 0; seed < TRIALS; seed++) {
		for (int factor = 5; factor <= 6; factor++) {
			AUTO_COMPARISONS struct comparisons found = { 0 };
			fake.count = 0;
			add_random_runs(seed, 1, 5);
			add_random_runs(seed, JUDGED, factor);
			search(1, NULL, &found);

			quantity ratio = found.list.items->actual.value / found.list.items->baseline.value;
			assert_true(factor == 5 ? ratio == 1 : fabsl(ratio - 1.2L) < 1e-14);
		}
	}
}

static void each_series_has_its_own_nearest_baseline(void **state)
{
	AUTO_COMPARISONS struct comparisons found = { 0 };
	(void)state;
	RUNS({ { 1 }, 2, 2 }, { { 2 }, 7, 2 }, { { 3 }, 30, 2, .failed = true },
	     { { 4 }, 40, 2, .user_only = true }, { { 5 }, 90, 1 }, { { 6 }, 90, 3 }, { { 7 }, JUDGED, 1 },
	     { { 8 }, JUDGED, 2 });
	search(90, NULL, &found);

	const struct comparison *a = found.list.items, *b = a + 1, *c = a + 2;
	assert_int_equal(found.list.count, 3);
	assert_true(a->actual.value == 7 && a->baseline.value == 5);
	assert_true(b->actual.value == 8 && b->baseline.value == 2 && b->baseline.passed_user_only);
	assert_int_equal(b->baseline.at->runs.id, 7);
	assert_true(c->actual.state == ACTUAL_MISSING && c->baseline.value == 6);
	assert_int_equal(fake.n_scans, 5); /* JUDGED, 90, and the three at which b has a run that passed */
}

static void older_value_never_stands_in_for_the_actual_one(void **state)
{
	AUTO_COMPARISONS struct comparisons found = { 0 };
	(void)state;
	RUNS({ { 5 }, JUDGED, 1 }, { { 5 }, JUDGED, 1, .failed = true }, { { 5 }, JUDGED, 2 },
	     { { 0 }, JUDGED, 2 });
	search(0, NULL, &found);

	assert_int_equal(found.list.items[0].actual.state, ACTUAL_FAILED);
	assert_int_equal(found.list.items[1].actual.state, ACTUAL_UNMEASURED);
	assert_true(isnan(found.list.items[0].actual.value) && isnan(found.list.items[1].actual.value));
}

static void runs_that_are_not_listed_count_as_absent(void **state)
{
	AUTO_COMPARISONS struct comparisons found = { 0 };
	AUTO_KEYSET struct keyset listed = { 0 };
	(void)state;
	RUNS({ { 1 }, 1, 2 }, { { 2 }, JUDGED, 2 }, { { 3 }, JUDGED, 3 }, { { 4 }, JUDGED, 1 },
	     { { 5 }, JUDGED, 1, .attempt = 1 }, { { 6 }, JUDGED, 1, .failed = true });
	keyset_add_bytes(&listed, &fake.runs[4].id, sizeof(uint64_t), NULL);
	search(1, &listed, &found);

	assert_int_equal(found.list.count, 2);
	assert_true(found.list.items[0].actual.value == 5);
	assert_int_equal(found.list.items[0].actual.n_attempts, 1);
	assert_int_equal(found.list.items[1].actual.state, ACTUAL_MISSING);
	assert_int_equal(found.left_out.count, 2);
	assert_string_equal(found.left_out.items[1].test, "c");
}

/* Asserts the candidates from depth 1 on, oldest first, each as the commit and the id of its runs. */
static void assert_candidates(struct ancestor *ancestors, size_t count, int64_t judged, const char *wanted)
{
	AUTO_CANDIDATES struct candidates candidates = { 0 };
	char text[64] = "";
	candidates_list(&candidates, &(struct ancestry){ .ancestors = { ancestors, count } },
			(struct depth_range){ 1, BASELINE_DEFAULT_DEPTH, judged });
	ARRAY_FOREACH(commit, &candidates.measured)
		snprintf(strchr(text, '\0'), sizeof(text) - strlen(text), " %s%d", commit->commit,
			 (int)commit->runs.id);
	assert_string_equal(text, wanted);
}

static void runs_are_lent_once_to_a_row_of_commits_and_never_while_judged(void **state)
{
	struct ancestor ancestors[] = {
		{ { "head", "x" }, { 1 } },
		{ { "empty", "y" }, .lenders = { { 7 } } },
		{ { "squash", "y" }, .lenders = { { 7 } } },
		{ { "reverted", "x" }, .lenders = { { 1 }, { 8 } } },
		{ { "reworded", "z" }, .lenders = { { 2 } } },
		{ { "measured", "z" }, { 2 } },
		{ { "unmeasured", "w" } },
	};
	(void)state;
	assert_candidates(ancestors, LENGTH(ancestors), 0, " measured2 reverted1 squash7");
	assert_candidates(ancestors, LENGTH(ancestors), 1, " measured2 reverted8 squash7");
	assert_candidates(ancestors, 1, 1, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(value_is_the_median_of_the_newest_run),
		cmocka_unit_test(retries_are_pooled_into_an_odd_number_of_attempts),
		cmocka_unit_test(runs_that_failed_or_lack_the_metric_have_no_part),
		cmocka_unit_test(value_is_taken_in_the_form_that_is_asked_for),
		cmocka_unit_test(ghc_notes_are_one_attempt_and_give_way_to_measurements),
		cmocka_unit_test(first_repeat_stands_out_at_over_twice_the_others),
		cmocka_unit_test(same_samples_are_no_change_and_higher_ones_their_factor),
		cmocka_unit_test(each_series_has_its_own_nearest_baseline),
		cmocka_unit_test(older_value_never_stands_in_for_the_actual_one),
		cmocka_unit_test(runs_that_are_not_listed_count_as_absent),
		cmocka_unit_test(runs_are_lent_once_to_a_row_of_commits_and_never_while_judged),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
