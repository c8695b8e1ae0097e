/* past.c: which commits and series a chronicle is of, and the order of the steps. */
#include <math.h>

#include "judge/retracing.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	/* Measured commits before the first one shown, for its baselines and learned windows. */
	LEAD_IN = 10 * LEARNED_HISTORY
};

static void retracing_free(struct retracing *retracing)
{
	ARRAY_FOREACH(fitting, &retracing->fittings)
		array_free(&fitting->set_aside);
	array_free(&retracing->fittings);
	array_free(&retracing->candidates);
	array_free(&retracing->series);
	free(retracing->values);
	timeline_free(&retracing->timeline);
	judging_free(&retracing->judging);
}

/* All but the test: series that differ in that alone are siblings. */
static bool is_in_suite(const struct retracing *retracing, const struct series *series)
{
	const struct check_selection *selection = &retracing->judging.selection;
	const char *metric = retracing->options->metric;
	return (!selection->env || text_equal(selection->env, series->env)) &&
	       (!selection->way || text_equal(selection->way, series->way)) &&
	       (!metric || metric_matches(metric, series->metric));
}

bool retracing_selects(const struct retracing *retracing, const struct series *series)
{
	const char *const *tests = retracing->judging.selection.tests;
	bool named = !tests || !*tests;
	for (; !named && *tests; tests++)
		named = text_matches(*tests, series->test);
	return named && is_in_suite(retracing, series);
}

static int compare_with_series(const void *series, const void *item)
{
	return series_compare(series, &((const struct timeline_series *)item)->series);
}

const double *retracing_row(const struct retracing *retracing, const struct series *series,
			    const struct timeline_series **ret_series)
{
	const timeline_series_list *list = &retracing->series;
	*ret_series = bsearch(series, list->items, list->count, sizeof(*list->items), compare_with_series);
	if (!*ret_series)
		return NULL;
	return retracing->values + (*ret_series - list->items) * retracing->timeline.commits.count;
}

static int open_timeline(struct retracing *retracing, struct diag *diag)
{
	struct judging *judging = &retracing->judging;
	size_t shown = retracing->options->last ?: PAST_DEFAULT_COMMITS;
	struct timeline_options options = {
		.search.max_depth = (judging->search.max_depth ?: BASELINE_DEFAULT_DEPTH) + shown,
		.with_revision = true,
		/* The allowances of a commit are found from the one before it. */
		.max_commits = shown + (retracing->depth == PAST_VALUES ? 1 : LEAD_IN),
		.env = judging->selection.env,
	};
	TRY(timeline_open(judging->store, judging->project->git, &judging->revision, &options,
			  &retracing->timeline, diag));

	size_t count = retracing->timeline.commits.count;
	struct chronicle *chronicle = retracing->chronicle;
	retracing->first_shown = count > shown ? count - shown : 0;
	chronicle->goes_on = count > shown;
	for (size_t i = retracing->first_shown; i < count; i++) {
		const struct timeline_commit *found = &retracing->timeline.commits.items[i];
		struct chronicle_commit commit = { found->commit, found->subject, found->time };
		arena_keep(&chronicle->arena, &commit.commit);
		arena_keep(&chronicle->arena, &commit.subject);
		ARRAY_PUSH(&chronicle->commits, commit);
		chronicle->head_unmeasured = judging->project->git && found->depth > 0;
	}
	return 0;
}

static int refuse_unknown_test(const timeline_series_list *all, const char *test, struct diag *diag)
{
	ARRAY_FOREACH(item, all)
		if (text_matches(test, item->series.test))
			return 0;

	struct nearest_word nearest = { .typed = test };
	ARRAY_FOREACH(item, all)
		text_offer_word(&nearest, item->series.test);
	diag_set(diag, NULL, "no test that matches '%s' was measured in this history", test);
	if (nearest.best)
		diag_hint(diag, "the nearest is '%s'", nearest.best);
	return -ENOENT;
}

static int read_values(struct retracing *retracing, struct diag *diag)
{
	timeline_series_list *series = &retracing->series;
	TRY(timeline_find_series(&retracing->timeline, series, diag));
	if (series->count > 0 && !retracing->options->may_be_empty)
		for (const char *const *test = retracing->judging.selection.tests; test && *test; test++)
			TRY(refuse_unknown_test(series, *test, diag));

	size_t kept = 0;
	ARRAY_FOREACH(item, series)
		if (retracing->depth == PAST_VALUES ? retracing_selects(retracing, &item->series)
						    : is_in_suite(retracing, &item->series))
			series->items[kept++] = *item;
	series->count = kept;

	retracing->values = memory_alloc(kept * retracing->timeline.commits.count + 1, sizeof(double));
	return timeline_read(&retracing->timeline, series->items, kept, retracing->values, diag);
}

static int refuse_empty(const struct retracing *retracing, struct diag *diag)
{
	const char *env = retracing->judging.selection.env;
	if (retracing->timeline.commits.count > 0)
		return diag_fail(diag, -ENODATA, "leave out --metric, --way or --last to see what there is",
				 "no series in this history matches");
	return diag_fail(
		diag, -ENODATA,
		"measure with 'perfward run' or get runs with 'perfward pull'; runs on modified files are no history",
		"nothing was measured in this history%s%s", env ? " in env " : "", env ?: "");
}

int past_read(struct project *project, const struct check_options *policy, const struct past_options *options,
	      enum past_depth depth, struct chronicle *ret, struct diag *diag)
{
	AUTO(retracing_free)
	struct retracing retracing = { .options = options, .depth = depth, .chronicle = ret };
	struct judging *judging = &retracing.judging;
	TRY(judging_open(judging, project, policy, &options->selection, NULL, diag));
	judging_settle_env(judging);

	TRY(open_timeline(&retracing, diag));
	TRY(read_values(&retracing, diag));
	TRY(retracing_make_traces(&retracing, diag));
	if (ret->traces.count == 0)
		return options->may_be_empty ? 0 : refuse_empty(&retracing, diag);
	if (depth != PAST_VALUES)
		TRY(retracing_replay(&retracing, diag));
	return depth == PAST_SUGGESTIONS ? suggest_finish(&retracing, diag) : 0;
}
