/* baseline.c: the search. In each env, the nearest measured commit is read whole: it settles most series, and
 * tells which are missing. The tests that are left ask the store's index where else they were measured. */
#include "baseline/baseline.h"

#include <math.h>

#include "baseline/actual.h"
#include "baseline/nearest.h"
#include "baseline/tally.h"
#include "store/revisions.h"
#include "store/samples.h"
#include "util/text.h"

struct search {
	struct store *store;
	struct comparison *comparison;
	struct route route;
	stop_index index;
	int64_t ci_env; /* 0 for none */

	/* Of the env in hand. */
	size_t first_pair;
	sought_list sought;     /* beside its pairs */
	ARRAY(size_t) found_at; /* beside sought: the stop of its baseline, or SIZE_MAX */
	ARRAY(struct sought_test) tests;

	/* Of the scan in hand. */
	size_t stop;
	bool ci_only;
	bool saw_samples;
};

static void search_free(struct search *search)
{
	route_free(&search->route);
	array_free(&search->index);
	array_free(&search->sought);
	array_free(&search->found_at);
	array_free(&search->tests);
}

/* Of a test's runs on some revision, those that count. */
static struct test_runs counted_runs(struct search *search, int64_t revision, const struct test_runs *test)
{
	struct route *route = &search->route;
	if (!route->options.runs || revision != route->judged.id)
		return *test;
	struct stored_run *runs = arena_alloc(&route->scratch, test->count, sizeof(*runs));
	struct test_runs counted = { test->env, test->test, runs };
	for (const struct stored_run *run = test->runs; run < test->runs + test->count; run++)
		if (keyset_find_bytes(route->options.runs, &run->id, sizeof(run->id), NULL))
			runs[counted.count++] = *run;
	return counted;
}

/* The pairs from first on are those that the test has without the runs that were left out. */
static int note_left_out(struct search *search, const struct test_runs *all, size_t first, struct diag *diag)
{
	struct comparison *comparison = search->comparison;
	AUTO_COMPARISON struct comparison whole = { 0 };
	TRY(actual_add_test(search->store, all, &whole, diag));
	ARRAY_FOREACH(pair, &whole.pairs) {
		if (comparison->pairs.count > first &&
		    bsearch(pair, comparison->pairs.items + first, comparison->pairs.count - first,
			    sizeof(*pair), pair_compare))
			continue;
		comparison_keep_series(comparison, &pair->series);
		keyset_share(&comparison->strings, &pair->series.metric);
		ARRAY_PUSH(&comparison->left_out, pair->series);
	}
	return 0;
}

static int take_actuals(void *context, const struct test_runs *all, struct diag *diag)
{
	struct search *search = context;
	struct comparison *comparison = search->comparison;
	size_t first = comparison->pairs.count;
	struct test_runs counted = counted_runs(search, search->route.judged.id, all), *test = &counted;
	TRY(actual_add_test(search->store, test, comparison, diag));
	if (counted.count < all->count)
		TRY(note_left_out(search, all, first, diag));

	struct sought_test entry = { test->env, test->test, search->sought.count,
				     comparison->pairs.count - first };
	for (size_t i = first; i < comparison->pairs.count; i++) {
		const struct pair *pair = &comparison->pairs.items[i];
		struct sought sought = { pair->series.metric, pair->unit, pair->user_only,
					 pair->actual.from };
		ARRAY_PUSH(&search->sought, sought);
		ARRAY_PUSH(&search->found_at, SIZE_MAX);
	}
	ARRAY_PUSH(&search->tests, entry);
	return 0;
}

static void take_tally(struct search *search, const struct tally *tally, struct pair *pair)
{
	const struct timeline_commit *stop = &search->route.stops.items[search->stop];
	struct baseline *baseline = &pair->baseline;

	if (tally->from.n_samples == 0) {
		baseline->passed_user_only |= tally->passed_user_only;
		baseline->passed_unit = baseline->passed_unit ?: tally->passed_unit;
		if (tally->passed_unit)
			keyset_share(&search->comparison->strings, &baseline->passed_unit);
		return;
	}
	baseline->value = tally_mean(tally);
	baseline->commit = stop->commit;
	baseline->measured_at = stop->measured_at;
	baseline->depth = stop->depth;
	baseline->from = tally->from;
	comparison_keep_provenance(search->comparison, &baseline->from);
}

static int take_baselines(void *context, const struct test_runs *all, struct diag *diag)
{
	struct search *search = context;
	struct test_runs counted = counted_runs(search, search->route.stops.items[search->stop].revision_id,
						all),
			 *runs = &counted;
	const struct sought_test *test =
		sought_find_test(search->tests.items, search->tests.count, runs->test);
	if (!test || test->count == 0)
		return 0;

	TRY(tally_runs(search->store, runs, search->ci_only, search->sought.items + test->first, test->count,
		       diag));
	for (size_t i = test->first; i < test->first + test->count; i++) {
		const struct tally *tally = &search->sought.items[i].tally;
		if (search->found_at.items[i] <= search->stop)
			continue;
		take_tally(search, tally, &search->comparison->pairs.items[search->first_pair + i]);
		if (tally->from.n_samples > 0)
			search->found_at.items[i] = search->stop;
	}
	return 0;
}

/* A series that a failed run did not get to is unmeasured, not missing. */
static struct actual absent_actual(const struct search *search, const struct sought_test *test,
				   const char *metric)
{
	const struct actual missing = { .state = ACTUAL_MISSING, .value = NAN }, *actual = &missing;
	for (size_t i = 0; test && i < test->count; i++) {
		const struct pair *pair =
			&search->comparison->pairs.items[search->first_pair + test->first + i];
		if (!actual_same_phase(pair->series.metric, metric))
			continue;
		if (pair->actual.state != ACTUAL_FAILED)
			return missing;
		actual = &pair->actual;
	}
	return *actual;
}

static int take_nearest(void *context, const struct test_runs *all, struct diag *diag)
{
	struct search *search = context;
	struct test_runs counted = counted_runs(search, search->route.stops.items[search->stop].revision_id,
						all),
			 *runs = &counted;
	struct comparison *comparison = search->comparison;
	const struct sought_test *test =
		sought_find_test(search->tests.items, search->tests.count, runs->test);
	AUTO_ARRAY sought_list offered = { 0 };
	struct series series = { 0 };

	TRY(take_baselines(search, runs, diag));
	sought_list_all(runs, &offered);
	search->saw_samples |= offered.count > 0;

	ARRAY_FOREACH(sought, &offered) {
		if (test && sought_find(search->sought.items + test->first, test->count, sought->metric))
			continue;
		if (!series.test) {
			TRY(tally_runs(search->store, runs, false, offered.items, offered.count, diag));
			TRY(store_name_test(search->store, runs, &series, diag));
			comparison_keep_series(comparison, &series);
		}
		series.metric = sought->metric;
		struct pair pair = { series, sought->tally.unit, sought->user_only,
				     absent_actual(search, test, sought->metric) };
		keyset_share(&comparison->strings, &pair.series.metric);
		keyset_share(&comparison->strings, &pair.unit);
		take_tally(search, &sought->tally, &pair);
		ARRAY_PUSH(&comparison->pairs, pair);
	}
	return 0;
}

/* Gives the furthest stop at which a run of this shape would still be a nearer baseline, plus one; 0 for
 * none. */
static size_t reach_of(struct search *search, const struct sought_test *test, const struct shape *shape)
{
	size_t reach = 0;
	for (const struct reading *reading = shape->readings; reading < shape->readings + shape->n_readings;
	     reading++) {
		const struct sought *sought =
			sought_find(search->sought.items + test->first, test->count, reading->metric);
		size_t found_at = sought ? search->found_at.items[sought - search->sought.items] : 0;
		if (reading_has_samples(reading) && found_at > reach)
			reach = found_at;
	}
	return reach;
}

static int compare_sizes(const void *left, const void *right)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	return (a > b) - (a < b);
}

/* Whether a run can be a series' baseline depends on its shape alone, so the nearest of each shape are all
 * that need be read. */
static int search_test(struct search *search, const struct sought_test *test, int64_t env, struct diag *diag)
{
	AUTO_ARRAY ARRAY(size_t) stops = { 0 };
	const struct shape *shape = NULL;
	int more;

	search->ci_only = env != test->env;
	while ((more = store_next_shape(search->store, env, test->test, &shape, diag)) > 0) {
		if (search->ci_only && !run_is_from_ci(shape))
			continue;
		size_t reach = reach_of(search, test, shape), stop = reach;
		TRY(nearest_find(search->store, &search->index,
				 (struct revision_probe){ env, test->test, shape->id }, &stop, diag));
		if (stop < reach)
			ARRAY_PUSH(&stops, stop);
	}
	TRY(more);

	ARRAY_SORT(&stops, compare_sizes);
	ARRAY_FOREACH(stop, &stops) {
		struct scan_range range = { search->route.stops.items[*stop].revision_id, env, test->test,
					    test->test };
		search->stop = *stop;
		TRY(store_scan(search->store, range, NULL, take_baselines, search, diag));
	}
	return 0;
}

static bool is_settled(const struct search *search, const struct sought_test *test)
{
	for (size_t i = test->first; i < test->first + test->count; i++)
		if (search->found_at.items[i] == SIZE_MAX)
			return false;
	return true;
}

static int search_env(struct search *search, int64_t env, struct diag *diag)
{
	const struct route *route = &search->route;
	search->first_pair = search->comparison->pairs.count;
	search->sought.count = search->found_at.count = search->tests.count = 0;
	search->saw_samples = search->ci_only = false;
	TRY(store_scan(search->store, (struct scan_range){ route->judged.id, env }, NULL, take_actuals,
		       search, diag));

	for (search->stop = 0; search->stop < route->stops.count && !search->saw_samples; search->stop++) {
		struct scan_range range = { route->stops.items[search->stop].revision_id, env };
		TRY(store_scan(search->store, range, NULL, take_nearest, search, diag));
	}

	bool has_further = search->stop < route->stops.count;
	ARRAY_FOREACH(test, &search->tests) {
		if (has_further && !is_settled(search, test))
			TRY(search_test(search, test, env, diag));
		if (search->ci_env != 0 && search->ci_env != env)
			TRY(search_test(search, test, search->ci_env, diag));
	}
	return 0;
}

static int note_other_changes(struct search *search, struct diag *diag)
{
	const struct revision *revision = &search->route.revision;
	struct stored_revisions revisions = { 0 };
	TRY(store_revisions_of_commit(search->store, revision->commit, &search->route.scratch, &revisions,
				      diag));
	ARRAY_FOREACH(other, &revisions)
		search->comparison->other_changes |= !text_equal(other->revision.changes, revision->changes);
	return 0;
}

static int search_all(struct search *search, struct diag *diag)
{
	struct comparison *comparison = search->comparison;
	struct route *route = &search->route;
	TRY(route_find(route, diag));
	nearest_index(route, &search->index);
	TRY(note_other_changes(search, diag));
	if (route->options.ci_env)
		TRY(store_env_id(search->store, route->options.ci_env, &search->ci_env, diag));

	comparison->search = route->search;
	comparison->measured_at = route->judged.revision.commit;
	arena_keep(&comparison->arena, &comparison->measured_at);

	int64_t env = 0;
	int more;
	while ((more = store_next_env(search->store, route->judged.id, &env, diag)) > 0)
		TRY(search_env(search, env, diag));
	return more;
}

int pair_compare(const void *left, const void *right)
{
	return series_compare(&((const struct pair *)left)->series, &((const struct pair *)right)->series);
}

static int compare_along(struct route route, struct comparison *ret, struct diag *diag)
{
	AUTO(search_free) struct search search = { .store = route.store, .comparison = ret, .route = route };
	search.route.arena = &ret->arena;
	TRY(route_prepare(&search.route, diag));
	TRY(store_begin_reading(search.store, diag));
	TRY(store_end(search.store, search_all(&search, diag), diag));

	ARRAY_SORT(&ret->pairs, pair_compare);
	return 0;
}

int baseline_compare(struct store *store, const struct git *git, const struct revision *revision,
		     const struct baseline_options *options, struct comparison *ret, struct diag *diag)
{
	struct route route = { .store = store, .git = git, .revision = *revision, .kind = ROUTE_BASELINE };
	if (options)
		route.options = *options;
	return compare_along(route, ret, diag);
}

int baseline_actuals(struct store *store, const struct git *git, const struct revision *revision,
		     struct comparison *ret, struct diag *diag)
{
	return compare_along(
		(struct route){ .store = store, .git = git, .revision = *revision, .kind = ROUTE_NONE }, ret,
		diag);
}

void comparison_free(struct comparison *comparison)
{
	array_free(&comparison->pairs);
	array_free(&comparison->unavailable);
	array_free(&comparison->left_out);
	keyset_free(&comparison->strings);
	arena_free(&comparison->arena);
}
