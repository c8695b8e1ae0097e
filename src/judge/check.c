/* check.c: the candidates of a check are the first parents of the revision, or of its base. Outside git
 * there is only one: the pin, or the label that --baseline names. */
#include "judge/check.h"

#include "git/shallow.h"
#include "judge/judging.h"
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
		TRY(check_validate_outputs(outputs, diag));

	/* Not read yet, as it may be a pipe. */
	ARRAY_FOREACH(path, &options->allow_files)
		if (!text_equal(*path, "-") && access(*path, R_OK) < 0)
			return diag_errno(diag, NULL, "cannot read the allowances in '%s'", *path);

	struct revision start;
	return options->baseline ? resolve_baseline(project, options->baseline, &start, diag) : 0;
}

static int find_base(struct project *project, const struct check_options *options,
		     const struct config *config, struct base_request request, struct base *ret,
		     struct diag *diag)
{
	*ret = (struct base){ 0 };
	TRY(project_revision(project, diag));
	if (options->baseline && !request.against) {
		struct revision named;
		TRY(resolve_baseline(project, options->baseline, &named, diag));
		*ret = (struct base){ named.commit, .why = "which --baseline names" };
		return 0;
	}
	request.into = options->into;
	request.trunks = config->settings.trunks.items;
	return project->git
		       ? base_find(project->git, &project->revision, &request, &project->arena, ret, diag)
		       : 0;
}

int check_find_base(struct project *project, const struct check_options *options, struct base_request request,
		    struct base *ret, struct diag *diag)
{
	AUTO_CONFIG struct config config = { 0 };
	TRY(config_load(&config, &options->config, project->root, diag));
	return find_base(project, options, &config, request, ret, diag);
}

int judging_compare(struct judging *judging, struct diag *diag)
{
	const struct base *base = &judging->base;
	if (judging->options->base)
		judging->base = *judging->options->base;
	else
		TRY(find_base(judging->project, judging->options, &judging->policy.config,
			      (struct base_request){ 0 }, &judging->base, diag));

	/* The revision's own ancestry names a first parent that a shallow clone lacks. */
	const struct revision start = { base->commit };
	bool starts_there =
		base->commit && !(base->is_first_parent &&
				  git_hides_parents(judging->project->git, judging->revision.commit));
	TRY(judging_open_ancestry(judging, starts_there ? &start : NULL, diag));

	if (judging->project->git)
		judging_list_earlier(judging, judging->policy.baseline_depth, true, &judging->candidates);
	else
		candidates_set(&judging->candidates, judging->ancestry.label);
	struct baseline_query query = judging_query(judging);
	return baseline_compare(judging->values.store, &query, &judging->comparisons, diag);
}

int check_judge(struct project *project, const struct check_options *options,
		const struct check_selection *selection, struct judgement *ret, struct diag *diag)
{
	AUTO_JUDGING struct judging judging = { 0 };
	TRY(judging_open(&judging, project, options, selection, ret, diag));
	TRY(judging_compare(&judging, diag));

	/* A label has no ancestors to fall back on, so this is what an unknown revision is in git. */
	if (options->baseline && !project->git && judging.candidates.measured.count == 0)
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
