#include "sync/retention.h"

#include <string.h>

#include "baseline/ancestry.h"
#include "git/history.h"
#include "store/scan.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/keyset.h"
#include "util/term.h"

#define MS_PER_DAY INT64_C(86400000)

struct revision_state {
	bool on_branch;
	/* Stands for the set of things that were measured there, which most commits of a project have in
	 * common. One more than its place in the planner's layouts, or 0 until it is read. */
	size_t layout;
};

struct planner {
	struct store *store;
	const struct git *git;
	const struct prune_options *options;
	struct prune_plan *plan;
	struct revision_state *states; /* beside the plan's revisions */
	struct keyset revision_ids;    /* the same */
	struct keyset subjects;        /* env, test and shape: they decide whose baseline a run can be */
	struct keyset layouts;         /* each an array of places in subjects */
	ARRAY(uint32_t) layout;        /* the one being read */
};

static void planner_free(struct planner *planner)
{
	keyset_free(&planner->revision_ids);
	keyset_free(&planner->subjects);
	keyset_free(&planner->layouts);
	array_free(&planner->layout);
}

static void keep(struct planner *planner, size_t revision, enum prune_fate why)
{
	if (planner->plan->fates[revision] < why)
		planner->plan->fates[revision] = why;
}

static int note_subjects(void *context, const struct test_runs *test, struct diag *diag)
{
	(void)diag;
	struct planner *planner = context;
	for (const struct stored_run *run = test->runs; run < test->runs + test->count; run++) {
		int64_t subject[] = { test->env, test->test, run->shape->id };
		size_t index = 0;
		if (run->failed)
			continue;
		keyset_add_bytes(&planner->subjects, subject, sizeof(subject), &index);
		ARRAY_PUSH(&planner->layout, (uint32_t)index);
	}
	return 0;
}

static int scan_subjects(struct planner *planner, int64_t revision, struct diag *diag)
{
	struct scan_range range = { .revision = revision };
	int more;
	while ((more = store_next_env(planner->store, revision, &range.env, diag)) > 0)
		TRY(store_scan(planner->store, range, NULL, note_subjects, planner, diag));
	return more;
}

static int read_layout(struct planner *planner, size_t revision, struct diag *diag)
{
	size_t index = 0;
	if (planner->states[revision].layout != 0)
		return 0;

	planner->layout.count = 0;
	ARRAY_RESERVE(&planner->layout, 1);
	TRY(store_begin_reading(planner->store, diag));
	TRY(store_end(planner->store,
		      scan_subjects(planner, planner->plan->revisions.items[revision].id, diag), diag));
	keyset_add_bytes(&planner->layouts, planner->layout.items, planner->layout.count * sizeof(uint32_t),
			 &index);
	planner->states[revision].layout = index + 1;
	return 0;
}

/* What a walk back from one tip has met. */
struct walk {
	struct keyset layouts;
	struct keyset subjects;
};

static void walk_free(struct walk *walk)
{
	keyset_free(&walk->layouts);
	keyset_free(&walk->subjects);
}

/* Returns 1 if the revision is the nearest to have measured something. */
static int is_nearest(struct planner *planner, size_t revision, struct walk *walk, struct diag *diag)
{
	TRY(read_layout(planner, revision, diag));
	size_t layout = planner->states[revision].layout;
	int is_new = keyset_add_bytes(&walk->layouts, &layout, sizeof(layout), NULL);
	if (is_new <= 0)
		return is_new;

	const struct keyset_key *subjects = &planner->layouts.keys.items[layout - 1];
	size_t n_met = walk->subjects.keys.count;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): read_layout() has added the key */
	for (size_t at = 0; at < subjects->size; at += sizeof(uint32_t))
		keyset_add_bytes(&walk->subjects, subjects->bytes + at, sizeof(uint32_t), NULL);
	return walk->subjects.keys.count > n_met;
}

static int keep_along(struct planner *planner, const char *tip, bool with_tip, size_t n_recent,
		      struct diag *diag)
{
	struct ancestry_options options = { .max_depth = planner->options->baseline_depth
								 ?: BASELINE_DEFAULT_DEPTH,
					    .with_revision = with_tip };
	AUTO(walk_free) struct walk walk = { 0 };
	AUTO_ANCESTRY struct ancestry ancestry = { 0 };
	AUTO_CANDIDATES struct candidates used = { 0 };
	TRY(ancestry_open(planner->store, planner->git, &(struct revision){ .commit = tip }, &options,
			  &ancestry, diag));
	candidates_list(
		&used, &ancestry,
		(struct depth_range){ ancestry.first, options.max_depth, with_tip ? 0 : ancestry.runs.id });

	for (size_t back = 0; back < used.measured.count; back++) {
		const int64_t *id = &used.measured.items[used.measured.count - 1 - back].runs.id;
		size_t revision = 0;
		if (!keyset_find_bytes(&planner->revision_ids, id, sizeof(*id), &revision))
			continue; /* added since the plan was begun */

		int nearest = is_nearest(planner, revision, &walk, diag);
		TRY(nearest);
		if (nearest || back == 0)
			keep(planner, revision, PRUNE_IN_USE);
		if (back < n_recent)
			keep(planner, revision, PRUNE_RECENT);
		planner->states[revision].on_branch = true;
	}
	return 0;
}

/* A tip uses its own baselines, and provides those of the next commit. */
static int keep_for_tips(struct planner *planner, struct arena *arena, struct diag *diag)
{
	AUTO_PROGRESS struct progress progress = { 0 };
	AUTO_ARRAY string_list branches = { 0 };
	AUTO_ARRAY string_list tips = { 0 };
	TRY(git_list_tips(planner->git, false, arena, &branches, diag));
	TRY(git_list_tips(planner->git, true, arena, &tips, diag));

	ARRAY_FOREACH(tip, &tips) {
		progress_show(&progress, tip - tips.items, tips.count, "finding the baselines in use");
		TRY(keep_along(planner, *tip, true,
			       string_list_contains(&branches, *tip) ? planner->options->keep : 0, diag));
		TRY(keep_along(planner, *tip, false, 0, diag));
	}
	return 0;
}

static void keep_by_age(struct planner *planner)
{
	const struct prune_options *options = planner->options;
	int64_t since_ms = clock_unix_ms() - options->days * MS_PER_DAY;
	bool sees_history = planner->git && !git_is_shallow(planner->git);
	int n_labels = 0;

	for (size_t i = planner->plan->revisions.count; i-- > 0;) {
		const struct stored_revision *stored = &planner->plan->revisions.items[i];
		bool is_commit = git_is_object_name(stored->revision.commit),
		     is_clean = !stored->revision.changes;

		if (!is_commit && n_labels++ < options->keep)
			keep(planner, i, PRUNE_RECENT);
		/* Without all of history, nothing tells that such a commit is no baseline. */
		if (!planner->states[i].on_branch &&
		    (stored->newest_ms >= since_ms || (is_commit && is_clean && !sees_history)))
			keep(planner, i, PRUNE_OFF_BRANCH);
		/* By name, so that every machine, and every later pruning, picks the same ones. */
		if (is_clean && (hash_text(HASH_START, stored->revision.commit) >> 16) % options->every == 0)
			keep(planner, i, PRUNE_SAMPLED);
	}
}

/* Codes with one tree lend each other their runs, the newest first, or the second newest to the ancestors of
 * the newest. So those two stay if any does. If they measured different things they all stay: a commit that
 * lost its own runs would borrow others, and could become a baseline that it was not. */
static int keep_lenders(struct planner *planner, const size_t *revisions, size_t count, struct diag *diag)
{
	bool any_kept = false, all_alike = true;
	for (size_t i = 0; i < count; i++)
		any_kept |= planner->plan->fates[revisions[i]] != PRUNE_DROPPED;
	if (!any_kept || count == 1)
		return 0;

	for (size_t i = 0; i < count; i++) {
		TRY(read_layout(planner, revisions[i], diag));
		all_alike &= planner->states[revisions[i]].layout == planner->states[revisions[0]].layout;
	}
	for (size_t i = all_alike ? count - 2 : 0; i < count; i++)
		if (planner->plan->fates[revisions[i]] == PRUNE_DROPPED)
			keep(planner, revisions[i], PRUNE_IN_USE);
	return 0;
}

/* Codes are listed oldest first, and stay so within a tree. */
static int compare_trees(const void *left, const void *right, void *context)
{
	const struct stored_revision *revisions = context;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	return strcmp(revisions[a].revision.tree, revisions[b].revision.tree) ?: (a > b) - (a < b);
}

static int keep_by_tree(struct planner *planner, struct arena *arena, struct diag *diag)
{
	struct stored_revision *revisions = planner->plan->revisions.items;
	size_t count = 0;
	size_t *order = arena_alloc(arena, planner->plan->revisions.count, sizeof(*order));
	for (size_t i = 0; i < planner->plan->revisions.count; i++)
		if (revisions[i].revision.tree && !revisions[i].revision.changes)
			order[count++] = i;
	qsort_r(order, count, sizeof(*order), compare_trees, revisions);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && strcmp(revisions[order[end]].revision.tree,
					     revisions[order[first]].revision.tree) == 0)
			end++;
		TRY(keep_lenders(planner, order + first, end - first, diag));
	}
	return 0;
}

static int fill_in_trees(const struct git *git, struct stored_revisions *stored, struct arena *arena,
			 struct diag *diag)
{
	struct revision *revisions = arena_alloc(arena, stored->count, sizeof(*revisions));
	for (size_t i = 0; i < stored->count; i++)
		revisions[i] = stored->items[i].revision;
	TRY(git_find_trees(git, revisions, stored->count, arena, diag));
	for (size_t i = 0; i < stored->count; i++)
		stored->items[i].revision = revisions[i];
	return 0;
}

int prune_plan_make(struct store *store, const struct git *git, const struct prune_options *options,
		    struct arena *arena, struct prune_plan *ret, struct diag *diag)
{
	AUTO(planner_free)
	struct planner planner = { .store = store, .git = git, .options = options, .plan = ret };
	TRY(store_list_revisions(store, arena, &ret->revisions, diag));
	ret->fates = arena_alloc(arena, ret->revisions.count, sizeof(*ret->fates));
	planner.states = arena_alloc(arena, ret->revisions.count, sizeof(*planner.states));
	ARRAY_FOREACH(revision, &ret->revisions)
		keyset_add_bytes(&planner.revision_ids, &revision->id, sizeof(revision->id), NULL);

	if (git) {
		TRY(fill_in_trees(git, &ret->revisions, arena, diag));
		TRY(keep_for_tips(&planner, arena, diag));
	}
	keep_by_age(&planner);
	return keep_by_tree(&planner, arena, diag);
}
