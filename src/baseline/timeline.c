/* timeline.c: each commit is read in a transaction of its own, so that a long history holds up no writer. */
#include "baseline/timeline.h"

#include <math.h>
#include <string.h>

#include "baseline/route.h"
#include "baseline/tally.h"

int timeline_has_env(const struct timeline *timeline, const struct timeline_commit *commit, const char *env,
		     struct diag *diag)
{
	int64_t id = 0;
	TRY(store_env_id(timeline->store, env, &id, diag));
	int64_t next = id - 1;
	if (id != 0)
		TRY(store_next_env(timeline->store, commit->revision_id, &next, diag));
	return next == id;
}

/* Returns 1 if the commit has runs that serve env, which is NULL for any. */
static int is_measured(const struct timeline *timeline, const struct timeline_commit *commit, const char *env,
		       struct diag *diag)
{
	int found = env ? timeline_has_env(timeline, commit, env, diag) : 1;
	return found == 0 && timeline->ci_env ? timeline_has_env(timeline, commit, timeline->ci_env, diag)
					      : found;
}

static int list_commits(struct route *route, const struct timeline_options *options,
			struct timeline *timeline, struct diag *diag)
{
	TRY(route_find(route, diag));
	timeline->search = route->search;

	ARRAY_FOREACH(stop, &route->stops) {
		if (options->max_commits > 0 && timeline->commits.count == options->max_commits)
			break;
		int wanted = is_measured(timeline, stop, options->env, diag);
		TRY(wanted);
		if (wanted)
			ARRAY_PUSH(&timeline->commits, *stop);
	}

	struct timeline_commit *commits = timeline->commits.items;
	for (size_t i = 0, count = timeline->commits.count; i < count / 2; i++) {
		struct timeline_commit newer = commits[i];
		commits[i] = commits[count - 1 - i];
		commits[count - 1 - i] = newer;
	}
	return 0;
}

int timeline_open(struct store *store, const struct git *git, const struct revision *revision,
		  const struct timeline_options *options, struct timeline *ret, struct diag *diag)
{
	AUTO(route_free)
	struct route route = {
		.store = store,
		.git = git,
		.revision = *revision,
		.options = options->search,
		.kind = options->with_revision ? ROUTE_THROUGH : ROUTE_BEFORE,
		.arena = &ret->arena,
	};
	ret->store = store;
	ret->ci_env = options->search.ci_env;
	arena_keep(&ret->arena, &ret->ci_env);
	TRY(route_prepare(&route, diag));
	TRY(store_begin_reading(store, diag));
	return store_end(store, list_commits(&route, options, ret, diag), diag);
}

struct finder {
	struct timeline *timeline;
	timeline_series_list *found;
	struct keyset seen_shapes; /* of struct test_key, with a shape */
	struct keyset seen_series; /* the same, with a place in metrics */
	struct keyset metrics;
};

struct test_key {
	int64_t env, test, detail;
};

static void finder_free(struct finder *finder)
{
	keyset_free(&finder->seen_shapes);
	keyset_free(&finder->seen_series);
	keyset_free(&finder->metrics);
}

static int find_in_reading(struct finder *finder, const struct test_runs *test, const struct reading *reading,
			   struct diag *diag)
{
	struct timeline_series found = { .unit = reading->unit, .user_only = reading->user_only };
	TRY(store_name_test(finder->timeline->store, test, &found.series, diag));
	found.series.metric = reading->metric;
	if (reading->n_samples == 0)
		return 0;

	size_t metric = 0;
	keyset_add(&finder->metrics, reading->metric, &metric);
	struct test_key key = { test->env, test->test, (int64_t)metric };
	int is_new = keyset_add_bytes(&finder->seen_series, &key, sizeof(key), NULL);
	if (is_new <= 0)
		return is_new;

	const char **texts[] = { &found.series.env, &found.series.test, &found.series.way,
				 &found.series.metric, &found.unit };
	for (size_t i = 0; i < LENGTH(texts); i++)
		arena_keep(&finder->timeline->arena, texts[i]);
	ARRAY_PUSH(finder->found, found);
	return 0;
}

static int find_in_test(void *context, const struct test_runs *test, struct diag *diag)
{
	struct finder *finder = context;
	for (size_t i = test->count; i-- > 0;) {
		const struct stored_run *run = &test->runs[i];
		struct test_key key = { test->env, test->test, run->shape->id };
		int is_new =
			run->failed ? 0 : keyset_add_bytes(&finder->seen_shapes, &key, sizeof(key), NULL);
		TRY(is_new);
		for (size_t r = 0; is_new && r < run->shape->n_readings; r++)
			TRY(find_in_reading(finder, test, &run->readings[r], diag));
	}
	return 0;
}

static int find_in_revision(struct finder *finder, int64_t revision, struct diag *diag)
{
	struct store *store = finder->timeline->store;
	struct scan_range range = { .revision = revision };
	int more;
	while ((more = store_next_env(store, revision, &range.env, diag)) > 0)
		TRY(store_scan(store, range, NULL, find_in_test, finder, diag));
	return more;
}

static int compare_series(const void *left, const void *right)
{
	return series_compare(&((const struct timeline_series *)left)->series,
			      &((const struct timeline_series *)right)->series);
}

int timeline_find_series(struct timeline *timeline, timeline_series_list *ret, struct diag *diag)
{
	AUTO(finder_free) struct finder finder = { .timeline = timeline, .found = ret };

	for (size_t c = timeline->commits.count; c-- > 0;) {
		TRY(store_begin_reading(timeline->store, diag));
		TRY(store_end(timeline->store,
			      find_in_revision(&finder, timeline->commits.items[c].revision_id, diag), diag));
	}
	ARRAY_SORT(ret, compare_series);
	return 0;
}

/* A series that was asked for, by the store's ids. */
struct row {
	int64_t env, test;
	const struct timeline_series *series;
	double *values;
};

struct reader {
	struct timeline *timeline;
	int64_t ci_env;
	ARRAY(struct row) rows; /* by env, test and metric */
	sought_list sought;     /* beside rows */
	ARRAY(struct sought_test) tests;

	/* Of the scan in hand. */
	size_t column;
	const struct sought_test *next_test, *last_test;
};

static void reader_free(struct reader *reader)
{
	array_free(&reader->rows);
	array_free(&reader->sought);
	array_free(&reader->tests);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	if (a->env != b->env)
		return a->env < b->env ? -1 : 1;
	if (a->test != b->test)
		return a->test < b->test ? -1 : 1;
	return strcmp(a->series->series.metric, b->series->series.metric);
}

static int plan_rows(struct reader *reader, const struct timeline_series *series, size_t n_series,
		     double *values, struct diag *diag)
{
	struct timeline *timeline = reader->timeline;
	if (timeline->ci_env)
		TRY(store_env_id(timeline->store, timeline->ci_env, &reader->ci_env, diag));

	struct row row = { 0 };
	for (size_t i = 0; i < n_series; i++) {
		const struct series *name = &series[i].series, *before = i > 0 ? &series[i - 1].series : NULL;
		if (!before || strcmp(before->env, name->env) != 0)
			TRY(store_env_id(timeline->store, name->env, &row.env, diag));
		if (!before || strcmp(before->test, name->test) != 0 || strcmp(before->way, name->way) != 0)
			TRY(store_test_id(timeline->store, name->test, name->way, &row.test, diag));
		row.series = &series[i];
		row.values = values + i * timeline->commits.count;
		if (row.test != 0)
			ARRAY_PUSH(&reader->rows, row);
	}
	ARRAY_SORT(&reader->rows, compare_rows);
	return 0;
}

static void plan_tests(struct reader *reader)
{
	ARRAY_FOREACH(row, &reader->rows) {
		if (row == reader->rows.items || row[-1].env != row->env || row[-1].test != row->test)
			ARRAY_PUSH(&reader->tests,
				   ((struct sought_test){ row->env, row->test, reader->sought.count }));
		reader->tests.items[reader->tests.count - 1].count++;

		struct sought sought = { row->series->series.metric, row->series->unit,
					 row->series->user_only };
		ARRAY_PUSH(&reader->sought, sought);
	}
}

static int read_test(void *context, const struct test_runs *runs, struct diag *diag)
{
	struct reader *reader = context;

	/* Both come in the order of ids, and the scan ends at the last that is sought. */
	while (reader->next_test < reader->last_test && reader->next_test->test < runs->test)
		reader->next_test++;
	const struct sought_test *test = reader->next_test;
	if (test->test != runs->test)
		return 0;

	bool ci_only = runs->env != test->env;
	TRY(tally_runs(reader->timeline->store, runs, ci_only, reader->sought.items + test->first,
		       test->count, diag));
	for (size_t i = test->first; i < test->first + test->count; i++) {
		const struct tally *tally = &reader->sought.items[i].tally;
		if (tally->from.n_samples > 0)
			reader->rows.items[i].values[reader->column] = (double)tally_mean(tally);
	}
	return 0;
}

static int read_column(struct reader *reader, struct diag *diag)
{
	struct timeline *timeline = reader->timeline;
	const struct sought_test *tests = reader->tests.items;

	for (size_t first = 0, end = 0; first < reader->tests.count; first = end) {
		while (end < reader->tests.count && tests[end].env == tests[first].env)
			end++;
		reader->next_test = tests + first;
		reader->last_test = tests + end - 1;

		/* CI's values go in first, for the env's own to replace. */
		struct scan_range range = { timeline->commits.items[reader->column].revision_id,
					    reader->ci_env, tests[first].test, tests[end - 1].test,
					    .values_only = true };
		if (range.env != 0 && range.env != tests[first].env)
			TRY(store_scan(timeline->store, range, NULL, read_test, reader, diag));
		range.env = tests[first].env;
		reader->next_test = tests + first;
		TRY(store_scan(timeline->store, range, NULL, read_test, reader, diag));
	}
	return 0;
}

int timeline_read(struct timeline *timeline, const struct timeline_series *series, size_t n_series,
		  double *values, struct diag *diag)
{
	AUTO(reader_free) struct reader reader = { .timeline = timeline };
	for (size_t i = 0; i < n_series * timeline->commits.count; i++)
		values[i] = NAN;

	TRY(store_begin_reading(timeline->store, diag));
	TRY(store_end(timeline->store, plan_rows(&reader, series, n_series, values, diag), diag));
	plan_tests(&reader);
	for (; reader.column < timeline->commits.count; reader.column++) {
		TRY(store_begin_reading(timeline->store, diag));
		TRY(store_end(timeline->store, read_column(&reader, diag), diag));
	}
	return 0;
}

void timeline_free(struct timeline *timeline)
{
	array_free(&timeline->commits);
	arena_free(&timeline->arena);
}
