/* judging.c: the order of the steps. */
#include "judge/judging.h"

#include <math.h>

#include "util/text.h"

int judging_open(struct judging *judging, struct project *project, const struct check_options *options,
		 const struct check_selection *selection, struct judgement *judgement, struct diag *diag)
{
	judging->project = project;
	judging->options = options;
	judging->selection = *selection;
	judging->judgement = judgement;

	TRY(project_revision_start(project, diag));
	TRY(policy_load(&judging->policy, options, project->root, diag));
	TRY(store_open(project->store_path, STORE_READ, &judging->store, diag));
	TRY(project_revision(project, diag));

	judging->revision = project->revision;
	judging->search.max_depth = judging->policy.config.settings.baseline_depth;
	judging->search.ci_env = options->ci_env;
	judging->search.runs = selection->runs;
	return 0;
}

void judging_settle_env(struct judging *judging)
{
	if (!judging->selection.env && !judging->selection.runs)
		judging->selection.env = config_env(&judging->policy.config);
}

/* A failed verdict says more than "nothing was measured", and neither is ever a pass. */
static void conclude(struct judgement *judgement)
{
	bool measured = false, failed = false;
	ARRAY_FOREACH(result, &judgement->results) {
		measured |= !isnan(result->actual);
		failed |= !result->pass;
	}
	judgement->pass = measured && !failed;
	judgement->nothing_measured = !measured && !failed;
}

int judging_finish(struct judging *judging, struct diag *diag)
{
	struct judgement *judgement = judging->judgement;
	judgement->commit = judging->revision.commit;
	judgement->modified = judging->revision.changes;
	arena_keep(&judgement->arena, &judgement->commit);

	judging_add_withheld(judging);
	TRY(judging_select(judging, diag));
	TRY(judging_apply_windows(judging, diag));
	TRY(judging_open_drift_span(judging, diag));
	TRY(judging_read_allowances(judging, diag));
	judging_apply_allowances(judging);
	TRY(judging_apply_drift(judging, diag));

	conclude(judgement);
	if (judgement->nothing_measured)
		judging_say_nothing_measured(judging);
	TRY(judging_add_notices(judging, diag));
	judging_review_allowances(judging);
	return judging_advise(judging, diag);
}

void judging_free(struct judging *judging)
{
	array_free(&judging->subjects);
	keyset_free(&judging->baselines);
	allow_free(&judging->allowances);
	timeline_free(&judging->drift_span);
	comparison_free(&judging->comparison);
	store_closep(&judging->store);
	policy_free(&judging->policy);
}
