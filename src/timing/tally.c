/* tally.c: counts a test's pairs, says when they are enough, and makes its run of them. A verdict is settled
 * by the pairs that there were when it first became clear, and only those are stored, so that check finds
 * the same verdict again. */
#include <math.h>

#include "stats/basic.h"
#include "timing/timed.h"
#include "util/clock.h"

enum {
	LEAST_PAIRS = 6,
	MOST_PAIRS = 1000,
	MOST_AFTER_A_FAILURE = 40, /* the other clock then only completes the report */
};

/* More digits would only make the notes longer. */
#define RATIO_PRECISION 1e6

void tally_add(struct tally *tally, double before_ns, double after_ns)
{
	ARRAY_PUSH(&tally->ratios, fmax(round(after_ns / before_ns * RATIO_PRECISION), 1) / RATIO_PRECISION);
	ARRAY_PUSH(&tally->before_ns, before_ns);
}

static size_t count_used(const struct tally *tally)
{
	return tally->n_deciding ?: tally->ratios.count;
}

static double usual_before_ns(const struct tally *tally)
{
	AUTO_ARENA struct arena arena = { 0 };
	size_t count = count_used(tally);
	if (count == 0)
		return NAN;
	return (double)roundl(
		stats_median(arena_copy(&arena, tally->before_ns.items, count, sizeof(quantity)), count));
}

enum pairing test_pairing(const struct timed_test *test)
{
	return test->pairing == PAIRING_TOGETHER && test->discord ? PAIRING_IN_TURNS : test->pairing;
}

struct tally *test_tallies(struct timed_test *test)
{
	return test_pairing(test) == PAIRING_TOGETHER ? test->together : test->in_turns;
}

void test_usual_laps(struct timed_test *test, struct lap ret[N_TIMED_SIDES])
{
	double before[N_CLOCKS], after[N_CLOCKS];
	for (enum clock clock = 0; clock < N_CLOCKS; clock++) {
		const struct tally *tally = &test_tallies(test)[clock];
		before[clock] = usual_before_ns(tally);
		after[clock] =
			before[clock] * exp(ratio_estimate(tally->ratios.items, tally->ratios.count).centre);
	}
	ret[SIDE_BEFORE] = (struct lap){ .cpu_ns = before[CLOCK_CPU], .wall_ns = before[CLOCK_WALL] };
	ret[SIDE_AFTER] = (struct lap){ .cpu_ns = after[CLOCK_CPU], .wall_ns = after[CLOCK_WALL] };
}

void test_decide(struct timed_test *test, size_t n_series)
{
	for (enum clock clock = 0; clock < N_CLOCKS; clock++) {
		struct tally *tally = &test_tallies(test)[clock];
		size_t count = tally->ratios.count;

		/* In an even number of pairs, each side has led as often as the other. */
		if (tally->n_deciding || count < LEAST_PAIRS || count % 2 || !test->windows[clock] ||
		    test->windows[clock]->kind->never_fails)
			continue;
		struct ratio_estimate ratio = ratio_estimate(tally->ratios.items, count);
		struct window_outcome outcome =
			window_judge_paired(test->windows[clock], usual_before_ns(tally), &ratio, n_series);
		tally->n_deciding = outcome.verdict == VERDICT_INCONCLUSIVE ? 0 : count;
		tally->fails = !outcome.pass;
	}
}

bool test_wants_pairs(struct timed_test *test, enum clock clock)
{
	if (!test->windows[clock])
		return true;
	const struct tally *tallies = test_tallies(test);
	bool has_failed = tallies[CLOCK_CPU].fails || tallies[CLOCK_WALL].fails;
	size_t most = test->windows[clock]->kind->never_fails ? LEAST_PAIRS
		      : has_failed                            ? MOST_AFTER_A_FAILURE
							      : MOST_PAIRS;
	return !tallies[clock].n_deciding && tallies[clock].ratios.count < most;
}

bool test_is_unclear(struct timed_test *test)
{
	return !test->why && (test_wants_pairs(test, CLOCK_CPU) || test_wants_pairs(test, CLOCK_WALL));
}

void test_forget(struct timed_test *test)
{
	for (enum clock clock = 0; clock < N_CLOCKS; clock++) {
		struct tally *tallies[] = { &test->together[clock], &test->in_turns[clock] };
		for (size_t i = 0; i < LENGTH(tallies); i++) {
			array_free(&tallies[i]->ratios);
			array_free(&tallies[i]->before_ns);
			*tallies[i] = (struct tally){ 0 };
		}
	}
	array_free(&test->rounds);
	test->n_rounds = 0;
}

const char *test_metric(const struct timed_test *test, enum clock clock, struct arena *arena)
{
	return arena_printf(arena, "%s/%s", test->phase,
			    clock == CLOCK_CPU ? PAIRED_CPU_TIME : PAIRED_WALL_TIME);
}

struct run test_finish(struct timed_test *test, const char *against, size_t n_series, struct arena *arena)
{
	const struct tally *tallies = test_tallies(test);
	struct reading *readings = arena_alloc(arena, N_CLOCKS, sizeof(*readings));
	for (enum clock clock = 0; clock < N_CLOCKS; clock++)
		readings[clock] = (struct reading){
			.metric = test_metric(test, clock, arena),
			.state = test->why ? READING_UNMEASURED : READING_COUNTED,
			.why = test->why,
			.samples = tallies[clock].ratios.items,
			.n_samples = count_used(&tallies[clock]),
		};

	const struct paired_tags tags = {
		.against = against,
		.n_series = n_series,
		.cpu_ns = usual_before_ns(&tallies[CLOCK_CPU]),
		.wall_ns = usual_before_ns(&tallies[CLOCK_WALL]),
		.added_ns = test->added_ns,
		.pairing = test_pairing(test),
		.spared = test->spared,
	};
	struct run run = test->run;
	run.id = run_new_id();
	run.time_ms = clock_unix_ms();
	run.counter = PAIRED_COUNTER;
	run.machine.conditions = paired_tags_add(run.machine.conditions, &tags, arena);
	run.readings = readings;
	run.n_readings = N_CLOCKS;
	return run;
}
