/* judging.c: opens what a judgement needs, and runs its stages in order. The stages themselves are in the
 * other files of this room, as judging.h lists them. */
#include "judge/judging.h"

#include <math.h>

int judging_open(struct judging *judging, struct project *project, const struct check_options *options,
		 const struct check_selection *selection, struct judgement *judgement, struct diag *diag)
{
	judging->project = project;
	judging->options = options;
	judging->selection = *selection;
	judging->judgement = judgement;
	judging->values.ci_env = options->ci_env;
	judging->depth = ALLOW_NOW;
	judging_index_tests(judging);

	TRY(project_revision_start(project, diag));
	TRY(policy_load(&judging->policy, options, project->root, diag));
	TRY(store_open(project->store_path, STORE_READ, &judging->values.store, diag));
	TRY(project_revision(project, diag));

	const char *here = project_folder(project);
	judging->values.subset =
		(struct run_subset){ .scope.project = config_project(&judging->policy.config, project->root),
				     .here = here && *here ? here + 1 : NULL };
	judging->values.declared = &judging->policy.config.renames;
	judging->revision = project->revision;
	if (!selection->env && !selection->runs)
		judging->selection.env = config_env(&judging->policy.config);
	return 0;
}

int judging_open_ancestry(struct judging *judging, const struct revision *start, struct diag *diag)
{
	struct ancestry_options options = { start, policy_reach(&judging->policy) };
	TRY(ancestry_open(judging->values.store, judging->project->git, &judging->revision, &options,
			  &judging->ancestry, diag));
	judging->runs_id = judging->values.judged = judging->ancestry.runs.id;
	return 0;
}

void judging_list_earlier(const struct judging *judging, size_t most, bool past_edge, struct candidates *ret)
{
	struct depth_range range = { judging->ancestry.first, most, judging->runs_id, past_edge };
	if (judging->depth != ALLOW_NOW) {
		range.first = judging->depth + 1;
		range.last += judging->depth;
	}
	candidates_list(ret, &judging->ancestry, range);
}

struct baseline_query judging_query(const struct judging *judging)
{
	return (struct baseline_query){ judging->runs_id,        judging->candidates.measured,
					judging->selection.runs, judging->values.ci_env,
					judging->values.subset,  judging->values.declared };
}

int judging_apply_windows(struct judging *judging, struct diag *diag)
{
	judging_place_pairs(judging);
	judging_add_uncounted(judging);
	judging_select(judging);
	TRY(judging_learn(judging, diag));
	judging_match_company(judging);
	judging_give_verdicts(judging);
	judging_set_time_beside_counts(judging);
	judging_set_copies_beside_counts(judging);
	judging_excuse_reads_of_pipes(judging);
	judging_set_wholes_beside_cases(judging);
	judging_compare_conditions(judging);
	judging_list_drift_span(judging);
	return judging_find_unsteady(judging, diag);
}

int judging_apply_allowances(struct judging *judging, struct diag *diag)
{
	judging_allow_steps(judging);
	return judging_apply_drift(judging, diag);
}

/* A failed verdict says more than "nothing was measured", and neither is ever a pass. */
static void conclude(struct judgement *judgement, const struct revision *revision)
{
	bool measured = false, failed = false;
	ARRAY_FOREACH(result, &judgement->results) {
		measured |= !isnan(result->actual);
		failed |= !result->pass;
		result_keep(result, &judgement->arena);
	}
	judgement->pass = measured && !failed;
	judgement->nothing_measured = !measured && !failed;
	judgement->commit = arena_strdup(&judgement->arena, revision->commit);
	judgement->modified = revision->changes;
}

int judging_finish(struct judging *judging, struct diag *diag)
{
	TRY(judging_apply_windows(judging, diag));
	TRY(judging_refuse_unknown_tests(judging, diag));
	TRY(judging_read_allowances(judging, diag));
	TRY(judging_apply_allowances(judging, diag));

	judging_name_calls(judging);
	judging_recall_causes(judging);
	conclude(judging->judgement, &judging->revision);
	TRY(judging_add_notices(judging, diag));
	judging_advise(judging);
	return 0;
}

void judging_free(struct judging *judging)
{
	array_free(&judging->series);
	candidates_free(&judging->drift_span);
	comparisons_free(&judging->comparisons);
	candidates_free(&judging->candidates);
	allow_free(&judging->allowances);
	ancestry_free(&judging->ancestry);
	value_reader_free(&judging->values);
	store_closep(&judging->values.store);
	array_free(&judging->test_globs);
	keyset_free(&judging->test_names);
	policy_free(&judging->policy);
}
