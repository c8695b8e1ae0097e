-- Every statement that perfward runs on a store. "-- name: x" starts the one that C knows as QUERY_X.

-- Transactions and the file

-- A writer takes its lock at once: SQLite cannot wait for one in the middle of a transaction.
-- name: begin_write
BEGIN IMMEDIATE;
-- name: begin_read
BEGIN;
-- name: commit
COMMIT;
-- name: rollback
ROLLBACK;
-- name: version
PRAGMA user_version;
-- name: configure
PRAGMA synchronous = NORMAL;
-- name: widen_cache
PRAGMA cache_size = -16384;
-- name: verify
PRAGMA quick_check(1);
-- name: vacuum
VACUUM;
-- name: summarise
SELECT (SELECT count(*) FROM code), (SELECT count(*) FROM run), page_count * page_size
FROM pragma_page_count, pragma_page_size;

-- Shared names: for each table, the id of a row, a new row, and the row of an id

-- A revision that lacks the tree now offered is not found, so that adding it fills the tree in.
-- name: find_revision
SELECT id FROM code WHERE name = ?1 AND changes = coalesce(?2, '') AND (?3 IS NULL OR tree IS NOT NULL);
-- name: add_revision
INSERT INTO code (name, changes, tree) VALUES (?1, coalesce(?2, ''), ?3)
ON CONFLICT (name, changes) DO UPDATE SET tree = ?3;

-- name: find_env
SELECT id FROM env WHERE name = ?1;
-- name: add_env
INSERT INTO env (name) VALUES (?1);
-- name: load_env
SELECT name FROM env WHERE id = ?1;

-- name: find_test
SELECT id FROM test WHERE name = ?1 AND way = ?2;
-- name: add_test
INSERT INTO test (name, way) VALUES (?1, ?2);
-- name: load_test
SELECT name, way FROM test WHERE id = ?1;

-- name: find_command
SELECT id FROM command WHERE line = ?1;
-- name: add_command
INSERT INTO command (line) VALUES (?1);
-- name: load_command
SELECT line FROM command WHERE id = ?1;

-- The column "tools" holds all the conditions, as src/model/conditions.h spells them.
-- name: find_machine
SELECT id FROM machine WHERE cpu IS ?1 AND kernel IS ?2 AND tools IS ?3;
-- name: add_machine
INSERT INTO machine (cpu, kernel, tools) VALUES (?1, ?2, ?3);
-- name: load_machine
SELECT cpu, kernel, tools FROM machine WHERE id = ?1;

-- name: find_reading
SELECT id FROM reading WHERE metric = ?1 AND state = ?2 AND user_only = ?3 AND unit IS ?4 AND why IS ?5;
-- name: add_reading
INSERT INTO reading (metric, state, user_only, unit, why) VALUES (?1, ?2, ?3, ?4, ?5);
-- name: load_reading
SELECT metric, state, user_only, unit, why FROM reading WHERE id = ?1;

-- name: find_shape
SELECT id FROM shape WHERE readings = ?1 AND counter IS ?2;
-- name: add_shape
INSERT INTO shape (readings, counter) VALUES (?1, ?2);
-- name: load_shape
SELECT readings, counter FROM shape WHERE id = ?1;

-- Revisions, which the table "code" holds. The first five give the same columns. The pin is the one whose
-- changes are 'pin'.

-- name: all_revisions
SELECT id, name, nullif(changes, ''), tree, newest_ms, revision FROM code WHERE changes != 'pin' ORDER BY newest_ms, name, changes;
-- name: revisions_of_commit
SELECT id, name, nullif(changes, ''), tree, newest_ms, revision FROM code WHERE name = ?1 AND changes != 'pin'
ORDER BY newest_ms, changes;
-- name: revisions_without_tree
SELECT id, name, nullif(changes, ''), tree, newest_ms, revision FROM code WHERE tree IS NULL;
-- name: revision_by_name
SELECT id, name, nullif(changes, ''), tree, newest_ms, revision FROM code WHERE name = ?1 AND changes = coalesce(?2, '');
-- name: revision_by_tree
SELECT id, name, nullif(changes, ''), tree, newest_ms, revision FROM code WHERE tree = ?1 AND changes = coalesce(?2, '') AND id != ?3
ORDER BY newest_ms DESC, name DESC LIMIT 1;

-- name: set_tree
UPDATE code SET tree = ?2 WHERE name = ?1 AND tree IS NULL;
-- name: newest_time
SELECT coalesce(newest_ms, 0) FROM code WHERE id = ?1;
-- name: newest_time_until
SELECT coalesce(max(newest_ms), 0) FROM code WHERE newest_ms <= ?1;
-- name: raise_newest_time
UPDATE code SET newest_ms = max(coalesce(newest_ms, ?2), ?2), revision = revision + 1 WHERE id = ?1;

-- Runs

-- name: add_run
INSERT OR IGNORE INTO run (code, env, test, id, time_ms, attempt, status, failed, shape, machine, command, samples)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, nullif(?11, 0), ?12);
-- name: set_machine_of_run
UPDATE run SET machine = ?5 WHERE code = ?1 AND env = ?2 AND test = ?3 AND id = ?4;
-- name: scan_runs
SELECT test, shape, samples, id, time_ms, attempt, machine, status, failed, command FROM run
WHERE code = ?1 AND env = ?2 AND test BETWEEN ?3 AND ?4 ORDER BY test;
-- name: scan_values
SELECT test, shape, samples, id, time_ms, attempt, machine FROM run
WHERE code = ?1 AND env = ?2 AND test BETWEEN ?3 AND ?4 AND failed = 0 ORDER BY test;
-- name: tests_by_name
SELECT pair.env, pair.test FROM (SELECT DISTINCT env, test FROM run WHERE code = ?1) AS pair
LEFT JOIN env ON env.id = pair.env LEFT JOIN test ON test.id = pair.test ORDER BY test.name, test.way, env.name;
-- name: tests_not_in
SELECT DISTINCT test FROM run WHERE code = ?1 AND env = ?3 AND failed = 0
AND test NOT IN (SELECT test FROM run WHERE code = ?2 AND env = ?3);
-- name: revisions_of_test
SELECT DISTINCT code FROM run INDEXED BY run_by_test WHERE failed = 0 AND env = ?1 AND test = ?2;
-- name: revisions_with_same_files
SELECT other.id FROM code AS own JOIN code AS other ON other.tree = own.tree AND other.changes = own.changes
WHERE own.id = ?1 AND other.id != ?1 ORDER BY other.newest_ms DESC LIMIT 20;
-- name: next_env
SELECT env FROM run WHERE code = ?1 AND env > ?2 ORDER BY env LIMIT 1;
-- name: next_shape
SELECT shape FROM run INDEXED BY run_by_test WHERE failed = 0 AND env = ?1 AND test = ?2 AND shape > ?3
ORDER BY shape LIMIT 1;
-- name: lowest_revision
SELECT code FROM run INDEXED BY run_by_test
WHERE failed = 0 AND env = ?1 AND test = ?2 AND shape = ?3 AND code BETWEEN ?4 AND ?5 ORDER BY code LIMIT 1;
-- name: highest_revision
SELECT code FROM run INDEXED BY run_by_test
WHERE failed = 0 AND env = ?1 AND test = ?2 AND shape = ?3 AND code BETWEEN ?4 AND ?5 ORDER BY code DESC LIMIT 1;

-- Removal

-- name: count_runs
SELECT count(*) FROM run WHERE code = ?1;
-- name: drop_env_runs
DELETE FROM run WHERE code = ?1 AND env = ?2;
-- name: drop_runs
DELETE FROM run WHERE code = ?1;
-- name: drop_revision
DELETE FROM code WHERE id = ?1;
-- The other names are few.
-- name: drop_unused_names
DELETE FROM command WHERE id NOT IN (SELECT command FROM run WHERE command IS NOT NULL);
DELETE FROM test WHERE id NOT IN (SELECT test FROM run);

-- Memos

-- name: get_memo
SELECT value FROM memo WHERE key = ?1;
-- name: set_memo
INSERT OR REPLACE INTO memo (key, value) VALUES (?1, ?2);
-- name: drop_memo
DELETE FROM memo WHERE key = ?1;

-- Batches (src/store/batch.c)

-- The bundles of samples wait here to be sorted. Large pages mean fewer system calls, and a
-- second thread lets SQLite sort one lot of bundles while it reads the next.
-- name: prepare_bundles
PRAGMA threads = 1;
PRAGMA temp_store = FILE;
PRAGMA temp.page_size = 32768;
PRAGMA temp.cache_size = 16;
CREATE TEMP TABLE IF NOT EXISTS bundle (revision_and_test INTEGER, bytes BLOB);
DELETE FROM temp.bundle;
-- name: add_bundle
INSERT INTO temp.bundle VALUES (?1, ?2);
-- SQLite sorts fastest when the first key is one integer. The other keys are at the start of the bytes.
-- name: sorted_bundles
SELECT bytes FROM temp.bundle ORDER BY revision_and_test, bytes;

-- A part is what one imported file held for a revision, and is known by its digest.
-- name: has_part
SELECT EXISTS (SELECT * FROM run WHERE code = ?1 AND env = ?3 AND test = ?4 AND id = ?2)
OR EXISTS (SELECT * FROM memo WHERE key = 'part/' || ?1 || '/' || ?2);
-- name: add_part
INSERT OR IGNORE INTO memo (key, value) VALUES ('part/' || ?1 || '/' || ?2, '');
-- '0' is the character after '/'.
-- name: drop_parts
DELETE FROM memo WHERE key BETWEEN 'part/' || ?1 || '/' AND 'part/' || ?1 || '0';
