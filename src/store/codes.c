#include "store/codes.h"

#include "store/query.h"
#include "store/scan.h"

/* Of the queries that give codes. */
enum {
	AT_ID,
	AT_NAME,
	AT_CHANGES,
	AT_TREE,
	AT_NEWEST,
	AT_REVISION
};

static int next_code(struct store *store, sqlite3_stmt *rows, struct arena *arena, struct stored_code *ret,
		     struct diag *diag)
{
	*ret = (struct stored_code){ 0 };
	int found = query_next(store, rows, diag);
	if (found <= 0)
		return found;

	ret->id = sqlite3_column_int64(rows, AT_ID);
	ret->newest_ms = sqlite3_column_int64(rows, AT_NEWEST);
	ret->revision = sqlite3_column_int64(rows, AT_REVISION);
	query_text(rows, AT_NAME, arena, &ret->code.commit);
	query_text(rows, AT_CHANGES, arena, &ret->code.changes);
	query_text(rows, AT_TREE, arena, &ret->code.tree);
	return ret->code.commit ? 1 : store_fail_damaged(store, diag);
}

static int list(struct store *store, enum query query, const struct parameter *parameters,
		struct arena *arena, struct stored_codes *ret, struct diag *diag)
{
	AUTO_ARRAY ARRAY(struct stored_code) codes = { 0 };
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, query, parameters, &rows, diag));

	struct stored_code code;
	int found;
	while ((found = next_code(store, rows, arena, &code, diag)) > 0)
		ARRAY_PUSH(&codes, code);
	TRY(found);

	*ret = (struct stored_codes){ arena_copy(arena, codes.items, codes.count, sizeof(code)),
				      codes.count };
	return 0;
}

int store_list_codes(struct store *store, struct arena *arena, struct stored_codes *ret, struct diag *diag)
{
	return list(store, QUERY_ALL_CODES, NULL, arena, ret, diag);
}

int store_codes_of_commit(struct store *store, const char *commit, struct arena *arena,
			  struct stored_codes *ret, struct diag *diag)
{
	return list(store, QUERY_CODES_OF_COMMIT, WITH(TEXT(commit)), arena, ret, diag);
}

int store_codes_without_tree(struct store *store, struct arena *arena, struct stored_codes *ret,
			     struct diag *diag)
{
	return list(store, QUERY_CODES_WITHOUT_TREE, NULL, arena, ret, diag);
}

int store_find_code(struct store *store, const struct code *code, struct arena *arena,
		    struct stored_code *ret, struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, QUERY_CODE_BY_NAME, WITH(TEXT(code->commit), TEXT(code->changes)), &rows,
			diag));
	return next_code(store, rows, arena, ret, diag);
}

int store_find_same_tree(struct store *store, const struct code *code, int64_t except_id, struct arena *arena,
			 struct stored_code *ret, struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, QUERY_CODE_BY_TREE,
			WITH(TEXT(code->tree), TEXT(code->changes), INTEGER(except_id)), &rows, diag));
	return next_code(store, rows, arena, ret, diag);
}

static int set_trees(struct store *store, const struct code *codes, size_t count, struct diag *diag)
{
	for (const struct code *code = codes; code < codes + count; code++)
		if (code->tree)
			TRY(query_run(store, QUERY_SET_TREE, WITH(TEXT(code->commit), TEXT(code->tree)),
				      diag));
	return 0;
}

void store_remember_trees(struct store *store, const struct code *codes, size_t count)
{
	struct diag ignored;
	if (store->depth > 0)
		return; /* a failure would roll back the caller's work */

	sqlite3_busy_timeout(store->db, 0);
	if (store_begin(store, &ignored) == 0)
		store_end(store, set_trees(store, codes, count, &ignored), &ignored);
	sqlite3_busy_timeout(store->db, store->lock_timeout_ms);
}

int store_count_runs(struct store *store, int64_t code, int64_t *ret, struct diag *diag)
{
	return query_integer(store, QUERY_COUNT_RUNS, WITH(INTEGER(code)), ret, diag);
}

int store_drop_code(struct store *store, int64_t code, struct diag *diag)
{
	TRY(query_run(store, QUERY_WIDEN_CACHE, NULL, diag));
	TRY(query_run(store, QUERY_DROP_RUNS, WITH(INTEGER(code)), diag));
	TRY(query_run(store, QUERY_DROP_PARTS, WITH(INTEGER(code)), diag));
	return query_run(store, QUERY_DROP_CODE, WITH(INTEGER(code)), diag);
}

int store_drop_env(struct store *store, int64_t code, int64_t env, struct diag *diag)
{
	return query_run(store, QUERY_DROP_ENV_RUNS, WITH(INTEGER(code), INTEGER(env)), diag);
}

int store_compact(struct store *store, struct diag *diag)
{
	TRY(query_script(store, query_texts[QUERY_DROP_UNUSED_NAMES], diag));
	return query_run(store, QUERY_VACUUM, NULL, diag);
}
