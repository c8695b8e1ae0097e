/* breakdown.c: takes the rounds of a breakdown. They are those of any paired timing, so a test is paired in
 * the way that is true to it, and only the rule for stopping differs. */
#include <math.h>

#include "timing/census.h"
#include "timing/timed.h"
#include "util/clock.h"
#include "util/text.h"

enum {
	DEFAULT_BUDGET_S = 10,
	LEAST_PAIRS = 4, /* whatever the budget; fewer give too wide an interval to tell anything */
	LEAST_PAIRS_TO_STOP = 8,
	MOST_PAIRS = 1000,
	LAPS_IN_A_ROUND = 2 /* of each side, at most */
};

/* A change is known well once its interval is this share of it wide, and it has added up to so much over the
 * pairs that a profiler has some hundreds of samples of it. */
#define GOOD_WIDTH 0.25
#define GOOD_SUM_NS (200.0 * NS_PER_MS)

static struct lap join_laps(const struct timed_test *test, const struct round *round, enum side side)
{
	const struct lap *alone = &round->alone[side];
	struct lap lap = test_pairing(test) == PAIRING_TOGETHER ? round->together[side] : *alone;

	if (test->pairing == PAIRING_IN_SUITE) {
		lap.parallelism = 1;
	} else if (alone->cpu_ns > 0) {
		lap.parallelism = alone->parallelism;
		lap.wall_ns = alone->wall_ns + (lap.cpu_ns - alone->cpu_ns) / lap.parallelism;
		lap.brief_ns = alone->brief_ns;
	} else {
		/* A round has no pair in turns only while the test is one thread that never waits. */
		lap.parallelism = 1;
		lap.wall_ns = lap.cpu_ns;
		lap.brief_ns = lap.cpu_ns < (double)census_tick_ns() ? lap.cpu_ns : 0;
	}
	return lap;
}

static void list_pairs(const struct timed_test *test, struct pairs *pairs)
{
	pairs->list.count = 0;
	pairs->pairing = test_pairing(test);
	pairs->tick_ns = (double)census_tick_ns();
	ARRAY_FOREACH(round, &test->rounds) {
		const struct pair pair = { { join_laps(test, round, SIDE_BEFORE),
					     join_laps(test, round, SIDE_AFTER) } };
		if (pair.laps[SIDE_BEFORE].cpu_ns > 0)
			ARRAY_PUSH(&pairs->list, pair);
	}
}

/* A clock that has moved far less than the other need not be known better than that one. */
static bool is_known_well(const struct pairs *pairs)
{
	double largest_ns = 0, widest_ns = 0;
	if (pairs->list.count < LEAST_PAIRS_TO_STOP || pairs->list.count % 2)
		return false;
	for (enum clock clock = 0; clock < N_CLOCKS; clock++) {
		struct estimate whole = parts_of(pairs, clock).changes[PART_WHOLE];
		largest_ns = fmax(largest_ns, fabs(whole.ns));
		widest_ns = fmax(widest_ns, whole.high_ns - whole.low_ns);
	}
	return widest_ns <= GOOD_WIDTH * largest_ns && largest_ns * (double)pairs->list.count >= GOOD_SUM_NS;
}

/* The test's other phase may have run along with it, or the tests that it needs. */
static struct timed_test *single_out(struct timing *timing)
{
	const struct breakdown *breakdown = timing->request->breakdown;
	struct timed_test *found = NULL;
	ARRAY_FOREACH(test, &timing->tests) {
		if (!found && text_equal(test->run.test, breakdown->test) &&
		    text_equal(test->phase, breakdown->phase))
			found = test;
		else
			test->why = "it is not asked for";
	}
	return found;
}

static int take_rounds(struct timing *timing, struct timed_test *test, struct diag *diag)
{
	struct breakdown *breakdown = timing->request->breakdown;
	const struct pairs *pairs = &breakdown->pairs;
	double budget_s = timing->request->budget_s;
	double budget_ns = (budget_s > 0 ? budget_s : DEFAULT_BUDGET_S) * NS_PER_SECOND;
	double first_ns = test->sides[SIDE_BEFORE].first.cpu_ns + test->sides[SIDE_AFTER].first.cpu_ns;

	breakdown->is_benchmark = conditions_have(test->run.machine.conditions, TAG_ITERATIONS);
	TRY(timing_visit(timing, test, diag));
	TRY(breakdown->start(breakdown->context, fmax(budget_ns, LEAST_PAIRS * LAPS_IN_A_ROUND * first_ns),
			     diag));
	int64_t started_ns = clock_monotonic_ns();
	while (!test->why && pairs->list.count < MOST_PAIRS && !is_known_well(pairs) &&
	       (pairs->list.count < LEAST_PAIRS || (double)(clock_monotonic_ns() - started_ns) < budget_ns)) {
		timing_show_progress(timing, test, 0, 0);
		TRY(timing_take_round(timing, test, diag));
		list_pairs(test, &breakdown->pairs);
	}
	progress_clear(&timing->progress);
	return 0;
}

int timing_break_down(struct timing *timing, struct diag *diag)
{
	struct breakdown *breakdown = timing->request->breakdown;
	struct timed_test *test = single_out(timing);

	if (!test)
		return diag_fail(diag, -ENODATA, NULL, "there is no such test to time");
	if (!test->why)
		TRY(take_rounds(timing, test, diag));
	if (test->why)
		return diag_fail(diag, -ENOEXEC, NULL, "%s", test->why);
	return breakdown->finish(breakdown->context, diag);
}
