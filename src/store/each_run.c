/* each_run.c: has store_each_run(). It reads a page of runs, lets go of the store, and only then calls the
 * sink, so that "perfward export | less" holds up no test. */
#include "store/query.h"
#include "store/revisions.h"
#include "store/scan.h"

enum {
	PAGE_RUNS = 1024
};

/* The tests of one revision, in the order of their names, which is the same in every store. */
typedef ARRAY(struct scan_range) test_list;

struct run_page {
	struct store *store;
	const struct series *pattern;
	const struct revision *revision;
	ARRAY(struct run) runs;
	struct arena arena;
	struct store_names names; /* taken over from the store, as the runs point into it */
};

static void page_free(struct run_page *page)
{
	array_free(&page->runs);
	arena_free(&page->arena);
	names_free(&page->names);
}

static bool has_metric(const struct stored_run *run, const char *glob)
{
	for (size_t i = 0; glob && i < run->shape->n_readings; i++)
		if (metric_matches(glob, run->readings[i].metric))
			return true;
	return !glob;
}

static int collect(void *context, const struct test_runs *test, struct diag *diag)
{
	struct run_page *page = context;
	struct series series, pattern = *page->pattern;
	TRY(store_name_test(page->store, test, &series, diag));
	pattern.metric = NULL;
	bool wanted = series_matches(&pattern, &series);

	for (const struct stored_run *stored = test->runs; wanted && stored < test->runs + test->count;
	     stored++) {
		if (!has_metric(stored, page->pattern->metric))
			continue;
		struct run run = {
			.id = stored->id,
			.revision = *page->revision,
			.env = series.env,
			.test = series.test,
			.way = series.way,
			.time_ms = stored->time_ms,
			.status = stored->status,
			.failed = stored->failed,
			.attempt = stored->attempt,
			.counter = stored->shape->counter,
			.readings = stored->readings,
			.n_readings = stored->shape->n_readings,
		};
		if (stored->conditions)
			run.machine = stored->conditions->machine;
		TRY(store_name_command(page->store, stored, &run.command, diag));
		ARRAY_PUSH(&page->runs, run);
	}
	return 0;
}

static int list_tests(struct store *store, int64_t revision, test_list *tests, struct diag *diag)
{
	AUTO_ROWS sqlite3_stmt *rows = NULL;
	TRY(query_start(store, QUERY_TESTS_BY_NAME, WITH(INTEGER(revision)), &rows, diag));

	int more;
	while ((more = query_next(store, rows, diag)) > 0) {
		int64_t env = sqlite3_column_int64(rows, 0), test = sqlite3_column_int64(rows, 1);
		ARRAY_PUSH(tests, ((struct scan_range){ revision, env, test, test }));
	}
	return more;
}

/* Reads the tests from *next on, listing them first if that is 0. */
static int read_page(struct run_page *page, test_list *tests, size_t *next, struct diag *diag)
{
	/* Since the revision was listed, it may have been pruned and its id given to another. */
	struct stored_revision revision;
	TRY(store_find_revision(page->store, page->revision, &page->arena, &revision, diag));
	if (*next == 0)
		TRY(list_tests(page->store, revision.id, tests, diag));

	for (size_t n = 0; n < PAGE_RUNS && page->runs.count < PAGE_RUNS && *next < tests->count; n++) {
		struct scan_range range = tests->items[(*next)++];
		range.revision = revision.id;
		TRY(store_scan(page->store, range, &page->arena, collect, page, diag));
	}
	return 0;
}

static int each_run_of_revision(struct store *store, const struct revision *revision,
				const struct series *pattern, const struct run_sink *sink, struct diag *diag)
{
	AUTO_ARRAY test_list tests = { 0 };
	size_t next = 0;
	do {
		AUTO(page_free)
		struct run_page page = { .store = store, .pattern = pattern, .revision = revision };
		TRY(store_begin_reading(store, diag));
		TRY(store_end(store, read_page(&page, &tests, &next, diag), diag));

		page.names = store->names;
		store->names = (struct store_names){ 0 };
		ARRAY_FOREACH(run, &page.runs)
			TRY(sink->take(sink->context, run, diag));
	} while (next < tests.count);
	return 0;
}

int store_each_run(struct store *store, const struct run_filter *filter, const struct run_sink *sink,
		   struct diag *diag)
{
	static const struct run_filter everything;
	AUTO_ARENA struct arena arena = { 0 };
	struct stored_revisions revisions = { 0 };

	filter = filter ?: &everything;
	if (filter->commit)
		TRY(store_revisions_of_commit(store, filter->commit, &arena, &revisions, diag));
	else
		TRY(store_list_revisions(store, &arena, &revisions, diag));

	ARRAY_FOREACH(stored, &revisions)
		if (!stored->revision.changes || !filter->unmodified_only)
			TRY(each_run_of_revision(store, &stored->revision, &filter->pattern, sink, diag));
	return 0;
}
