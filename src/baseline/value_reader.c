/* value_reader.c: the store keeps a commit's runs together, so values are read a commit at a time. Each
 * commit gets a transaction of its own, so that a long history holds up no writer. */
#include "baseline/value_reader.h"

#include <math.h>
#include <string.h>

#include "util/text.h"

/* Returns 1 if the revision has runs in the env, else 0. A replay asks the same for commit after commit. */
static int has_env(struct value_reader *reader, int64_t revision, int64_t env, struct diag *diag)
{
	int64_t next = env - 1, key[] = { revision, env };
	size_t index = 0;
	if (env == 0)
		return 0;
	if (!keyset_find_bytes(&reader->envs_asked, key, sizeof(key), &index)) {
		TRY(store_next_env(reader->store, revision, &next, diag));
		keyset_add_bytes(&reader->envs_asked, key, sizeof(key), &index);
		ARRAY_PUSH(&reader->envs_found, next == env);
	}
	return reader->envs_found.items[index];
}

static int find_ci_env(const struct value_reader *reader, int64_t *ret, struct diag *diag)
{
	*ret = 0;
	return reader->ci_env ? store_env_id(reader->store, reader->ci_env, ret, diag) : 0;
}

static int filter_commits(struct value_reader *reader, const commit_list *commits, const char *env,
			  size_t most, commit_list *ret, struct diag *diag)
{
	int64_t env_id = 0, ci_env;
	TRY(find_ci_env(reader, &ci_env, diag));
	if (env)
		TRY(store_env_id(reader->store, env, &env_id, diag));

	AUTO_ARRAY ARRAY(size_t) newest_first = { 0 };
	for (size_t i = commits->count; i-- > 0 && newest_first.count < most;) {
		int64_t revision = commits->items[i].runs.id;
		int serves = env ? has_env(reader, revision, env_id, diag) : 1;
		TRY(serves = serves ?: has_env(reader, revision, ci_env, diag));
		if (serves)
			ARRAY_PUSH(&newest_first, i);
	}
	for (size_t i = newest_first.count; i-- > 0;)
		ARRAY_PUSH(ret, commits->items[newest_first.items[i]]);
	return 0;
}

int values_filter_commits(struct value_reader *reader, const commit_list *commits, const char *env,
			  size_t most, commit_list *ret, struct diag *diag)
{
	TRY(store_begin_reading(reader->store, diag));
	return store_end(reader->store, filter_commits(reader, commits, env, most, ret, diag), diag);
}

struct series_lister {
	struct store *store;
	struct arena *arena;
	series_list *found;
	struct keyset seen_shapes; /* of the ids of an env, a test and a shape */
	struct keyset seen_series; /* of the ids of an env and a test, and an index of metrics */
	struct keyset metrics;
};

static void lister_free(struct series_lister *lister)
{
	keyset_free(&lister->seen_shapes);
	keyset_free(&lister->seen_series);
	keyset_free(&lister->metrics);
}

static int list_reading(struct series_lister *lister, const struct test_runs *test,
			const struct reading *reading, struct diag *diag)
{
	size_t metric;
	keyset_add(&lister->metrics, reading->metric, &metric);
	int64_t key[] = { test->env, test->test, (int64_t)metric };
	if (reading->n_samples == 0 || !keyset_add_bytes(&lister->seen_series, key, sizeof(key), NULL))
		return 0;

	struct series_in_form found = { .form = { reading->unit, reading->user_only } };
	TRY(store_name_test(lister->store, test, &found.series, diag));
	found.series.metric = reading->metric;
	series_keep(&found.series, lister->arena);
	arena_keep(lister->arena, &found.form.unit);
	ARRAY_PUSH(lister->found, found);
	return 0;
}

static int list_test(void *context, const struct test_runs *test, struct diag *diag)
{
	struct series_lister *lister = context;
	for (size_t i = test->count; i-- > 0;) {
		const struct stored_run *run = &test->runs[i];
		int64_t key[] = { test->env, test->test, run->shape->id };
		if (!keyset_add_bytes(&lister->seen_shapes, key, sizeof(key), NULL))
			continue;
		for (size_t r = 0; r < run->shape->n_readings; r++)
			TRY(list_reading(lister, test, &run->readings[r], diag));
	}
	return 0;
}

static int list_revision(struct series_lister *lister, int64_t revision, struct diag *diag)
{
	struct scan_range range = { .revision = revision, .values_only = true };
	int more;
	while ((more = store_next_env(lister->store, revision, &range.env, diag)) > 0)
		TRY(store_scan(lister->store, range, NULL, list_test, lister, diag));
	return more;
}

int values_list_series(const struct value_reader *reader, const commit_list *commits, struct arena *arena,
		       series_list *ret, struct diag *diag)
{
	AUTO(lister_free) struct series_lister lister = { reader->store, arena, ret };
	for (size_t i = commits->count; i-- > 0;) {
		TRY(store_begin_reading(reader->store, diag));
		TRY(store_end(reader->store, list_revision(&lister, commits->items[i].runs.id, diag), diag));
	}
	ARRAY_SORT(ret, series_compare);
	return 0;
}

/* A series that was asked for, by the store's ids. */
struct wanted_series {
	int64_t env, test;
	const struct series_in_form *item;
};

struct value_scan {
	const struct value_reader *reader;
	const series_list *series;
	value_visitor *visit;
	void *context;

	bool has_ids;
	int64_t ci_env;
	ARRAY(struct wanted_series) wanted; /* in the order of the store's scans */

	/* Of the scan in hand. */
	size_t commit;
	const struct wanted_series *next, *end;
	struct test_readings readings;
};

static void scan_free(struct value_scan *scan)
{
	array_free(&scan->wanted);
	test_readings_free(&scan->readings);
}

static int compare_wanted(const void *left, const void *right)
{
	const struct wanted_series *a = left, *b = right;
	if (a->env != b->env)
		return a->env < b->env ? -1 : 1;
	return (a->test > b->test) - (a->test < b->test);
}

static int find_ids(struct value_scan *scan, struct diag *diag)
{
	struct store *store = scan->reader->store;
	struct wanted_series wanted = { 0 };
	TRY(find_ci_env(scan->reader, &scan->ci_env, diag));

	ARRAY_FOREACH(item, scan->series) {
		const struct series *name = &item->series,
				    *before = wanted.item ? &wanted.item->series : NULL;
		if (!before || strcmp(before->env, name->env) != 0)
			TRY(store_env_id(store, name->env, &wanted.env, diag));
		if (!before || strcmp(before->test, name->test) != 0 || strcmp(before->way, name->way) != 0)
			TRY(store_test_id(store, name->test, name->way, &wanted.test, diag));
		wanted.item = item;
		if (wanted.test != 0)
			ARRAY_PUSH(&scan->wanted, wanted);
	}
	ARRAY_SORT(&scan->wanted, compare_wanted);
	scan->has_ids = true;
	return 0;
}

static int visit_test(void *context, const struct test_runs *runs, struct diag *diag)
{
	(void)diag;
	struct value_scan *scan = context;
	while (scan->next < scan->end && scan->next->test < runs->test)
		scan->next++;
	if (scan->next == scan->end || scan->next->test != runs->test)
		return 0;

	test_readings_load(&scan->readings, runs,
			   (struct run_subset){ .ci_only = runs->env != scan->next->env });
	for (; scan->next < scan->end && scan->next->test == runs->test; scan->next++) {
		const struct series_in_form *item = scan->next->item;
		struct value value =
			value_of(&scan->readings, test_readings_find(&scan->readings, item->series.metric),
				 &item->form);
		if (value.run)
			scan->visit(scan->context, item - scan->series->items, scan->commit, &value);
	}
	return 0;
}

static int scan_revision(struct value_scan *scan, int64_t revision, struct diag *diag)
{
	test_readings_free(&scan->readings); /* they are of the transaction before */
	if (!scan->has_ids)
		TRY(find_ids(scan, diag));

	for (size_t start = 0, end = 0; start < scan->wanted.count; start = end) {
		const struct wanted_series *first = &scan->wanted.items[start];
		while (end < scan->wanted.count && scan->wanted.items[end].env == first->env)
			end++;
		scan->end = scan->wanted.items + end;

		/* CI's values are visited first, for the env's own to replace. */
		int64_t envs[] = { scan->ci_env != first->env ? scan->ci_env : 0, first->env };
		for (size_t i = 0; i < LENGTH(envs); i++) {
			struct scan_range range = { revision, envs[i], first->test, scan->end[-1].test,
						    .values_only = true };
			scan->next = first;
			if (envs[i] != 0)
				TRY(store_scan(scan->reader->store, range, NULL, visit_test, scan, diag));
		}
	}
	return 0;
}

static int scan_commit(struct value_scan *scan, const commit_list *commits, size_t commit, struct diag *diag)
{
	struct store *store = scan->reader->store;
	scan->commit = commit;
	TRY(store_begin_reading(store, diag));
	return store_end(store, scan_revision(scan, commits->items[commit].runs.id, diag), diag);
}

int values_visit(const struct value_reader *reader, const series_list *series, const commit_list *commits,
		 value_visitor *visit, void *context, struct diag *diag)
{
	AUTO(scan_free) struct value_scan scan = { reader, series, visit, context };
	for (size_t i = 0; i < commits->count; i++)
		TRY(scan_commit(&scan, commits, i, diag));
	return 0;
}

struct value_rows {
	double *values;
	size_t n_commits;
};

static void put_in_row(void *context, size_t series, size_t commit, const struct value *value)
{
	const struct value_rows *rows = context;
	rows->values[series * rows->n_commits + commit] = (double)value->amount;
}

/* Gives each series' row in the table, or NULL. Returns false if the table holds one in another form. */
static bool find_held_rows(const struct value_table *table, const series_list *series, const double **ret)
{
	for (size_t i = 0; i < series->count; i++) {
		const struct series_in_form *wanted = &series->items[i];
		const struct series_in_form *held = ARRAY_FIND(&table->series, wanted, series_compare);
		if (held && (held->form.user_only != wanted->form.user_only ||
			     !text_equal(held->form.unit, wanted->form.unit)))
			return false;
		ret[i] = held ? table->values + (held - table->series.items) * table->n_commits : NULL;
	}
	return true;
}

int values_read(const struct value_reader *reader, const series_list *series, const commit_list *commits,
		double *ret, struct diag *diag)
{
	const struct value_table *table = &reader->table;
	struct value_rows rows = { ret, commits->count };
	AUTO(scan_free) struct value_scan scan = { reader, series, put_in_row, &rows };
	AUTO_FREE const double **held = memory_alloc(series->count + 1, sizeof(*held));
	bool uses_table = table->values && find_held_rows(table, series, held);

	for (size_t commit = 0; commit < commits->count; commit++) {
		const int64_t *id = &commits->items[commit].runs.id;
		size_t index = 0;
		bool is_held = uses_table && keyset_find_bytes(&table->revisions, id, sizeof(*id), &index);
		for (size_t i = 0; i < series->count; i++)
			ret[i * commits->count + commit] =
				is_held && held[i] ? held[i][table->columns.items[index]] : NAN;
		if (!is_held)
			TRY(scan_commit(&scan, commits, commit, diag));
	}
	return 0;
}

void values_hold(struct value_reader *reader, const commit_list *commits, double *values)
{
	struct value_table *table = &reader->table;
	table->values = values;
	table->n_commits = commits->count;
	for (size_t i = 0; i < commits->count; i++)
		if (keyset_add_bytes(&table->revisions, &commits->items[i].runs.id, sizeof(int64_t), NULL))
			ARRAY_PUSH(&table->columns, i);
}

void value_reader_free(struct value_reader *reader)
{
	array_free(&reader->table.series);
	free(reader->table.values);
	keyset_free(&reader->table.revisions);
	array_free(&reader->table.columns);
	keyset_free(&reader->envs_asked);
	array_free(&reader->envs_found);
}
