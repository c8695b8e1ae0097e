/* timing.c: shares the budget out. Every test first gets the few pairs that settle a clear case. What is left
 * of the budget then goes, in equal parts, to the tests that are still unclear. */
#include <math.h>
#include <sys/param.h>

#include "plan/selection.h"
#include "timing/timed.h"
#include "util/cleanup.h"
#include "util/clock.h"

enum {
	LEAST_ROUNDS = 2, /* that give an interval, and are taken whatever the budget */
	FIRST_ROUNDS = 10,
	DEFAULT_BUDGET_S = 30,
};

static double now_s(void)
{
	return (double)clock_monotonic_ns() / NS_PER_SECOND;
}

int timing_open(struct timing *timing, const struct timing_request *request, struct diag *diag)
{
	AUTO_SELECTION struct selection selection = { 0 };
	*timing = (struct timing){ .request = request, .logs = { -1, -1 } };
	TRY(selection_open(&selection, request->plan, diag));

	/* The other shards are taken to have as many tests as this one. */
	timing->n_series = N_CLOCKS * MAX(selection.n_shards, 1);
	return 0;
}

void timing_show_progress(struct timing *timing, const struct timed_test *test, size_t done, size_t total)
{
	char label[256];
	snprintf(label, sizeof(label), "Timing %.200s, pair %zu", test->run.test ?: "the commands",
		 test->n_rounds + 1);
	progress_show(&timing->progress, done, total, label);
}

static size_t count_unclear(struct timing *timing, const struct timed_test *from)
{
	size_t count = 0;
	ARRAY_FOREACH(test, &timing->tests)
		count += test >= from && test_is_unclear(test);
	return count;
}

/* Takes rounds until the test is clear, has had so many, or has used its part of the time that is left. */
static int visit(struct timing *timing, struct timed_test *test, size_t most_rounds, double deadline_s,
		 struct diag *diag)
{
	size_t n_clear = timing->tests.count - count_unclear(timing, timing->tests.items);
	double until_s = now_s() + (deadline_s - now_s()) / (double)count_unclear(timing, test);

	/* With no time left, the rounds that must be taken are the shorter ones. */
	if (test->n_rounds == 0 && now_s() >= deadline_s)
		test->pairing = MAX(test->pairing, PAIRING_IN_TURNS);
	TRY(timing_visit(timing, test, diag));
	while (test_is_unclear(test) && test->n_rounds < most_rounds) {
		timing_show_progress(timing, test, n_clear,
				     timing->tests.count > 1 ? timing->tests.count : 0);
		TRY(timing_take_round(timing, test, diag));
		if (test->n_rounds >= LEAST_ROUNDS && now_s() >= until_s)
			break;
	}
	return 0;
}

static int visit_all(struct timing *timing, size_t most_rounds, double deadline_s, struct diag *diag)
{
	ARRAY_FOREACH(test, &timing->tests)
		if (test_is_unclear(test) && (test->n_rounds < LEAST_ROUNDS || now_s() < deadline_s))
			TRY(visit(timing, test, most_rounds, deadline_s, diag));
	return 0;
}

static void choose_pairing(struct timed_test *test)
{
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		const struct plan *script = &test->sides[side].script;
		enum pairing needed = script->driver.count == 0 || test->is_installed ? PAIRING_IN_SUITE
				      : script->in_turns                              ? PAIRING_IN_TURNS
										      : PAIRING_TOGETHER;
		test->pairing = MAX(test->pairing, needed);
	}
}

static void find_windows(struct timing *timing, struct timed_test *test)
{
	struct window_rules *rules = timing->request->windows;
	for (enum clock clock = 0; clock < N_CLOCKS; clock++) {
		const struct series series = { test->run.env, test->run.test, test->run.way,
					       test_metric(test, clock, &timing->arena) };
		test->windows[clock] = window_rules_find(rules, &series);
		if (!window_rules_match(rules, &series))
			test->windows[clock] =
				window_rules_fit(rules, test->windows[clock], series.metric,
						 conditions_scale(test->run.machine.conditions));
	}
}

int timing_run(struct timing *timing, struct diag *diag)
{
	const struct timing_request *request = timing->request;
	double started_s = now_s();
	double deadline_s = request->budget_s > 0 ? started_s + request->budget_s : INFINITY;

	ARRAY_FOREACH(test, &timing->tests)
		choose_pairing(test);
	if (request->breakdown)
		return timing_break_down(timing, diag);
	timing->n_series *= timing->tests.count;
	ARRAY_FOREACH(test, &timing->tests)
		find_windows(timing, test);

	TRY(visit_all(timing, FIRST_ROUNDS, deadline_s, diag));
	if (isinf(deadline_s))
		deadline_s = now_s() + fmax(DEFAULT_BUDGET_S, now_s() - started_s);
	while (now_s() < deadline_s && count_unclear(timing, timing->tests.items) > 0)
		TRY(visit_all(timing, SIZE_MAX, deadline_s, diag));
	progress_clear(&timing->progress);

	ARRAY_FOREACH(test, &timing->tests) {
		if (test->gives_no_run)
			continue;
		struct run run = test_finish(test, request->against, timing->n_series, &timing->arena);
		TRY(request->sink.take(request->sink.context, &run, diag));
	}
	return 0;
}

void timing_free(struct timing *timing)
{
	progress_clear(&timing->progress);
	ARRAY_FOREACH(test, &timing->tests) {
		test_forget(test);
		for (enum side side = 0; side < N_TIMED_SIDES; side++) {
			plan_free(&test->sides[side].script);
			keyset_free(&test->sides[side].code);
		}
	}
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		closep(&timing->logs[side]);
	array_free(&timing->tests);
	arena_free(&timing->arena);
}
