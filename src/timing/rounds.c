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
#include "timing/placement.h"
#include "timing/timed.h"
#include "util/cleanup.h"
#include "util/clock.h"

enum {
	LEAST_CONTROLS = 2,    /* rounds with both kinds of pair */
	MOST_FAILURES = 2,     /* in a row, of a script that its suite could start instead */
	DISCORDANT_ROUNDS = 8, /* in a row, which chance gives to fewer than one test in a hundred */
};

/* A side is parallel if its laps are so on average, and in sum by so much more. */
#define PARALLEL_BY_CHANCE 0.2

/* By how much the two kinds of pair must differ to disagree: in their ratio, and in the work that they do. */
#define DISCORD_OF_RATIO 1.03
#define DISCORD_OF_WORK 1.3

/* A run that a suite starts costs up to this much more than one from its script. */
#define SUITE_EXTRA_NS (2.0 * NS_PER_MS)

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

static int make_request(struct timing *timing, const struct timed_test *test, enum side side, int core,
			struct stopwatch_request *ret, struct diag *diag)
{
	int *log = &timing->logs[side];
	closep(log);
	TRY(*log = spawn_memory_file(NULL, 0, diag));
	*ret = (struct stopwatch_request){ &test->sides[side].script, *log, *log, core,
					   choose_timeout_s(timing, test, side, core >= 0) };
	return 0;
}

/* The first turns also show which code each side runs. */
static int run_turns(struct timing *timing, struct timed_test *test, struct lap ret[N_TIMED_SIDES],
		     struct diag *diag)
{
	for (enum side i = 0; i < N_TIMED_SIDES; i++) {
		enum side side = i ^ test->leader;
		AUTO(stopwatch_close) struct stopwatch stopwatch = { 0 };
		AUTO_CLOSE int code_report = -1;
		struct stopwatch_request request;

		TRY(make_request(timing, test, side, -1, &request, diag));
		if (test->n_turns < LEAST_CONTROLS)
			TRY(request.code_report = code_report = spawn_memory_file(NULL, 0, diag));
		TRY(stopwatch_start(&stopwatch, &request, diag));
		TRY(stopwatch_read(&stopwatch, &ret[side], diag));
		if (code_report >= 0)
			placement_collect(code_report, &test->sides[side].code);
	}
	return 0;
}

static int run_together(struct timing *timing, const struct timed_test *test, struct lap ret[N_TIMED_SIDES],
			struct diag *diag)
{
	AUTO(stopwatches_close) struct stopwatches running = { 0 };
	struct stopwatch_request requests[N_TIMED_SIDES];
	int core = sched_getcpu();

	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		TRY(make_request(timing, test, side, core, &requests[side], diag));
	for (enum side i = 0; i < N_TIMED_SIDES; i++)
		TRY(stopwatch_start(&running.sides[i ^ test->leader], &requests[i ^ test->leader], diag));
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		TRY(stopwatch_read(&running.sides[side], &ret[side], diag));
	return 0;
}

void timing_give_up(struct timing *timing, struct timed_test *test, enum side side, const struct lap *lap)
{
	test_forget(test);
	const char *how = lap->timed_out ? "timed out"
					 : arena_printf(&timing->arena, "failed with status %d", lap->status);
	if (timing->pass)
		test->why = arena_printf(
			&timing->arena, "when it was to be timed, it %s %s", how,
			side == SIDE_BEFORE ? "at the base"
					    : "in a fresh copy of your tracked files, but not at the base");
	else
		test->why = arena_printf(&timing->arena, "the command %s %s",
					 side == SIDE_BEFORE ? "before" : "after", how);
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
		if (one->outcome == OUTCOME_UNKNOWN) {
			test_forget(test);
			test->why = "it does not run again when its suite does, so it cannot be repeated";
		} else if (one->outcome == OUTCOME_FAILED) {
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

static void keep_round(const struct timing *timing, struct timed_test *test, const struct round *round)
{
	if (timing->request->breakdown)
		ARRAY_PUSH(&test->rounds, *round);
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
		const struct round round = { { test->sides[SIDE_BEFORE].in_suite,
					       test->sides[SIDE_AFTER].in_suite } };
		add_turn(test, &round.alone[SIDE_BEFORE], &round.alone[SIDE_AFTER]);
		keep_round(timing, test, &round);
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

/* In a suite, a failure may be chance, or show that the test needs its suite. */
static void bear_failure(struct timing *timing, struct timed_test *test, enum side side,
			 const struct lap *lap)
{
	if (!timing->pass)
		timing_give_up(timing, test, side, lap);
	else if (++test->n_failures >= MOST_FAILURES || lap->timed_out)
		pair_in_suite(test);
}

/* Returns 1 if the laps are a pair of the test, and 0 if they count for nothing. */
static int take_turn(struct timing *timing, struct timed_test *test, struct lap laps[N_TIMED_SIDES],
		     struct diag *diag)
{
	TRY(run_turns(timing, test, laps, diag));
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		struct timed_side *one = &test->sides[side];
		if (!is_valid(one, &laps[side])) {
			bear_failure(timing, test, side, &laps[side]);
			return 0;
		}
		if (!test->spared && is_spared(one, &laps[side]))
			TRY(look_into_spared_work(timing, test, diag));
		if (test->why || test->pairing == PAIRING_IN_SUITE)
			return 0;
		one->parallelism_sum += laps[side].parallelism;
		test->waits |= !laps[side].never_waited;
	}

	test->n_failures = 0;
	test->n_turns++;
	add_turn(test, &laps[SIDE_BEFORE], &laps[SIDE_AFTER]);
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		if (test->sides[side].parallelism_sum >
		    PARALLEL_FROM * (double)test->n_turns + PARALLEL_BY_CHANCE)
			test->pairing = PAIRING_IN_TURNS;
	return 1;
}

/* Two bits: for a quotient that is over the limit, and for one that is as far under 1. */
static unsigned discord_of(double quotient, double limit)
{
	return (quotient > limit) | (quotient < 1 / limit) << 1;
}

/* A bit for each way in which two pairs disagree on CPU time. */
static unsigned find_discord(const struct lap *one, const struct lap *other)
{
	double before = other[SIDE_BEFORE].cpu_ns / one[SIDE_BEFORE].cpu_ns;
	double after = other[SIDE_AFTER].cpu_ns / one[SIDE_AFTER].cpu_ns;
	return discord_of(after / before, DISCORD_OF_RATIO) |
	       discord_of(sqrt(after * before), DISCORD_OF_WORK) << 2;
}

/* The same for the test's usual pair and the last one that its suite ran, and for their wall times too. */
static unsigned find_discord_with_suite(const struct timed_test *test, const struct lap *usual)
{
	const struct lap laps[] = { test->sides[SIDE_BEFORE].in_suite, test->sides[SIDE_AFTER].in_suite };
	double walls = laps[SIDE_AFTER].wall_ns / usual[SIDE_AFTER].wall_ns /
		       (laps[SIDE_BEFORE].wall_ns / usual[SIDE_BEFORE].wall_ns);
	bool is_near = true;
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		is_near &= fabs(laps[side].wall_ns - usual[side].wall_ns) < SUITE_EXTRA_NS;
	return is_near ? 0 : find_discord(usual, laps) | discord_of(walls, DISCORD_OF_RATIO) << 4;
}

/* A set-up may do more than make the test's files: it may empty a cache, or write to a path that both sides
 * share. So the scripts are trusted only once they agree with a pair that has had its set-up. */
static int confirm_with_suite(struct timing *timing, struct timed_test *test, struct diag *diag)
{
	struct lap usual[N_TIMED_SIDES];
	test_usual_laps(test, usual);

	unsigned discord = find_discord_with_suite(test, usual);
	for (int round = 1; discord && round < DISCORDANT_ROUNDS; round++) {
		TRY(pass_both(timing, round % N_TIMED_SIDES, test, diag));
		discord &= passed_in_suite(timing, test) ? find_discord_with_suite(test, usual) : 0;
	}
	if (discord)
		pair_in_suite(test);
	return 0;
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
			 struct lap laps[N_TIMED_SIDES], struct diag *diag)
{
	const struct lap *before = &laps[SIDE_BEFORE], *after = &laps[SIDE_AFTER];

	TRY(run_together(timing, test, laps, diag));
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

static bool needs_turn(struct timed_test *test)
{
	return test->pairing == PAIRING_IN_TURNS || test->n_rounds < LEAST_CONTROLS || test->discord ||
	       (test->waits && test_wants_pairs(test, CLOCK_WALL));
}

static bool has_setup(const struct timed_test *test)
{
	return test->sides[SIDE_BEFORE].script.has_setup || test->sides[SIDE_AFTER].script.has_setup;
}

int timing_take_round(struct timing *timing, struct timed_test *test, struct diag *diag)
{
	struct round round = { 0 };
	bool has_turn = needs_turn(test);

	/* Each side leads one of every two rounds, and chance says which, so that no rhythm favours a side.
	 */
	test->leader = test->n_rounds % 2 ? !test->leader : run_new_id() % N_TIMED_SIDES;
	if (test->pairing == PAIRING_IN_SUITE)
		return take_round_in_suite(timing, test->leader, diag);

	placement_shuffle(&test->sides[SIDE_BEFORE].code, &test->sides[SIDE_AFTER].code);
	int is_pair = has_turn ? take_turn(timing, test, round.alone, diag) : 1;
	if (is_pair <= 0)
		return is_pair;
	if (test->pairing == PAIRING_TOGETHER)
		TRY(take_together(timing, test, has_turn ? round.alone : NULL, round.together, diag));
	keep_round(timing, test, &round);
	test->n_rounds++;
	if (!test->discord || test->pairing != PAIRING_TOGETHER)
		test_decide(test, timing->n_series);
	return test->n_rounds == LEAST_CONTROLS && has_setup(test) ? confirm_with_suite(timing, test, diag)
								   : 0;
}

/* Another test, or another way of this one, may have overwritten what its set-up made. */
int timing_visit(struct timing *timing, struct timed_test *test, struct diag *diag)
{
	if (!has_setup(test) || test->pairing == PAIRING_IN_SUITE || timing->tests.count == 1)
		return 0;
	TRY(pass_both(timing, test->leader, test, diag));
	passed_in_suite(timing, test);
	return 0;
}
