/* read.c: chooses the commits and the series of a history, and reads their values into one table. A replay
 * reads more than it shows, for its learned windows and its drift: older commits, and the siblings of its
 * series. */
#include <sys/param.h>

#include "history/builder.h"
#include "util/text.h"

enum {
	DEFAULT_COMMITS = 1000
};

static void builder_free(struct history_builder *builder)
{
	ARRAY_FOREACH(fit, &builder->fits) {
		array_free(&fit->set_aside);
		array_free(&fit->level);
	}
	array_free(&builder->fits);
	array_free(&builder->commits);
	free(builder->ratios);
	judging_free(&builder->judging);
}

static bool replays_learned_windows(const struct history_builder *builder)
{
	ARRAY_FOREACH(rule, &builder->judging.policy.windows.list)
		if (rule->window.kind->needs_history)
			return builder->detail != HISTORY_VALUES;
	return false;
}

/* How many measured commits to read before the first one shown. One tells which allowances that one added. */
static size_t count_older_commits(const struct history_builder *builder)
{
	const struct policy *policy = &builder->judging.policy;
	size_t for_drift = builder->detail != HISTORY_VALUES && policy->drift > 0 ? policy->drift_span : 1;
	return MAX(for_drift, replays_learned_windows(builder) ? LEARNED_SPARSE_HISTORY : 0);
}

/* Gives the history its commits, from the first that is shown. Outside git, a label after the newest of them
 * is of another env, and so no part of the line. */
static void keep_commits(struct history_builder *builder)
{
	struct history *history = builder->history;
	const struct measured_commit *next = builder->commits.items + builder->first_shown;
	const struct measured_commit *newest = builder->commits.items + builder->commits.count - 1;
	size_t least_depth = builder->judging.project->git ? 0 : newest->depth;

	for (size_t depth = next->depth + 1; depth-- > least_depth;) {
		bool is_measured = next <= newest && next->depth == depth;
		struct measured_commit commit =
			is_measured ? *next++ : ancestry_at(&builder->judging.ancestry, depth);
		arena_keep(&history->arena, &commit.commit);
		arena_keep(&history->arena, &commit.subject);
		arena_keep(&history->arena, &commit.runs.commit);
		ARRAY_PUSH(&history->line, commit);
		if (is_measured)
			ARRAY_PUSH(&history->commits, commit);
	}
	history->head_unmeasured = newest->depth > least_depth;
}

static int list_commits(struct history_builder *builder, struct diag *diag)
{
	struct judging *judging = &builder->judging;
	size_t most_shown = builder->options->last ?: DEFAULT_COMMITS;
	size_t last_depth = judging->policy.baseline_depth + most_shown;
	struct ancestry_options options = {
		.max_depth =
			last_depth + (builder->detail == HISTORY_VALUES ? 0 : policy_reach(&judging->policy)),
		.with_revision = true,
	};
	AUTO_CANDIDATES struct candidates all = { 0 };
	TRY(ancestry_open(judging->values.store, judging->project->git, &judging->revision, &options,
			  &judging->ancestry, diag));
	candidates_list(&all, &judging->ancestry, (struct depth_range){ 0, last_depth });
	TRY(values_filter_commits(&judging->values, &all.measured, judging->selection.env,
				  most_shown + count_older_commits(builder), &builder->commits, diag));

	struct history *history = builder->history;
	size_t count = builder->commits.count;
	history->goes_on = count > most_shown;
	builder->first_shown = history->goes_on ? count - most_shown : 0;
	if (count > 0)
		keep_commits(builder);
	return 0;
}

static int refuse_unknown_test(const series_list *all, const char *test, struct diag *diag)
{
	ARRAY_FOREACH(item, all)
		if (test_matches(test, item->series.test))
			return 0;

	struct nearest_word nearest = { .typed = test };
	ARRAY_FOREACH(item, all)
		text_offer_word(&nearest, item->series.test);
	diag_set(diag, NULL, "no test that matches '%s' was measured in this history", test);
	diag_hint(diag, "the nearest is '%s'", nearest.best);
	return -ENOENT;
}

static int read_values(struct history_builder *builder, struct diag *diag)
{
	struct judging *judging = &builder->judging;
	series_list *series = &judging->values.table.series;
	TRY(values_list_series(&judging->values, &builder->commits, &builder->history->arena, series, diag));
	if (series->count > 0 && !builder->options->may_be_empty)
		for (const char *const *test = judging->selection.tests; test && *test; test++)
			TRY(refuse_unknown_test(series, *test, diag));

	bool needs_siblings = replays_learned_windows(builder);
	size_t kept = 0;
	ARRAY_FOREACH(item, series)
		if (needs_siblings ? check_selects_siblings(&judging->selection, &item->series)
				   : judging_selects(judging, &item->series))
			series->items[kept++] = *item;
	series->count = kept;

	AUTO_VALUE_ROWS struct value_rows rows = { 0 };
	TRY(values_read(&judging->values, series, &builder->commits, &rows, diag));
	values_hold(&judging->values, &builder->commits, &rows);
	return builder_read_ratios(builder, diag);
}

/* A replay needs the allowances as far back as its oldest commit can find a baseline. */
static int read_allowances(struct history_builder *builder, struct diag *diag)
{
	const commit_list *commits = &builder->commits;
	if (commits->count == 0)
		return 0;
	size_t first = commits->items[commits->count - 1].depth, last = commits->items->depth;
	if (builder->detail != HISTORY_VALUES)
		last = commits->items[builder->first_shown].depth + policy_reach(&builder->judging.policy);
	return last > first ? judging_read_allowances_between(&builder->judging, first, last, diag) : 0;
}

static int refuse_empty(const struct history_builder *builder, struct diag *diag)
{
	const char *env = builder->judging.selection.env;
	if (builder->commits.count > 0)
		return diag_fail(diag, -ENODATA, "leave out --metric, --way or --last to see what there is",
				 "no series in this history matches");
	return diag_fail(
		diag, -ENODATA,
		"measure with 'perfward run' or get runs with 'perfward pull'; runs on modified files are no history",
		"nothing was measured in this history%s%s", env ? " in env " : "", env ?: "");
}

int history_read(struct project *project, const struct check_options *policy,
		 const struct history_options *options, enum history_detail detail, struct history *ret,
		 struct diag *diag)
{
	AUTO_JUDGEMENT struct judgement of_one_commit = { 0 };
	AUTO(builder_free)
	struct history_builder builder = { .options = options, .detail = detail, .history = ret };
	TRY(judging_open(&builder.judging, project, policy, &options->selection, &of_one_commit, diag));
	TRY(list_commits(&builder, diag));
	TRY(read_values(&builder, diag));
	TRY(read_allowances(&builder, diag));

	builder_add_series(&builder);
	if (ret->series.count == 0)
		return options->may_be_empty ? 0 : refuse_empty(&builder, diag);
	if (detail != HISTORY_VALUES)
		TRY(builder_replay(&builder, diag));
	if (detail == HISTORY_BOUNDS)
		TRY(builder_read_causes(&builder, diag));
	if (detail == HISTORY_SUGGESTIONS)
		builder_suggest(&builder);
	return 0;
}
