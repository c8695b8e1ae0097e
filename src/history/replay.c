/* replay.c: finds what check would have said at each commit of a history, by running check's own search and
 * stages on it. What they ask about earlier commits is answered from the ancestry, the allowances and the
 * table of values, which were each read once for all. */
#include <math.h>

#include "baseline/unsteady.h"
#include "history/builder.h"
#include "model/unit.h"
#include "report/wording.h"

static bool compares_unlike(const struct result *result)
{
	return result->differences.count > 0 || result->company_doubt == COMPANY_DIFFERS;
}

static int judge_commit(struct judging *judging, const struct measured_commit *commit, struct diag *diag)
{
	judging->revision = (struct revision){ .commit = commit->commit };
	judging->depth = (ptrdiff_t)commit->depth;
	judging->runs_id = commit->runs.id;
	comparisons_free(&judging->comparisons);
	arena_free(&judging->judgement->arena);

	judging_list_earlier(judging, judging->policy.baseline_depth, true, &judging->candidates);
	struct baseline_query query = judging_query(judging);
	TRY(baseline_compare(judging->values.store, &query, &judging->comparisons, diag));
	TRY(judging_apply_windows(judging, diag));
	TRY(judging_apply_allowances(judging, diag));

	/* gate would have measured the baseline again, so such a step is held against no commit. */
	ARRAY_FOREACH(result, &judging->judgement->results)
		result->pass |= compares_unlike(result) && result_is_outside_window(result);
	return 0;
}

/* How many commits lie behind a result of the commit that is being judged. */
static size_t span_of(struct judging *judging, const struct judged_series *judged)
{
	const struct measured_commit *baseline = judged->comparison->baseline.at;
	size_t depth = baseline ? baseline->depth : (size_t)judging->depth + 1;
	if (judged->result->drift)
		ancestry_find(&judging->ancestry, judged->result->drift->since_commit, &depth);
	return depth - (size_t)judging->depth;
}

static const struct replayed_verdict *keep_verdict(struct history_builder *builder,
						   const struct judged_series *judged)
{
	const struct result *result = judged->result;
	struct arena *arena = &builder->history->arena;
	if (result->pass && !result_is_outside_window(result))
		return NULL;

	struct replayed_verdict kept = {
		.words = arena_strdup(arena, wording_verdict((char[HUMAN_TEXT_MAX]){ 0 }, result)),
		.allowed_by = result->allowed_by,
		.change = result_change(result),
		.span = span_of(&builder->judging, judged),
		.verdict = result->verdict,
		.pass = result->pass,
	};
	arena_keep(arena, &kept.allowed_by);
	return arena_copy(arena, &kept, 1, sizeof(kept));
}

static void keep_bounds(struct history_builder *builder, const struct judged_series *judged,
			struct history_series *series, size_t at)
{
	const struct result *result = judged->result;
	struct replayed *ret = &series->replayed[at];
	quantity factor = result->paired.pairs > 0 ? series->values[at] / result->actual : 1;
	ret->verdict = keep_verdict(builder, judged);
	if (!result->gated || !unit_convert(&factor, result->unit, series->unit))
		return;
	ret->lower = (double)(result->lower * factor);
	ret->upper = (double)(result->upper * factor);
}

static void count_result(struct history_builder *builder, const struct judged_series *judged, size_t at)
{
	struct history *history = builder->history;
	const struct result *result = judged->result;
	bool compared = !isnan(result->actual) && result->verdict != VERDICT_NEW;
	history->n_compared += compared;
	history->n_gated += compared && result->gated;
	history->n_allowed += result->allowed && !result->improved;
	if (result->pass)
		return;

	struct replayed_failure failure = { at, span_of(&builder->judging, judged), *result };
	result_keep(&failure.result, &history->arena);
	failure.result.learned = NULL;
	failure.result.unsteady = NULL;
	failure.result.calls = (struct grown_calls){ 0 };
	failure.result.differences = (struct differences){ 0 };
	if (result->drift) {
		struct drift_finding size = { result->drift->fraction, result->drift->budget };
		failure.result.drift = arena_copy(&history->arena, &size, 1, sizeof(size));
	}
	ARRAY_PUSH(&history->failures, failure);
}

/* Adds a value to its series' level, or starts a new level with it if the step to it cannot be noise. */
static void fit_spread(struct history_builder *builder, const struct judged_series *judged,
		       struct history_series *series, bool may_be_noise)
{
	const struct comparison *comparison = judged->comparison;
	const struct conditions *conditions = comparison->actual.from.conditions;
	struct window_fit *fit = &builder->fits.items[series - builder->history->series.items];
	struct level_point before = { comparison->baseline.value, judged->baseline_spread };
	struct level_point point = { comparison->actual.value, judged->actual_spread };

	if (!may_be_noise)
		fit_end_level(fit);
	else if (fit->level.count == 0 || fit->level.items[fit->level.count - 1].value != before.value)
		ARRAY_PUSH(&fit->level, before);
	ARRAY_PUSH(&fit->level, point);
	fit->level_counts = judged->counts;
	if (judged->result->unsteady)
		series->suggestion.noise = noise_diagnose(comparison->series.metric, &comparison->form,
							  conditions, &builder->history->arena);
}

/* A change that is allowed or ignored passes under any window, so it widens none. Nor does one that the
 * conditions made. */
static void fit_value(struct history_builder *builder, const struct judged_series *judged,
		      struct history_series *series, size_t at)
{
	const struct judging *judging = &builder->judging;
	const struct comparison *comparison = judged->comparison;
	struct window_fit *fit = &builder->fits.items[series - builder->history->series.items];
	if (comparison->actual.state == ACTUAL_UNMEASURED || comparison->actual.state == ACTUAL_FAILED)
		series->suggestion.n_unmeasured++;

	struct allow_step step = judging_step_from(judging, comparison->baseline.at);
	step.change = change_fraction(comparison->baseline.value, comparison->actual.value);
	bool is_compared = !isnan(step.change) && !compares_unlike(judged->result);
	fit->compared |= is_compared;

	AUTO_ARRAY allowance_list naming = { 0 };
	allow_find(&judging->allowances, &series->name, judged->result->former_name, &naming);
	bool must_pass = is_compared && !allow_apply(&naming, step).covering &&
			 !policy_ignores(&judging->policy, step.change > 0);
	if (must_pass)
		fit_admit(fit, &(struct window_basis){ comparison->baseline.value, judged->counts },
			  comparison->actual.value, history_step_at(series, at));
	if (comparison->actual.state == ACTUAL_MEASURED)
		fit_spread(builder, judged, series, must_pass && !history_step_at(series, at));
}

static void keep_result(struct history_builder *builder, const struct judged_series *judged, size_t at)
{
	struct history_series *series = history_find(builder->history, &judged->comparison->series);
	if (builder->detail == HISTORY_BOUNDS) {
		if (series)
			keep_bounds(builder, judged, series, at);
		return;
	}
	count_result(builder, judged, at);
	if (series && !metric_is_paired(series->name.metric))
		fit_value(builder, judged, series, at);
}

static bool has_costs(struct history *history, const struct history_series *series)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct series calls = series->name;
	calls.metric = metric_in_phase_of(calls.metric, COST_SYSCALLS_NAME, &arena);
	return history_find(history, &calls);
}

static void prepare_series(struct history_builder *builder, struct history_series *series)
{
	struct history *history = builder->history;
	struct window_rules *rules = &builder->judging.policy.windows;
	const struct window *usual =
		window_rules_default(rules, series->name.metric, has_costs(history, series));
	const struct window_rule *rule = window_rules_match(rules, &series->name);
	const struct window *window =
		window_facing(rule ? &rule->window : usual,
			      unit_higher_is_better(series->name.metric, series->unit), &history->arena);
	series->window = arena_strdup(&history->arena, window->spec);

	if (builder->detail == HISTORY_SUGGESTIONS) {
		ARRAY_PUSH(&builder->fits, fit_start(window, usual->floor));
		return;
	}
	series->replayed = arena_alloc(&history->arena, history->commits.count, sizeof(*series->replayed));
	for (size_t i = 0; i < history->commits.count; i++)
		series->replayed[i] = (struct replayed){ NAN, NAN };
}

static const char *find_unmatched_window(const struct window_rules *rules, struct history *history)
{
	ARRAY_FOREACH(rule, &rules->list) {
		bool is_unmatched = rule->text != NULL;
		for (size_t i = 0; is_unmatched && i < history->series.count; i++)
			is_unmatched = !series_matches(&rule->pattern, &history->series.items[i].name);
		if (is_unmatched)
			return arena_strdup(&history->arena, rule->text);
	}
	return NULL;
}

int builder_replay(struct history_builder *builder, struct diag *diag)
{
	struct history *history = builder->history;
	history->unmatched_window = find_unmatched_window(&builder->judging.policy.windows, history);
	ARRAY_FOREACH(series, &history->series)
		prepare_series(builder, series);

	for (size_t at = 0; at < history->commits.count; at++) {
		TRY(judge_commit(&builder->judging, &builder->commits.items[builder->first_shown + at],
				 diag));
		ARRAY_FOREACH(judged, &builder->judging.series)
			keep_result(builder, judged, at);
	}
	return 0;
}
