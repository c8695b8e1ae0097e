/* revisions.h: finds the revisions that have runs, by name or by tree, and removes them. The search for
 * baselines, `push` and `prune` use it. */
#pragma once

#include "store/store.h"

/* The revision that holds the pinned baseline. Only a search for it by name finds it. */
#define STORE_PIN ((struct revision){ .commit = "accepted", .changes = "pin" })

/* The revision with this commit and changes. Returns 1, or 0 and a zeroed *ret. */
int store_find_revision(struct store *store, const struct revision *revision, struct arena *arena,
			struct stored_revision *ret, struct diag *diag);

/* Of the revisions with this tree and changes, but for except_id, the one with the newest run. Returns
 * 1 or 0 in the same way. */
int store_find_same_tree(struct store *store, const struct revision *revision, int64_t except_id,
			 struct arena *arena, struct stored_revision *ret, struct diag *diag);

int store_revisions_of_commit(struct store *store, const char *commit, struct arena *arena,
			      struct stored_revisions *ret, struct diag *diag);
int store_revisions_without_tree(struct store *store, struct arena *arena, struct stored_revisions *ret,
				 struct diag *diag);

/* Stores the trees of revisions, to save asking git again. Does nothing if the store is read-only or in
 * use. */
void store_remember_trees(struct store *store, const struct revision *revisions, size_t count);

int store_count_runs(struct store *store, int64_t revision, int64_t *ret, struct diag *diag);

/* Call these inside a transaction. After store_drop_env(), leave the revision with some run. */
int store_drop_revision(struct store *store, int64_t revision, struct diag *diag);
int store_drop_env(struct store *store, int64_t revision, int64_t env, struct diag *diag);

/* Gives back the space of what was dropped. Needs free space for a copy of what is left. Not in a
 * transaction. */
int store_compact(struct store *store, struct diag *diag);
