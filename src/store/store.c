/* store.c: opens, migrates and locks the file, and refuses one that is not ours.
 *
 * It uses a rollback journal, not a write-ahead log. Between transactions the store is then one file, which
 * can be copied or read in a read-only folder, and a process that adds one run has no log to set up. */
#include "store/store.h"

#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "store/query.h"
#include "store/scan.h"
#include "util/file.h"
#include "util/text.h"

enum {
	APPLICATION_ID = 0x50667764, /* "Pfwd" */
	DEFAULT_LOCK_TIMEOUT_S = 120,
};

static const char *const migrations[] = { MIGRATION_TEXTS };
#define CURRENT_VERSION ((int64_t)LENGTH(migrations))

static const char sqlite_magic[] = "SQLite format 3";

/* The start of any SQLite file. Numbers are big-endian. */
struct file_header {
	char magic[sizeof(sqlite_magic)];
	char before_version[44];
	uint32_t user_version;
	uint32_t incremental_vacuum;
	uint32_t application_id;
};

bool store_recognises(const void *bytes, size_t size)
{
	return size >= sizeof(sqlite_magic) && memcmp(bytes, sqlite_magic, sizeof(sqlite_magic)) == 0;
}

static int refuse_newer(struct store *store, int64_t version, struct diag *diag)
{
	if (version < 0)
		return store_fail_damaged(store, diag);
	if (version <= CURRENT_VERSION)
		return 0;
	return diag_fail(
		diag, -EPROTO, "upgrade perfward, or choose another store with --db",
		"store '%s' is from a newer perfward: its version is %lld, and this one reads up to %lld",
		store->path, (long long)version, (long long)CURRENT_VERSION);
}

/* Looks before SQLite does, which would recover or checkpoint somebody else's database. It reads through
 * SQLite's own descriptor, as closing another would drop every lock that this process has on the file. */
static int refuse_foreign(struct store *store, struct diag *diag)
{
	sqlite3_file *file = NULL;
	sqlite3_int64 size = 0;
	struct file_header header = { 0 };

	int result = sqlite3_file_control(store->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
	if (result != SQLITE_OK)
		return store_fail(store, result, diag);
	result = file->pMethods->xFileSize(file, &size);
	if (result == SQLITE_OK)
		result = file->pMethods->xRead(file, &header, sizeof(header), 0);
	/* SQLite calls a file of one byte empty, too. */
	if (result == SQLITE_IOERR_SHORT_READ && size == 0 && header.magic[0] == '\0')
		return 0;
	if (result != SQLITE_OK)
		return store_fail(store, result == SQLITE_IOERR_SHORT_READ ? SQLITE_NOTADB : result, diag);

	if (!store_recognises(&header, sizeof(header)))
		return store_fail(store, SQLITE_NOTADB, diag);
	if (be32toh(header.application_id) != APPLICATION_ID)
		return diag_fail(diag, -EBADMSG, "choose another file with --db",
				 "'%s' is not a perfward store, but another program's database", store->path);
	return 0;
}

/* Call it before the first statement. A store may come from a stranger, with a journal that names the journal
 * of a transaction over several databases: SQLite would remove that file, wherever it is. Ours never do. */
static int refuse_foreign_journal(sqlite3 *db, struct diag *diag)
{
	/* A journal starts with these bytes, and ends with them only after such a name. */
	static const unsigned char magic[] = { 0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7 };
	unsigned char end[sizeof(magic)];

	const char *path = sqlite3_filename_journal(sqlite3_db_filename(db, "main"));
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || lseek(fd, -(off_t)sizeof(end), SEEK_END) < 0 ||
	    read(fd, end, sizeof(end)) != sizeof(end) || memcmp(end, magic, sizeof(magic)) != 0)
		return 0;
	return diag_fail(diag, -EBADMSG, "remove it", "'%s' is a journal that perfward did not write", path);
}

static int read_version(struct store *store, int64_t *ret, struct diag *diag)
{
	TRY(query_integer(store, QUERY_VERSION, NULL, ret, diag));
	return refuse_newer(store, *ret, diag);
}

static int migrate(struct store *store, struct diag *diag)
{
	int64_t version = 0;
	char stamp[96];

	/* Another process may have done it while this one waited for the lock. */
	TRY(store_begin(store, diag));
	TRY(read_version(store, &version, diag));
	for (; version < CURRENT_VERSION; version++) {
		snprintf(stamp, sizeof(stamp), "PRAGMA application_id = %d; PRAGMA user_version = %d",
			 APPLICATION_ID, (int)version + 1);
		TRY(query_script(store, migrations[version], diag));
		TRY(query_script(store, stamp, diag));
	}
	return store_commit(store, diag);
}

static int read_lock_timeout(int *ret_ms, struct diag *diag)
{
	const char *text = text_getenv("PERFWARD_LOCK_TIMEOUT");
	quantity seconds = DEFAULT_LOCK_TIMEOUT_S;
	if (text && (number_parse(text, &seconds) < 0 || seconds < 0))
		return diag_fail(diag, -EINVAL, NULL,
				 "PERFWARD_LOCK_TIMEOUT is '%s', not a number of seconds", text);
	*ret_ms = seconds * 1000 < INT_MAX ? (int)(seconds * 1000) : INT_MAX;
	return 0;
}

static void disconnect(struct store *store)
{
	for (size_t i = 0; i < N_QUERIES; i++)
		sqlite3_finalize(TAKE(store->statements[i]));
	sqlite3_close(TAKE(store->db));
}

/* Even a reader asks for the right to write, to undo what a killed writer left half done. SQLite does without
 * it where it must. */
static int connect_to(struct store *store, const char *name, int flags, struct diag *diag)
{
	/* Counting its memory would cost SQLite a lock for each allocation. Only the first call counts. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	int result =
		sqlite3_open_v2(name, &store->db, flags | SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
	if (result != SQLITE_OK)
		return store_fail(store, result, diag);

	sqlite3_busy_timeout(store->db, store->lock_timeout_ms);
	/* A store may be a stranger's artifact, and ours have neither. */
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	return 0;
}

/* SQLite gives no cause when a path is too long for it, and errno is then a stale one. */
static int explain_long_path(struct store *store, const char *name, int result, struct diag *diag)
{
	char full[PATH_MAX] = "";
	sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
	if (!vfs)
		return result;

	size_t most = vfs->mxPathname - strlen("-journal");
	vfs->xFullPathname(vfs, name, sizeof(full), full);
	if (strnlen(full, sizeof(full)) <= most)
		return result;
	return diag_fail(diag, -ENAMETOOLONG, "choose another place with --db",
			 "the store's full path is over the limit of %zu bytes: '%s'", most, store->path);
}

/* Gives the file's version: 0 if it is empty or, for a reader, absent. */
static int open_file(struct store *store, enum store_mode mode, int64_t *ret_version, struct diag *diag)
{
	struct stat status;
	if (stat(store->path, &status) == 0) {
		if (!S_ISREG(status.st_mode))
			return diag_fail(diag, -EBADMSG, "give --db the name of a file", "store '%s' is %s",
					 store->path,
					 S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
	} else if (errno != ENOENT) {
		return diag_errno(diag, "choose another place with --db", "cannot open store '%s'",
				  store->path);
	} else if (mode == STORE_READ) {
		return 0;
	} else {
		TRY(file_make_parents(store->path, diag));
	}

	/* To SQLite, "file:x" and ":memory:" are not the names of files. */
	AUTO_FREE char *name = text_printf("%s%s", store->path[0] == '/' ? "" : "./", store->path);
	int result = connect_to(store, name, mode == STORE_WRITE ? SQLITE_OPEN_CREATE : 0, diag);
	if (result < 0)
		return explain_long_path(store, name, result, diag);
	TRY(refuse_foreign(store, diag));
	TRY(refuse_foreign_journal(store->db, diag));
	TRY(read_version(store, ret_version, diag));
	return query_run(store, QUERY_CONFIGURE, NULL, diag);
}

int store_open(const char *path, enum store_mode mode, struct store **ret, struct diag *diag)
{
	int64_t version = 0;
	AUTO_STORE struct store *store = memory_alloc(1, sizeof(*store));
	store->path = text_copy(path);

	TRY(read_lock_timeout(&store->lock_timeout_ms, diag));
	TRY(open_file(store, mode, &version, diag));
	if (version == 0 && mode == STORE_READ) {
		disconnect(store);
		TRY(connect_to(store, ":memory:", 0, diag));
	}
	if (version < CURRENT_VERSION)
		TRY(migrate(store, diag));
	*ret = TAKE(store);
	return 0;
}

void store_close(struct store *store)
{
	disconnect(store);
	names_free(&store->names);
	keyset_free(&store->conditions_met);
	array_free(&store->conditions);
	arena_free(&store->arena);
	free(store->path);
	free(store);
}

static int begin(struct store *store, enum query how, struct diag *diag)
{
	if (store->depth == 0) {
		/* Between transactions, ids can be rolled back or pruned, and given out again. */
		names_free(&store->names);
		TRY(query_run(store, how, NULL, diag));
	}
	store->depth++;
	return 0;
}

int store_begin(struct store *store, struct diag *diag)
{
	return begin(store, QUERY_BEGIN_WRITE, diag);
}

int store_begin_reading(struct store *store, struct diag *diag)
{
	return begin(store, QUERY_BEGIN_READ, diag);
}

int store_commit(struct store *store, struct diag *diag)
{
	if (store->depth != 1) {
		store->depth -= store->depth > 0;
		return 0;
	}
	int result = query_run(store, QUERY_COMMIT, NULL, diag);
	store_rollback(store);
	return result;
}

void store_rollback(struct store *store)
{
	struct diag ignored;
	if (!sqlite3_get_autocommit(store->db))
		query_run(store, QUERY_ROLLBACK, NULL, &ignored);
	store->depth = 0;
}

int store_end(struct store *store, int result, struct diag *diag)
{
	if (result < 0)
		store_rollback(store);
	else
		TRY(store_commit(store, diag));
	return result;
}

int store_get(struct store *store, const char *key, struct arena *arena, const char **ret, struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	*ret = NULL;
	TRY(query_start(store, QUERY_GET_MEMO, WITH(TEXT(key)), &rows, diag));
	int found = query_next(store, rows, diag);
	if (found > 0)
		*ret = query_text(rows, 0, arena);
	return found;
}

int store_set(struct store *store, const char *key, const char *value, struct diag *diag)
{
	if (!value)
		return query_run(store, QUERY_DROP_MEMO, WITH(TEXT(key)), diag);
	return query_run(store, QUERY_SET_MEMO, WITH(TEXT(key), TEXT(value)), diag);
}

int store_summarise(struct store *store, struct store_summary *ret, struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, QUERY_SUMMARISE, NULL, &rows, diag));
	TRY(query_next(store, rows, diag));
	*ret = (struct store_summary){
		.revisions = sqlite3_column_int64(rows, 0),
		.runs = sqlite3_column_int64(rows, 1),
		.bytes = sqlite3_column_int64(rows, 2),
	};
	return 0;
}

int store_verify(struct store *store, struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, QUERY_VERIFY, NULL, &rows, diag));
	TRY(query_next(store, rows, diag));
	return text_equal((const char *)sqlite3_column_text(rows, 0), "ok") ? 0
									    : store_fail_damaged(store, diag);
}
