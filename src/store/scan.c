/* scan.c: each function here is one lookup in the key of the table of runs or in its index. What comes back
 * is checked against what was asked for, so that a damaged file cannot make a search go round. */
#include "store/scan.h"

#include "store/query.h"
#include "store/samples.h"
#include "util/hash.h"

/* Freeing after each test would cost as much as reading it. */
enum {
	TESTS_PER_SCRATCH = 32
};

/* Of QUERY_SCAN_RUNS. QUERY_SCAN_VALUES has those up to AT_MACHINE. */
enum {
	AT_TEST,
	AT_SHAPE,
	AT_SAMPLES,
	AT_ID,
	AT_TIME,
	AT_ATTEMPT,
	AT_MACHINE,
	AT_STATUS,
	AT_FAILED,
	AT_COMMAND
};

static struct stored_run read_details(sqlite3_stmt *row, bool values_only)
{
	struct stored_run run = {
		.id = (uint64_t)sqlite3_column_int64(row, AT_ID),
		.time_ms = sqlite3_column_int64(row, AT_TIME),
		.attempt = sqlite3_column_int(row, AT_ATTEMPT),
	};
	if (values_only)
		return run;
	run.status = sqlite3_column_int(row, AT_STATUS);
	run.failed = sqlite3_column_int(row, AT_FAILED) != 0;
	run.command = sqlite3_column_int64(row, AT_COMMAND);
	return run;
}

static int read_values(struct store *store, sqlite3_stmt *row, struct arena *arena, struct stored_run *ret,
		       struct diag *diag)
{
	TRY(names_load_shape(store, sqlite3_column_int64(row, AT_SHAPE), &ret->shape, diag));

	struct reading *readings =
		arena_copy(arena, ret->shape->readings, ret->shape->n_readings, sizeof(*readings));
	ret->readings = readings;

	const uint8_t *bytes = sqlite3_column_blob(row, AT_SAMPLES);
	size_t size = bytes ? sqlite3_column_bytes(row, AT_SAMPLES) : 0;
	int result = samples_decode(bytes, size, arena, readings, ret->shape->n_readings);
	return result < 0 ? store_fail_damaged(store, diag) : 0;
}

static int load_conditions(struct store *store, int64_t machine, struct stored_run *run, struct diag *diag)
{
	const char *counter = run->shape->counter;
	const int64_t key[] = { machine, counter ? (int64_t)hash_text(HASH_START, counter) : 0 };
	size_t index;

	if (!keyset_find_bytes(&store->conditions_met, key, sizeof(key), &index)) {
		const char *const *fields = NULL;
		TRY(names_load(store, NAMES_MACHINE, machine, &fields, diag));
		const struct machine named = { fields[0], fields[1], fields[2] };
		bool is_known = counter || named.cpu || named.kernel || named.conditions;
		keyset_add_bytes(&store->conditions_met, key, sizeof(key), &index);
		ARRAY_PUSH(&store->conditions,
			   is_known ? conditions_keep(counter, &named, &store->arena) : NULL);
	}
	run->conditions = store->conditions.items[index];
	return 0;
}

static int oldest_first(const void *left, const void *right)
{
	const struct stored_run *a = left, *b = right;
	if (a->time_ms != b->time_ms)
		return a->time_ms < b->time_ms ? -1 : 1;
	if (a->attempt != b->attempt)
		return a->attempt < b->attempt ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

int store_scan(struct store *store, struct scan_range range, struct arena *keep, scan_visitor *visit,
	       void *context, struct diag *diag)
{
	AUTO_ARRAY ARRAY(struct stored_run) runs = { 0 };
	AUTO_ARENA struct arena scratch = { 0 };
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, range.values_only ? QUERY_SCAN_VALUES : QUERY_SCAN_RUNS,
			WITH(INTEGER(range.revision), INTEGER(range.env), INTEGER(range.first_test),
			     INTEGER(range.last_test ?: INT64_MAX)),
			&rows, diag));

	struct stored_run previous = { 0 };
	int64_t previous_machine = 0;
	int more = query_next(store, rows, diag);
	for (size_t n_tests = 1; more > 0; n_tests++) {
		struct test_runs test = { .env = range.env, .test = sqlite3_column_int64(rows, AT_TEST) };
		if (test.test < range.first_test || test.test < 1 || test.test == INT64_MAX)
			return store_fail_damaged(store, diag);
		range.first_test = test.test + 1;

		runs.count = 0;
		do {
			ARRAY_RESERVE(&runs, runs.count + 1);
			struct stored_run *run = &runs.items[runs.count++];
			*run = read_details(rows, range.values_only);
			TRY(read_values(store, rows, keep ?: &scratch, run, diag));
			int64_t machine = sqlite3_column_int64(rows, AT_MACHINE);
			run->conditions = previous.conditions;
			if (machine != previous_machine || run->shape != previous.shape)
				TRY(load_conditions(store, machine, run, diag));
			previous = *run;
			previous_machine = machine;
			more = query_next(store, rows, diag);
		} while (more > 0 && sqlite3_column_int64(rows, AT_TEST) == test.test);
		TRY(more);

		ARRAY_SORT(&runs, oldest_first);
		test.runs = keep ? arena_copy(keep, runs.items, runs.count, sizeof(*runs.items)) : runs.items;
		test.count = runs.count;
		TRY(visit(context, &test, diag));
		if (n_tests % TESTS_PER_SCRATCH == 0)
			arena_free(&scratch);
	}
	return more;
}

/* On damaged pages an index can answer outside the range that was asked for, and a search would never end. */
static int find_between(struct store *store, enum query query, const struct parameter *parameters,
			int64_t lowest, int64_t highest, int64_t *ret, struct diag *diag)
{
	int found = query_integer(store, query, parameters, ret, diag);
	return found > 0 && (*ret < lowest || *ret > highest) ? store_fail_damaged(store, diag) : found;
}

int store_next_env(struct store *store, int64_t revision, int64_t *env, struct diag *diag)
{
	return find_between(store, QUERY_NEXT_ENV, WITH(INTEGER(revision), INTEGER(*env)), *env + 1,
			    INT32_MAX, env, diag);
}

int store_next_shape(struct store *store, int64_t env, int64_t test, const struct shape **shape,
		     struct diag *diag)
{
	int64_t id = *shape ? (*shape)->id : 0;
	int found = find_between(store, QUERY_NEXT_SHAPE, WITH(INTEGER(env), INTEGER(test), INTEGER(id)),
				 id + 1, INT32_MAX, &id, diag);
	if (found > 0)
		TRY(names_load_shape(store, id, shape, diag));
	return found;
}

int store_probe(struct store *store, const struct revision_probe *probe, int64_t *ret_revision,
		struct diag *diag)
{
	return find_between(store, probe->from_highest ? QUERY_HIGHEST_REVISION : QUERY_LOWEST_REVISION,
			    WITH(INTEGER(probe->env), INTEGER(probe->test), INTEGER(probe->shape),
				 INTEGER(probe->lowest), INTEGER(probe->highest)),
			    probe->lowest, probe->highest, ret_revision, diag);
}

static int list_ids(struct store *store, enum query query, const struct parameter *parameters, id_list *ret,
		    struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, query, parameters, &rows, diag));
	int more;
	while ((more = query_next(store, rows, diag)) > 0)
		ARRAY_PUSH(ret, sqlite3_column_int64(rows, 0));
	return more;
}

int store_tests_not_in(struct store *store, int64_t revision, int64_t other, int64_t env, id_list *ret,
		       struct diag *diag)
{
	return list_ids(store, QUERY_TESTS_NOT_IN, WITH(INTEGER(revision), INTEGER(other), INTEGER(env)), ret,
			diag);
}

int store_revisions_of_test(struct store *store, int64_t env, int64_t test, id_list *ret, struct diag *diag)
{
	return list_ids(store, QUERY_REVISIONS_OF_TEST, WITH(INTEGER(env), INTEGER(test)), ret, diag);
}

int store_revisions_with_same_files(struct store *store, int64_t revision, id_list *ret, struct diag *diag)
{
	return list_ids(store, QUERY_REVISIONS_WITH_SAME_FILES, WITH(INTEGER(revision)), ret, diag);
}

int store_env_id(struct store *store, const char *env, int64_t *ret, struct diag *diag)
{
	*ret = 0;
	return query_integer(store, QUERY_FIND_ENV, WITH(TEXT(env)), ret, diag);
}

int store_test_id(struct store *store, const char *test, const char *way, int64_t *ret, struct diag *diag)
{
	*ret = 0;
	return query_integer(store, QUERY_FIND_TEST, WITH(TEXT(test), TEXT(way)), ret, diag);
}

int store_name_test(struct store *store, const struct test_runs *test, struct series *ret, struct diag *diag)
{
	const char *const *env = NULL, *const *fields = NULL;
	TRY(names_load(store, NAMES_ENV, test->env, &env, diag));
	TRY(names_load(store, NAMES_TEST, test->test, &fields, diag));
	*ret = (struct series){ .env = env[0], .test = fields[0], .way = fields[1] };
	return 0;
}

int store_name_command(struct store *store, const struct stored_run *run, const char **ret, struct diag *diag)
{
	const char *const *fields = NULL;
	if (run->command)
		TRY(names_load(store, NAMES_COMMAND, run->command, &fields, diag));
	*ret = fields ? fields[0] : NULL;
	return 0;
}
