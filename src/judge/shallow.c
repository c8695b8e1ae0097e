/* shallow.c: finds out whether a shallow clone reaches far enough back for a judgement. With --pull the
 * answer makes perfward deepen the clone, and without it the answer is a warning. */
#include "git/shallow.h"

#include <math.h>

#include "judge/judging.h"

/* The oldest baseline of a series that is outside its window; NULL if there is none. */
static const struct measured_commit *oldest_changed_baseline(const struct judging *judging)
{
	const struct measured_commit *oldest = NULL;
	ARRAY_FOREACH(series, &judging->series) {
		const struct measured_commit *baseline = judged_start(series);
		if (baseline && result_can_be_allowed(series->result) &&
		    (!oldest || baseline->depth > oldest->depth))
			oldest = baseline;
	}
	return oldest;
}

/* Returns 1 if the clone lacks some of the commits between base, which may be NULL, and the revision. */
static int is_cut_since(const struct judging *judging, const struct measured_commit *base, struct diag *diag)
{
	return base ? git_span_is_cut(judging->project->git, judging->revision.commit, base->commit, diag)
		    : 0;
}

int judging_notice_shallow_allowances(struct judging *judging, struct diag *diag)
{
	const struct measured_commit *base =
		judging->ancestry.shallow ? oldest_changed_baseline(judging) : NULL;
	int cut = is_cut_since(judging, base, diag);
	if (cut > 0)
		judgement_warn(
			judging->judgement, "shallow-allowances", "add --pull, which fetches them",
			"this shallow clone lacks commits since %.*s, so their allowances could not be read",
			GIT_SHORT_LENGTH, base->commit);
	return cut;
}

/* Whether some verdict could depend on the first parents beyond the edge. */
static bool wants_ancestors(const struct judging *judging)
{
	size_t n_measured = judging->candidates.measured.count;
	if (!judging->candidates.past_edge)
		return false;
	if (judging->policy.drift > 0 && n_measured <= judging->policy.drift_span)
		return true;
	if (judging->series.count == 0)
		return n_measured == 0;
	ARRAY_FOREACH(result, &judging->judgement->results)
		if (result->learned || (result->doubt == DOUBT_UNMEASURED && !result->baseline_commit))
			return true;
	return false;
}

int check_lacks_history(struct project *project, const struct check_options *options,
			const struct check_selection *selection, bool only_to_base, const char **ret_start,
			struct diag *diag)
{
	AUTO_JUDGEMENT struct judgement draft = { 0 };
	AUTO_JUDGING struct judging judging = { 0 };

	if (!project->git || !git_is_shallow(project->git))
		return 0;
	TRY(judging_open(&judging, project, options, selection, &draft, diag));
	TRY(judging_compare(&judging, diag));
	TRY(judging_apply_windows(&judging, diag));
	TRY(judging_refuse_unknown_tests(&judging, diag));
	*ret_start = arena_strdup(&project->arena, judging.ancestry.ancestors.items->commit.name);
	if (!only_to_base && wants_ancestors(&judging))
		return 1;
	const char *base = judging.base.commit ?: judging.candidates.first;
	int cut = base ? git_span_is_cut(project->git, judging.revision.commit, base, diag) : 0;
	if (cut != 0)
		return cut;

	/* Before the revision is measured, the best guess is that the nearest measured commit has every
	 * series. */
	const commit_list *measured = &judging.candidates.measured, *span = &judging.drift_span.measured;
	if (judging.series.count == 0)
		return is_cut_since(&judging,
				    measured->count > 0 ? &measured->items[measured->count - 1] : NULL, diag);
	return is_cut_since(&judging, span->count > 0 ? span->items : NULL, diag)
		       ?: is_cut_since(&judging,
				       oldest_changed_baseline(&judging)
					       ?: judging_nearest_baseline(&judging),
				       diag);
}
