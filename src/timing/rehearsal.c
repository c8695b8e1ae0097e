/* rehearsal.c: paired timing of a suite. A rehearsal is a pass of the suite in which nothing is counted or
 * stored. The first one on each side builds the checkout, warms the caches, and shows which tests there are
 * and how the suite starts each. Later ones run a test's set-up again, or time the tests that only their
 * suite can start. */
#include <math.h>

#include "plan/selection.h"
#include "run/run.h"
#include "run/script.h"
#include "timing/timed.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

enum {
	ATTEMPTS = 4 /* for a test that fails, since timing runs a flaky one often enough to see that */
};

struct rehearsals {
	struct timing timing;
	const struct timed_checkouts *checkouts;
	struct keyset names[N_TIMED_SIDES]; /* the phase and key of each test, indexed like the tests */
	bool needs_all;                     /* some test fails unless the whole suite runs around it */

	/* Of the pass in hand. */
	enum side side;
	int64_t from_ns;
	bool is_first;
	char *folder;
};

static void rehearsals_free(struct rehearsals *rehearsals)
{
	timing_free(&rehearsals->timing);
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		keyset_free(&rehearsals->names[side]);
	file_remove_scratch(&rehearsals->folder);
}

static double sample_of(const struct run *run, const char *name)
{
	for (size_t i = 0; i < run->n_readings; i++)
		if (run->readings[i].n_samples > 0 && text_equal(metric_name(run->readings[i].metric), name))
			return (double)run->readings[i].samples[0];
	return 0;
}

/* A suite takes no census, so any of the user time may be that of brief processes. */
static struct lap lap_of(const struct run *run, int64_t pass_from_ns)
{
	return (struct lap){
		.status = run->status,
		.timed_out = run->failed && run->status == RUN_TIMED_OUT,
		.cpu_ns = fmax(sample_of(run, "user-time") + sample_of(run, "system-time"), 1),
		.wall_ns = fmax(sample_of(run, "wall-time"), 1),
		.kernel_ns = sample_of(run, "system-time"),
		.brief_ns = sample_of(run, "user-time"),
		.from_ns = pass_from_ns,
		.until_ns = clock_monotonic_ns(),
	};
}

static const char *phase_of(const struct run *run)
{
	return run_is_of_compilation(run) ? PHASE_COMPILE : PHASE_RUN;
}

static void add_test(struct rehearsals *rehearsals, const struct run *run)
{
	struct arena *arena = &rehearsals->timing.arena;
	struct timed_test test = { *run, phase_of(run) };
	const char *names[] = { [SIDE_BEFORE] = run->test, [SIDE_AFTER] = run->test };

	ARRAY_FOREACH(rename, &rehearsals->checkouts->renames)
		if (text_equal(rename->to, run->test))
			names[SIDE_BEFORE] = rename->from;
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		test.sides[side].key = selection_key(names[side], run->way, arena);
		keyset_add(&rehearsals->names[side],
			   arena_printf(arena, "%s %s", test.phase, test.sides[side].key), NULL);
	}

	run_keep_texts(&test.run, arena);
	test.run.failed = false;
	test.company = conditions_get(run->machine.conditions, TAG_COMPANY, arena);
	ARRAY_PUSH(&rehearsals->timing.tests, test);
}

/* A test that has cases may give a run of statistics alone, and a case that cannot run alone gives no time.
 */
static bool was_timed(const struct run *run)
{
	for (size_t i = 0; i < run->n_readings; i++)
		if (run->readings[i].n_samples > 0 && metric_is_named(run->readings[i].metric, "wall-time"))
			return true;
	return false;
}

static int take_run(void *context, const struct run *run, struct diag *diag)
{
	struct rehearsals *rehearsals = context;
	struct timing *timing = &rehearsals->timing;
	AUTO_ARENA struct arena arena = { 0 };
	const char *name =
		arena_printf(&arena, "%s %s", phase_of(run), selection_key(run->test, run->way, &arena));
	size_t index = timing->tests.count;

	if (!run->failed && !was_timed(run))
		return 0;
	if (!keyset_find(&rehearsals->names[rehearsals->side], name, &index)) {
		if (!rehearsals->is_first || rehearsals->side != SIDE_AFTER)
			return 0;
		add_test(rehearsals, run);
	}
	struct timed_test *test = &timing->tests.items[index];
	struct timed_side *side = &test->sides[rehearsals->side];
	if (side->outcome == OUTCOME_PASSED)
		return 0; /* it has only run along with others */
	side->in_suite = lap_of(run, rehearsals->from_ns);
	side->outcome = run->failed ? OUTCOME_FAILED : OUTCOME_PASSED;
	test->is_installed |= conditions_have(run->machine.conditions, TAG_INSTALLED);
	if (run->failed || side->first.wall_ns > 0)
		return 0;

	side->first = side->in_suite;
	return script_read(rehearsals->folder, run->id, &timing->arena, &side->script, diag);
}

/* Runs the tests that have these keys or, if there are none, those of the request's plan. */
static int rehearse(struct rehearsals *rehearsals, enum side side, const string_list *keys, struct diag *diag)
{
	AUTO_PLAN struct plan plan = { .rehearsal = rehearsals->folder, .jobs = !rehearsals->is_first };
	struct suite_context context = rehearsals->checkouts->context;
	struct suite_result result;

	plan_inherit(&plan, rehearsals->timing.request->plan, PLAN_ANY);
	plan.repeats = 0;
	if (keys->count > 0) {
		plan.only.count = 0;
		string_list_extend(&plan.only, keys->items);
	}
	context.sink = (struct run_sink){ take_run, rehearsals };
	context.output = rehearsals->is_first ? SUITE_OUTPUT_ON_ERROR : SUITE_OUTPUT_NEVER;
	context.verbose &= rehearsals->is_first;
	rehearsals->side = side;
	rehearsals->from_ns = clock_monotonic_ns();
	return suite_measure(rehearsals->checkouts->sides[side], &plan, &context, &result, diag);
}

/* The cases of one process keep their company in every pass, so that each pays for the same first uses on
 * both sides. Only those that one side lacks are left out. */
static void list_keys(const struct timing *timing, enum side side, const struct keyset *companies,
		      bool runs_all, string_list *keys)
{
	ARRAY_FOREACH(test, &timing->tests)
		if (test->company
			    ? !test->gives_no_run && (runs_all || keyset_find(companies, test->company, NULL))
			    : runs_all)
			string_list_add(keys, test->sides[side].key);
}

/* Runs the tests that have no outcome on this side, and again those that do not pass. A test may need what an
 * earlier one leaves behind, so the others run too in the last attempt, and from then on if that helps. */
static int run_until_passed(struct rehearsals *rehearsals, enum side side, struct diag *diag)
{
	struct timing *timing = &rehearsals->timing;
	bool has_build =
		timing->request->plan->build || rehearsals->checkouts->context.config->settings.plan.build;
	AUTO_ARRAY ARRAY(struct timed_test *) wanted = { 0 };
	ARRAY_FOREACH(test, &timing->tests)
		if (test->sides[side].outcome == OUTCOME_UNKNOWN && !test->why)
			ARRAY_PUSH(&wanted, test);

	for (int attempt = 1; attempt <= ATTEMPTS && wanted.count > 0; attempt++) {
		AUTO_ARRAY string_list keys = { 0 };
		AUTO_KEYSET struct keyset companies = { 0 };
		bool runs_all = rehearsals->needs_all || attempt == ATTEMPTS;
		ARRAY_FOREACH(test, &wanted) {
			string_list_add(&keys, (*test)->sides[side].key);
			keyset_add(&companies, (*test)->company ?: "", NULL);
			rehearsals->checkouts->sides[side]->built &= !(has_build && (*test)->is_installed);
		}
		list_keys(timing, side, &companies, runs_all, &keys);
		int result = rehearse(rehearsals, side, &keys, diag);
		if (result != -ENODATA && result != -ENOEXEC)
			TRY(result);

		size_t n_left = 0;
		ARRAY_FOREACH(test, &wanted)
			if ((*test)->sides[side].outcome != OUTCOME_PASSED)
				wanted.items[n_left++] = *test;
		rehearsals->needs_all |= runs_all && n_left < wanted.count;
		wanted.count = n_left;
	}
	return 0;
}

static int pass(struct timing *timing, enum side side, struct timed_test *only, struct diag *diag)
{
	ARRAY_FOREACH(test, &timing->tests)
		if (only ? test == only : test->pairing == PAIRING_IN_SUITE && test_is_unclear(test))
			test->sides[side].outcome = OUTCOME_UNKNOWN;
	return run_until_passed(timing->context, side, diag);
}

/* A case that the base lacks is not timed, but it is part of the time of its whole test. */
static void add_to_whole(struct rehearsals *rehearsals, const struct timed_test *added)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct lap *lap = &added->sides[SIDE_AFTER].first;
	const char *owner = case_owner(added->run.test, &arena);
	size_t index;

	if (owner && keyset_find(&rehearsals->names[SIDE_AFTER],
				 arena_printf(&arena, "%s %s", added->phase,
					      selection_key(owner, added->run.way, &arena)),
				 &index))
		rehearsals->timing.tests.items[index].added_ns += fmax(lap->cpu_ns, lap->wall_ns);
}

/* A part of a suite is named test by test, since the base may deal its tests out to the shards otherwise. */
static int rehearse_base(struct rehearsals *rehearsals, struct diag *diag)
{
	struct timing *timing = &rehearsals->timing;
	AUTO_ARRAY string_list keys = { 0 };
	ARRAY_FOREACH(test, &timing->tests)
		if (!selection_is_whole(timing->request->plan, true))
			string_list_add(&keys, test->sides[SIDE_BEFORE].key);

	int result = rehearse(rehearsals, SIDE_BEFORE, &keys, diag);
	if (result == -EINTR)
		return result;
	const struct keyset *untimed = rehearsals->checkouts->untimed;
	ARRAY_FOREACH(test, &timing->tests) {
		if (untimed && keyset_find(untimed, test->sides[SIDE_AFTER].key, NULL)) {
			test->gives_no_run = true;
			test->why = "it is not to be timed";
			continue;
		}
		if (test->sides[SIDE_BEFORE].outcome != OUTCOME_UNKNOWN)
			continue;
		test->gives_no_run = result >= 0 || result == -ENODATA;
		test->why = test->gives_no_run
				    ? "the base has no such test"
				    : arena_printf(&timing->arena, "the base could not be built and run: %s",
						   diag->cause);
		add_to_whole(rehearsals, test);
	}
	return 0;
}

/* Gives up on the tests that keep failing. Only one that passes at the base is held against the change. */
static int settle_failures(struct rehearsals *rehearsals, struct diag *diag)
{
	struct timing *timing = &rehearsals->timing;
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		ARRAY_FOREACH(test, &timing->tests)
			if (test->sides[side].outcome == OUTCOME_FAILED)
				test->sides[side].outcome = OUTCOME_UNKNOWN;
		TRY(run_until_passed(rehearsals, side, diag));
		ARRAY_FOREACH(test, &timing->tests)
			if (test->sides[side].outcome != OUTCOME_PASSED && !test->why)
				timing_give_up(timing, test, side, &test->sides[side].in_suite);
	}
	return 0;
}

int timing_suite(const struct timing_request *request, const struct timed_checkouts *checkouts,
		 struct diag *diag)
{
	AUTO(rehearsals_free) struct rehearsals rehearsals = { .checkouts = checkouts, .is_first = true };

	TRY(timing_open(&rehearsals.timing, request, diag));
	TRY(file_make_scratch(&rehearsals.folder, diag));
	rehearsals.timing.pass = pass;
	rehearsals.timing.context = &rehearsals;
	int result = rehearse(&rehearsals, SIDE_AFTER, &(string_list){ 0 }, diag);
	if (result < 0 && checkouts->sides[SIDE_AFTER]->is_copy)
		diag_prefix(diag, "in a fresh copy of your checkout");
	TRY(result);
	TRY(rehearse_base(&rehearsals, diag));
	rehearsals.is_first = false;
	TRY(settle_failures(&rehearsals, diag));
	for (enum side side = 0; request->breakdown && side < N_TIMED_SIDES; side++)
		request->breakdown->roots[side] =
			checkout_path(checkouts->sides[side], checkouts->sides[side]->project->root);
	return timing_run(&rehearsals.timing, diag);
}
