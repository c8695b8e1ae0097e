/* reach.c: whether a shallow clone reaches far enough back to judge. */
#include <math.h>

#include "git/shallow.h"
#include "judge/judging.h"

/* The oldest baseline of a series outside its window, or failing that the newest of all. May be NULL. */
static const char *span_base(const struct judging *judging, bool *ret_changed)
{
	const struct baseline *newest = judging_newest_baseline(judging), *oldest_changed = NULL;
	for (size_t i = 0; i < judging->subjects.count; i++) {
		const struct baseline *baseline = &judging->subjects.items[i].pair->baseline;
		if (baseline->commit && is_outside_window(&judging->judgement->results.items[i]) &&
		    (!oldest_changed || baseline->depth > oldest_changed->depth))
			oldest_changed = baseline;
	}
	*ret_changed = oldest_changed != NULL;
	return newest ? (oldest_changed ?: newest)->commit : NULL;
}

int judging_notice_cut_span(struct judging *judging, struct diag *diag)
{
	bool changed;
	const char *base = judging->comparison.search.shallow ? span_base(judging, &changed) : NULL;
	int cut = base && changed
			  ? git_span_is_cut(judging->project->git, judging->revision.commit, base, diag)
			  : 0;
	if (cut <= 0)
		return cut;
	judgement_warn(judging->judgement, "shallow-allowances", "add --pull, which fetches them",
		       "this shallow clone lacks commits since %.*s, so their allowances could not be read",
		       GIT_SHORT_LENGTH, base);
	return 0;
}

/* Whether some verdict could depend on the first parents beyond the edge. */
static bool wants_ancestors(const struct judging *judging)
{
	const struct baseline_search *search = &judging->comparison.search;
	if (!search->past_edge)
		return false;
	if (judging->policy.drift > 0 && search->n_measured <= judging->policy.drift_span)
		return true;
	/* Before the revision is measured, the best guess is that the nearest measured commit has every
	 * series.
	 */
	if (judging->subjects.count == 0)
		return search->n_measured == 0;
	ARRAY_FOREACH(result, &judging->judgement->results)
		if (result->learned || (!isnan(result->actual) && !result->baseline_commit))
			return true;
	return false;
}

int check_lacks_history(struct project *project, const struct check_options *options,
			const struct check_selection *selection, const char **ret_start, struct diag *diag)
{
	struct revision start;
	AUTO_JUDGEMENT struct judgement draft = { 0 };
	AUTO_JUDGING struct judging judging = { .has_history = true };

	if (!project->git || !git_is_shallow(project->git))
		return 0;
	TRY(judging_open(&judging, project, options, selection, &draft, diag));
	TRY(judging_compare(&judging, &start, diag));
	TRY(judging_select(&judging, diag));
	TRY(judging_apply_windows(&judging, diag));
	*ret_start = judging.search.start ? start.commit : project->revision.commit;
	if (wants_ancestors(&judging))
		return 1;

	bool changed;
	const char *base = span_base(&judging, &changed);
	if (judging.subjects.count == 0)
		base = judging.comparison.search.nearest_measured;
	TRY(judging_open_drift_span(&judging, diag));
	if (base && judging.drift_span.commits.count > 0) {
		int cut = git_span_is_cut(project->git, project->revision.commit,
					  judging.drift_span.commits.items[0].commit, diag);
		if (cut != 0)
			return cut;
	}
	return base ? git_span_is_cut(project->git, project->revision.commit, base, diag) : 0;
}
