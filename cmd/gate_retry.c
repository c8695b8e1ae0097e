/* gate_retry.c: measuring again what failed a window, so that one unlucky measurement fails nothing.
 *
 * A retry runs where the first attempt has left its files, and may find the work already done, as make does.
 * Luck brings a value back to about its baseline, but a cache takes it well past that. Such a retry says
 * nothing about the first attempt, so it is not stored. Nor does a case in other company, so the cases that
 * shared its process run again with it. */
#include <math.h>

#include "baseline/unsteady.h"
#include "gate.h"
#include "model/unit.h"
#include "plan/selection.h"
#include "stats/basic.h"
#include "util/text.h"

/* How far past its baseline luck can take a count of instructions, and any other metric. */
#define INSTRUCTIONS_LUCK 0.05
#define OTHER_LUCK 0.5

/* A rematch has had its retries. */
static bool is_in_doubt(const struct result *result)
{
	return !result->pass && result->company_doubt != COMPANY_REMATCHED &&
	       (result->verdict == VERDICT_INCREASE || result->verdict == VERDICT_DECREASE ||
		result->verdict == VERDICT_DRIFT);
}

static bool is_past_luck(const struct result *first, quantity retried)
{
	bool fell = first->verdict == VERDICT_DECREASE;
	quantity bound = fell ? first->lower : first->upper;
	quantity usual = isnan(first->expected) ? bound : first->expected;
	quantity luck = OTHER_LUCK;

	/* A wider window tells of a count that is noisier than most. */
	if (metric_counts_instructions(first->series.metric) && first->expected > 0)
		luck = fminl(OTHER_LUCK, fmaxl(INSTRUCTIONS_LUCK, fabsl(bound / first->expected - 1)));
	if (!(usual > 0) || isinf(usual))
		return false;
	return fell ? retried * (1 - luck) > usual : retried < fminl(usual, first->actual) * (1 - luck);
}

struct retrying {
	struct gate *gate;
	const struct judgement *judgement; /* of the first attempts */
	const struct keyset *doubted;      /* the selection keys of what is retried */
	bool has_company;                  /* more than that runs */
};

static void reject(struct gate *gate, const struct run *run, const struct result *first, quantity value)
{
	char now[NUMBER_TEXT_MAX], before[NUMBER_TEXT_MAX];
	struct rejected_retry retry = { first->series, value };
	series_keep(&retry.series, &gate->remarks.arena);
	ARRAY_PUSH(&gate->rejected_retries, retry);

	diag_warn(
		conditions_have(run->machine.conditions, TAG_NOISE)
			? "noise can do that, and so can a cache that the test's set-up does not remove"
			: "if a cache or an earlier result spares it work, remove that in the test's set-up",
		"a retry of '%s' is left out, because it did other work than the first attempt and the baseline: %s went from %s to %s",
		run->test, first->series.metric, number_format_grouped(before, first->actual),
		number_format_grouped(now, value));
}

/* The instructions of the test can show a cache even where a time or a statistic is what failed. */
static bool did_the_same_work(void *context, const struct run *run)
{
	const struct retrying *retrying = context;
	const struct judgement *judgement = retrying->judgement;

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		const struct series series = { run->env, run->test, run->way, reading->metric };
		const struct result *first = ARRAY_FIND(&judgement->results, &series, series_compare);
		if (run->failed || reading->n_samples == 0 || !first ||
		    !(is_in_doubt(first) || metric_counts_instructions(reading->metric)))
			continue;

		AUTO_ARENA struct arena arena = { 0 };
		quantity value = stats_median(
			arena_copy(&arena, reading->samples, reading->n_samples, sizeof(quantity)),
			reading->n_samples);
		if (!unit_convert(&value, reading->unit, first->unit) || !is_past_luck(first, value))
			continue;
		reject(retrying->gate, run, first, value);
		return false;
	}
	return true;
}

static bool is_worth_storing(void *context, const struct run *run)
{
	const struct retrying *retrying = context;
	AUTO_ARENA struct arena arena = { 0 };
	const char *company = conditions_get(run->machine.conditions, TAG_COMPANY, &arena);
	if (run->failed || run->n_readings == 0)
		return true;

	const struct series series = { run->env, run->test, run->way, run->readings->metric };
	const struct result *first = ARRAY_FIND(&retrying->judgement->results, &series, series_compare);
	if (!keyset_find(retrying->doubted, selection_key(run->test, run->way, &arena), NULL))
		return !retrying->has_company && did_the_same_work(context, run);
	if (!first || text_equal(company, first->company))
		return did_the_same_work(context, run);
	diag_warn("have the cases run in the same order every time",
		  "a retry of '%s' is left out, because it ran among other cases than the first attempt",
		  run->test);
	return false;
}

int gate_retry(struct gate *gate, const struct judgement *judgement, int count, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_KEYSET struct keyset doubted = { 0 };
	AUTO_PLAN struct plan plan = { 0 };
	struct suite_context context = gate->context;
	bool reads_clock = false, has_company = false;

	plan_inherit(&plan, gate->plan, PLAN_ANY);
	ARRAY_FOREACH(result, &judgement->results) {
		const char *key = selection_key(result->series.test, result->series.way, &arena);
		if (is_in_doubt(result) && keyset_add(&doubted, key, NULL))
			string_list_add(&plan.only,
					result->company
						? selection_key(result->owner, result->series.way, &arena)
						: key);
		reads_clock |= is_in_doubt(result) && result->reads_clock;
		has_company |= is_in_doubt(result) && result->company;
	}
	/* Only the same filter and shard give the same company. */
	if (has_company && !selection_is_whole(gate->plan, true))
		array_free(&plan.only);
	context.output = SUITE_OUTPUT_ON_ERROR;
	gate->recording.accepts = is_worth_storing;
	gate->recording.accepts_context =
		arena_copy(&gate->remarks.arena, &(struct retrying){ gate, judgement, &doubted, has_company },
			   1, sizeof(struct retrying));

	struct checkout *checkout = gate->copy_is_judged ? &gate->copy : &gate->checkout;
	int failed = 0;
	for (plan.attempt = 1; plan.attempt <= count && doubted.keys.count > 0 && !failed; plan.attempt++) {
		fprintf(stderr, "Measuring %zu test%s again (%d of %d)\n", doubted.keys.count,
			text_plural(doubted.keys.count), plan.attempt, count);
		AUTO_STAGE("Measuring again (%d of %d)", plan.attempt, count);
		if (reads_clock)
			noise_wait_for_new_seed();
		failed = recording_measure(&gate->recording, checkout, &plan, context, diag);
		if (failed == -ENODATA) {
			diag_warn("what the build measures is not retried",
				  "no test could be measured again");
			return 0;
		}
	}
	return failed;
}
