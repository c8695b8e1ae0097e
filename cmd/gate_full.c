/* gate_full.c: what keeps gate --full working wherever a plain gate does. A part that is only implied gives
 * way where it cannot apply, and a notice says so.
 *
 * --steady and --cases change what a test sees. So if a suite fails under them, it runs again with the tests
 * that failed measured plainly. Those are the delicate tests, and the base is measured alike. */
#include "gate.h"
#include "plan/selection.h"
#include "process/interrupt.h"
#include "run/run.h"
#include "util/text.h"

#define NOTICE_KIND "full-in-part"
#define SAME_KIND "same-contents"
#define SAME_WHY "runs the same code on the same files as at the base"
#define SAME_HINT "--paired times every test"

/* A suite of so many is timed in some seconds. */
#define CHEAP_INSTRUCTIONS 2e9
#define CHEAP_BUDGET_S 10.0

enum {
	/* A driver may stop at each failure. After so many rounds, all tests are measured plainly. */
	MOST_ROUNDS = 3
};

struct trying {
	struct gate *gate;
	struct keyset sound;    /* the env, way, phase and test of each good run so far */
	struct keyset troubled; /* the tests that failed or gave no count in the round in hand */
	bool is_first;
	struct arena arena;
};

static void trying_free(struct trying *trying)
{
	keyset_free(&trying->sound);
	keyset_free(&trying->troubled);
	arena_free(&trying->arena);
}

static bool lacks_count(const struct run *run)
{
	for (size_t i = 0; i < run->n_readings; i++)
		if (metric_counts_instructions(run->readings[i].metric) &&
		    run->readings[i].state == READING_UNMEASURED)
			return true;
	return false;
}

static bool can_ease(const struct gate *gate)
{
	return plan_implies(&gate->completed, "steady") || plan_implies(&gate->completed, "cases");
}

/* A test keeps its first good run, since a later one may find a cache that the base's will not. A case that
 * fails before another round is left out, since that round may have no run of it to take its place. */
static bool is_worth_storing(void *context, const struct run *run)
{
	struct trying *trying = context;
	struct arena *arena = &trying->arena;
	const char *owner =
		conditions_have(run->machine.conditions, TAG_CASE) ? case_owner(run->test, arena) : NULL;
	bool compiles = run_is_of_compilation(run);
	const char *key = arena_printf(arena, "%d%s\t%s\t%s", compiles, run->env, run->way, run->test);

	if (run->failed || (!owner && lacks_count(run))) {
		keyset_add(&trying->troubled, owner ?: run->test, NULL);
		return !owner || !can_ease(trying->gate) ||
		       string_list_contains(&trying->gate->plan->delicate_tests, owner);
	}
	return keyset_add(&trying->sound, key, NULL) || trying->is_first ||
	       string_list_contains(&trying->gate->plan->delicate_tests, run->test);
}

static void withdraw(struct gate *gate, const char *part)
{
	if (plan_withdraw(&gate->completed, part))
		plan_set(gate->plan, part, "0", &(struct diag){ 0 });
}

/* Changes the plan for another round, and returns whether one can help. */
static bool ease(struct trying *trying, bool has_failed, int round)
{
	struct gate *gate = trying->gate;
	string_list *delicate = &gate->plan->delicate_tests;
	size_t n_before = delicate->count;

	if (!can_ease(gate))
		return false;
	ARRAY_FOREACH(test, &trying->troubled.keys)
		if (!string_list_contains(delicate, test->bytes))
			string_list_add(delicate, arena_strdup(&gate->remarks.arena, test->bytes));
	if (delicate->count == n_before && (trying->troubled.keys.count > 0 || !has_failed))
		return false;

	if (delicate->count > n_before && round < MOST_ROUNDS) {
		fprintf(stderr, "Running the suite again, in case --steady or --cases harmed %zu test%s\n",
			delicate->count - n_before, text_plural(delicate->count - n_before));
		return true;
	}
	fputs("Running the suite again, in case --steady or --cases harmed it\n", stderr);
	withdraw(gate, "steady");
	withdraw(gate, "cases");
	keyset_free(&trying->sound);
	array_free(delicate);
	return true;
}

static void remark_on_delicate(struct gate *gate)
{
	static const char hint[] =
		"--keep-env or --steady-except may mend that; --no-steady or --no-cases spares the second run";
	const string_list *delicate = &gate->plan->delicate_tests;

	if (delicate->count == 0)
		judgement_warn(&gate->remarks, NOTICE_KIND, hint,
			       "the suite failed under --steady or --cases, and was measured without them");
	else
		judgement_warn(
			&gate->remarks, NOTICE_KIND, hint,
			"%zu test%s failed, hung or gave no count under --steady or --cases, and passed without them, such as '%s'",
			delicate->count, text_plural(delicate->count), delicate->items[0]);
}

int gate_measure_first(struct gate *gate, struct recording *recording, struct checkout *checkout,
		       struct diag *diag)
{
	AUTO(trying_free) struct trying trying = { gate };
	struct suite_context context = gate->context;
	int result, round = 0;

	context.skipped_in_doubt = &trying.troubled;
	recording->accepts = is_worth_storing;
	recording->accepts_context = &trying;
	do {
		stage_hide();
		trying.is_first = round++ == 0;
		keyset_free(&trying.troubled);
		recording->recipe_of = NULL;
		result = recording_measure(recording, checkout, gate->plan, context, diag);
		stage_hide();
	} while ((result >= 0 || result == -ENODATA || (result == -ENOEXEC && recording->result.failed)) &&
		 ease(&trying, recording->result.failed, round));
	recording->accepts = NULL;

	if (round > 1 && result == 0 && trying.troubled.keys.count == 0)
		remark_on_delicate(gate);
	return result;
}

int gate_fit_full(struct gate *gate, bool is_at, struct diag *diag)
{
	const char *lacking = run_fit_to_counter(&gate->completed, false, &gate->remarks.arena);
	const char *where = is_at ? "under --at" : gate->project->git ? NULL : "outside git";

	if (lacking)
		judgement_remark(&gate->remarks, NOTICE_KIND, "'perfward doctor' tells what can count here",
				 "%s", lacking);
	if (where && gate->plan->paired)
		return diag_fail(diag, -EINVAL, "'perfward time' compares any two commands",
				 "--paired needs a base to time against, and there is none %s", where);
	if (!where)
		return 0;

	/* --at never judges, so it is no news that it compares and explains nothing. */
	bool has_withdrawn = plan_withdraw(&gate->completed, "paired");
	has_withdrawn |= plan_withdraw(&gate->completed, "explain");
	if (has_withdrawn && !is_at)
		judgement_remark(
			&gate->remarks, NOTICE_KIND, NULL,
			"--full goes without --paired and --explain outside git, where no base can be built");
	return 0;
}

/* A test that fails only in a fresh copy lacks an untracked file, as a rule, and that makes nothing slower.
 */
static bool is_about_time(void *context, const struct run *run)
{
	(void)context;
	return !run->failed || run->status == RUN_TIMED_OUT;
}

static const char *key_of_test(const struct result *result, struct arena *arena)
{
	return selection_key(result->owner ?: result->series.test, result->series.way, arena);
}

/* The system calls of a pipeline move by chance, in both directions. */
static bool has_moved(const struct result *result)
{
	bool is_of_calls = metric_is_named(result->series.metric, COST_SYSCALLS_NAME);
	return result->verdict != VERDICT_UNCHANGED &&
	       !(is_of_calls && (result->overruled || result->verdict == VERDICT_DECREASE));
}

/* Lists the tests that run and read what they did at the base, and returns whether all do. A case goes by the
 * whole of its test. */
static bool find_same(const struct judgement *judgement, struct keyset *ret)
{
	AUTO_KEYSET struct keyset changed = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	bool are_all_same = true;

	ARRAY_FOREACH(result, &judgement->results)
		if (!result->pass || result->doubt != DOUBT_NONE || has_moved(result) ||
		    (!result->owner && !result->has_same_contents))
			keyset_add(&changed, key_of_test(result, &arena), NULL);
	ARRAY_FOREACH(result, &judgement->results)
		if (result->has_same_contents && !keyset_find(&changed, key_of_test(result, &arena), NULL))
			keyset_add(ret, key_of_test(result, &arena), NULL);
	ARRAY_FOREACH(result, &judgement->results)
		are_all_same &= keyset_find(ret, key_of_test(result, &arena), NULL);
	return are_all_same && ret->keys.count > 0;
}

/* One test may serve another, as a fixture does. So where some have changed, one that may talk to those is
 * timed. */
static void leave_untimed(struct gate *gate, const struct judgement *judgement, const struct keyset *same)
{
	AUTO_KEYSET struct keyset talking = { 0 };
	AUTO_ARENA struct arena arena = { 0 };

	ARRAY_FOREACH(result, &judgement->results)
		if (result->has_same_contents && !result->keeps_to_itself)
			keyset_add(&talking, key_of_test(result, &arena), NULL);
	ARRAY_FOREACH(result, &judgement->results)
		if (keyset_find(same, key_of_test(result, &arena), NULL) &&
		    !keyset_find(&talking, key_of_test(result, &arena), NULL))
			keyset_add(&gate->untimed,
				   selection_key(result->series.test, result->series.way, &arena), NULL);

	size_t count = gate->untimed.keys.count;
	if (count > 0)
		judgement_remark(&gate->remarks, SAME_KIND, SAME_HINT,
				 "%zu test%s not timed, as %s " SAME_WHY, count,
				 count == 1 ? " was" : "s were", count == 1 ? "it" : "each");
}

static quantity sum_instructions(const struct judgement *judgement)
{
	quantity sum = 0;
	ARRAY_FOREACH(result, &judgement->results)
		sum += metric_counts_instructions(result->series.metric) ? result->actual : 0;
	return sum;
}

static bool is_built_from_its_sources(const struct gate *gate)
{
	return (!gate->suspicion || gate->copy_is_judged) && !*gate->recording.result.stale_build.cause;
}

int gate_compare_time(struct gate *gate, const struct judgement *judgement, struct diag *diag)
{
	bool is_implied = plan_implies(&gate->completed, "paired");

	if (is_implied && !gate->base.commit && !judgement->base) {
		judgement_remark(&gate->remarks, NOTICE_KIND, NULL,
				 "--full goes without --paired, as there is no base to time against");
		return 0;
	}

	/* Timing can see a little that the fingerprints cannot, such as a server, so all of it is left out
	 * only where that saves a build or much work. */
	AUTO_KEYSET struct keyset same = { 0 };
	bool is_same = is_implied && is_built_from_its_sources(gate) && find_same(judgement, &same);
	if (is_same && (!gate->of_base.built || sum_instructions(judgement) > CHEAP_INSTRUCTIONS)) {
		judgement_remark(&gate->remarks, SAME_KIND, SAME_HINT,
				 "nothing was timed, as every test " SAME_WHY);
		return 0;
	}
	if (!is_same)
		leave_untimed(gate, judgement, &same);

	double budget_s =
		is_same && gate->completed.budget_s == 0 ? CHEAP_BUDGET_S : gate->completed.budget_s;
	AUTO_STAGE("Comparing time");
	gate->recording.accepts = is_implied ? is_about_time : NULL;
	gate->is_paired = true;
	if (gate_time(gate, judgement, budget_s, diag) >= 0)
		return 0;
	TRY(interrupt_check(diag));
	if (is_implied) {
		gate->is_paired = false;
		judgement_warn(&gate->remarks, NOTICE_KIND, *diag->hint ? diag->hint : NULL,
			       "--full goes without --paired, as no test could be timed: %s", diag->cause);
		return 0;
	}
	gate->timing_failure = *diag;
	diag_prefix(&gate->timing_failure, "no test could be timed");
	return 0;
}

void gate_drop_advice_to_time(const struct gate *gate, struct judgement *judgement)
{
	size_t kept = 0;

	if (gate->is_paired || !string_list_contains(&gate->completed.implied, "paired"))
		return;
	ARRAY_FOREACH(notice, &judgement->notices)
		if (!text_equal(notice->kind, "time-not-compared"))
			judgement->notices.items[kept++] = *notice;
	judgement->notices.count = kept;
}
