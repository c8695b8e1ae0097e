/* compare.c: makes a comparison in which one side's actual values are the other's baselines. */
#include "judge/compare.h"

#include <math.h>

#include "judge/judging.h"
#include "model/unit.h"
#include "util/text.h"

enum axis {
	AXIS_COMMIT,
	AXIS_WAY,
	AXIS_ENV,
	AXIS_COUNT
};

static const char *const axis_names[AXIS_COUNT] = { "commit", "way", "env" };

struct side {
	const char *name; /* as the user gave it */
	struct revision revision;
	struct comparison all;    /* of the revision */
	ARRAY(struct pair) pairs; /* of this side; along a way or an env, they all bear B's */
};

static void side_free(struct side *side)
{
	comparison_free(&side->all);
	array_free(&side->pairs);
}

/* -ENOENT if there is no such side along this axis. */
static int load_side(struct judging *judging, enum axis axis, const char *shown_name, struct side *side,
		     struct diag *diag)
{
	side_free(side);
	*side = (struct side){ .name = side->name, .revision = judging->project->revision };
	if (axis == AXIS_COMMIT)
		TRY(project_resolve(judging->project, side->name, &side->revision, diag));
	TRY(baseline_actuals(judging->store, judging->project->git, &side->revision, &side->all, diag));

	ARRAY_FOREACH(found, &side->all.pairs) {
		struct pair pair = *found;
		const char **field = axis == AXIS_WAY ? &pair.series.way : &pair.series.env;
		if (axis != AXIS_COMMIT) {
			if (!text_equal(*field, side->name))
				continue;
			*field = shown_name;
		}
		ARRAY_PUSH(&side->pairs, pair);
	}
	ARRAY_SORT(&side->pairs, pair_compare);
	if (side->pairs.count > 0)
		return 0;
	return diag_fail(diag, -ENOENT, "measure it first, or fetch its runs with 'perfward pull'",
			 "nothing was measured: there is no run of %s '%s'",
			 axis == AXIS_COMMIT && !judging->project->git ? "label" : axis_names[axis],
			 side->name);
}

/* Returns the axis. If none has both sides, the error is that of the first one that has A, or else of the
 * first. */
static int load_sides(struct judging *judging, const char *wanted_axis, struct side *a, struct side *b,
		      struct diag *diag)
{
	int best_progress = -1;
	for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
		if (wanted_axis && !text_equal(wanted_axis, axis_names[axis]))
			continue;
		struct diag attempt = { 0 };
		int result = load_side(judging, axis, b->name, a, &attempt);
		int progress = result == 0;
		if (result == 0)
			result = load_side(judging, axis, b->name, b, &attempt);
		if (result == 0)
			return axis;
		if (result != -ENOENT || progress > best_progress)
			*diag = attempt;
		if (result != -ENOENT)
			return result;
		best_progress = progress > best_progress ? progress : best_progress;
	}
	return -ENOENT;
}

static struct baseline as_baseline(const struct side *a, const struct pair *old, const struct pair *now)
{
	struct baseline baseline = { .value = NAN };
	quantity value = old->actual.value;

	if (old->actual.state != ACTUAL_MEASURED)
		return baseline;
	if (old->user_only != now->user_only && now->actual.state == ACTUAL_MEASURED)
		baseline.passed_user_only = true;
	else if (!unit_convert(&value, old->unit, now->unit))
		baseline.passed_unit = old->unit;
	else
		baseline = (struct baseline){ .value = value,
					      .commit = a->revision.commit,
					      .from = old->actual.from };
	return baseline;
}

static void join(const struct side *a, const struct side *b, struct comparison *ret)
{
	for (size_t i = 0, j = 0; i < a->pairs.count || j < b->pairs.count;) {
		int order = i == a->pairs.count   ? 1
			    : j == b->pairs.count ? -1
						  : pair_compare(&a->pairs.items[i], &b->pairs.items[j]);
		struct pair pair = order < 0 ? a->pairs.items[i] : b->pairs.items[j++];
		if (order < 0)
			pair.actual = (struct actual){ .state = ACTUAL_MISSING, .value = NAN };
		pair.baseline = order > 0 ? (struct baseline){ .value = NAN }
					  : as_baseline(a, &a->pairs.items[i++], &pair);
		if (order >= 0 || pair.baseline.commit)
			ARRAY_PUSH(&ret->pairs, pair);
	}
}

static bool has_a_value(const struct side *side)
{
	ARRAY_FOREACH(pair, &side->pairs)
		if (pair->actual.state == ACTUAL_MEASURED)
			return true;
	return false;
}

/* Series that are all new or missing pass, as in a check, but never without a word. */
static int notice_nothing_in_common(const struct side *a, struct judgement *judgement, struct diag *diag)
{
	ARRAY_FOREACH(result, &judgement->results)
		if (result->baseline_commit && result->verdict != VERDICT_MISSING)
			return 0;
	if (judgement->nothing_measured)
		return 0;
	if (judgement->pass && !has_a_value(a))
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
	AUTO(side_free) struct side a = { .name = sides->expected };
	AUTO(side_free) struct side b = { .name = sides->actual };
	AUTO_JUDGING struct judging judging = { 0 };
	TRY(judging_open(&judging, project, options, selection, ret, diag));

	int axis = load_sides(&judging, sides->axis, &a, &b, diag);
	TRY(axis);
	judging_settle_env(&judging);
	if (axis == AXIS_WAY)
		judging.selection.way = NULL;
	if (axis == AXIS_ENV)
		judging.selection.env = NULL;
	judging.revision = b.revision;
	judging.has_history = axis == AXIS_COMMIT;
	judging.search.start = &a.revision;
	judging.comparison.search.first = a.revision.commit;
	judging.policy.drift = 0;

	ret->expected_label = a.name;
	ret->actual_label = b.name;
	arena_keep(&ret->arena, &ret->expected_label);
	arena_keep(&ret->arena, &ret->actual_label);
	join(&a, &b, &judging.comparison);
	TRY(judging_finish(&judging, diag));
	return notice_nothing_in_common(&a, ret, diag);
}
