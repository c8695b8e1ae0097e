/* revisions.c: the queries on the table of revisions, whose name in the file is "code". Those that find
 * revisions all give the same columns, so one function reads their rows. */
#include "store/revisions.h"

#include "store/query.h"
#include "store/scan.h"

/* Of the queries that give revisions. */
enum {
	AT_ID,
	AT_NAME,
	AT_CHANGES,
	AT_TREE,
	AT_NEWEST,
	AT_GENERATION
};

static int next_revision(struct store *store, sqlite3_stmt *rows, struct arena *arena,
			 struct stored_revision *ret, struct diag *diag)
{
	*ret = (struct stored_revision){ 0 };
	int found = query_next(store, rows, diag);
	if (found <= 0)
		return found;

	ret->id = sqlite3_column_int64(rows, AT_ID);
	ret->newest_ms = sqlite3_column_int64(rows, AT_NEWEST);
	ret->generation = sqlite3_column_int64(rows, AT_GENERATION);
	ret->revision.commit = query_text(rows, AT_NAME, arena);
	ret->revision.changes = query_text(rows, AT_CHANGES, arena);
	ret->revision.tree = query_text(rows, AT_TREE, arena);
	return ret->revision.commit ? 1 : store_fail_damaged(store, diag);
}

static int list(struct store *store, enum query query, const struct parameter *parameters,
		struct arena *arena, struct stored_revisions *ret, struct diag *diag)
{
	AUTO_ARRAY ARRAY(struct stored_revision) revisions = { 0 };
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, query, parameters, &rows, diag));

	struct stored_revision revision;
	int found;
	while ((found = next_revision(store, rows, arena, &revision, diag)) > 0)
		ARRAY_PUSH(&revisions, revision);
	TRY(found);

	*ret = (struct stored_revisions){
		arena_copy(arena, revisions.items, revisions.count, sizeof(revision)), revisions.count
	};
	return 0;
}

int store_list_revisions(struct store *store, struct arena *arena, struct stored_revisions *ret,
			 struct diag *diag)
{
	return list(store, QUERY_ALL_REVISIONS, NULL, arena, ret, diag);
}

int store_revisions_of_commit(struct store *store, const char *commit, struct arena *arena,
			      struct stored_revisions *ret, struct diag *diag)
{
	return list(store, QUERY_REVISIONS_OF_COMMIT, WITH(TEXT(commit)), arena, ret, diag);
}

int store_revisions_without_tree(struct store *store, struct arena *arena, struct stored_revisions *ret,
				 struct diag *diag)
{
	return list(store, QUERY_REVISIONS_WITHOUT_TREE, NULL, arena, ret, diag);
}

int store_find_revision(struct store *store, const struct revision *revision, struct arena *arena,
			struct stored_revision *ret, struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, QUERY_REVISION_BY_NAME, WITH(TEXT(revision->commit), TEXT(revision->changes)),
			&rows, diag));
	return next_revision(store, rows, arena, ret, diag);
}

int store_find_same_tree(struct store *store, const struct revision *revision, int64_t except_id,
			 struct arena *arena, struct stored_revision *ret, struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, QUERY_REVISION_BY_TREE,
			WITH(TEXT(revision->tree), TEXT(revision->changes), INTEGER(except_id)), &rows,
			diag));
	return next_revision(store, rows, arena, ret, diag);
}

static int set_trees(struct store *store, const struct revision *revisions, size_t count, struct diag *diag)
{
	for (const struct revision *revision = revisions; revision < revisions + count; revision++)
		if (revision->tree)
			TRY(query_run(store, QUERY_SET_TREE,
				      WITH(TEXT(revision->commit), TEXT(revision->tree)), diag));
	return 0;
}

void store_remember_trees(struct store *store, const struct revision *revisions, size_t count)
{
	struct diag ignored;
	if (store->depth > 0)
		return; /* a failure would roll back the caller's work */

	sqlite3_busy_timeout(store->db, 0);
	if (store_begin(store, &ignored) == 0)
		store_end(store, set_trees(store, revisions, count, &ignored), &ignored);
	sqlite3_busy_timeout(store->db, store->lock_timeout_ms);
}

int store_count_runs(struct store *store, int64_t revision, int64_t *ret, struct diag *diag)
{
	return query_integer(store, QUERY_COUNT_RUNS, WITH(INTEGER(revision)), ret, diag);
}

int store_drop_revision(struct store *store, int64_t revision, struct diag *diag)
{
	TRY(query_run(store, QUERY_WIDEN_CACHE, NULL, diag));
	TRY(query_run(store, QUERY_DROP_RUNS, WITH(INTEGER(revision)), diag));
	TRY(query_run(store, QUERY_DROP_PARTS, WITH(INTEGER(revision)), diag));
	return query_run(store, QUERY_DROP_REVISION, WITH(INTEGER(revision)), diag);
}

int store_drop_env(struct store *store, int64_t revision, int64_t env, struct diag *diag)
{
	return query_run(store, QUERY_DROP_ENV_RUNS, WITH(INTEGER(revision), INTEGER(env)), diag);
}

int store_compact(struct store *store, struct diag *diag)
{
	TRY(query_script(store, query_texts[QUERY_DROP_UNUSED_NAMES], diag));
	return query_run(store, QUERY_VACUUM, NULL, diag);
}
