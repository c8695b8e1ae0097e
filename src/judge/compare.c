/* compare.c: works out whether the two sides are commits, ways or envs, and then judges B as check would,
 * with A as the only candidate for its baselines. */
#include "judge/judging.h"
#include "util/text.h"

enum compare_axis {
	AXIS_COMMIT,
	AXIS_WAY,
	AXIS_ENV,
	AXIS_COUNT
};

static const char *const axis_names[AXIS_COUNT] = { "commit", "way", "env" };

struct compare_side {
	const char *name; /* as the user gave it */
	struct revision revision;
	struct revision_runs runs; /* only the id is kept */
	struct series part;        /* the way or the env, along those axes */
};

/* Returns 1 if the side has some series or, with needs_value, one that has a value; else 0. */
static int has_series(const struct judging *judging, const struct compare_side *side, bool needs_value,
		      struct diag *diag)
{
	AUTO_COMPARISONS struct comparisons found = { 0 };
	struct baseline_query query = { side->runs.id, .actual_side = side->part };
	TRY(baseline_compare(judging->values.store, &query, &found, diag));
	ARRAY_FOREACH(comparison, &found.list)
		if (!needs_value || comparison->actual.state == ACTUAL_MEASURED)
			return 1;
	return 0;
}

/* -ENOENT if there is no such side along this axis. */
static int find_side(const struct judging *judging, enum compare_axis axis, struct compare_side *side,
		     struct diag *diag)
{
	struct project *project = judging->project;
	side->revision = project->revision;
	side->part = (struct series){ .env = axis == AXIS_ENV ? side->name : NULL,
				      .way = axis == AXIS_WAY ? side->name : NULL };
	if (axis == AXIS_COMMIT)
		TRY(project_resolve(project, side->name, &side->revision, diag));

	AUTO_ANCESTRY struct ancestry ancestry = { 0 };
	TRY(ancestry_open(judging->values.store, project->git, &side->revision,
			  &(struct ancestry_options){ .revision_only = true }, &ancestry, diag));
	side->runs.id = ancestry.runs.id;
	int found = axis == AXIS_COMMIT ? side->runs.id != 0 : has_series(judging, side, false, diag);
	if (found != 0)
		return found;
	return diag_fail(diag, -ENOENT, "measure it first, or fetch its runs with 'perfward pull'",
			 "nothing was measured: there is no run of %s '%s'",
			 axis == AXIS_COMMIT && !project->git ? "label" : axis_names[axis], side->name);
}

/* Returns the axis. If none has both sides, the error is that of the first one that has A, or else of the
 * first. */
static int find_sides(const struct judging *judging, const char *wanted_axis, struct compare_side *a,
		      struct compare_side *b, struct diag *diag)
{
	int best_progress = -1;
	for (enum compare_axis axis = 0; axis < AXIS_COUNT; axis++) {
		if (wanted_axis && !text_equal(wanted_axis, axis_names[axis]))
			continue;
		struct diag failure = { 0 };
		int result = find_side(judging, axis, a, &failure);
		int progress = result >= 0;
		if (result >= 0)
			result = find_side(judging, axis, b, &failure);
		if (result >= 0)
			return axis;
		if (result != -ENOENT || progress > best_progress)
			*diag = failure;
		if (result != -ENOENT)
			return result;
		best_progress = progress > best_progress ? progress : best_progress;
	}
	return -ENOENT;
}

/* Series that are all new or missing pass, as in a check, but never without a word. */
static int notice_nothing_in_common(const struct judging *judging, const struct compare_side *a,
				    struct diag *diag)
{
	struct judgement *judgement = judging->judgement;
	ARRAY_FOREACH(result, &judgement->results)
		if (result->baseline_commit && result->verdict != VERDICT_MISSING)
			return 0;
	if (judgement->nothing_measured)
		return 0;

	int has_a_value = has_series(judging, a, true, diag);
	TRY(has_a_value);
	if (judgement->pass && !has_a_value)
		return diag_fail(diag, -ENODATA, "make its tests run and pass, then compare again",
				 "nothing to compare with: no run of '%s' has a value", a->name);
	judgement_warn(judgement, "no-baseline",
		       "was it measured with other tests, metrics, envs or ways? --strict fails new series",
		       "nothing to compare with: '%s' has no value for these series", a->name);
	return 0;
}

int compare_judge(struct project *project, const struct compare_sides *sides,
		  const struct check_options *options, const struct check_selection *selection,
		  struct judgement *ret, struct diag *diag)
{
	struct compare_side a = { sides->expected }, b = { sides->actual };
	AUTO_JUDGING struct judging judging = { 0 };
	TRY(judging_open(&judging, project, options, selection, ret, diag));

	int axis = find_sides(&judging, sides->axis, &a, &b, diag);
	TRY(axis);
	if (axis == AXIS_WAY)
		judging.selection.way = NULL;
	if (axis == AXIS_ENV)
		judging.selection.env = NULL;
	judging.policy.drift = 0;
	judging.revision = b.revision;
	judging.runs_id = b.runs.id;
	ret->expected_label = arena_strdup(&ret->arena, a.name);
	ret->actual_label = arena_strdup(&ret->arena, b.name);

	/* Only between commits is there a history, for allowances and learned windows. */
	if (axis == AXIS_COMMIT)
		TRY(judging_open_ancestry(&judging, &a.revision, diag));
	candidates_set(&judging.candidates,
		       (struct measured_commit){ a.revision.commit, "", .runs = a.runs });
	struct baseline_query query = judging_query(&judging);
	query.actual_side = b.part;
	query.baseline_side = a.part;
	TRY(baseline_compare(judging.values.store, &query, &judging.comparisons, diag));
	TRY(judging_finish(&judging, diag));
	return notice_nothing_in_common(&judging, &a, diag);
}
