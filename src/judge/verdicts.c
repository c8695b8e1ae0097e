/* verdicts.c: turns each selected comparison into a result. Its window gives the verdict; --ignore, --strict
 * and the allowances then decide whether that verdict passes. All of it works on data in memory. */
#include <float.h>
#include <math.h>

#include "judge/judging.h"

static bool is_flaky(const struct judged_series *series, const struct window_basis *basis)
{
	const struct actual *actual = &series->comparison->actual;
	size_t passes = 0;
	if (actual->n_attempts < 2)
		return false;
	for (size_t i = 0; i < actual->n_attempts; i++)
		passes += window_judge(series->window, basis, actual->attempts[i]).pass;
	return passes > 0 && passes < actual->n_attempts;
}

static const char *give_reason(const struct comparison *comparison, struct arena *arena)
{
	const struct actual *actual = &comparison->actual;
	const struct baseline *baseline = &comparison->baseline;
	if (actual->state == ACTUAL_FAILED)
		return actual->why
			       ?: arena_printf(arena, "the command failed with status %d", actual->status);
	if (actual->state == ACTUAL_UNMEASURED)
		return actual->why ?: "the counter gave nothing usable";
	if (actual->why || baseline->at)
		return actual->why;
	if (baseline->passed_unit)
		return arena_printf(arena, "earlier values are in '%s', which cannot be converted",
				    baseline->passed_unit);
	return baseline->passed_user_only ? "only one side was narrowed to user space" : NULL;
}

static void apply_policy(const struct policy *policy, struct result *result)
{
	if (result->verdict == VERDICT_NEW || result->verdict == VERDICT_MISSING ||
	    result->verdict == VERDICT_INCONCLUSIVE)
		result->pass = !policy->strict && !result->counter_changed;
	if (!result_is_outside_window(result))
		return;

	result->improved = result->pass;
	result->ignored = !result->pass && policy_ignores(policy, result->verdict == VERDICT_INCREASE);
	result->pass |= result->ignored;
}

/* If such a series passed as new, any regression would pass that came with a change of counter. replay only
 * looks back, and there such a step is the environment's. */
static void note_change_of_counter(const struct judging *judging, const struct comparison *comparison,
				   struct result *result)
{
	const struct other_count *other = &comparison->baseline.other;
	if (result->verdict != VERDICT_NEW || !result->gated || !other->at || judging->depth != ALLOW_NOW)
		return;
	result->counter_changed = true;
	result->change_across_counters = change_fraction(other->value, result->actual);
	result->why =
		arena_printf(&judging->judgement->arena, "%.*s has only %s, which cannot be compared with it",
			     GIT_SHOWN(other->at->commit), other->metric);
}

static struct result result_of(const struct judging *judging, const struct judged_series *series)
{
	const struct comparison *comparison = series->comparison;
	struct window_basis basis = { comparison->baseline.value, series->counts, series->learned };
	struct paired_finding paired = { 0 };
	struct window_outcome outcome =
		metric_is_paired(comparison->series.metric)
			? judging_weigh_pairs(series, &paired)
			: window_judge(series->window, &basis, comparison->actual.value);
	struct result result = {
		.series = comparison->series,
		.unit = comparison->form.unit,
		.counter = comparison->actual.from.counter,
		.window = series->window->spec,
		.baseline_commit = comparison->baseline.at ? comparison->baseline.at->commit : NULL,
		.baseline_lender = comparison->baseline.at ? comparison->baseline.at->runs.commit : NULL,
		.why = give_reason(comparison, &judging->judgement->arena),
		.learned = series->learned ? &series->learned->basis : NULL,
		.paired = paired,
		.actual = comparison->actual.value,
		.expected = outcome.expected,
		.lower = outcome.bounds.lower,
		.upper = outcome.bounds.upper,
		.verdict = comparison->actual.state == ACTUAL_MISSING ? VERDICT_MISSING : outcome.verdict,
		.pass = outcome.pass,
		.higher_is_better = series->higher_is_better,
		.gated = !series->window->kind->never_fails,
		.flaky = is_flaky(series, &basis),
		.attempts = (int)comparison->actual.n_attempts,
	};
	note_change_of_counter(judging, comparison, &result);
	apply_policy(&judging->policy, &result);
	result.pass |= result.verdict == VERDICT_NEW && comparison->baseline.is_regrouped;
	if (comparison_is_of_case(comparison)) {
		struct arena *arena = &judging->judgement->arena;
		result.owner = case_owner(result.series.test, arena);
		result.company = conditions_get(conditions_text(comparison->actual.from.conditions),
						TAG_COMPANY, arena);
		result.company_doubt = series->company_doubt;
		result.rise_needs_others = series->rise_needs_others;
	}
	return result;
}

void judging_give_verdicts(struct judging *judging)
{
	struct judgement *judgement = judging->judgement;
	ARRAY_RESERVE(&judgement->results, judging->series.count);
	judgement->results.count = 0;
	ARRAY_FOREACH(series, &judging->series) {
		series->result = &judgement->results.items[judgement->results.count++];
		*series->result = result_of(judging, series);
	}
}

const struct measured_commit *judged_start(const struct judged_series *series)
{
	const struct baseline *baseline = &series->comparison->baseline;
	return series->result->counter_changed ? baseline->other.at : baseline->at;
}

struct allow_step judging_step_from(const struct judging *judging, const struct measured_commit *baseline)
{
	size_t from = baseline ? baseline->depth : judging->candidates.first_depth;
	return (struct allow_step){ (ptrdiff_t)from, judging->depth };
}

double result_change_to_allow(const struct result *result, bool at_most)
{
	/* Two counters may differ a little either way, so the allowance is always one of an increase. */
	if (result->counter_changed)
		return fmax(result->change_across_counters, DBL_MIN);

	const struct paired_finding *paired = &result->paired;
	bool rose = result->verdict != VERDICT_DECREASE;
	double change =
		paired->pairs > 1 ? (rose == at_most ? paired->high : paired->low) : result_deviation(result);

	/* Past a fixed budget there may be no baseline, or one that is further past it. */
	if (rose ? change > 0 : change < 0)
		return change;
	return change_fraction(rose ? result->upper : result->lower, result->actual);
}

static const char *say_why_not(const struct result *result, const struct allow_block *block,
			       struct arena *arena)
{
	if (block->increase == (result->verdict != VERDICT_DECREASE))
		return arena_printf(arena, "%s allows only up to %g%%", block->source->name,
				    block->up_to * 100);
	return arena_printf(arena, "%s allows only %s", block->source->name,
			    block->increase ? "an increase" : "a decrease");
}

void judging_allow_steps(struct judging *judging)
{
	AUTO_ARRAY allowance_list naming = { 0 };
	if (judging->allowances.all.count == 0)
		return;

	ARRAY_FOREACH(series, &judging->series) {
		struct result *result = series->result;
		allow_find(&judging->allowances, &result->series, result->former_name, &naming);
		ARRAY_FOREACH(allowance, &naming)
			(*allowance)->named_a_series = true;
		bool is_inconclusive = result->verdict == VERDICT_INCONCLUSIVE && result->paired.pairs > 1;
		if (!result_can_be_allowed(result) && !is_inconclusive)
			continue;

		/* What is inconclusive is covered if the worst that it may be is. */
		struct allow_step step = judging_step_from(judging, judged_start(series));
		step.change = result_change_to_allow(result, is_inconclusive);
		struct allow_outcome outcome = allow_apply(&naming, step);
		if (outcome.covering) {
			result->allowed = result->pass = true;
			result->allowed_by = outcome.covering->source->name;
		} else if (outcome.falls_short && !result->pass) {
			result->why = say_why_not(result, outcome.falls_short, &judging->judgement->arena);
		}
	}
}

const struct measured_commit *judging_nearest_baseline(const struct judging *judging)
{
	const struct measured_commit *nearest = NULL;
	ARRAY_FOREACH(series, &judging->series) {
		const struct measured_commit *baseline = series->comparison->baseline.at;
		if (baseline && (!nearest || baseline->depth < nearest->depth))
			nearest = baseline;
	}
	return nearest;
}
