/* value_reader.c: the store keeps a commit's runs together, so values are read a commit at a time. Each
 * commit gets a transaction of its own, so that a long history holds up no writer. */
#include "baseline/value_reader.h"

#include <math.h>
#include <string.h>

#include "plan/selection.h"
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
	struct run_subset subset;
	struct arena *arena;
	series_list *found;
	struct keyset seen_shapes; /* of the ids of an env, a test and a shape */
	struct keyset seen_series; /* of the ids of an env and a test, and an index of metrics */
	struct keyset metrics;
	struct test_readings readings;
};

static void lister_free(struct series_lister *lister)
{
	keyset_free(&lister->seen_shapes);
	keyset_free(&lister->seen_series);
	keyset_free(&lister->metrics);
	test_readings_free(&lister->readings);
}

static int list_reading(struct series_lister *lister, const struct test_runs *test,
			const struct reading *reading, struct diag *diag)
{
	size_t metric;
	keyset_add(&lister->metrics, reading->metric, &metric);
	int64_t key[] = { test->env, test->test, (int64_t)metric };
	if (reading->n_samples == 0 || !keyset_add_bytes(&lister->seen_series, key, sizeof(key), NULL))
		return 0;

	test_readings_load(&lister->readings, test, lister->subset);
	struct series_in_form found = { .form = { reading->unit, reading->user_only },
					.under = lister->readings.last ? lister->readings.last->conditions
								       : NULL };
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
		if (!conditions_are_of(run->conditions, lister->subset.scope) ||
		    !keyset_add_bytes(&lister->seen_shapes, key, sizeof(key), NULL))
			continue;
		for (size_t r = 0; r < run->shape->n_readings; r++)
			TRY(list_reading(lister, test, &run->readings[r], diag));
	}
	return 0;
}

static int list_revision(struct series_lister *lister, int64_t revision, struct diag *diag)
{
	struct scan_range range = { .revision = revision, .values_only = true };
	test_readings_free(&lister->readings); /* they are of the transaction before */
	int more;
	while ((more = store_next_env(lister->store, revision, &range.env, diag)) > 0)
		TRY(store_scan(lister->store, range, NULL, list_test, lister, diag));
	return more;
}

int values_list_series(const struct value_reader *reader, const commit_list *commits, struct arena *arena,
		       series_list *ret, struct diag *diag)
{
	AUTO(lister_free) struct series_lister lister = { reader->store, reader->subset, arena, ret };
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

/* bisect leaves commits at which a case has only run aside. */
static bool is_part_of_history(const struct stored_run *run, const struct conditions *under)
{
	return !conditions_include(under, TAG_COMPANY) || conditions_share_company(run->conditions, under) ||
	       !conditions_include(run->conditions, TAG_ASIDE);
}

static int visit_test(void *context, const struct test_runs *runs, struct diag *diag)
{
	(void)diag;
	struct value_scan *scan = context;
	while (scan->next < scan->end && scan->next->test < runs->test)
		scan->next++;
	if (scan->next == scan->end || scan->next->test != runs->test)
		return 0;

	struct run_subset subset = scan->reader->subset;
	subset.ci_only = runs->env != scan->next->env;
	if (scan->next->item->under && scan->next->item->under->scope.project)
		subset.scope = scan->next->item->under->scope;
	test_readings_load(&scan->readings, runs, subset);
	for (; scan->next < scan->end && scan->next->test == runs->test; scan->next++) {
		const struct series_in_form *item = scan->next->item;
		struct value value =
			value_of(&scan->readings, test_readings_find(&scan->readings, item->series.metric),
				 &item->form, item->under);
		if (value.run && is_part_of_history(value.run, item->under))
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

static void put_in_row(void *context, size_t series, size_t commit, const struct value *value)
{
	const struct value_rows *rows = context;
	rows->values[series * rows->n_commits + commit] = (double)value->amount;
	/* A page that is never written costs no memory, and an imported history has no conditions. */
	if (value->run->conditions)
		rows->conditions[series * rows->n_commits + commit] = value->run->conditions;
}

static void copy_value(struct value_rows *to, size_t to_index, const struct value_rows *from,
		       size_t from_index)
{
	to->values[to_index] = from->values[from_index];
	if (from->conditions[from_index])
		to->conditions[to_index] = from->conditions[from_index];
}

/* Gives each series' row in the table, or -1. Returns false if the table holds one in another form. */
static bool find_held_rows(const struct value_table *table, const series_list *series, ptrdiff_t *ret)
{
	for (size_t i = 0; i < series->count; i++) {
		const struct series_in_form *wanted = &series->items[i];
		const struct series_in_form *held = ARRAY_FIND(&table->series, wanted, series_compare);
		if (held && (held->form.user_only != wanted->form.user_only ||
			     !text_equal(held->form.unit, wanted->form.unit)))
			return false;
		ret[i] = held ? held - table->series.items : -1;
	}
	return true;
}

struct identity_lister {
	const struct value_reader *reader;
	identity_list *found;
	struct arena *arena;
};

static int list_identity(void *context, const struct test_runs *runs, struct diag *diag)
{
	const struct identity_lister *lister = context;
	AUTO(test_readings_free) struct test_readings readings = { 0 };
	struct series name;

	test_readings_load(&readings, runs, lister->reader->subset);
	if (!readings.last)
		return 0;
	TRY(store_name_test(lister->reader->store, runs, &name, diag));
	struct test_identity test = { name.test, name.way, .conditions = readings.last->conditions };
	TRY(store_name_command(lister->reader->store, readings.last, &test.command, diag));
	arena_keep(lister->arena, &test.test);
	arena_keep(lister->arena, &test.way);
	arena_keep(lister->arena, &test.command);
	ARRAY_PUSH(lister->found, test);
	return 0;
}

/* Lists the tests of an env that the first of two revisions has alone and, if there are any, those of the
 * second. */
static int list_unshared(struct identity_lister lister, const char *env, const int64_t revisions[2],
			 identity_list sides[2], struct diag *diag)
{
	struct store *store = lister.reader->store;
	int64_t env_id;
	TRY(store_env_id(store, env, &env_id, diag));

	for (size_t side = 0; side < 2 && (side == 0 || sides[0].count > 0); side++) {
		AUTO_ARRAY id_list tests = { 0 };
		TRY(store_tests_not_in(store, revisions[side], revisions[1 - side], env_id, &tests, diag));
		lister.found = &sides[side];
		ARRAY_FOREACH(test, &tests)
			TRY(store_scan(store, (struct scan_range){ revisions[side], env_id, *test, *test },
				       NULL, list_identity, &lister, diag));
	}
	return 0;
}

/* A row whose first value comes later than its first column. */
struct late_row {
	size_t start; /* the column of that value; n_commits if there is none */
	size_t row;
	const struct series_in_form *item;
};

static int compare_late_rows(const void *left, const void *right)
{
	const struct late_row *a = left, *b = right;
	return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
				    : strcmp(a->item->series.env, b->item->series.env);
}

/* Fills the start of some rows, which compare as equal, from the names that their tests had before. */
static int fill_from_former_names(struct value_reader *reader, const struct late_row *late, size_t count,
				  const commit_list *commits, struct value_rows *rows, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	identity_list sides[2] = { 0 };
	const commit_list earlier = { commits->items, late->start };
	const int64_t revisions[] = { commits->items[late->start - 1].runs.id,
				      late->start < commits->count ? commits->items[late->start].runs.id
								   : reader->judged };

	TRY(store_begin_reading(reader->store, diag));
	int listed = list_unshared((struct identity_lister){ reader, .arena = &arena },
				   late->item->series.env, revisions, sides, diag);
	AUTO_ARRAY identity_list gone = sides[0];
	AUTO_ARRAY identity_list come = sides[1];
	TRY(store_end(reader->store, listed, diag));
	if (renames_match(&gone, &come, reader->declared) == 0)
		return 0;

	AUTO_KEYSET struct keyset names = { 0 }; /* indexed like come */
	AUTO_ARRAY series_list former = { 0 };
	AUTO_ARRAY ARRAY(size_t) heirs = { 0 };
	ARRAY_FOREACH(test, &come)
		keyset_add(&names, selection_key(test->test, test->way, &arena), NULL);
	for (size_t i = 0, index; i < count; i++) {
		struct series_in_form item = *late[i].item;
		const char *key = selection_key(item.series.test, item.series.way, &arena);
		if (!keyset_find(&names, key, &index) || !come.items[index].match)
			continue;
		item.series.test = come.items[index].match->test;
		if (keyset_add(&reader->heirs, key, NULL))
			string_list_add(&reader->heirs_were,
					arena_strdup(&reader->heirs.arena, item.series.test));
		keyset_add(&reader->former_names, selection_key(item.series.test, item.series.way, &arena),
			   NULL);
		ARRAY_PUSH(&former, item);
		ARRAY_PUSH(&heirs, late[i].row);
	}

	AUTO_VALUE_ROWS struct value_rows found = { 0 };
	TRY(values_read(reader, &former, &earlier, &found, diag));
	for (size_t i = 0; i < heirs.count; i++)
		for (size_t commit = 0; commit < earlier.count; commit++)
			copy_value(rows, heirs.items[i] * commits->count + commit, &found,
				   i * earlier.count + commit);
	return 0;
}

static int follow_renames(struct value_reader *reader, const series_list *series, const commit_list *commits,
			  struct value_rows *rows, struct diag *diag)
{
	AUTO_ARRAY ARRAY(struct late_row) late = { 0 };
	for (size_t row = 0; row < series->count; row++) {
		size_t start = 0;
		while (start < commits->count && isnan(rows->values[row * commits->count + start]))
			start++;
		if (start > 0)
			ARRAY_PUSH(&late, ((struct late_row){ start, row, &series->items[row] }));
	}

	ARRAY_SORT(&late, compare_late_rows);
	for (size_t first = 0, end = 0; first < late.count; first = end) {
		while (end < late.count && compare_late_rows(&late.items[first], &late.items[end]) == 0)
			end++;
		TRY(fill_from_former_names(reader, &late.items[first], end - first, commits, rows, diag));
	}
	return 0;
}

int values_read(struct value_reader *reader, const series_list *series, const commit_list *commits,
		struct value_rows *ret, struct diag *diag)
{
	const struct value_table *table = &reader->table;
	size_t size = series->count * commits->count + 1;
	*ret = (struct value_rows){ memory_alloc(size, sizeof(double)), memory_alloc(size, sizeof(void *)),
				    commits->count };
	AUTO(scan_free) struct value_scan scan = { reader, series, put_in_row, ret };
	AUTO_FREE ptrdiff_t *held = memory_alloc(series->count + 1, sizeof(*held));
	bool uses_table = table->rows.values && find_held_rows(table, series, held);

	for (size_t commit = 0; commit < commits->count; commit++) {
		const int64_t *id = &commits->items[commit].runs.id;
		size_t index = 0;
		bool is_held = uses_table && keyset_find_bytes(&table->revisions, id, sizeof(*id), &index);
		for (size_t i = 0; i < series->count; i++) {
			if (is_held && held[i] >= 0)
				copy_value(ret, i * commits->count + commit, &table->rows,
					   held[i] * table->rows.n_commits + table->columns.items[index]);
			else
				ret->values[i * commits->count + commit] = NAN;
		}
		if (!is_held)
			TRY(scan_commit(&scan, commits, commit, diag));
	}
	return uses_table ? 0 : follow_renames(reader, series, commits, ret, diag);
}

const char *values_former_name(const struct value_reader *reader, const struct series *series)
{
	AUTO_ARENA struct arena arena = { 0 };
	size_t index;
	bool is_heir = reader->heirs_were.count > 0 &&
		       keyset_find(&reader->heirs, selection_key(series->test, series->way, &arena), &index);
	return is_heir ? reader->heirs_were.items[index] : NULL;
}

void values_level(const struct series_in_form *series, struct value_rows *rows, size_t row)
{
	double *values = rows->values + row * rows->n_commits, factor = 1, newer_level = NAN;
	const struct conditions **conditions = rows->conditions + row * rows->n_commits, *newer = NULL;

	for (size_t i = rows->n_commits; i-- > 0;) {
		if (isnan(values[i]))
			continue;
		bool is_step =
			conditions[i] != newer &&
			!conditions_are_alike(conditions[i], newer,
					      metric_sensitivity(series->series.metric, &series->form));
		if (is_step && values[i] != newer_level)
			factor = values[i] != 0 ? newer_level / values[i] : NAN;
		else if (is_step)
			factor = 1;
		newer = conditions[i];
		newer_level = values[i] * factor;
		values[i] = is_step ? NAN : newer_level;
	}
}

void value_rows_free(struct value_rows *rows)
{
	free(TAKE(rows->values));
	free(TAKE(rows->conditions));
}

void values_hold(struct value_reader *reader, const commit_list *commits, struct value_rows *rows)
{
	struct value_table *table = &reader->table;
	table->rows = *rows;
	*rows = (struct value_rows){ 0 };
	for (size_t i = 0; i < commits->count; i++)
		if (keyset_add_bytes(&table->revisions, &commits->items[i].runs.id, sizeof(int64_t), NULL))
			ARRAY_PUSH(&table->columns, i);
}

void value_reader_free(struct value_reader *reader)
{
	array_free(&reader->table.series);
	value_rows_free(&reader->table.rows);
	keyset_free(&reader->former_names);
	keyset_free(&reader->heirs);
	array_free(&reader->heirs_were);
	keyset_free(&reader->table.revisions);
	array_free(&reader->table.columns);
	keyset_free(&reader->envs_asked);
	array_free(&reader->envs_found);
}
