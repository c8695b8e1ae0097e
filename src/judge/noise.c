/* noise.c: finds the series that are unsteady: those for which the same code has given values on both sides
 * of a bound. That changes no verdict. It gives the reader the likely cause and the cure, in place of an
 * allowance for a change that nobody may have made. */
#include <math.h>

#include "baseline/spread.h"
#include "baseline/unsteady.h"
#include "judge/judging.h"
#include "util/text.h"

enum {
	ENOUGH_SAMPLES = 3, /* for their agreement to speak against noise */
};

static bool can_be_unsteady(const struct judged_series *series)
{
	return series->result->gated && series->comparison->actual.state == ACTUAL_MEASURED &&
	       !isnan(series->result->upper) && !metric_is_paired(series->result->series.metric);
}

/* A label is used for one version of the code after another, and a comparison of ways or envs has both of its
 * sides in one revision. There, only the samples behind each value are known to be of the same code. */
static bool knows_the_code(const struct judging *judging, const struct measured_commit *baseline)
{
	return judging->values.store && judging->project->git &&
	       !(judging->judgement->expected_label && baseline && baseline->runs.id == judging->runs_id);
}

static int read_spreads(struct judging *judging, struct diag *diag)
{
	AUTO(spread_reader_free) struct spread_reader of_actual = { judging->values.store };
	AUTO(spread_reader_free) struct spread_reader of_baseline = { judging->values.store };

	ARRAY_FOREACH(series, &judging->series) {
		const struct comparison *comparison = series->comparison;
		const struct baseline *baseline = &comparison->baseline;
		series->actual_spread = comparison->actual.from.spread;
		series->baseline_spread = baseline->from.spread;
		if (metric_is_paired(comparison->series.metric) ||
		    comparison->actual.state != ACTUAL_MEASURED || !knows_the_code(judging, baseline->at) ||
		    (!series->result->gated && judging->depth == ALLOW_NOW))
			continue;
		TRY(spread_read(&of_actual, comparison, &comparison->actual.from, judging->runs_id,
				judging->selection.runs, &series->actual_spread, diag));
		if (baseline->at)
			TRY(spread_read(&of_baseline, comparison, &baseline->from, baseline->at->runs.id,
					false, &series->baseline_spread, diag));
	}
	return 0;
}

/* A retry that seemed to have found its work done may only have been lucky, if the test met noise. */
static void add_rejected_retries(struct judging *judging)
{
	const retry_list *rejected = judging->selection.rejected_retries;
	for (size_t i = 0; rejected && i < rejected->count; i++) {
		const struct rejected_retry *retry = &rejected->items[i];
		const struct result *result = ARRAY_FIND(&judging->judgement->results, retry, series_compare);
		if (!result)
			continue;
		struct judged_series *series =
			&judging->series.items[result - judging->judgement->results.items];
		if (noise_was_met(series->comparison->actual.from.conditions))
			spread_add(&series->actual_spread, retry->value);
	}
}

static bool crosses_bound(const struct result *result, struct spread spread)
{
	return spread.count > 1 && ((spread.low <= result->upper && spread.high > result->upper) ||
				    (spread.low < result->lower && spread.high >= result->lower));
}

static bool is_outweighed(const struct judged_series *series)
{
	struct spread actual = series->actual_spread, baseline = series->baseline_spread;
	quantity gap = fmaxl(actual.low - baseline.high, baseline.low - actual.high);
	return result_is_outside_window(series->result) && baseline.count > 0 &&
	       !crosses_bound(series->result, actual) &&
	       gap > NOISE_OUTWEIGHED_FROM * fmaxl(spread_width(actual), spread_width(baseline));
}

/* Neither a fixed budget nor a value under other conditions is a change from the baseline's code. */
static bool is_judged_by_change(const struct judged_series *series)
{
	return !series->window->kind->standalone && series->result->differences.count == 0;
}

/* Whether the series has left its window by a change that is at most so many times as wide as a spread. */
static bool spans_change(const struct judged_series *series, struct spread spread, quantity times)
{
	const struct result *result = series->result;
	return is_judged_by_change(series) && result_is_outside_window(result) && spread_width(spread) > 0 &&
	       times * spread_width(spread) >= fabsl(result->actual - result->expected);
}

static bool baseline_is_unsteady(const struct judged_series *series)
{
	return (is_judged_by_change(series) && crosses_bound(series->result, series->baseline_spread)) ||
	       spans_change(series, series->baseline_spread, 1);
}

/* A first repeat that fills a cache for the others is no noise, and has a notice of its own. */
static bool has_filled_a_cache(const struct actual *actual)
{
	return actual->first_repeat_stands_out && noise_is_ruled_out(actual->from.conditions);
}

static void find_unsteady(const struct judged_series *series, struct arena *arena)
{
	const struct comparison *comparison = series->comparison;
	const struct actual *actual = &comparison->actual;
	bool is_of_actual =
		!has_filled_a_cache(actual) && (crosses_bound(series->result, series->actual_spread) ||
						spans_change(series, series->actual_spread, 1));
	if (!is_of_actual && !baseline_is_unsteady(series))
		return;

	struct spread spread = is_of_actual ? series->actual_spread : series->baseline_spread;
	const struct provenance *from = is_of_actual ? &actual->from : &comparison->baseline.from;
	struct unsteady_finding finding = {
		spread,
		!is_of_actual,
		crosses_bound(series->result, spread),
		is_outweighed(series),
		noise_diagnose(comparison->series.metric, &comparison->form, from->conditions, arena),
	};
	series->result->unsteady = arena_copy(arena, &finding, 1, sizeof(finding));
}

int judging_find_unsteady(struct judging *judging, struct diag *diag)
{
	struct store *store = judging->values.store;
	if (store)
		TRY(store_begin_reading(store, diag));
	int result = read_spreads(judging, diag);
	TRY(store ? store_end(store, result, diag) : result);

	add_rejected_retries(judging);
	ARRAY_FOREACH(series, &judging->series) {
		if (can_be_unsteady(series))
			find_unsteady(series, &judging->judgement->arena);
		series->result->reads_clock = !series->result->pass &&
					      noise_is_of_clock(series->comparison->actual.from.conditions);
	}
	return 0;
}

static void notice_unsteady(struct judgement *judgement)
{
	const struct result *example = NULL;
	size_t count = 0;
	ARRAY_FOREACH(result, &judgement->results) {
		count += result->unsteady != NULL;
		if (result->unsteady && (!example || (example->pass && !result->pass)))
			example = result;
	}
	if (example)
		judgement_warn(
			judgement, "unsteady", example->unsteady->diagnosis.cure,
			"%zu series %s unsteady, such as %s of '%s', so the same code can pass or fail",
			count, count == 1 ? "is" : "are", example->series.metric, example->series.test);
}

/* Repeats that follow each other closely can all have one seed from the clock, and then agree to the digit.
 */
static bool speaks_against_noise(struct spread spread, const struct judged_series *series)
{
	return spread.count >= ENOUGH_SAMPLES &&
	       (spread_width(spread) > 0 || series->result->attempts >= ENOUGH_SAMPLES ||
		!noise_is_of_clock(series->comparison->actual.from.conditions));
}

/* Samples that lie far apart beside the change speak for noise, however many they are. With a run or two on
 * each side there is no spread to go by, but the causes that the test met are known. */
static bool may_be_noise(const struct judged_series *series)
{
	const struct result *result = series->result;
	const struct actual *actual = &series->comparison->actual;
	if (!can_be_unsteady(series) || !result_is_outside_window(result) || result->unsteady ||
	    result->allowed || result->overruled || has_filled_a_cache(actual))
		return false;
	if (spans_change(series, series->actual_spread, NOISE_OUTWEIGHED_FROM) ||
	    spans_change(series, series->baseline_spread, NOISE_OUTWEIGHED_FROM))
		return true;
	return fabs(result_deviation(result)) < NOISE_USUAL_REACH && noise_was_met(actual->from.conditions) &&
	       !speaks_against_noise(series->actual_spread, series) &&
	       !speaks_against_noise(series->baseline_spread, series);
}

static void notice_possible_noise(struct judging *judging)
{
	struct judgement *judgement = judging->judgement;
	const struct judged_series *example = NULL;
	size_t count = 0;
	ARRAY_FOREACH(series, &judging->series) {
		if (!may_be_noise(series))
			continue;
		count++;
		if (!example || (example->result->pass && !series->result->pass))
			example = series;
	}
	if (!example)
		return;

	const struct comparison *comparison = example->comparison;
	struct noise_diagnosis diagnosis =
		noise_diagnose(comparison->series.metric, &comparison->form,
			       comparison->actual.from.conditions, &judgement->arena);
	bool has_spread =
		spread_width(example->actual_spread) > 0 || spread_width(example->baseline_spread) > 0;
	if (!*diagnosis.causes && !has_spread)
		return;

	const char *hint = arena_printf(&judgement->arena, "to rule that out, %s", diagnosis.cure);
	if (example->actual_spread.count < ENOUGH_SAMPLES)
		hint = arena_printf(&judgement->arena, "%s; or take more runs with %s", hint,
				    example->result->pass ? "-r 3" : "'gate --retry 2'");
	judgement_remark(
		judgement, "possible-noise", hint,
		"%zu series left %s window on too few runs to tell a change from noise, such as %s of '%s': %s",
		count, count == 1 ? "its" : "their", comparison->series.metric, comparison->series.test,
		diagnosis.cause);
}

void judging_notice_noise(struct judging *judging)
{
	notice_unsteady(judging->judgement);
	notice_possible_noise(judging);
}
