#include "judge/history.h"

#include <math.h>
#include <string.h>

enum {
	/* A series with fewer points than this, and gaps between them, is looked for further back. */
	ENOUGH_POINTS = LEARNED_HISTORY / 2,
	FAR_COMMITS = 10 * LEARNED_HISTORY,
};

struct member {
	const struct pair *pair;
	struct learned_bounds *band; /* NULL if it is only a sibling */
	bool sparse;
};

/* A stretch of members in the order of compare_members(). */
struct group {
	struct member *members;
	size_t count;
};

static int compare_envs(const struct member *a, const struct member *b)
{
	return strcmp(a->pair->series.env, b->pair->series.env);
}

static int compare_suites(const struct member *a, const struct member *b)
{
	int order = compare_envs(a, b);
	if (order == 0)
		order = strcmp(a->pair->series.way, b->pair->series.way);
	return order != 0 ? order : strcmp(a->pair->series.metric, b->pair->series.metric);
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left;
	const struct member *b = right;
	int order = compare_suites(a, b);
	return order != 0 ? order : strcmp(a->pair->series.test, b->pair->series.test);
}

/* The members from first on that are equal to it. */
static struct group group_at(struct group all, size_t first,
			     int (*compare)(const struct member *, const struct member *))
{
	struct group group = { all.members + first, 1 };

	while (first + group.count < all.count && compare(group.members, group.members + group.count) == 0)
		group.count++;
	return group;
}

static bool any_wanted(struct group group)
{
	for (size_t i = 0; i < group.count; i++)
		if (group.members[i].band)
			return true;
	return false;
}

/* Moves the suites that have a wanted member to the front, and returns them. */
static struct group wanted_suites(struct group all)
{
	struct group kept = { all.members, 0 };

	for (size_t first = 0; first < all.count;) {
		struct group suite = group_at(all, first, compare_suites);
		first += suite.count;
		if (!any_wanted(suite))
			continue;
		memmove(kept.members + kept.count, suite.members, suite.count * sizeof(*suite.members));
		kept.count += suite.count;
	}
	return kept;
}

/* The same for the sparse members. */
static struct group sparse_members(struct group all)
{
	struct group kept = { all.members, 0 };

	for (size_t i = 0; i < all.count; i++)
		if (all.members[i].sparse)
			kept.members[kept.count++] = all.members[i];
	return kept;
}

/* A test that was added lately has few points too, but nothing older to find. */
static bool has_gaps(const double *row, size_t commits)
{
	size_t first = 0;

	while (first + 1 < commits && isnan(row[first]))
		first++;
	for (size_t commit = first; commit < commits; commit++)
		if (isnan(row[commit]))
			return true;
	return false;
}

/* values has a row for each member. */
static void learn_suite(struct group suite, const double *values, size_t commits)
{
	AUTO_ARENA struct arena arena = { 0 };
	const double **rows = arena_alloc(&arena, suite.count, sizeof(*rows));
	double *current = arena_alloc(&arena, suite.count, sizeof(*current));
	struct learned_bounds *bands = arena_alloc(&arena, suite.count, sizeof(*bands));

	for (size_t i = 0; i < suite.count; i++) {
		rows[i] = values + i * commits;
		current[i] = (double)suite.members[i].pair->actual.value;
	}
	learned_find_bounds(&(struct learned_group){ rows, current, suite.count, commits }, bands);

	for (size_t i = 0; i < suite.count; i++) {
		struct member *member = &suite.members[i];
		if (!member->band || bands[i].points < member->band->points)
			continue;
		*member->band = bands[i];
		/* A shorter timeline holds all the history that there is. */
		member->sparse = commits == LEARNED_HISTORY && bands[i].points < ENOUGH_POINTS &&
				 member->pair->baseline.commit && has_gaps(rows[i], commits);
	}
}

/* Neighbours that share one measurement, by the same-tree rule, would pass for a series without noise. */
static void drop_repeats(const struct timeline *timeline, double *values, size_t rows)
{
	const struct timeline_commit *commits = timeline->commits.items;

	for (size_t commit = 1; commit < timeline->commits.count; commit++) {
		if (strcmp(commits[commit].measured_at, commits[commit - 1].measured_at) != 0)
			continue;
		for (size_t row = 0; row < rows; row++)
			values[row * timeline->commits.count + commit] = NAN;
	}
}

/* Each env has a timeline of its own, so that one which is measured seldom still gets a full history. */
static int read_store(const struct history_source *source, const struct history_request *request,
		      struct history_values *ret, struct diag *diag)
{
	struct timeline_options options = { .max_commits = request->max_commits,
					    .env = request->series->series.env };
	AUTO_TIMELINE struct timeline timeline = { 0 };

	if (source->search)
		options.search = *source->search;
	TRY(timeline_open(source->store, source->git, source->revision, &options, &timeline, diag));

	ret->commits = timeline.commits.count;
	ret->values = arena_alloc(request->arena, request->n_series * ret->commits + 1, sizeof(double));
	TRY(timeline_read(&timeline, request->series, request->n_series, ret->values, diag));
	drop_repeats(&timeline, ret->values, request->n_series);
	return 0;
}

static int learn_env(const struct history_source *source, struct group env, size_t max_commits,
		     struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct timeline_series *series = arena_alloc(&arena, env.count, sizeof(*series));
	for (size_t i = 0; i < env.count; i++) {
		const struct pair *pair = env.members[i].pair;
		series[i] = (struct timeline_series){ pair->series, pair->unit, pair->user_only };
	}

	struct history_request request = { series, env.count, max_commits, &arena };
	struct history_values past = { 0 };
	TRY(source->recall ? source->recall(source->context, &request, &past, diag)
			   : read_store(source, &request, &past, diag));

	for (size_t first = 0; first < env.count;) {
		struct group suite = group_at(env, first, compare_suites);
		learn_suite(suite, past.values + first * past.commits, past.commits);
		first += suite.count;
	}
	return 0;
}

static int learn_all(const struct history_source *source, struct group all, size_t max_commits,
		     struct diag *diag)
{
	for (size_t first = 0; first < all.count;) {
		struct group env = group_at(all, first, compare_envs);
		TRY(learn_env(source, env, max_commits, diag));
		first += env.count;
	}
	return 0;
}

int history_learn(const struct history_source *source, const bool *wanted, struct learned_bounds *ret,
		  struct diag *diag)
{
	AUTO_ARRAY ARRAY(struct member) members = { 0 };

	for (size_t i = 0; i < source->comparison->pairs.count; i++) {
		struct member member = { .pair = &source->comparison->pairs.items[i] };
		if (wanted[i]) {
			ret[i] = (struct learned_bounds){ 0 };
			member.band = &ret[i];
		}
		ARRAY_PUSH(&members, member);
	}
	struct group all = { members.items, members.count };
	if (!any_wanted(all))
		return 0;

	ARRAY_SORT(&members, compare_members);
	all = wanted_suites(all);
	TRY(learn_all(source, all, LEARNED_HISTORY, diag));
	return learn_all(source, sparse_members(all), FAR_COMMITS, diag);
}
