/* query.c: prepares each statement when it is first used, and keeps it until the store is closed. It also
 * turns SQLite's result codes into messages that say what to do. */
#include "store/query.h"

#include <string.h>

const char *const query_texts[N_QUERIES] = { QUERY_TEXTS };

#define HINT_REPLACE \
	"move it away to start afresh (perfward pull brings back what was pushed), or use another --db"
#define HINT_RIGHTS "the file and its folder must both be writable; or choose another place with --db"

static const struct sqlite_failure {
	int code;
	int error;
	const char *cause;
	const char *hint;
} failures[] = {
	{ SQLITE_CORRUPT, EBADMSG, "is damaged", HINT_REPLACE },
	{ SQLITE_NOTADB, EBADMSG, "is damaged, or is not a perfward store", HINT_REPLACE },
	/* Our statements are right, so the tables are not. */
	{ SQLITE_ERROR, EBADMSG, "is damaged: its tables are not as perfward made them", HINT_REPLACE },
	{ SQLITE_BUSY, EBUSY, "is locked by another process",
	  "try again when it has finished, or set PERFWARD_LOCK_TIMEOUT to the seconds to wait" },
	{ SQLITE_READONLY, EROFS, "is read-only", HINT_RIGHTS },
	{ SQLITE_FULL, ENOSPC, "cannot grow: the disk is full",
	  "free some space, or choose another place with --db" },
};

int store_fail(struct store *store, int code, struct diag *diag)
{
	int primary = code & 0xff;
	if (primary == SQLITE_NOMEM)
		memory_exhausted();

	for (const struct sqlite_failure *failure = failures; failure < failures + LENGTH(failures);
	     failure++)
		if (failure->code == primary)
			return diag_fail(diag, -failure->error, failure->hint, "store '%s' %s", store->path,
					 failure->cause);

	int error = sqlite3_system_errno(store->db);
	if (error <= 0 && primary == SQLITE_IOERR)
		sqlite3_file_control(store->db, "main", SQLITE_FCNTL_LAST_ERRNO, &error);
	return diag_fail(diag, error > 0 ? -error : -EIO, primary == SQLITE_CANTOPEN ? HINT_RIGHTS : NULL,
			 "cannot %s store '%s': %s", primary == SQLITE_CANTOPEN ? "open" : "use", store->path,
			 error > 0 ? strerror(error) : sqlite3_errstr(code));
}

int store_fail_damaged(struct store *store, struct diag *diag)
{
	return store_fail(store, SQLITE_CORRUPT, diag);
}

static int bind(sqlite3_stmt *statement, int index, const struct parameter *parameter)
{
	if (parameter->type == PARAMETER_INTEGER)
		return sqlite3_bind_int64(statement, index, parameter->number);
	if (parameter->type == PARAMETER_TEXT)
		return sqlite3_bind_text(statement, index, parameter->bytes, -1, SQLITE_STATIC);
	return sqlite3_bind_blob64(statement, index, parameter->bytes ?: "", parameter->number,
				   SQLITE_STATIC);
}

int query_start(struct store *store, enum query query, const struct parameter *parameters, sqlite3_stmt **ret,
		struct diag *diag)
{
	sqlite3_stmt **statement = &store->statements[query];
	int code = *statement ? SQLITE_OK
			      : sqlite3_prepare_v2(store->db, query_texts[query], -1, statement, NULL);

	for (int i = 0; code == SQLITE_OK && parameters && parameters[i].type != PARAMETER_END; i++)
		code = bind(*statement, i + 1, &parameters[i]);
	*ret = *statement;
	return code == SQLITE_OK ? 0 : store_fail(store, code, diag);
}

int query_next(struct store *store, sqlite3_stmt *rows, struct diag *diag)
{
	int code = sqlite3_step(rows);
	if (code != SQLITE_ROW && code != SQLITE_DONE)
		return store_fail(store, code, diag);
	return code == SQLITE_ROW;
}

int query_run(struct store *store, enum query query, const struct parameter *parameters, struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, query, parameters, &rows, diag));
	return query_next(store, rows, diag);
}

int query_integer(struct store *store, enum query query, const struct parameter *parameters, int64_t *ret,
		  struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, query, parameters, &rows, diag));
	int found = query_next(store, rows, diag);
	if (found > 0)
		*ret = sqlite3_column_int64(rows, 0);
	return found;
}

const char *query_text(sqlite3_stmt *rows, int column, struct arena *arena)
{
	if (sqlite3_column_type(rows, column) == SQLITE_NULL)
		return NULL;
	return arena_strdup(arena, (const char *)MEMORY_CHECK(sqlite3_column_text(rows, column)));
}

int query_script(struct store *store, const char *script, struct diag *diag)
{
	int code = sqlite3_exec(store->db, script, NULL, NULL, NULL);
	return code == SQLITE_OK ? 0 : store_fail(store, code, diag);
}
