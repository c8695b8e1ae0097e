/* check.c: judging the revision checked out against its baselines. */
#include "judge/check.h"

#include "judge/judging.h"
#include "judge/publish.h"
#include "util/text.h"

static int resolve_baseline(struct project *project, const char *rev, struct revision *ret, struct diag *diag)
{
	TRY(project_revision(project, diag));
	int result = project_resolve(project, rev, ret, diag);
	if (result < 0)
		diag_prefix(diag, "the baseline");
	return result;
}

int check_validate(struct project *project, const struct check_options *options,
		   const struct check_outputs *outputs, struct diag *diag)
{
	AUTO_POLICY struct policy policy = { 0 };
	TRY(policy_load(&policy, options, project->root, diag));
	if (outputs)
		TRY(publish_validate(outputs, diag));

	/* Not read yet, as it may be a pipe. */
	ARRAY_FOREACH(path, &options->allow_files)
		if (!text_equal(*path, "-") && access(*path, R_OK) < 0)
			return diag_errno(diag, NULL, "cannot read the allowances in '%s'", *path);

	struct revision start;
	return options->baseline ? resolve_baseline(project, options->baseline, &start, diag) : 0;
}

int judging_compare(struct judging *judging, struct revision *start, struct diag *diag)
{
	judging_settle_env(judging);
	if (judging->options->baseline) {
		TRY(resolve_baseline(judging->project, judging->options->baseline, start, diag));
		judging->search.start = start;
	}
	return baseline_compare(judging->store, judging->project->git, &judging->revision, &judging->search,
				&judging->comparison, diag);
}

int check_judge(struct project *project, const struct check_options *options,
		const struct check_selection *selection, struct judgement *ret, struct diag *diag)
{
	struct revision start;
	AUTO_JUDGING struct judging judging = { .has_history = true };
	TRY(judging_open(&judging, project, options, selection, ret, diag));
	TRY(judging_compare(&judging, &start, diag));

	/* A label has no ancestors to fall back on, so this is what an unknown revision is in git. */
	if (options->baseline && !project->git && judging.comparison.search.n_measured == 0)
		return diag_fail(diag, -ENOENT,
				 "outside git, --baseline takes a label that 'run --commit' was given",
				 "the baseline: no run has the label '%s'", options->baseline);
	return judging_finish(&judging, diag);
}

int check_conclude(const struct judgement *judgement, struct diag *diag)
{
	if (!judgement->nothing_measured)
		return judgement->pass ? 0 : 1;
	const struct notice *reason = &judgement->notices.items[0];
	return diag_fail(diag, -ENODATA, reason->hint, "%s", reason->text);
}
