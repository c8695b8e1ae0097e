/* baseline.c: in each env, the nearest measured candidate is read whole. That settles most series, and tells
 * which are missing. For the tests that are left, the store's index says where else they were measured, so
 * the search costs no more for a long history than for a short one. */
#include "baseline/baseline.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "counter/counter.h"
#include "store/samples.h"
#include "util/text.h"

/* A test that has runs at the judged revision. */
struct judged_test {
	struct series name;
	int64_t id;
	size_t first, count; /* its comparisons, which are in the order of their metrics */
};

struct baseline_search {
	const struct scan_ops *ops;
	struct store *store;
	const struct baseline_query *query;
	struct comparisons *found;
	struct test_readings readings;
	ARRAY(const struct measured_commit *) by_id; /* the candidates by their runs' ids, once needed */

	/* Of the env in hand. */
	const char *env;
	ARRAY(struct judged_test) tests;

	/* Of the scan in hand. */
	const struct measured_commit *candidate;
	bool reads_whole; /* it is of all tests, so it tells which series are missing */
	bool ci_only;
	bool saw_a_value;
};

static void search_free(struct baseline_search *search)
{
	test_readings_free(&search->readings);
	array_free(&search->by_id);
	array_free(&search->tests);
}

static int compare_tests(const void *left, const void *right)
{
	const struct judged_test *a = left, *b = right;
	return strcmp(a->name.test, b->name.test) ?: strcmp(a->name.way, b->name.way);
}

static int compare_with_metric(const void *metric, const void *comparison)
{
	return strcmp(metric, ((const struct comparison *)comparison)->series.metric);
}

/* NULL if the test, which may be NULL itself, has no comparison of the metric. */
static const struct comparison *find_comparison(const struct baseline_search *search,
						const struct judged_test *test, const char *metric)
{
	if (!test || test->count == 0)
		return NULL;
	return bsearch(metric, search->found->list.items + test->first, test->count,
		       sizeof(struct comparison), compare_with_metric);
}

static const char *share(struct baseline_search *search, const char *text)
{
	keyset_share(&search->found->strings, &text);
	return text;
}

/* Names the test, in the env that is being judged. Returns 1, or 0 if it is of another way than side's. */
static int name_test(struct baseline_search *search, const struct test_runs *runs, const struct series *side,
		     struct series *ret, struct diag *diag)
{
	TRY(search->ops->name_test(search->store, runs, ret, diag));
	if (side->way && !text_equal(ret->way, side->way))
		return 0;
	search->env = search->env ?: share(search, ret->env);
	ret->env = search->env;
	ret->way = share(search, search->query->actual_side.way ?: ret->way);
	return 1;
}

static int describe(struct baseline_search *search, const struct stored_run *run, const struct value *value,
		    struct provenance *ret, struct diag *diag)
{
	struct machine machine;
	TRY(search->ops->name_machine(search->store, run, &machine, diag));
	*ret = (struct provenance){ share(search, run->shape->counter), share(search, machine.cpu),
				    value->scaled, value->whole };
	return 0;
}

static struct comparison start_comparison(struct baseline_search *search, struct series name,
					  const char *metric, struct value_form form)
{
	name.metric = share(search, metric);
	form.unit = share(search, form.unit);
	return (struct comparison){ name, form, .actual.value = NAN, .baseline.value = NAN };
}

/* An older value never stands in for a newest run that has none, or a test that has broken would pass. */
static int add_actual(struct baseline_search *search, const struct series *name,
		      const struct metric_readings *metric, struct diag *diag)
{
	const struct run_reading *newest = &metric->items[metric->count - 1];
	const struct reading *reading = newest->reading;
	if (reading->state == READING_UNAVAILABLE) {
		keyset_add(&search->found->unavailable, metric_name(reading->metric), NULL);
		search->found->why_unavailable =
			search->found->why_unavailable ?: share(search, reading->why);
		return 0;
	}

	struct value_form form = { reading->unit, reading->user_only };
	struct comparison comparison = start_comparison(search, *name, metric->metric, form);
	struct actual *actual = &comparison.actual;
	const struct stored_run *run =
		test_readings_failed_run(&search->readings, metric->metric) ?: newest->run;
	struct value value = { .amount = NAN };
	if (run->failed) {
		actual->state = ACTUAL_FAILED;
	} else if (reading->n_samples == 0) {
		actual->state = ACTUAL_UNMEASURED;
		actual->why = share(search, reading->why);
	} else {
		value = value_of(&search->readings, metric, &form);
	}

	actual->value = value.amount;
	actual->status = run->status;
	actual->first_repeat_stands_out = value.first_repeat_stands_out;
	actual->n_attempts = value.n_attempts;
	if (value.n_attempts > 1)
		actual->attempts =
			arena_copy(&search->found->arena, value.attempts, value.n_attempts, sizeof(quantity));
	TRY(describe(search, run, &value, &actual->from, diag));
	ARRAY_PUSH(&search->found->list, comparison);
	return 0;
}

static void list_left_out(struct baseline_search *search, const struct test_runs *runs,
			  const struct judged_test *test)
{
	test_readings_load(&search->readings, runs, (struct run_subset){ 0 });
	ARRAY_FOREACH(metric, &search->readings.metrics) {
		if (metric->items[metric->count - 1].reading->state == READING_UNAVAILABLE ||
		    find_comparison(search, test, metric->metric))
			continue;
		struct series series = test->name;
		series.metric = share(search, metric->metric);
		ARRAY_PUSH(&search->found->left_out, series);
	}
}

static int take_actuals(void *context, const struct test_runs *runs, struct diag *diag)
{
	struct baseline_search *search = context;
	struct judged_test test = { .id = runs->test, .first = search->found->list.count };
	int is_of_side = name_test(search, runs, &search->query->actual_side, &test.name, diag);
	if (is_of_side <= 0)
		return is_of_side;
	arena_keep(&search->found->arena, &test.name.test);

	test_readings_load(&search->readings, runs, (struct run_subset){ .ids = search->query->runs });
	ARRAY_FOREACH(metric, &search->readings.metrics)
		TRY(add_actual(search, &test.name, metric, diag));
	test.count = search->found->list.count - test.first;
	ARRAY_PUSH(&search->tests, test);
	if (search->query->runs)
		list_left_out(search, runs, &test);
	return 0;
}

/* Makes the value at the candidate in hand the baseline, or notes why there is none. */
static int set_baseline(struct baseline_search *search, const struct value *value, struct baseline *baseline,
			struct diag *diag)
{
	if (isnan(value->amount)) {
		baseline->passed_user_only |= value->passed_user_only;
		baseline->passed_unit = baseline->passed_unit ?: share(search, value->passed_unit);
		return 0;
	}
	baseline->value = value->amount;
	baseline->at = search->candidate;
	return describe(search, value->run, value, &baseline->from, diag);
}

/* Offers the readings that are loaded to each series of the test that has no baseline as near. */
static int offer_baselines(struct baseline_search *search, const struct judged_test *test, struct diag *diag)
{
	for (size_t i = test->first; i < test->first + test->count; i++) {
		struct comparison *comparison = &search->found->list.items[i];
		if (comparison->baseline.at && comparison->baseline.at >= search->candidate)
			continue;
		const struct metric_readings *metric =
			test_readings_find(&search->readings, comparison->series.metric);
		struct value value = value_of(&search->readings, metric, &comparison->form);
		TRY(set_baseline(search, &value, &comparison->baseline, diag));
	}
	return 0;
}

/* A series that a failed run did not get to is unmeasured, not missing. */
static struct actual absent_actual(const struct baseline_search *search, const struct judged_test *test,
				   const char *metric)
{
	const struct actual missing = { .state = ACTUAL_MISSING, .value = NAN }, *actual = &missing;
	for (size_t i = 0; test && i < test->count; i++) {
		const struct comparison *other = &search->found->list.items[test->first + i];
		if (metric_is_of_compilation(other->series.metric) != metric_is_of_compilation(metric))
			continue;
		if (other->actual.state != ACTUAL_FAILED)
			return missing;
		actual = &other->actual;
	}
	return *actual;
}

/* Adds the series that have a value in the readings that are loaded, and that the judged revision lacks. */
static int add_missing(struct baseline_search *search, struct series name, const struct judged_test *test,
		       struct diag *diag)
{
	name.test = test ? test->name.test : arena_strdup(&search->found->arena, name.test);
	ARRAY_FOREACH(metric, &search->readings.metrics) {
		bool is_judged = find_comparison(search, test, metric->metric);
		if (is_judged && search->saw_a_value)
			continue;
		struct value value = value_of(&search->readings, metric, NULL);
		search->saw_a_value |= !isnan(value.amount);
		if (is_judged || isnan(value.amount))
			continue;

		struct comparison comparison = start_comparison(search, name, metric->metric, value.form);
		comparison.actual = absent_actual(search, test, metric->metric);
		TRY(set_baseline(search, &value, &comparison.baseline, diag));
		ARRAY_PUSH(&search->found->list, comparison);
	}
	return 0;
}

/* Loads a test's runs at the candidate in hand, and offers them as baselines. */
static int take_baselines(void *context, const struct test_runs *runs, struct diag *diag)
{
	struct baseline_search *search = context;
	const struct baseline_query *query = search->query;
	struct judged_test key = { 0 };
	int is_of_side = name_test(search, runs, &query->baseline_side, &key.name, diag);
	if (is_of_side <= 0)
		return is_of_side;

	bool is_judged_revision = search->candidate->runs.id == query->revision;
	test_readings_load(&search->readings, runs,
			   (struct run_subset){ is_judged_revision ? query->runs : NULL, search->ci_only });
	const struct judged_test *test = ARRAY_FIND(&search->tests, &key, compare_tests);
	if (test)
		TRY(offer_baselines(search, test, diag));
	return search->reads_whole ? add_missing(search, key.name, test, diag) : 0;
}

static int compare_run_ids(const void *left, const void *right)
{
	int64_t a = (*(const struct measured_commit *const *)left)->runs.id;
	int64_t b = (*(const struct measured_commit *const *)right)->runs.id;
	return (a > b) - (a < b);
}

/* Looks for a candidate that is nearer than *nearest and answers the probe. If there is one, moves *nearest
 * to the nearest such. Candidates are oldest first, so a nearer one has a higher index, and -1 stands for
 * none.
 *
 * Two sorted lists, the candidates' revisions and the test's, are intersected by leaps. Each match rules out
 * every candidate beyond it. Ids mostly rise with history, or fall if it was imported newest first, so taking
 * the two ends in turn meets the nearest match at once. */
static int probe_for_nearest(struct baseline_search *search, struct revision_probe probe, ptrdiff_t *nearest,
			     struct diag *diag)
{
	const commit_list *candidates = &search->query->candidates;
	if (search->by_id.count == 0) {
		ARRAY_FOREACH(candidate, candidates)
			ARRAY_PUSH(&search->by_id, candidate);
		ARRAY_SORT(&search->by_id, compare_run_ids);
	}

	const struct measured_commit **low = search->by_id.items, **end = low + search->by_id.count;
	for (probe.from_highest = true;; probe.from_highest = !probe.from_highest) {
		while (low < end && *low - candidates->items <= *nearest)
			low++;
		while (low < end && end[-1] - candidates->items <= *nearest)
			end--;
		if (low == end)
			return 0;

		int64_t id = 0;
		probe.lowest = (*low)->runs.id;
		probe.highest = end[-1]->runs.id;
		int found = search->ops->probe(search->store, &probe, &id, diag);
		if (found <= 0)
			return found;

		while (low < end && (probe.from_highest ? end[-1]->runs.id >= id : (*low)->runs.id <= id)) {
			const struct measured_commit *passed = probe.from_highest ? *--end : *low++;
			if (passed->runs.id == id && passed - candidates->items > *nearest)
				*nearest = passed - candidates->items;
		}
	}
}

/* The index of the candidate that is the comparison's baseline so far, or -1. */
static ptrdiff_t baseline_index(const struct baseline_search *search, const struct comparison *comparison)
{
	return comparison->baseline.at ? comparison->baseline.at - search->query->candidates.items : -1;
}

/* The index that a candidate must exceed for a run of this shape to give some series a nearer baseline. */
static ptrdiff_t index_to_beat(const struct baseline_search *search, const struct judged_test *test,
			       const struct shape *shape)
{
	ptrdiff_t furthest = PTRDIFF_MAX;
	for (size_t i = 0; i < shape->n_readings; i++) {
		const struct comparison *comparison =
			find_comparison(search, test, shape->readings[i].metric);
		if (comparison && reading_has_samples(&shape->readings[i]))
			furthest = MIN(furthest, baseline_index(search, comparison));
	}
	return furthest;
}

static int nearest_first(const void *left, const void *right)
{
	ptrdiff_t a = *(const ptrdiff_t *)left, b = *(const ptrdiff_t *)right;
	return (a < b) - (a > b);
}

/* Whether a run can give a series its baseline depends on the run's shape alone, so only the nearest
 * candidate that has each shape need be read. */
static int search_further(struct baseline_search *search, const struct judged_test *test, int64_t env,
			  struct diag *diag)
{
	AUTO_ARRAY ARRAY(ptrdiff_t) to_read = { 0 };
	const struct shape *shape = NULL;
	int more;

	while ((more = search->ops->next_shape(search->store, env, test->id, &shape, diag)) > 0) {
		ptrdiff_t to_beat = index_to_beat(search, test, shape), nearest = to_beat;
		if (to_beat == PTRDIFF_MAX || (search->ci_only && !counter_is_ghc_ci(shape->counter)))
			continue;
		TRY(probe_for_nearest(search, (struct revision_probe){ env, test->id, shape->id }, &nearest,
				      diag));
		if (nearest > to_beat)
			ARRAY_PUSH(&to_read, nearest);
	}
	TRY(more);

	ARRAY_SORT(&to_read, nearest_first);
	ARRAY_FOREACH(index, &to_read) {
		search->candidate = &search->query->candidates.items[*index];
		struct scan_range range = { search->candidate->runs.id, env, test->id, test->id };
		TRY(search->ops->scan(search->store, range, NULL, take_baselines, search, diag));
	}
	return 0;
}

static bool is_settled(const struct baseline_search *search, const struct judged_test *test)
{
	for (size_t i = test->first; i < test->first + test->count; i++)
		if (!search->found->list.items[i].baseline.at)
			return false;
	return true;
}

/* The envs are the store's ids: of the actual values, of their baselines, and of GHC's CI or 0. */
static int search_env(struct baseline_search *search, int64_t env, int64_t baseline_env, int64_t ci_env,
		      struct diag *diag)
{
	const struct baseline_query *query = search->query;
	struct scan_range range = { query->revision, env };
	search->env = NULL;
	search->tests.count = 0;
	TRY(search->ops->scan(search->store, range, NULL, take_actuals, search, diag));
	ARRAY_SORT(&search->tests, compare_tests);

	size_t n_further = query->candidates.count;
	search->saw_a_value = search->ci_only = false;
	search->reads_whole = true;
	while (n_further > 0 && !search->saw_a_value) {
		search->candidate = &query->candidates.items[--n_further];
		range = (struct scan_range){ search->candidate->runs.id, baseline_env };
		TRY(search->ops->scan(search->store, range, NULL, take_baselines, search, diag));
	}

	search->reads_whole = false;
	ARRAY_FOREACH(test, &search->tests) {
		search->ci_only = false;
		if (n_further > 0 && !is_settled(search, test))
			TRY(search_further(search, test, baseline_env, diag));
		search->ci_only = true;
		if (ci_env != 0 && ci_env != baseline_env)
			TRY(search_further(search, test, ci_env, diag));
	}
	return 0;
}

/* Gives 0 for no name, and for one that the store lacks. */
static int find_env(const struct baseline_search *search, const char *name, int64_t *ret, struct diag *diag)
{
	*ret = 0;
	return name ? search->ops->env_id(search->store, name, ret, diag) : 0;
}

int baseline_search(const struct scan_ops *ops, struct store *store, const struct baseline_query *query,
		    struct comparisons *ret, struct diag *diag)
{
	AUTO(search_free) struct baseline_search search = { ops, store, query, ret };
	int64_t env = 0, actual_env, baseline_env, ci_env;
	TRY(find_env(&search, query->actual_side.env, &actual_env, diag));
	TRY(find_env(&search, query->baseline_side.env, &baseline_env, diag));
	TRY(find_env(&search, query->ci_env, &ci_env, diag));

	int more;
	while ((more = ops->next_env(store, query->revision, &env, diag)) > 0)
		if (!query->actual_side.env || env == actual_env)
			TRY(search_env(&search, env, query->baseline_side.env ? baseline_env : env, ci_env,
				       diag));
	ARRAY_SORT(&ret->list, series_compare);
	return more;
}

int baseline_compare(struct store *store, const struct baseline_query *query, struct comparisons *ret,
		     struct diag *diag)
{
	static const struct scan_ops ops = {
		store_env_id, store_next_env,  store_scan,         store_next_shape,
		store_probe,  store_name_test, store_name_machine,
	};
	TRY(store_begin_reading(store, diag));
	return store_end(store, baseline_search(&ops, store, query, ret, diag), diag);
}

void comparisons_free(struct comparisons *comparisons)
{
	array_free(&comparisons->list);
	keyset_free(&comparisons->unavailable);
	array_free(&comparisons->left_out);
	keyset_free(&comparisons->strings);
	arena_free(&comparisons->arena);
	*comparisons = (struct comparisons){ 0 };
}
