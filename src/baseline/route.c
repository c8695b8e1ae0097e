#include "baseline/route.h"

#include <string.h>

#include "git/shallow.h"
#include "store/revisions.h"
#include "util/text.h"

static void index_late_revision(struct route *route, size_t place)
{
	const char *tree = route->late.items[place].revision.tree;
	size_t before = 0, index = 0;
	if (tree) {
		keyset_add(&route->late_trees, tree, &index);
		if (index == route->late_last.count)
			ARRAY_PUSH(&route->late_last, 0);
		before = route->late_last.items[index];
		route->late_last.items[index] = place + 1;
	}
	ARRAY_PUSH(&route->late_next, before);
}

/* The answers are kept here as well as in the store, which may be read-only. */
static int ask_trees(struct route *route, struct diag *diag)
{
	struct stored_revisions *late = &route->late;
	TRY(store_revisions_without_tree(route->store, &route->scratch, late, diag));

	struct revision *revisions = arena_alloc(&route->scratch, late->count + 1, sizeof(*revisions));
	for (size_t i = 0; i < late->count; i++)
		revisions[i] = late->items[i].revision;
	revisions[late->count] = route->revision;
	TRY(git_find_trees(route->git, revisions, late->count + !route->revision.tree, &route->scratch,
			   diag));
	route->revision = revisions[late->count];

	for (size_t i = 0; i < late->count; i++) {
		late->items[i].revision = revisions[i];
		index_late_revision(route, i);
	}
	if (route->late_trees.keys.count > 0)
		store_remember_trees(route->store, revisions, late->count);
	return 0;
}

static size_t max_depth(const struct route *route)
{
	if (route->options.start && route->options.start_only)
		return 0;
	size_t depth = route->options.max_depth ?: BASELINE_DEFAULT_DEPTH;
	return depth < INT32_MAX ? depth : INT32_MAX;
}

/* The oldest commit of a shallow clone still names its parent, whose runs the store may have. */
static int look_past_edge(struct route *route, struct diag *diag)
{
	struct git_history *history = &route->history;
	struct git_commit parent = { .tree = "", .subject = "" };
	const char *edge = history->commits.items[history->commits.count - 1].name;

	TRY(git_hidden_parent(route->git, edge, &history->arena, &parent.name, diag));
	route->search.past_edge = parent.name != NULL;
	if (parent.name)
		ARRAY_PUSH(&history->commits, parent);
	return 0;
}

int route_prepare(struct route *route, struct diag *diag)
{
	if (!route->git)
		return 0;
	TRY(ask_trees(route, diag));
	if (route->kind == ROUTE_NONE)
		return 0;

	/* One for the start, and one to tell whether history goes on. */
	const struct revision *start = route->options.start ?: &route->revision;
	route->search.shallow = git_is_shallow(route->git);
	TRY(git_first_parents(route->git, start->commit, max_depth(route) + 2, &route->history, diag));
	bool cut_short = route->search.shallow && route->history.commits.count <= max_depth(route);
	return cut_short && route->kind == ROUTE_BASELINE ? look_past_edge(route, diag) : 0;
}

static bool is_newer(const struct stored_revision *a, const struct stored_revision *b)
{
	if (b->id == 0 || a->newest_ms != b->newest_ms)
		return b->id == 0 || a->newest_ms > b->newest_ms;
	return strcmp(a->revision.commit, b->revision.commit) > 0;
}

/* The same-tree rule. Gives an id of 0 if there is nothing to borrow. */
static int find_lender(struct route *route, const struct revision *revision, int64_t except_id,
		       struct stored_revision *ret, struct diag *diag)
{
	size_t index = 0;
	TRY(store_find_same_tree(route->store, revision, except_id, &route->scratch, ret, diag));
	if (!keyset_find(&route->late_trees, revision->tree, &index))
		return 0;

	for (size_t at = route->late_last.items[index]; at > 0; at = route->late_next.items[at - 1]) {
		const struct stored_revision *late = &route->late.items[at - 1];
		if (late->id != except_id && text_equal(late->revision.changes, revision->changes) &&
		    is_newer(late, ret))
			*ret = *late;
	}
	return 0;
}

static void add_stop(struct route *route, struct timeline_commit stop)
{
	arena_keep(route->arena, &stop.commit);
	arena_keep(route->arena, &stop.measured_at);
	arena_keep(route->arena, &stop.subject);
	if (route->search.n_measured++ == 0)
		route->search.nearest_measured = stop.commit;
	ARRAY_PUSH(&route->stops, stop);
}

static void add_commit(struct route *route, size_t depth, const struct stored_revision *runs)
{
	const struct git_commit *commit = &route->history.commits.items[depth];
	struct timeline_commit stop = {
		.commit = commit->name,
		.measured_at = runs->revision.commit,
		.subject = commit->subject,
		.time = commit->time,
		.depth = depth,
		.revision_id = runs->id,
	};
	add_stop(route, stop);
}

/* Commits in a row that have one tree, by their depths. */
struct stretch {
	size_t first, end;
};

/* Runs are lent to a stretch once, as the same runs twice would look like a series without noise. So there is
 * no loan from one of its own commits, and of unmeasured commits in a row the oldest takes it: an empty
 * commit that stood in for its ancestor would put its own allowances out of reach. */
static int follow_stretch(struct route *route, struct stretch stretch, struct diag *diag)
{
	const struct git_commit *commits = route->history.commits.items;
	size_t count = stretch.end - stretch.first;
	struct stored_revision lender = { 0 };
	struct stored_revision *own = arena_alloc(&route->scratch, count, sizeof(*own));

	bool has_gap = false;
	for (size_t i = 0; i < count; i++) {
		struct revision revision = { .commit = commits[stretch.first + i].name };
		TRY(store_find_revision(route->store, &revision, &route->scratch, &own[i], diag));
		has_gap |= own[i].id == 0;
	}
	if (has_gap) {
		struct revision revision = { .tree = commits[stretch.first].tree };
		TRY(find_lender(route, &revision, route->kind == ROUTE_THROUGH ? 0 : route->judged.id,
				&lender, diag));
	}
	for (size_t i = 0; i < count; i++)
		if (own[i].id == lender.id)
			lender.id = 0;

	for (size_t i = 0; i < count; i++) {
		if (own[i].id != 0) {
			add_commit(route, stretch.first + i, &own[i]);
		} else if (lender.id != 0 && (i + 1 == count || own[i + 1].id != 0)) {
			add_commit(route, stretch.first + i, &lender);
			lender.id = 0;
		}
	}
	return 0;
}

static void note_ends(struct route *route, const char *first, const char *last, size_t count)
{
	route->search.first = first;
	route->search.last = last;
	route->search.n_tried = count;
	arena_keep(route->arena, &route->search.first);
	arena_keep(route->arena, &route->search.last);
}

static int follow_history(struct route *route, struct diag *diag)
{
	const struct git_commit *commits = route->history.commits.items;
	size_t first =
		route->options.start || route->revision.changes || route->kind == ROUTE_THROUGH ? 0 : 1;
	size_t end = route->history.commits.count;
	if (end > max_depth(route) + 1) {
		end = max_depth(route) + 1;
		route->search.hit_limit = max_depth(route) > 0;
	}

	for (struct stretch stretch = { first, first }; stretch.first < end; stretch.first = stretch.end) {
		while (stretch.end < end &&
		       strcmp(commits[stretch.end].tree, commits[stretch.first].tree) == 0)
			stretch.end++;
		TRY(follow_stretch(route, stretch, diag));
	}
	if (first < end)
		note_ends(route, commits[first].name, commits[end - 1].name, end - first);
	return 0;
}

static void add_label(struct route *route, const char *label, const struct stored_revision *stored)
{
	struct timeline_commit stop = {
		.commit = label,
		.measured_at = label,
		.subject = "",
		.time = stored->newest_ms / 1000,
		.depth = route->stops.count,
		.revision_id = stored->id,
	};
	add_stop(route, stop);
}

static int go_to_label(struct route *route, struct diag *diag)
{
	struct revision revision = STORE_PIN;
	const char *label = NULL;
	if (route->options.start) {
		label = route->options.start->commit;
		revision = (struct revision){ .commit = label };
	} else {
		TRY(store_get(route->store, MEMO_PIN, &route->scratch, &label, diag));
		route->search.pinned = label != NULL;
	}
	if (!label)
		return 0;

	struct stored_revision stored;
	TRY(store_find_revision(route->store, &revision, &route->scratch, &stored, diag));
	if (stored.id != 0)
		add_label(route, label, &stored);
	note_ends(route, label, label, 1);
	return 0;
}

static int follow_labels(struct route *route, struct diag *diag)
{
	struct stored_revisions revisions = { 0 };
	TRY(store_list_revisions(route->store, &route->scratch, &revisions, diag));

	const struct revision *start = route->options.start;
	for (size_t i = revisions.count; i-- > 0 && route->stops.count <= max_depth(route);) {
		const struct stored_revision *stored = &revisions.items[i];
		if (start && text_equal(stored->revision.commit, start->commit))
			start = NULL;
		if (!start && !stored->revision.changes &&
		    (route->kind == ROUTE_THROUGH || stored->id != route->judged.id))
			add_label(route, stored->revision.commit, stored);
	}

	size_t count = route->stops.count;
	if (count > 0)
		note_ends(route, route->stops.items[0].commit, route->stops.items[count - 1].commit, count);
	return 0;
}

int route_find(struct route *route, struct diag *diag)
{
	TRY(store_find_revision(route->store, &route->revision, &route->scratch, &route->judged, diag));
	if (route->judged.id == 0 && route->revision.tree)
		TRY(find_lender(route, &route->revision, 0, &route->judged, diag));

	if (route->kind == ROUTE_NONE)
		return 0;
	if (route->git)
		return follow_history(route, diag);
	return route->kind == ROUTE_BASELINE ? go_to_label(route, diag) : follow_labels(route, diag);
}

void route_free(struct route *route)
{
	array_free(&route->stops);
	git_history_free(&route->history);
	keyset_free(&route->late_trees);
	array_free(&route->late_next);
	array_free(&route->late_last);
	arena_free(&route->scratch);
}
