/* replay.c: what check would have said at each commit.
 *
 * The store compares a commit with the measured one before it, by the revision that check uses but without
 * git. Baselines further back, and the history for learned windows, come from the values in memory. */
#include <math.h>
#include <string.h>

#include "judge/history.h"
#include "judge/retracing.h"
#include "model/unit.h"
#include "store/scan.h"
#include "util/cleanup.h"
#include "util/text.h"

/* Commits are places in the timeline. */
struct replay {
	struct retracing *retracing;
	const struct timeline_commit *commits;
	size_t at;

	struct keyset envs;
	bool *has_runs; /* a row for each env, a column for each commit */
	const char *env;
	const bool *env_has_runs;

	struct comparison comparison; /* of at with against; envs mostly share one */
	size_t against;               /* at itself for none */
	bool compared;
};

static void replay_free(struct replay *replay)
{
	keyset_free(&replay->envs);
	free(replay->has_runs);
	comparison_free(&replay->comparison);
}

static int find_runs(struct replay *replay, struct diag *diag)
{
	const struct timeline *timeline = &replay->retracing->timeline;
	bool *has_runs = replay->has_runs;
	ARRAY_FOREACH(env, &replay->envs.keys)
		ARRAY_FOREACH(commit, &timeline->commits) {
			int found = timeline_has_env(timeline, commit, env->bytes, diag);
			TRY(found);
			*has_runs++ = found;
		}
	return 0;
}

/* A commit that borrows the very runs that are judged is no baseline for them. */
static bool is_candidate(const struct replay *replay, size_t earlier)
{
	const struct timeline_commit *commit = &replay->commits[earlier],
				     *judged = &replay->commits[replay->at];
	size_t reach = replay->retracing->judging.search.max_depth ?: BASELINE_DEFAULT_DEPTH;
	return replay->env_has_runs[earlier] && commit->depth - judged->depth <= reach &&
	       (commit->revision_id != judged->revision_id ||
		text_equal(commit->commit, commit->measured_at));
}

static int compare_with(struct replay *replay, size_t against, struct diag *diag)
{
	if (replay->compared && replay->against == against)
		return 0;
	comparison_free(&replay->comparison);
	replay->comparison = (struct comparison){ 0 };
	replay->against = against;
	replay->compared = true;

	struct store *store = replay->retracing->judging.store;
	struct revision revision = { .commit = replay->commits[replay->at].measured_at };
	struct revision start = { .commit = replay->commits[against].measured_at };
	if (against == replay->at)
		return baseline_actuals(store, NULL, &revision, &replay->comparison, diag);
	return baseline_compare(store, NULL, &revision, &(struct baseline_options){ .start = &start },
				&replay->comparison, diag);
}

/* Passes over the commits at which every run failed. */
static int compare_with_nearest(struct replay *replay, struct diag *diag)
{
	for (size_t earlier = replay->at; earlier-- > 0;) {
		if (!is_candidate(replay, earlier))
			continue;
		TRY(compare_with(replay, earlier, diag));
		ARRAY_FOREACH(pair, &replay->comparison.pairs)
			if (pair->baseline.commit && text_equal(pair->series.env, replay->env))
				return 0;
	}
	return compare_with(replay, replay->at, diag);
}

/* Sets the commit and depth of the pair's baseline, and its value if that lies further back than against. */
static void settle_baseline(const struct replay *replay, struct pair *pair)
{
	struct baseline *baseline = &pair->baseline;
	size_t found = replay->against;
	if (!baseline->commit) {
		const struct timeline_series *series;
		const double *row = retracing_row(replay->retracing, &pair->series, &series);
		if (!row || series->user_only != pair->user_only)
			return;
		do {
			if (found-- == 0)
				return;
		} while (isnan(row[found]) || !is_candidate(replay, found));

		quantity value = row[found];
		if (!unit_convert(&value, series->unit, pair->unit))
			return;
		baseline->value = value;
		baseline->from.whole = number_is_whole(value);
	}
	baseline->commit = replay->commits[found].commit;
	baseline->depth = replay->at - found;
}

static int recall(void *context, const struct history_request *request, struct history_values *ret,
		  struct diag *diag)
{
	(void)diag;
	const struct replay *replay = context;
	size_t *columns = arena_alloc(request->arena, request->max_commits, sizeof(*columns));
	size_t count = 0;
	for (size_t earlier = replay->at; columns && earlier-- > 0 && count < request->max_commits;)
		if (is_candidate(replay, earlier))
			columns[count++] = earlier;
	ret->commits = count;
	ret->values = arena_alloc(request->arena, request->n_series * count + 1, sizeof(double));

	double *out = ret->values;
	for (const struct timeline_series *wanted = request->series;
	     wanted < request->series + request->n_series; wanted++) {
		const struct timeline_series *held;
		const double *row = retracing_row(replay->retracing, &wanted->series, &held);
		quantity factor = 1;
		if (row && (held->user_only != wanted->user_only ||
			    !unit_convert(&factor, held->unit, wanted->unit)))
			row = NULL;
		for (size_t i = count; i-- > 0;) {
			bool repeats = i + 1 < count && replay->commits[columns[i]].revision_id ==
								replay->commits[columns[i + 1]].revision_id;
			*out++ = row && !repeats ? (double)(row[columns[i]] * factor) : NAN;
		}
	}
	return 0;
}

static bool is_ignored(const struct policy *policy, bool rose)
{
	return rose ? policy->ignore_increases : policy->ignore_decreases;
}

static void find_excuse(const struct replay *replay, const struct pair *pair, double fraction,
			const char **ret)
{
	size_t from = replay->at - (pair->baseline.commit ? pair->baseline.depth : replay->at > 0);
	retracing_find_excuse(replay->retracing, &(struct move){ &pair->series, from, replay->at, fraction },
			      ret);
}

static void judge(const struct replay *replay, const struct subject *subject,
		  const struct window_basis *basis, struct result *ret)
{
	*ret = judging_result(&replay->retracing->judging, subject, basis);
	if (!is_outside_window(ret) || ret->improved)
		return;

	find_excuse(replay, subject->pair, judging_change(ret), &ret->allowed_by);
	ret->allowed = ret->allowed_by;
	ret->pass |= ret->allowed;
}

static void fit(const struct replay *replay, const struct pair *pair, const struct window_basis *basis,
		struct trace *trace)
{
	struct retracing *retracing = replay->retracing;
	struct fitting *fitting = &retracing->fittings.items[trace - retracing->chronicle->traces.items];
	if (pair->actual.state == ACTUAL_UNMEASURED || pair->actual.state == ACTUAL_FAILED)
		trace->suggestion.n_unmeasured++;
	double fraction = result_deviation(
		&(struct result){ .actual = pair->actual.value, .expected = basis->baseline });
	if (isnan(fraction))
		return;
	fitting->compared = true;

	const char *excuse;
	find_excuse(replay, pair, fraction, &excuse);
	if (excuse || is_ignored(&retracing->judging.policy, fraction > 0))
		return;
	suggest_admit(fitting, basis, pair->actual.value,
		      trace_step_at(trace, replay->at - retracing->first_shown));
}

static void note_band(const struct result *result, const struct trace *trace, struct replayed *ret)
{
	quantity factor = 1;
	ret->failed = !result->pass;
	if (!result->gated || !unit_convert(&factor, result->unit, trace->unit))
		return;
	ret->lower = (double)(result->lower * factor);
	ret->upper = (double)(result->upper * factor);
}

static void replay_subject(const struct replay *replay, const struct subject *subject,
			   const struct learned_bounds *band)
{
	struct chronicle *chronicle = replay->retracing->chronicle;
	const struct pair *pair = subject->pair;
	struct window_basis basis = { pair->baseline.value, subject->counts, band };
	struct failure judged = { .at = replay->at - replay->retracing->first_shown };
	judge(replay, subject, &basis, &judged.result);

	struct trace *trace = chronicle_find(chronicle, &pair->series);
	if (replay->retracing->depth == PAST_BANDS) {
		if (trace)
			note_band(&judged.result, trace, &trace->replayed[judged.at]);
		return;
	}
	bool compared = !isnan(judged.result.actual) && judged.result.verdict != VERDICT_NEW;
	chronicle->n_compared += compared;
	chronicle->n_gated += compared && judged.result.gated;
	chronicle->n_allowed += judged.result.allowed;
	if (!judged.result.pass) {
		result_keep_strings(&judged.result, &chronicle->arena);
		ARRAY_PUSH(&chronicle->failures, judged);
	}
	if (trace)
		fit(replay, pair, &basis, trace);
}

static int replay_env(struct replay *replay, struct diag *diag)
{
	struct retracing *retracing = replay->retracing;
	TRY(compare_with_nearest(replay, diag));

	size_t count = replay->comparison.pairs.count;
	AUTO_ARENA struct arena arena = { 0 };
	struct subject *subjects = arena_alloc(&arena, count + 1, sizeof(*subjects));
	struct learned_bounds *bands = arena_alloc(&arena, count + 1, sizeof(*bands));
	bool *learns = arena_alloc(&arena, count + 1, sizeof(*learns));

	bool any_learns = false;
	for (size_t i = 0; i < count; i++) {
		struct pair *pair = &replay->comparison.pairs.items[i];
		if (!text_equal(pair->series.env, replay->env) ||
		    !retracing_selects(retracing, &pair->series))
			continue;
		settle_baseline(replay, pair);
		subjects[i] = judging_subject(&retracing->judging, pair);
		learns[i] = subject_learns(&subjects[i]);
		any_learns |= learns[i];
	}
	struct history_source source = { .comparison = &replay->comparison,
					 .recall = recall,
					 .context = replay };
	if (any_learns)
		TRY(history_learn(&source, learns, bands, diag));

	for (size_t i = 0; i < count; i++)
		if (subjects[i].pair)
			replay_subject(replay, &subjects[i], learns[i] ? &bands[i] : NULL);
	return 0;
}

static void prepare_trace(struct retracing *retracing, struct trace *trace)
{
	struct chronicle *chronicle = retracing->chronicle;
	const struct window *window = window_rules_find(&retracing->judging.policy.windows, &trace->series);
	trace->window = window->spec;
	arena_keep(&chronicle->arena, &trace->window);

	if (retracing->depth == PAST_SUGGESTIONS) {
		struct fitting fitting;
		suggest_start(&fitting, window);
		ARRAY_PUSH(&retracing->fittings, fitting);
		return;
	}
	trace->replayed = arena_alloc(&chronicle->arena, chronicle->commits.count, sizeof(*trace->replayed));
	for (size_t i = 0; i < chronicle->commits.count; i++)
		trace->replayed[i] = (struct replayed){ NAN, NAN };
}

static void find_idle_window(struct retracing *retracing)
{
	struct chronicle *chronicle = retracing->chronicle;
	ARRAY_FOREACH(rule, &retracing->judging.policy.windows.list) {
		bool idle = rule->text != NULL;
		for (size_t i = 0; idle && i < chronicle->traces.count; i++)
			idle = !series_matches(&rule->pattern, &chronicle->traces.items[i].series);
		if (idle) {
			chronicle->idle_window = rule->text;
			arena_keep(&chronicle->arena, &chronicle->idle_window);
			return;
		}
	}
}

int retracing_replay(struct retracing *retracing, struct diag *diag)
{
	const struct timeline *timeline = &retracing->timeline;
	size_t count = timeline->commits.count;
	AUTO(replay_free)
	struct replay replay = { .retracing = retracing, .commits = timeline->commits.items };

	retracing->chronicle->drift_left_out = retracing->judging.policy.drift > 0;
	find_idle_window(retracing);
	ARRAY_FOREACH(trace, &retracing->chronicle->traces) {
		prepare_trace(retracing, trace);
		keyset_add(&replay.envs, trace->series.env, NULL);
	}
	replay.has_runs = memory_alloc(replay.envs.keys.count * count + 1, sizeof(bool));
	TRY(store_begin_reading(timeline->store, diag));
	TRY(store_end(timeline->store, find_runs(&replay, diag), diag));

	for (replay.at = retracing->first_shown; replay.at < count; replay.at++) {
		replay.compared = false;
		for (size_t env = 0; env < replay.envs.keys.count; env++) {
			replay.env = replay.envs.keys.items[env].bytes;
			replay.env_has_runs = replay.has_runs + env * count;
			if (replay.env_has_runs[replay.at])
				TRY(replay_env(&replay, diag));
		}
	}
	return 0;
}
