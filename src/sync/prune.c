/* prune.c: first decides the fate of every revision, without holding up writers, by raising it for each
 * reason to stay that applies. Those left without a reason are then dropped in one transaction. */
#include "sync/prune.h"

#include <string.h>

#include "baseline/ancestry.h"
#include "baseline/base.h"
#include "display/human.h"
#include "git/history.h"
#include "model/unit.h"
#include "store/revisions.h"
#include "store/scan.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/keyset.h"
#include "util/term.h"
#include "util/text.h"

#define MS_PER_DAY INT64_C(86400000)

/* A revision stays for the best reason that it has. */
enum prune_fate {
	PRUNE_DROPPED,
	PRUNE_SAMPLED,
	PRUNE_OFF_BRANCH,
	PRUNE_RECENT,
	PRUNE_IN_USE,
	N_PRUNE_FATES
};

static const char *const reasons[N_PRUNE_FATES] = {
	[PRUNE_IN_USE] = "in use by a branch, tag or worktree",
	[PRUNE_RECENT] = "among the newest (--keep)",
	[PRUNE_OFF_BRANCH] = "on no branch, but not yet old (--days) or not known to this clone",
	[PRUNE_SAMPLED] = "as a sample of old history (--every)",
};

struct revision_state {
	enum prune_fate fate;
	bool on_branch;
	size_t coverage; /* one more than its place in the pruning's coverages, or 0 until it is read */
};

/* An item is an env, a test, a shape and a project, which decide whose baseline a run can be. A coverage is
 * the set of items that were measured on a revision. Most commits of a project have the same one. */
struct pruning {
	struct store *store;
	const struct git *git;
	struct prune_options options;
	struct stored_revisions revisions; /* oldest first */
	struct revision_state *states;     /* indexed like revisions */
	struct keyset revision_ids;        /* the same */
	struct keyset items;
	struct keyset coverages;  /* each an array of places in items */
	ARRAY(uint32_t) coverage; /* the one being read */
	int64_t dropped_runs;
	struct arena arena;
};

static void pruning_free(struct pruning *pruning)
{
	keyset_free(&pruning->revision_ids);
	keyset_free(&pruning->items);
	keyset_free(&pruning->coverages);
	array_free(&pruning->coverage);
	arena_free(&pruning->arena);
}

static void keep(struct pruning *pruning, size_t revision, enum prune_fate why)
{
	if (pruning->states[revision].fate < why)
		pruning->states[revision].fate = why;
}

static int add_items(void *context, const struct test_runs *test, struct diag *diag)
{
	(void)diag;
	struct pruning *pruning = context;
	for (const struct stored_run *run = test->runs; run < test->runs + test->count; run++) {
		const struct scope scope = run->conditions ? run->conditions->scope : (struct scope){ 0 };
		uint64_t item[] = { test->env, test->test, run->shape->id,
				    hash_text(hash_text(HASH_START, scope.project ?: ""),
					      scope.source ?: "") };
		size_t index = 0;
		if (run->failed)
			continue;
		keyset_add_bytes(&pruning->items, item, sizeof(item), &index);
		ARRAY_PUSH(&pruning->coverage, (uint32_t)index);
	}
	return 0;
}

static int scan_items(struct pruning *pruning, int64_t revision, struct diag *diag)
{
	struct scan_range range = { .revision = revision };
	int more;
	while ((more = store_next_env(pruning->store, revision, &range.env, diag)) > 0)
		TRY(store_scan(pruning->store, range, NULL, add_items, pruning, diag));
	return more;
}

static int read_coverage(struct pruning *pruning, size_t revision, struct diag *diag)
{
	size_t index = 0;
	if (pruning->states[revision].coverage != 0)
		return 0;

	pruning->coverage.count = 0;
	ARRAY_RESERVE(&pruning->coverage, 1);
	TRY(store_begin_reading(pruning->store, diag));
	TRY(store_end(pruning->store, scan_items(pruning, pruning->revisions.items[revision].id, diag),
		      diag));
	keyset_add_bytes(&pruning->coverages, pruning->coverage.items,
			 pruning->coverage.count * sizeof(uint32_t), &index);
	pruning->states[revision].coverage = index + 1;
	return 0;
}

/* What a walk back from one tip has met. */
struct tip_walk {
	struct keyset coverages;
	struct keyset items;
};

static void walk_free(struct tip_walk *walk)
{
	keyset_free(&walk->coverages);
	keyset_free(&walk->items);
}

/* Returns 1 if the revision is the nearest to have measured something. */
static int is_nearest(struct pruning *pruning, size_t revision, struct tip_walk *walk, struct diag *diag)
{
	TRY(read_coverage(pruning, revision, diag));
	size_t coverage = pruning->states[revision].coverage;
	if (!keyset_add_bytes(&walk->coverages, &coverage, sizeof(coverage), NULL))
		return 0;

	const struct keyset_key *items = &pruning->coverages.keys.items[coverage - 1];
	size_t n_met = walk->items.keys.count;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): read_coverage() has added the key */
	for (size_t at = 0; at < items->size; at += sizeof(uint32_t))
		keyset_add_bytes(&walk->items, items->bytes + at, sizeof(uint32_t), NULL);
	return walk->items.keys.count > n_met;
}

static int keep_along(struct pruning *pruning, const char *tip, bool with_tip, size_t n_recent,
		      struct diag *diag)
{
	struct ancestry_options options = { .max_depth =
						    pruning->options.baseline_depth ?: BASELINE_DEFAULT_DEPTH,
					    .with_revision = with_tip };
	AUTO(walk_free) struct tip_walk walk = { 0 };
	AUTO_ANCESTRY struct ancestry ancestry = { 0 };
	AUTO_CANDIDATES struct candidates used = { 0 };
	TRY(ancestry_open(pruning->store, pruning->git, &(struct revision){ .commit = tip }, &options,
			  &ancestry, diag));
	candidates_list(
		&used, &ancestry,
		(struct depth_range){ ancestry.first, options.max_depth, with_tip ? 0 : ancestry.runs.id });

	for (size_t back = 0; back < used.measured.count; back++) {
		const int64_t *id = &used.measured.items[used.measured.count - 1 - back].runs.id;
		size_t revision = 0;
		if (!keyset_find_bytes(&pruning->revision_ids, id, sizeof(*id), &revision))
			continue; /* added since the revisions were listed */

		int nearest = is_nearest(pruning, revision, &walk, diag);
		TRY(nearest);
		if (nearest || back == 0)
			keep(pruning, revision, PRUNE_IN_USE);
		if (back < n_recent)
			keep(pruning, revision, PRUNE_RECENT);
		pruning->states[revision].on_branch = true;
	}
	return 0;
}

/* A tip uses its own baselines or those of its base, and provides those of the next commit. */
static int keep_for_tips(struct pruning *pruning, struct diag *diag)
{
	AUTO_ARRAY git_refs refs = { 0 };
	AUTO_PROGRESS struct progress progress = { 0 };
	AUTO_ARRAY string_list branches = { 0 };
	AUTO_ARRAY string_list tips = { 0 };
	TRY(git_list_tips(pruning->git, false, &pruning->arena, &branches, diag));
	TRY(git_list_tips(pruning->git, true, &pruning->arena, &tips, diag));

	ARRAY_FOREACH(tip, &tips) {
		progress_show(&progress, tip - tips.items, tips.count, "finding the baselines in use");
		TRY(keep_along(pruning, *tip, true,
			       string_list_contains(&branches, *tip) ? pruning->options.keep : 0, diag));
		TRY(keep_along(pruning, *tip, false, 0, diag));

		struct base base;
		TRY(base_find(pruning->git, &(struct revision){ *tip },
			      &(struct base_request){ .is_elsewhere = true, .refs = &refs }, &pruning->arena,
			      &base, diag));
		if (base.commit)
			TRY(keep_along(pruning, base.commit, true, 0, diag));
	}
	return 0;
}

static void keep_by_age(struct pruning *pruning)
{
	const struct prune_options *options = &pruning->options;
	int64_t since_ms = clock_unix_ms() - options->days * MS_PER_DAY;
	bool sees_history = pruning->git && !git_is_shallow(pruning->git);
	int n_labels = 0;

	for (size_t i = pruning->revisions.count; i-- > 0;) {
		const struct stored_revision *stored = &pruning->revisions.items[i];
		bool is_commit = git_is_object_name(stored->revision.commit),
		     is_clean = !stored->revision.changes;

		if (!is_commit && n_labels++ < options->keep)
			keep(pruning, i, PRUNE_RECENT);
		/* Without all of history, nothing tells that such a commit is no baseline. */
		if (!pruning->states[i].on_branch &&
		    (stored->newest_ms >= since_ms || (is_commit && is_clean && !sees_history)))
			keep(pruning, i, PRUNE_OFF_BRANCH);
		/* By name, so that every machine, and every later pruning, picks the same ones. */
		if (is_clean && (hash_text(HASH_START, stored->revision.commit) >> 16) % options->every == 0)
			keep(pruning, i, PRUNE_SAMPLED);
	}
}

/* Revisions with one tree lend each other their runs, the newest first, or the second newest to the ancestors
 * of the newest. So those two stay if any does. If they measured different things they all stay: a commit
 * that lost its own runs would borrow others, and could become a baseline that it was not. */
static int keep_lenders(struct pruning *pruning, const size_t *revisions, size_t count, struct diag *diag)
{
	bool any_kept = false, all_alike = true;
	for (size_t i = 0; i < count; i++)
		any_kept |= pruning->states[revisions[i]].fate != PRUNE_DROPPED;
	if (!any_kept || count == 1)
		return 0;

	for (size_t i = 0; i < count; i++) {
		TRY(read_coverage(pruning, revisions[i], diag));
		all_alike &= pruning->states[revisions[i]].coverage == pruning->states[revisions[0]].coverage;
	}
	for (size_t i = all_alike ? count - 2 : 0; i < count; i++)
		if (pruning->states[revisions[i]].fate == PRUNE_DROPPED)
			keep(pruning, revisions[i], PRUNE_IN_USE);
	return 0;
}

/* Revisions are listed oldest first, and stay so within a tree. */
static int compare_trees(const void *left, const void *right, void *context)
{
	const struct stored_revision *revisions = context;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	return strcmp(revisions[a].revision.tree, revisions[b].revision.tree) ?: (a > b) - (a < b);
}

static int keep_by_tree(struct pruning *pruning, struct diag *diag)
{
	struct stored_revision *revisions = pruning->revisions.items;
	size_t count = 0;
	size_t *order = arena_alloc(&pruning->arena, pruning->revisions.count, sizeof(*order));
	for (size_t i = 0; i < pruning->revisions.count; i++)
		if (revisions[i].revision.tree && !revisions[i].revision.changes)
			order[count++] = i;
	qsort_r(order, count, sizeof(*order), compare_trees, revisions);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && strcmp(revisions[order[end]].revision.tree,
					     revisions[order[first]].revision.tree) == 0)
			end++;
		TRY(keep_lenders(pruning, order + first, end - first, diag));
	}
	return 0;
}

static int fill_in_trees(struct pruning *pruning, struct diag *diag)
{
	struct stored_revisions *stored = &pruning->revisions;
	struct revision *revisions = arena_alloc(&pruning->arena, stored->count, sizeof(*revisions));
	for (size_t i = 0; i < stored->count; i++)
		revisions[i] = stored->items[i].revision;
	TRY(git_find_trees(pruning->git, revisions, stored->count, &pruning->arena, diag));
	for (size_t i = 0; i < stored->count; i++)
		stored->items[i].revision = revisions[i];
	return 0;
}

static int decide_fates(struct pruning *pruning, struct diag *diag)
{
	TRY(store_list_revisions(pruning->store, &pruning->arena, &pruning->revisions, diag));
	pruning->states = arena_alloc(&pruning->arena, pruning->revisions.count, sizeof(*pruning->states));
	ARRAY_FOREACH(revision, &pruning->revisions)
		keyset_add_bytes(&pruning->revision_ids, &revision->id, sizeof(revision->id), NULL);

	if (pruning->git) {
		TRY(fill_in_trees(pruning, diag));
		TRY(keep_for_tips(pruning, diag));
	}
	keep_by_age(pruning);
	return keep_by_tree(pruning, diag);
}

/* Counts the runs that go. A revision that was measured again since its fate was decided stays. */
static int drop_revisions(struct pruning *pruning, struct diag *diag)
{
	struct store *store = pruning->store;
	for (size_t i = 0; i < pruning->revisions.count; i++) {
		struct stored_revision now;
		int64_t runs = 0;
		if (pruning->states[i].fate != PRUNE_DROPPED)
			continue;
		TRY(store_find_revision(store, &pruning->revisions.items[i].revision, &pruning->arena, &now,
					diag));
		if (now.generation != pruning->revisions.items[i].generation) {
			pruning->states[i].fate = PRUNE_RECENT;
			continue;
		}
		TRY(store_count_runs(store, now.id, &runs, diag));
		pruning->dropped_runs += runs;
		if (!pruning->options.dry_run)
			TRY(store_drop_revision(store, now.id, diag));
	}
	return 0;
}

static void write_fates(const struct pruning *pruning, FILE *out)
{
	bool dry_run = pruning->options.dry_run;
	int64_t runs = pruning->dropped_runs;
	size_t counts[N_PRUNE_FATES] = { 0 };
	for (size_t i = 0; i < pruning->revisions.count; i++) {
		const struct revision *revision = &pruning->revisions.items[i].revision;
		counts[pruning->states[i].fate]++;
		if (dry_run && pruning->states[i].fate == PRUNE_DROPPED) {
			fputs("would drop ", out);
			text_write_safe(out, revision->commit);
			fputs(revision->changes ? " with modified files\n" : "\n", out);
		}
	}

	fprintf(out, "%s %s run%s on %s of %s commit%s.\n", dry_run ? "Would drop" : "Dropped",
		HUMAN_COUNT(runs), text_plural(runs), HUMAN_COUNT(counts[PRUNE_DROPPED]),
		HUMAN_COUNT(pruning->revisions.count), text_plural(pruning->revisions.count));
	for (size_t fate = N_PRUNE_FATES - 1; fate > PRUNE_DROPPED; fate--)
		if (counts[fate] > 0)
			fprintf(out, "%7s kept: %s\n", HUMAN_COUNT(counts[fate]), reasons[fate]);
}

static int give_space_back(struct store *store, int64_t bytes_before, FILE *out, struct diag *diag)
{
	struct store_summary after;
	char from[HUMAN_TEXT_MAX], to[HUMAN_TEXT_MAX];
	int result = store_compact(store, diag);
	if (result < 0) {
		diag_prefix(diag, "the runs were dropped, but the file could not be made smaller");
		if (result == -ENOSPC)
			diag_hint(diag,
				  "it takes room for a copy beside the store, and for another in TMPDIR");
		return result;
	}
	TRY(store_summarise(store, &after, diag));
	fprintf(out, "The store went from %s to %s.\n", human_quantity(from, bytes_before, UNIT_BYTES),
		human_quantity(to, after.bytes, UNIT_BYTES));
	return 0;
}

int prune(struct store *store, const struct git *git, const struct prune_options *options, FILE *out,
	  struct diag *diag)
{
	AUTO(pruning_free) struct pruning pruning = { store, git, *options };
	pruning.options.keep = options->keep ?: PRUNE_DEFAULT_KEEP;
	pruning.options.every = options->every ?: PRUNE_DEFAULT_EVERY;
	pruning.options.days = options->days ?: PRUNE_DEFAULT_DAYS;

	struct store_summary before;
	TRY(store_verify(store, diag));
	TRY(store_summarise(store, &before, diag));
	TRY(decide_fates(&pruning, diag));

	TRY(options->dry_run ? store_begin_reading(store, diag) : store_begin(store, diag));
	TRY(store_end(store, drop_revisions(&pruning, diag), diag));
	write_fates(&pruning, out);
	return pruning.dropped_runs > 0 && !options->dry_run ? give_space_back(store, before.bytes, out, diag)
							     : 0;
}
