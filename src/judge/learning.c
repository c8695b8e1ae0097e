/* learning.c: reads the history of the series that are under a learned window, and of their siblings, and has
 * stats/learned.h draw their bounds. Siblings have the same env, way and metric. Tests that were not selected
 * are siblings too. */
#include <math.h>
#include <string.h>

#include "judge/judging.h"

enum {
	/* A series with fewer points than this, and gaps between them, is looked for further back. */
	ENOUGH_POINTS = LEARNED_HISTORY / 2,
};

struct learner {
	const struct comparison *comparison;
	struct learned_bounds *bounds; /* NULL if it is only a sibling */
	bool is_sparse;
};

/* Some learners in a row, in the order of compare_learners(). */
struct learners {
	struct learner *items;
	size_t count;
};

static int compare_envs(const struct learner *a, const struct learner *b)
{
	return strcmp(a->comparison->series.env, b->comparison->series.env);
}

static int compare_groups(const struct learner *a, const struct learner *b)
{
	int order = compare_envs(a, b);
	if (order == 0)
		order = strcmp(a->comparison->series.way, b->comparison->series.way);
	return order != 0 ? order : strcmp(a->comparison->series.metric, b->comparison->series.metric);
}

static int compare_learners(const void *left, const void *right)
{
	const struct learner *a = left, *b = right;
	return compare_groups(a, b) ?: strcmp(a->comparison->series.test, b->comparison->series.test);
}

/* The learners from first on that are equal to it. */
static struct learners equals_at(struct learners all, size_t first,
				 int (*compare)(const struct learner *, const struct learner *))
{
	struct learners equals = { all.items + first, 1 };
	while (first + equals.count < all.count && compare(equals.items, equals.items + equals.count) == 0)
		equals.count++;
	return equals;
}

/* Moves the groups of siblings in which some series needs bounds to the front, and returns them. */
static struct learners wanted_groups(struct learners all)
{
	struct learners kept = { all.items, 0 };
	for (size_t first = 0; first < all.count;) {
		struct learners group = equals_at(all, first, compare_groups);
		bool is_wanted = false;
		first += group.count;
		ARRAY_FOREACH(learner, &group)
			is_wanted |= learner->bounds != NULL;
		if (!is_wanted)
			continue;
		memmove(kept.items + kept.count, group.items, group.count * sizeof(*group.items));
		kept.count += group.count;
	}
	return kept;
}

/* The same for the sparse series. */
static struct learners sparse_learners(struct learners all)
{
	struct learners kept = { all.items, 0 };
	ARRAY_FOREACH(learner, &all)
		if (learner->is_sparse)
			kept.items[kept.count++] = *learner;
	return kept;
}

/* A test that was added lately has few points too, but nothing older to find. */
static bool has_gaps(const double *row, size_t n_commits)
{
	size_t first = 0;
	while (first + 1 < n_commits && isnan(row[first]))
		first++;
	for (size_t commit = first; commit < n_commits; commit++)
		if (isnan(row[commit]))
			return true;
	return false;
}

/* values has a row for each of the group. */
static void learn_group(struct learners group, const double *values, size_t n_commits)
{
	AUTO_ARENA struct arena arena = { 0 };
	const double **rows = arena_alloc(&arena, group.count, sizeof(*rows));
	double *current = arena_alloc(&arena, group.count, sizeof(*current));
	struct learned_bounds *bounds = arena_alloc(&arena, group.count, sizeof(*bounds));

	for (size_t i = 0; i < group.count; i++) {
		rows[i] = values + i * n_commits;
		current[i] = (double)group.items[i].comparison->actual.value;
	}
	learned_find_bounds(&(struct learned_group){ rows, current, group.count, n_commits }, bounds);

	for (size_t i = 0; i < group.count; i++) {
		struct learner *learner = &group.items[i];
		if (!learner->bounds || bounds[i].basis.points < learner->bounds->basis.points)
			continue;
		*learner->bounds = bounds[i];
		/* With fewer commits, this was all the history that there is. */
		learner->is_sparse = n_commits == LEARNED_HISTORY && bounds[i].basis.points < ENOUGH_POINTS &&
				     has_gaps(rows[i], n_commits);
	}
}

/* Neighbours that share their runs, by having one tree, would pass for a series without noise. */
static void drop_shared_runs(const commit_list *commits, double *values, size_t n_series)
{
	for (size_t commit = 1; commit < commits->count; commit++) {
		if (commits->items[commit].runs.id != commits->items[commit - 1].runs.id)
			continue;
		for (size_t i = 0; i < n_series; i++)
			values[i * commits->count + commit] = NAN;
	}
}

/* Each env counts its own commits, so that one which is measured seldom still gets a full history. */
static int learn_env(struct judging *judging, const commit_list *earlier, struct learners env,
		     size_t most_commits, struct diag *diag)
{
	AUTO_ARRAY commit_list commits = { 0 };
	AUTO_ARRAY series_list series = { 0 };
	TRY(values_filter_commits(&judging->values, earlier, env.items->comparison->series.env, most_commits,
				  &commits, diag));
	ARRAY_FOREACH(learner, &env)
		ARRAY_PUSH(&series, comparison_wanted(learner->comparison));

	AUTO_VALUE_ROWS struct value_rows rows = { 0 };
	TRY(values_read(&judging->values, &series, &commits, &rows, diag));
	drop_shared_runs(&commits, rows.values, series.count);

	/* Where this comparison itself spans other conditions, such steps are the noise to expect. */
	for (size_t i = 0; i < series.count; i++)
		if (comparison_fit(env.items[i].comparison) != FIT_UNLIKE)
			values_level(&series.items[i], &rows, i);

	for (size_t first = 0; first < env.count;) {
		struct learners group = equals_at(env, first, compare_groups);
		learn_group(group, rows.values + first * commits.count, commits.count);
		first += group.count;
	}
	return 0;
}

static int learn_all(struct judging *judging, const commit_list *earlier, struct learners all,
		     size_t most_commits, struct diag *diag)
{
	for (size_t first = 0; first < all.count;) {
		struct learners env = equals_at(all, first, compare_envs);
		TRY(learn_env(judging, earlier, env, most_commits, diag));
		first += env.count;
	}
	return 0;
}

int judging_learn(struct judging *judging, struct diag *diag)
{
	const struct comparison *comparisons = judging->comparisons.list.items;
	size_t count = judging->comparisons.list.count;
	AUTO_FREE struct learner *learners = NULL;

	ARRAY_FOREACH(series, &judging->series) {
		if (!series->window->kind->needs_history || !series->comparison->baseline.at ||
		    metric_is_paired(series->comparison->series.metric))
			continue;
		learners = learners ?: memory_alloc(count, sizeof(*learners));
		struct learned_bounds *bounds = arena_alloc(&judging->judgement->arena, 1, sizeof(*bounds));
		series->learned = learners[series->comparison - comparisons].bounds = bounds;
	}
	if (!learners)
		return 0;

	for (size_t i = 0; i < count; i++)
		learners[i].comparison = &comparisons[i];
	array_sort(learners, count, sizeof(*learners), compare_learners);
	struct learners wanted = wanted_groups((struct learners){ learners, count });

	AUTO_CANDIDATES struct candidates earlier = { 0 };
	judging_list_earlier(judging, judging->policy.baseline_depth, false, &earlier);
	TRY(learn_all(judging, &earlier.measured, wanted, LEARNED_HISTORY, diag));
	return learn_all(judging, &earlier.measured, sparse_learners(wanted), LEARNED_SPARSE_HISTORY, diag);
}
