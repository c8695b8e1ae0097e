/* rounds.c: runs a test's two sides, one round at a time, in the most precise way that is true to the test.
 *
 * A shared machine changes speed from one moment to the next, and each core does so by itself. Two runs that
 * share one core get the same speed, so that is how CPU time is compared. But it hides waiting and
 * parallelism, and not every test can bear it. So a round also has a pair in turns, with all cores, for as
 * long as the wall time needs one or the two kinds of pair disagree. A test that fails together, uses
 * several cores or keeps disagreeing goes on in turns alone. One that cannot be started again by its script
 * is started by its suite. */
#include <math.h>
#include <sched.h>

#include "run/run.h"
#include "timing/timed.h"
#include "util/cleanup.h"
#include "util/clock.h"

enum {
	LEAST_CONTROLS = 2,    /* rounds with both kinds of pair */
	DISCORDANT_ROUNDS = 8, /* in a row, which chance gives to fewer than one test in a hundred */
};

/* A side is parallel if it uses so many cores on average, and in sum a little more. */
#define PARALLEL_FROM 1.1
#define PARALLEL_BY_CHANCE 0.2

/* By how much the two kinds of pair must differ to disagree: in their ratio, and in the work that they do. */
#define DISCORD_OF_RATIO 1.03
#define DISCORD_OF_WORK 1.3

/* A run that takes so many times as long as the first, and so much more, is taken to hang. */
#define HANG_FACTOR 10
#define HANG_EXTRA_S 5

/* A run that needs this share of the first one's CPU time, and so much less, has been spared its work. */
#define SPARED_SHARE 0.35
#define SPARED_LEAST_NS (10.0 * NS_PER_MS)

struct stopwatches {
	struct stopwatch sides[N_TIMED_SIDES];
};

static void stopwatches_close(struct stopwatches *stopwatches)
{
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		stopwatch_close(&stopwatches->sides[side]);
}

static bool is_valid(const struct timed_side *side, const struct lap *lap)
{
	return !lap->timed_out && lap->status == side->first.status;
}

static bool is_spared(const struct timed_side *side, const struct lap *lap)
{
	return lap->cpu_ns < fmin(SPARED_SHARE * side->first.cpu_ns, side->first.cpu_ns - SPARED_LEAST_NS);
}

/* A driver's own timeout is not in the script, and the test's own would be too short for a shared core. */
static double choose_timeout_s(const struct timing *timing, const struct timed_test *test, enum side side,
			       bool together)
{
	double own_s = test->sides[side].script.timeout_s;
	if (!together && (own_s > 0 || !timing->pass))
		return own_s;
	double both_ns = test->sides[SIDE_BEFORE].first.wall_ns + test->sides[SIDE_AFTER].first.wall_ns;
	return HANG_FACTOR * both_ns / NS_PER_SECOND + HANG_EXTRA_S;
}

static int run_pair(struct timing *timing, const struct timed_test *test, bool together,
		    struct lap ret[N_TIMED_SIDES], struct diag *diag)
{
	AUTO(stopwatches_close) struct stopwatches running = { 0 };
	const enum side order[] = { test->leader, !test->leader };
	int core = together ? sched_getcpu() : -1;

	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		closep(&timing->logs[side]);
		TRY(timing->logs[side] = spawn_memory_file(NULL, 0, diag));
	}
	for (const enum side *side = order; side < order + LENGTH(order); side++) {
		const struct stopwatch_request request = { &test->sides[*side].script, timing->logs[*side],
							   timing->logs[*side], core,
							   choose_timeout_s(timing, test, *side, together) };
		TRY(stopwatch_start(&running.sides[*side], &request, diag));
		if (!together)
			TRY(stopwatch_read(&running.sides[*side], &ret[*side], diag));
	}
	for (enum side side = 0; together && side < N_TIMED_SIDES; side++)
		TRY(stopwatch_read(&running.sides[side], &ret[side], diag));
	return 0;
}

void timing_give_up(struct timing *timing, struct timed_test *test, enum side side, const struct lap *lap)
{
	test_forget(test);
	test->why = arena_printf(&timing->arena, "%s %s with status %d while it was being timed",
				 side == SIDE_BEFORE ? "the base" : "the test",
				 lap->timed_out ? "timed out" : "failed", lap->status);
	test->run.failed = side == SIDE_AFTER;
	test->run.status = lap->status;
}

static void pair_in_suite(struct timed_test *test)
{
	test_forget(test);
	test->pairing = PAIRING_IN_SUITE;
}

/* Returns whether both sides have run well in the last passes, and gives up on the test if not. */
static bool passed_in_suite(struct timing *timing, struct timed_test *test)
{
	for (enum side side = 0; side < N_TIMED_SIDES && !test->why; side++) {
		const struct timed_side *one = &test->sides[side];
		if (!one->ran_in_suite) {
			test_forget(test);
			test->why = "it does not run again when its suite does, so it cannot be repeated";
		} else if (one->failed_in_suite) {
			timing_give_up(timing, test, side, &one->in_suite);
		}
		test->spared |= !test->why && is_spared(one, &one->in_suite);
	}
	return !test->why;
}

static int pass_both(struct timing *timing, enum side leader, struct timed_test *only, struct diag *diag)
{
	TRY(timing->pass(timing, leader, only, diag));
	return timing->pass(timing, !leader, only, diag);
}

static void add_turn(struct timed_test *test, const struct lap *before, const struct lap *after)
{
	tally_add(&test->in_turns[CLOCK_CPU], before->cpu_ns, after->cpu_ns);
	tally_add(&test->in_turns[CLOCK_WALL], before->wall_ns, after->wall_ns);
}

/* One pass on each side gives a pair to every test that needs its suite. */
static int take_round_in_suite(struct timing *timing, enum side leader, struct diag *diag)
{
	TRY(pass_both(timing, leader, NULL, diag));
	ARRAY_FOREACH(test, &timing->tests) {
		if (test->pairing != PAIRING_IN_SUITE || !test_is_unclear(test) ||
		    !passed_in_suite(timing, test))
			continue;
		add_turn(test, &test->sides[SIDE_BEFORE].in_suite, &test->sides[SIDE_AFTER].in_suite);
		test->n_rounds++;
		test_decide(test, timing->n_series);
	}
	return 0;
}

/* The test's script did far less work than its first run. If its suite makes it do that work again, the suite
 * prepares something for it. Otherwise the first run has filled a cache. */
static int look_into_spared_work(struct timing *timing, struct timed_test *test, struct diag *diag)
{
	if (!timing->pass) {
		test->spared = true;
		return 0;
	}
	TRY(pass_both(timing, test->leader, test, diag));
	if (passed_in_suite(timing, test) && !test->spared)
		pair_in_suite(test);
	return 0;
}

/* Returns 1 if the laps are a pair of the test. Otherwise the test has been given up, or left to its suite.
 */
static int take_turn(struct timing *timing, struct timed_test *test, struct lap laps[N_TIMED_SIDES],
		     struct diag *diag)
{
	TRY(run_pair(timing, test, false, laps, diag));
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		struct timed_side *one = &test->sides[side];
		if (!is_valid(one, &laps[side]) && timing->pass)
			pair_in_suite(test);
		else if (!is_valid(one, &laps[side]))
			timing_give_up(timing, test, side, &laps[side]);
		else if (!test->spared && is_spared(one, &laps[side]))
			TRY(look_into_spared_work(timing, test, diag));
		if (test->why || test->pairing == PAIRING_IN_SUITE)
			return 0;
		one->parallelism_sum += laps[side].parallelism;
		test->waits |= !laps[side].never_waited;
	}

	test->n_turns++;
	add_turn(test, &laps[SIDE_BEFORE], &laps[SIDE_AFTER]);
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		if (test->sides[side].parallelism_sum >
		    PARALLEL_FROM * (double)test->n_turns + PARALLEL_BY_CHANCE)
			test->pairing = PAIRING_IN_TURNS;
	return 1;
}

/* A bit for each way in which the two pairs of a round disagree. */
static unsigned find_discord(const struct lap *together, const struct lap *alone)
{
	double before = alone[SIDE_BEFORE].cpu_ns / together[SIDE_BEFORE].cpu_ns;
	double after = alone[SIDE_AFTER].cpu_ns / together[SIDE_AFTER].cpu_ns;
	double ratio = after / before, work = sqrt(after * before);
	return (ratio > DISCORD_OF_RATIO) | (ratio < 1 / DISCORD_OF_RATIO) << 1 |
	       (work > DISCORD_OF_WORK) << 2 | (work < 1 / DISCORD_OF_WORK) << 3;
}

/* The wall time of a side is its CPU time together, which is precise, and what it waited when it ran alone.
 */
static double wall_of(const struct lap *together, const struct lap *alone)
{
	double waited_ns = alone->wall_ns - alone->cpu_ns;
	return waited_ns >= 0 ? together->cpu_ns + waited_ns
			      : together->cpu_ns * alone->wall_ns / alone->cpu_ns;
}

static int take_together(struct timing *timing, struct timed_test *test, const struct lap *alone,
			 struct diag *diag)
{
	struct lap laps[N_TIMED_SIDES];
	const struct lap *before = &laps[SIDE_BEFORE], *after = &laps[SIDE_AFTER];

	TRY(run_pair(timing, test, true, laps, diag));
	if (!is_valid(&test->sides[SIDE_BEFORE], before) || !is_valid(&test->sides[SIDE_AFTER], after)) {
		test->pairing = PAIRING_IN_TURNS;
		return 0;
	}
	test->waits |= !before->never_waited || !after->never_waited;
	tally_add(&test->together[CLOCK_CPU], before->cpu_ns, after->cpu_ns);
	if (alone)
		tally_add(&test->together[CLOCK_WALL], wall_of(before, &alone[SIDE_BEFORE]),
			  wall_of(after, &alone[SIDE_AFTER]));
	else if (!test->waits)
		tally_add(&test->together[CLOCK_WALL], before->cpu_ns, after->cpu_ns);

	if (alone)
		test->discord = (test->n_rounds == 0 ? ~0U : test->discord) & find_discord(laps, alone);
	if (test->discord && test->n_rounds + 1 >= DISCORDANT_ROUNDS)
		test->pairing = PAIRING_IN_TURNS;
	return 0;
}

static bool needs_turn(const struct timed_test *test)
{
	return test->pairing == PAIRING_IN_TURNS || test->n_rounds < LEAST_CONTROLS || test->discord ||
	       (test->waits && !test->together[CLOCK_WALL].n_deciding);
}

int timing_take_round(struct timing *timing, struct timed_test *test, struct diag *diag)
{
	struct lap alone[N_TIMED_SIDES];
	bool has_turn = needs_turn(test);

	/* Each side leads one of every two rounds, and chance says which, so that no rhythm favours a side.
	 */
	test->leader = test->n_rounds % 2 ? !test->leader : run_new_id() % N_TIMED_SIDES;
	if (test->pairing == PAIRING_IN_SUITE)
		return take_round_in_suite(timing, test->leader, diag);

	int is_pair = has_turn ? take_turn(timing, test, alone, diag) : 1;
	if (is_pair <= 0)
		return is_pair;
	if (test->pairing == PAIRING_TOGETHER)
		TRY(take_together(timing, test, has_turn ? alone : NULL, diag));
	test->n_rounds++;
	if (!test->discord || test->pairing != PAIRING_TOGETHER)
		test_decide(test, timing->n_series);
	return 0;
}

/* Another test, or another way of this one, may have overwritten what its set-up made. */
int timing_visit(struct timing *timing, struct timed_test *test, struct diag *diag)
{
	bool has_setup =
		test->sides[SIDE_BEFORE].script.has_setup || test->sides[SIDE_AFTER].script.has_setup;
	if (!has_setup || test->pairing == PAIRING_IN_SUITE || timing->tests.count == 1)
		return 0;
	TRY(pass_both(timing, test->leader, test, diag));
	passed_in_suite(timing, test);
	return 0;
}
