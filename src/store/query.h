/* query.h: the inside of an open store, and how to run the statements of schema/queries.sql on it. It is for
 * the files of this room only. */
#pragma once

#include <sqlite3.h>

#include "model/conditions.h"
#include "sql.h"
#include "store/names.h"

struct store {
	char *path;
	sqlite3 *db;
	sqlite3_stmt *statements[N_QUERIES]; /* each prepared when first used */
	int depth;                           /* of nested transactions */
	int lock_timeout_ms;
	struct store_names names;

	/* The conditions that scans have met. No row of a machine is ever removed, so these outlive a
	 * transaction. */
	struct keyset conditions_met; /* of the id of a machine, and a counter */
	ARRAY(const struct conditions *) conditions;
	struct arena arena;
};

struct parameter {
	enum {
		PARAMETER_END,
		PARAMETER_INTEGER,
		PARAMETER_TEXT,
		PARAMETER_BLOB
	} type;
	int64_t number; /* the integer, or the blob's size */
	const void *bytes;
};

#define INTEGER(value) ((struct parameter){ PARAMETER_INTEGER, (int64_t)(value), NULL })
#define TEXT(text_or_null) ((struct parameter){ PARAMETER_TEXT, 0, (text_or_null) })
#define BLOB(bytes, size) ((struct parameter){ PARAMETER_BLOB, (int64_t)(size), (bytes) })
#define WITH(...) ((const struct parameter[]){ __VA_ARGS__, { PARAMETER_END } })

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_reset)
#define AUTO_ROWS AUTO(sqlite3_resetp)

/* parameters is WITH(…) or NULL. Text is not copied. Declare *ret AUTO_ROWS, as it holds a lock. */
int query_start(struct store *store, enum query query, const struct parameter *parameters, sqlite3_stmt **ret,
		struct diag *diag);

/* Returns 1 at a row, or 0 at the end. */
int query_next(struct store *store, sqlite3_stmt *rows, struct diag *diag);

/* For a statement without rows. */
int query_run(struct store *store, enum query query, const struct parameter *parameters, struct diag *diag);

/* Returns 1 and the first column of the first row, or 0 and leaves *ret alone if there is no row. */
int query_integer(struct store *store, enum query query, const struct parameter *parameters, int64_t *ret,
		  struct diag *diag);

/* Copies a column of the current row; NULL stays NULL. */
const char *query_text(sqlite3_stmt *rows, int column, struct arena *arena);

/* For any number of statements without parameters. */
int query_script(struct store *store, const char *script, struct diag *diag);
extern const char *const query_texts[N_QUERIES];

/* Explains a result code of SQLite's, and gives the errno that store.h promises for it. */
int store_fail(struct store *store, int code, struct diag *diag);
int store_fail_damaged(struct store *store, struct diag *diag);
