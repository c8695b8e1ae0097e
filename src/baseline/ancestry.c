/* ancestry.c: git and the store are asked once, when an ancestry is opened. Listing candidates from it is
 * then work in memory, which replay can afford to repeat for every commit. */
#include "baseline/ancestry.h"

#include <string.h>
#include <sys/param.h>

#include "git/ancestors.h"
#include "store/revisions.h"
#include "store/scan.h"
#include "util/keyset.h"
#include "util/text.h"

/* An ancestry in the making. */
struct ancestry_reader {
	struct store *store;
	struct ancestry *ancestry;
	struct revision revision;

	/* Imported revisions are stored without a tree. These have the one that git gave. */
	struct stored_revisions imported;
	struct keyset *imported_trees;
};

/* The answers are kept here as well as in the store, which may be read-only. */
static int ask_for_trees(struct ancestry_reader *reader, const struct git *git, struct diag *diag)
{
	struct arena *arena = &reader->ancestry->arena;
	struct stored_revisions *imported = &reader->imported;
	TRY(store_revisions_without_tree(reader->store, arena, imported, diag));

	struct revision *revisions = arena_alloc(arena, imported->count + 1, sizeof(*revisions));
	for (size_t i = 0; i < imported->count; i++)
		revisions[i] = imported->items[i].revision;
	revisions[imported->count] = reader->revision;
	TRY(git_find_trees(git, revisions, imported->count + !reader->revision.tree, arena, diag));
	reader->revision = revisions[imported->count];

	for (size_t i = 0; i < imported->count; i++) {
		imported->items[i].revision = revisions[i];
		if (revisions[i].tree)
			keyset_add(reader->imported_trees, revisions[i].tree, NULL);
	}
	if (reader->imported_trees->keys.count > 0)
		store_remember_trees(reader->store, revisions, imported->count);
	return 0;
}

static int ask_for_commits(struct ancestry *ancestry, const struct git *git, const char *start,
			   size_t max_depth, struct diag *diag)
{
	/* One more for the start, and one to tell whether history goes on. */
	struct git_history *history = &ancestry->history;
	TRY(git_first_parents(git, start, max_depth + 2, history, diag));
	ARRAY_RESERVE(&ancestry->ancestors, history->commits.count + 1);
	ARRAY_FOREACH(commit, &history->commits)
		ARRAY_PUSH(&ancestry->ancestors, (struct ancestor){ *commit });

	ancestry->shallow = git_is_shallow(git);
	if (!ancestry->shallow || history->commits.count > max_depth)
		return 0;

	/* The oldest commit of a shallow clone still names its parent, whose runs the store may have. */
	struct git_parents parents;
	const char *edge = history->commits.items[history->commits.count - 1].name;
	TRY(git_named_parents(git, edge, &ancestry->arena, &parents, diag));
	ancestry->past_edge = parents.first != NULL;
	struct git_commit parent = { .name = parents.first, .tree = "", .subject = "" };
	if (parent.name)
		ARRAY_PUSH(&ancestry->ancestors, (struct ancestor){ parent });
	return 0;
}

static struct revision_runs runs_of(const struct stored_revision *stored)
{
	return (struct revision_runs){ stored->id, stored->revision.commit };
}

static int find_own(struct ancestry_reader *reader, const struct revision *revision,
		    struct revision_runs *ret, struct diag *diag)
{
	struct stored_revision stored;
	TRY(store_find_revision(reader->store, revision, &reader->ancestry->arena, &stored, diag));
	*ret = runs_of(&stored);
	return 0;
}

static bool is_newer(const struct stored_revision *a, const struct stored_revision *b)
{
	if (b->id == 0 || a->newest_ms != b->newest_ms)
		return b->id == 0 || a->newest_ms > b->newest_ms;
	return strcmp(a->revision.commit, b->revision.commit) > 0;
}

/* Of the revisions with the same tree and changes, but for except_id, finds the one measured last. */
static int find_lender(struct ancestry_reader *reader, const struct revision *revision, int64_t except_id,
		       struct revision_runs *ret, struct diag *diag)
{
	struct stored_revision newest;
	TRY(store_find_same_tree(reader->store, revision, except_id, &reader->ancestry->arena, &newest,
				 diag));
	if (keyset_find(reader->imported_trees, revision->tree, NULL)) {
		ARRAY_FOREACH(other, &reader->imported)
			if (other->id != except_id && text_equal(other->revision.tree, revision->tree) &&
			    text_equal(other->revision.changes, revision->changes) &&
			    is_newer(other, &newest))
				newest = *other;
	}
	*ret = runs_of(&newest);
	return 0;
}

static int find_ancestor_runs(struct ancestry_reader *reader, struct ancestor *ancestor, struct diag *diag)
{
	struct revision revision = { ancestor->commit.name, ancestor->commit.tree };
	struct revision_runs *lenders = ancestor->lenders;

	TRY(find_own(reader, &revision, &ancestor->own, diag));
	if (ancestor->own.id == 0)
		TRY(find_lender(reader, &revision, 0, &lenders[0], diag));
	return lenders[0].id == 0 ? 0 : find_lender(reader, &revision, lenders[0].id, &lenders[1], diag);
}

static int list_labels(struct ancestry_reader *reader, const struct ancestry_options *options,
		       struct diag *diag)
{
	struct ancestry *ancestry = reader->ancestry;
	struct stored_revisions revisions = { 0 };
	TRY(store_list_revisions(reader->store, &ancestry->arena, &revisions, diag));

	bool has_started = !options->start;
	for (size_t i = revisions.count; i-- > 0;) {
		const struct stored_revision *stored = &revisions.items[i];
		struct git_commit label = { stored->revision.commit, "", "", stored->newest_ms / 1000 };
		has_started = has_started || text_equal(label.name, options->start->commit);
		if (has_started && !stored->revision.changes &&
		    (options->with_revision || stored->id != ancestry->runs.id))
			ARRAY_PUSH(&ancestry->ancestors, ((struct ancestor){ label, runs_of(stored) }));
	}
	return 0;
}

static int find_baseline_label(struct ancestry_reader *reader, const struct revision *start,
			       struct diag *diag)
{
	struct ancestry *ancestry = reader->ancestry;
	struct measured_commit *label = &ancestry->label;
	label->subject = "";
	if (start) {
		label->commit = arena_strdup(&ancestry->arena, start->commit);
		return find_own(reader, &(struct revision){ .commit = label->commit }, &label->runs, diag);
	}
	TRY(store_get(reader->store, MEMO_PIN, &ancestry->arena, &label->commit, diag));
	ancestry->pinned = label->commit != NULL;
	return ancestry->pinned ? find_own(reader, &STORE_PIN, &label->runs, diag) : 0;
}

static int find_runs(struct ancestry_reader *reader, const struct git *git,
		     const struct ancestry_options *options, struct diag *diag)
{
	struct ancestry *ancestry = reader->ancestry;
	TRY(find_own(reader, &reader->revision, &ancestry->runs, diag));
	if (ancestry->runs.id == 0 && reader->revision.tree)
		TRY(find_lender(reader, &reader->revision, 0, &ancestry->runs, diag));

	ARRAY_FOREACH(ancestor, &ancestry->ancestors)
		TRY(find_ancestor_runs(reader, ancestor, diag));
	if (git || options->revision_only)
		return 0;
	TRY(list_labels(reader, options, diag));
	return find_baseline_label(reader, options->start, diag);
}

int ancestry_open(struct store *store, const struct git *git, const struct revision *revision,
		  const struct ancestry_options *options, struct ancestry *ret, struct diag *diag)
{
	AUTO_KEYSET struct keyset trees = { 0 };
	struct ancestry_reader reader = { store, ret, *revision, .imported_trees = &trees };

	/* git is asked before the transaction, to keep that short. */
	if (git)
		TRY(ask_for_trees(&reader, git, diag));
	if (git && !options->revision_only) {
		size_t max_depth = MIN(options->max_depth ?: BASELINE_DEFAULT_DEPTH, INT32_MAX);
		TRY(ask_for_commits(ret, git, (options->start ?: revision)->commit, max_depth, diag));
		ret->first = !options->start && !options->with_revision && !revision->changes;
	}
	TRY(store_begin_reading(store, diag));
	return store_end(store, find_runs(&reader, git, options, diag), diag);
}

bool ancestry_find(struct ancestry *ancestry, const char *commit, size_t *ret_depth)
{
	if (ancestry->names.keys.count == 0)
		ARRAY_FOREACH(ancestor, &ancestry->ancestors)
			keyset_add(&ancestry->names, ancestor->commit.name, NULL);
	return keyset_find(&ancestry->names, commit, ret_depth);
}

void ancestry_free(struct ancestry *ancestry)
{
	keyset_free(&ancestry->names);
	array_free(&ancestry->ancestors);
	git_history_free(&ancestry->history);
	arena_free(&ancestry->arena);
	*ancestry = (struct ancestry){ 0 };
}

static struct measured_commit with_runs(const struct ancestry *ancestry, size_t depth,
					struct revision_runs runs)
{
	const struct git_commit *commit = &ancestry->ancestors.items[depth].commit;
	return (struct measured_commit){ commit->name, commit->subject, commit->time, depth, runs };
}

struct measured_commit ancestry_at(const struct ancestry *ancestry, size_t depth)
{
	const struct ancestor *ancestor = &ancestry->ancestors.items[depth];
	return with_runs(ancestry, depth, ancestor->own.id != 0 ? ancestor->own : ancestor->lenders[0]);
}

/* Lists the ancestors from first up to end, which have one tree, oldest first.
 *
 * Runs are lent to such a row once, as the same runs twice would look like a series without noise. So there
 * is no loan from one of its own commits. Of unmeasured commits in a row the oldest takes the loan: an empty
 * commit that stood in for its parent would put its own allowances out of reach. */
static void list_row(commit_list *list, const struct ancestry *ancestry, size_t first, size_t end,
		     int64_t judged)
{
	const struct ancestor *ancestors = ancestry->ancestors.items;
	if (end == first + 1 && ancestors[first].own.id != 0) {
		ARRAY_PUSH(list, with_runs(ancestry, first, ancestors[first].own));
		return;
	}

	size_t borrower = first;
	while (borrower < end && ancestors[borrower].own.id != 0)
		borrower++;
	while (borrower + 1 < end && ancestors[borrower + 1].own.id == 0)
		borrower++;

	struct revision_runs loan = { 0 };
	if (borrower < end)
		loan = ancestors[borrower].lenders[ancestors[borrower].lenders[0].id == judged];
	for (size_t depth = first; depth < end; depth++)
		if (ancestors[depth].own.id == loan.id)
			loan.id = 0;

	for (size_t depth = end; depth-- > first;) {
		struct revision_runs runs = depth == borrower ? loan : ancestors[depth].own;
		if (runs.id != 0)
			ARRAY_PUSH(list, with_runs(ancestry, depth, runs));
	}
}

void candidates_list(struct candidates *candidates, const struct ancestry *ancestry, struct depth_range range)
{
	const struct ancestor *ancestors = ancestry->ancestors.items;
	size_t known = ancestry->ancestors.count - (ancestry->past_edge && !range.past_edge);
	size_t end = MIN(known, range.last + 1);

	*candidates = (struct candidates){ candidates->measured, .first_depth = range.first };
	candidates->measured.count = 0;
	if (range.first >= end)
		return;
	candidates->first = ancestors[range.first].commit.name;
	candidates->last = ancestors[end - 1].commit.name;
	candidates->n_tried = end - range.first;
	candidates->hit_limit = end < known;
	candidates->past_edge = ancestry->past_edge && end == ancestry->ancestors.count;

	for (size_t first = end; first-- > range.first;) {
		if (first > range.first &&
		    !strcmp(ancestors[first - 1].commit.tree, ancestors[first].commit.tree))
			continue;
		list_row(&candidates->measured, ancestry, first, end, range.judged);
		end = first;
	}
}

void candidates_set(struct candidates *candidates, struct measured_commit only)
{
	*candidates = (struct candidates){ candidates->measured, only.commit, only.commit, only.depth,
					   .n_tried = only.commit != NULL };
	candidates->measured.count = 0;
	if (only.runs.id != 0)
		ARRAY_PUSH(&candidates->measured, only);
}

void candidates_free(struct candidates *candidates)
{
	array_free(&candidates->measured);
}
