/* baseline.c: in each env, the nearest measured candidate is read whole. That settles most series, and tells
 * which are missing. For the tests that are left, the store's index says where else they were measured, so
 * the search costs no more for a long history than for a short one. */
#include "baseline/baseline.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "baseline/regroup.h"
#include "counter/counter.h"
#include "model/costs.h"
#include "model/paired.h"
#include "plan/selection.h"
#include "store/samples.h"
#include "util/text.h"

/* A test that has runs at the judged revision. */
struct judged_test {
	struct series name;
	int64_t id;
	size_t first, count;       /* its comparisons, which are in the order of their metrics */
	const char *why_unseen[2]; /* its heap, when it ran and when it was compiled; else NULL */
	struct scope scope;
	const struct measured_commit
		*seen_at; /* the last candidate at which it had runs, if only failed ones */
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
	struct scope scope;     /* that they share */
	identity_list gone;     /* the tests that only the nearest measured candidate has */
	struct keyset suites;   /* the values of TAG_SUITE there */
	struct keyset finished; /* those of them that came to their end */

	/* Of the scan in hand. */
	const struct measured_commit *candidate;
	bool reads_whole; /* it is of all tests, so it tells which series are missing */
	bool ci_only;
	bool saw_a_value;
	const struct conditions *last_conditions; /* that suites has been offered */
	struct judged_test *heir; /* the test that takes the runs, if it has been renamed since */
};

static void search_free(struct baseline_search *search)
{
	test_readings_free(&search->readings);
	array_free(&search->by_id);
	array_free(&search->tests);
	array_free(&search->gone);
	keyset_free(&search->suites);
	keyset_free(&search->finished);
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
	const char *command;
	TRY(search->ops->name_command(search->store, run, &command, diag));
	*ret = (struct provenance){ share(search, run->shape->counter),
				    share(search, command),
				    run->conditions,
				    value->scaled,
				    value->whole,
				    value->has_other_runs,
				    spread_of(value->samples, value->n_samples) };
	return 0;
}

static struct comparison start_comparison(struct baseline_search *search, struct series name,
					  const char *metric, struct value_form form)
{
	name.metric = share(search, metric);
	form.unit = share(search, form.unit);
	return (struct comparison){ name, form, .actual.value = NAN,
				    .baseline = { .value = NAN, .rival = NAN } };
}

static void note_unseen_heap(struct baseline_search *search, struct judged_test *test,
			     const struct reading *reading)
{
	const char **why = &test->why_unseen[metric_is_of_compilation(reading->metric)];
	*why = *why ?: share(search, reading->why ?: "the counter could not see it");
	struct heap_out_of_sight heap = { test->name, share(search, reading->unit), *why };
	heap.series.metric = share(search, reading->metric);
	ARRAY_PUSH(&search->found->unseen_heaps, heap);
}

static int take_value(struct baseline_search *search, const struct stored_run *run, const struct value *value,
		      struct actual *actual, struct diag *diag)
{
	actual->value = value->amount;
	actual->status = run->status;
	actual->first_repeat_stands_out = value->first_repeat_stands_out;
	actual->n_attempts = value->n_attempts;
	if (value->n_attempts > 1)
		actual->attempts = arena_copy(&search->found->arena, value->attempts, value->n_attempts,
					      sizeof(quantity));
	return describe(search, run, value, &actual->from, diag);
}

/* The readings that were made aside come before the others, so the value of each is that of a shorter list.
 */
static int add_asides(struct baseline_search *search, const struct metric_readings *metric,
		      struct comparison *comparison, struct diag *diag)
{
	const struct run_reading *newest = &metric->items[metric->count - 1];
	for (const struct run_reading *item = metric->items; item < newest; item++) {
		if (!reading_is_aside(item) || item->run < newest->run ||
		    (reading_is_aside(item + 1) && item[1].run->attempt > 0))
			continue;
		const struct metric_readings earlier = { metric->metric, metric->items,
							 item + 1 - metric->items };
		struct value value = value_of(&search->readings, &earlier, &comparison->form, NULL);
		if (value.run != item->run)
			continue;
		struct actual *aside = arena_alloc(&search->found->arena, 1, sizeof(*aside));
		aside->next_aside = comparison->actual.next_aside;
		comparison->actual.next_aside = aside;
		TRY(take_value(search, value.run, &value, aside, diag));
	}
	return 0;
}

/* An older value never stands in for a newest run that has none, or a test that has broken would pass. */
static int add_actual(struct baseline_search *search, struct judged_test *test,
		      const struct metric_readings *metric, struct diag *diag)
{
	const struct run_reading *newest = &metric->items[metric->count - 1];
	const struct reading *reading = newest->reading;
	if (reading->state == READING_UNAVAILABLE && metric_is_cost(metric->metric)) {
		note_unseen_heap(search, test, reading);
		return 0;
	}
	if (reading->state == READING_UNAVAILABLE) {
		keyset_add(&search->found->unavailable, metric_name(reading->metric), NULL);
		search->found->why_unavailable =
			search->found->why_unavailable ?: share(search, reading->why);
		return 0;
	}

	struct value_form form = { reading->unit, reading->user_only };
	struct comparison comparison = start_comparison(search, test->name, metric->metric, form);
	struct actual *actual = &comparison.actual;
	const struct stored_run *run =
		test_readings_failed_run(&search->readings, metric->metric) ?: newest->run;
	struct value value = { .amount = NAN };
	if (run->failed) {
		actual->state = ACTUAL_FAILED;
		actual->why = text_equal(run->shape->counter, PAIRED_COUNTER)
				      ? share(search, run->readings->why)
				      : NULL;
	} else if (reading->n_samples == 0) {
		actual->state = ACTUAL_UNMEASURED;
		actual->why = share(search, reading->why);
	} else {
		value = value_of(&search->readings, metric, &form, NULL);
		if (metric_is_paired(metric->metric))
			actual->ratio = ratio_estimate(value.samples, value.n_samples);
	}

	TRY(take_value(search, run, &value, actual, diag));
	if (actual->state == ACTUAL_MEASURED)
		TRY(add_asides(search, metric, &comparison, diag));
	ARRAY_PUSH(&search->found->list, comparison);
	return 0;
}

/* Returns whether the readings that are loaded are those of a case that has no series at all. */
static bool note_unfit_case(struct baseline_search *search, const struct judged_test *test)
{
	const struct stored_run *run = search->readings.last;
	if (!run || search->readings.all.count == 0)
		return false;
	ARRAY_FOREACH(item, &search->readings.all)
		if (item->reading->state != READING_UNAVAILABLE)
			return false;
	if (!conditions_include(run->conditions, TAG_CASE))
		return false;

	const struct reading *reading = search->readings.all.items->reading;
	struct case_left_out unfit = { test->name, share(search, reading->why) };
	unfit.series.metric = share(search, reading->metric);
	ARRAY_PUSH(&search->found->unfit_cases, unfit);
	return true;
}

static void list_left_out(struct baseline_search *search, const struct test_runs *runs,
			  const struct judged_test *test)
{
	test_readings_load(&search->readings, runs,
			   (struct run_subset){ .scope = search->query->subset.scope });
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

	struct run_subset subset = search->query->subset;
	subset.ids = search->query->runs;
	test_readings_load(&search->readings, runs, subset);
	if (search->readings.last && search->readings.last->conditions)
		test.scope = search->readings.last->conditions->scope;
	if (!note_unfit_case(search, &test))
		ARRAY_FOREACH(metric, &search->readings.metrics)
			TRY(add_actual(search, &test, metric, diag));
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
	baseline->rival = value->rival;
	baseline->at = search->candidate;
	baseline->former_name = NULL;
	return describe(search, value->run, value, &baseline->from, diag);
}

/* Looks at the candidate in hand for the partner of a value that was measured aside. */
static int find_rematch(struct baseline_search *search, const struct metric_readings *metric,
			struct comparison *comparison, struct diag *diag)
{
	comparison->baseline.rematch = NULL;
	for (const struct actual *aside = comparison->actual.next_aside; aside; aside = aside->next_aside) {
		const struct conditions *ours = aside->from.conditions;
		enum sensitivity sensitivity = metric_sensitivity(metric->metric, &comparison->form);
		struct value value = value_of(&search->readings, metric, &comparison->form, ours);
		if (!conditions_share_company(value.run->conditions, ours) ||
		    fit_of(value.run->conditions, ours, sensitivity) != FIT_ALIKE)
			continue;
		struct rematch *rematch = arena_alloc(&search->found->arena, 1, sizeof(*rematch));
		rematch->actual = *aside;
		comparison->baseline.rematch = rematch;
		return set_baseline(search, &value, &rematch->baseline, diag);
	}
	return 0;
}

static void note_other_count(struct baseline_search *search, struct comparison *comparison)
{
	struct other_count *other = &comparison->baseline.other;
	ARRAY_FOREACH(metric, &search->readings.metrics) {
		if ((other->at && other->at >= search->candidate) ||
		    text_equal(metric->metric, comparison->series.metric) ||
		    !metrics_count_same_instructions(metric->metric, comparison->series.metric))
			continue;
		quantity value = value_of(&search->readings, metric, NULL, NULL).amount;
		if (!isnan(value))
			*other = (struct other_count){ share(search, metric->metric), value,
						       search->candidate };
	}
}

/* A count that has been added beside one with a baseline takes the place of none. */
static void forget_other_counts(struct baseline_search *search, const struct judged_test *test)
{
	struct comparison *first = search->found->list.items + test->first, *end = first + test->count;
	for (struct comparison *one = first; one < end; one++)
		for (const struct comparison *like = first; one->baseline.other.at && like < end; like++)
			if (like->baseline.at &&
			    metrics_count_same_instructions(one->series.metric, like->series.metric))
				one->baseline.other = (struct other_count){ 0 };
}

/* Offers the readings that are loaded to each series of the test that has no baseline as near. */
static int offer_baselines(struct baseline_search *search, const struct judged_test *test, struct diag *diag)
{
	for (size_t i = test->first; i < test->first + test->count; i++) {
		struct comparison *comparison = &search->found->list.items[i];
		if ((comparison->baseline.at && comparison->baseline.at >= search->candidate) ||
		    metric_is_paired(comparison->series.metric))
			continue;
		const struct metric_readings *metric =
			test_readings_find(&search->readings, comparison->series.metric);
		struct value value = value_of(&search->readings, metric, &comparison->form,
					      comparison->actual.from.conditions);
		TRY(set_baseline(search, &value, &comparison->baseline, diag));
		if (value.run)
			TRY(find_rematch(search, metric, comparison, diag));
		if (search->reads_whole)
			comparison->baseline.was_unseen =
				metric &&
				metric->items[metric->count - 1].reading->state == READING_UNAVAILABLE;
		if (!comparison->baseline.at && metric_counts_instructions(comparison->series.metric))
			note_other_count(search, comparison);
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
			return (struct actual){
				NAN, ACTUAL_MISSING, .test_has_run = true,
				.why = metric_is_of_heap(metric)
					       ? test->why_unseen[metric_is_of_compilation(metric)]
					       : NULL
			};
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
		if ((is_judged && search->saw_a_value) || metric_is_paired(metric->metric))
			continue;
		struct value value = value_of(&search->readings, metric, NULL, NULL);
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

/* Notes what the readings that are loaded tell about their suite and, if the judged revision lacks their
 * test, about that. */
static int note_test(struct baseline_search *search, const struct test_runs *runs, struct series name,
		     const struct judged_test *test, struct diag *diag)
{
	const struct stored_run *run = search->readings.last;
	struct arena *arena = &search->found->arena;
	for (const struct stored_run *each = runs->runs; each < runs->runs + runs->count; each++)
		if (conditions_include(each->conditions, TAG_FINISHED))
			keyset_add(&search->finished,
				   conditions_get(conditions_text(each->conditions), TAG_SUITE, arena) ?: "",
				   NULL);
	if (!run || run->failed)
		return 0;
	const char *text = conditions_text(run->conditions);
	if (run->conditions && run->conditions != search->last_conditions &&
	    !conditions_have(text, TAG_SKIPS))
		keyset_add(&search->suites, conditions_get(text, TAG_SUITE, arena) ?: "", NULL);
	search->last_conditions = run->conditions;
	if (test && test->count > 0)
		return 0;

	struct test_identity gone = { arena_strdup(arena, name.test), name.way, .conditions = run->conditions,
				      .id = runs->test };
	TRY(search->ops->name_command(search->store, run, &gone.command, diag));
	gone.command = share(search, gone.command);
	ARRAY_PUSH(&search->gone, gone);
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

	struct judged_test *test = search->heir ?: ARRAY_FIND(&search->tests, &key, compare_tests);
	bool is_judged_revision = search->candidate->runs.id == query->revision;
	test_readings_load(&search->readings, runs,
			   (struct run_subset){ is_judged_revision ? query->runs : NULL, search->ci_only,
						test && test->count > 0 ? test->scope : search->scope });
	if (test && search->readings.last)
		test->seen_at = search->candidate;
	if (test)
		TRY(offer_baselines(search, test, diag));
	if (!search->reads_whole)
		return 0;

	/* A test that was lent to the candidate is not its own, so it cannot have gone missing. */
	const struct stored_run *last = search->readings.last;
	if (!test && last && conditions_include(last->conditions, TAG_BORROWED))
		return 0;
	TRY(note_test(search, runs, key.name, test, diag));
	return add_missing(search, key.name, test, diag);
}

static int scan_test(struct baseline_search *search, int64_t env, int64_t test, struct diag *diag)
{
	struct scan_range range = { search->candidate->runs.id, env, test, test };
	return search->ops->scan(search->store, range, NULL, take_baselines, search, diag);
}

/* Gives the heir the baselines of the test that it was, whose series are then no longer missing. */
static int inherit(struct baseline_search *search, struct judged_test *heir, const struct test_identity *gone,
		   int64_t env, struct diag *diag)
{
	search->heir = heir;
	int result = scan_test(search, env, gone->id, diag);
	search->heir = NULL;
	for (size_t i = heir->first; i < heir->first + heir->count; i++)
		if (search->found->list.items[i].baseline.at ||
		    metric_is_paired(search->found->list.items[i].series.metric))
			search->found->list.items[i].baseline.former_name = gone->test;
	return result;
}

/* The comparisons from first on are those that add_missing() has added for this env. */
static void drop_renamed(struct baseline_search *search, size_t first)
{
	AUTO_KEYSET struct keyset renamed = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	comparison_list *list = &search->found->list;

	ARRAY_FOREACH(gone, &search->gone)
		if (gone->match)
			keyset_add(&renamed, selection_key(gone->test, gone->way, &arena), NULL);
	size_t kept = first;
	for (size_t i = first; i < list->count; i++)
		if (!keyset_find(&renamed,
				 selection_key(list->items[i].series.test, list->items[i].series.way, &arena),
				 NULL))
			list->items[kept++] = list->items[i];
	list->count = kept;
}

/* Looks among the tests that the candidate in hand lacks for those that it has under another name. */
static int follow_renames(struct baseline_search *search, int64_t env, size_t first_missing,
			  struct diag *diag)
{
	AUTO_ARRAY identity_list come = { 0 };
	if (search->gone.count == 0)
		return 0;

	ARRAY_FOREACH(test, &search->tests) {
		if (test->count == 0 || test->seen_at == search->candidate)
			continue;
		const struct provenance *from =
			&search->found->list.items[test->first + test->count - 1].actual.from;
		ARRAY_PUSH(&come, ((struct test_identity){ test->name.test, test->name.way, from->command,
							   from->conditions, test - search->tests.items }));
	}
	if (renames_match(&search->gone, &come, search->query->declared) == 0)
		return 0;
	ARRAY_FOREACH(test, &come)
		if (test->match)
			TRY(inherit(search, &search->tests.items[test->id], test->match, env, diag));
	drop_renamed(search, first_missing);
	return 0;
}

/* A suite that was cut off lacks tests that its commit has. */
static bool ran_part(const struct baseline_search *search, const char *part)
{
	return keyset_find(&search->suites, part, NULL) && keyset_find(&search->finished, part, NULL);
}

/* Whether the candidate in hand ran all of the suite that a run is of, at once or in as many shards. */
static bool ran_whole_suite(const struct baseline_search *search, const struct conditions *conditions)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *suite = conditions_get(conditions_text(conditions), TAG_SUITE, &arena);
	if (!suite)
		return false;

	int length = (int)strcspn(suite, " ");
	long n_shards = strchr(suite, '/') ? strtol(strchr(suite, '/') + 1, NULL, 10) : 1, shard = 1;
	while (shard <= n_shards &&
	       ran_part(search, arena_printf(&arena, "%.*s %ld/%ld", length, suite, shard, n_shards)))
		shard++;
	return (n_shards > 0 && shard > n_shards) ||
	       ran_part(search, arena_printf(&arena, "%.*s 1/1", length, suite));
}

/* A test that failed there is not absent, and nor is one of which another suite gave other metrics. A cost
 * that the test lacks there was only not asked for, unless it is of a heap that could not be seen. */
static void note_absent(struct baseline_search *search, const struct judged_test *test)
{
	struct comparison *first = search->found->list.items + test->first, *end = first + test->count;
	bool has_baseline = false;
	for (const struct comparison *comparison = first; comparison < end; comparison++)
		has_baseline |= comparison->baseline.at != NULL;

	for (struct comparison *comparison = first; comparison < end; comparison++) {
		if (comparison->baseline.at || comparison->baseline.is_regrouped)
			continue;
		bool is_absent = has_baseline ? !metric_is_cost(comparison->series.metric)
					      : test->seen_at != search->candidate;
		if ((has_baseline && comparison->baseline.was_unseen &&
		     metric_is_cost(comparison->series.metric)) ||
		    (is_absent && ran_whole_suite(search, comparison->actual.from.conditions)))
			comparison->baseline.absent_at = search->candidate;
	}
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

/* Whether the metric would be the other count of one of the test's series that so far has nothing. */
static bool is_other_count(const struct baseline_search *search, const struct judged_test *test,
			   const char *metric)
{
	for (size_t i = test->first; i < test->first + test->count; i++) {
		const struct comparison *comparison = &search->found->list.items[i];
		if (!comparison->baseline.at && !comparison->baseline.other.at &&
		    metrics_count_same_instructions(metric, comparison->series.metric))
			return true;
	}
	return false;
}

/* The index that a candidate must exceed for a run of this shape to give some series a nearer baseline, or
 * its other count. */
static ptrdiff_t index_to_beat(const struct baseline_search *search, const struct judged_test *test,
			       const struct shape *shape)
{
	ptrdiff_t furthest = PTRDIFF_MAX;
	for (size_t i = 0; i < shape->n_readings; i++) {
		const struct comparison *comparison =
			find_comparison(search, test, shape->readings[i].metric);
		if (comparison && reading_has_samples(&shape->readings[i]))
			furthest = MIN(furthest, baseline_index(search, comparison));
		else if (reading_has_samples(&shape->readings[i]) &&
			 is_other_count(search, test, shape->readings[i].metric))
			furthest = -1;
	}
	return furthest;
}

static int nearest_first(const void *left, const void *right)
{
	ptrdiff_t a = *(const ptrdiff_t *)left, b = *(const ptrdiff_t *)right;
	return (a < b) - (a > b);
}

static bool is_settled(const struct baseline_search *search, const struct judged_test *test)
{
	for (size_t i = test->first; i < test->first + test->count; i++)
		if (!search->found->list.items[i].baseline.at &&
		    !search->found->list.items[i].baseline.is_regrouped &&
		    !metric_is_paired(search->found->list.items[i].series.metric))
			return false;
	return true;
}

/* Whether a run can give a series its baseline depends on the run's shape, so only the nearest candidate that
 * has each shape need be read. But where another project has a test of that name, each is tried in turn. */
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
	bool has_namesake = false;
	ARRAY_FOREACH(index, &to_read) {
		for (ptrdiff_t i = *index;
		     i == *index || (i >= 0 && has_namesake && !is_settled(search, test)); i--) {
			search->candidate = &search->query->candidates.items[i];
			TRY(scan_test(search, env, test->id, diag));
			has_namesake |= search->readings.has_other_scope;
		}
	}
	return 0;
}

/* A series is missing only if it is of the project that the judged tests share. */
static struct scope shared_scope(const struct baseline_search *search)
{
	struct scope shared = { 0 };
	ARRAY_FOREACH(test, &search->tests) {
		if (!scopes_match(shared, test->scope))
			return search->query->subset.scope;
		shared = (struct scope){ shared.project ?: test->scope.project,
					 shared.source ?: test->scope.source };
	}
	shared.project = shared.project ?: search->query->subset.scope.project;
	return shared;
}

/* The envs are the store's ids: of the actual values, of their baselines, and of GHC's CI or 0. */
static int search_env(struct baseline_search *search, int64_t env, int64_t baseline_env, int64_t ci_env,
		      struct diag *diag)
{
	const struct baseline_query *query = search->query;
	struct scan_range range = { query->revision, env };
	size_t first_actual = search->found->list.count;
	search->env = NULL;
	search->tests.count = 0;
	TRY(search->ops->scan(search->store, range, NULL, take_actuals, search, diag));
	ARRAY_SORT(&search->tests, compare_tests);

	search->scope = shared_scope(search);

	size_t n_further = query->candidates.count, first_missing = search->found->list.count;
	search->saw_a_value = search->ci_only = false;
	search->reads_whole = true;
	while (n_further > 0 && !search->saw_a_value) {
		search->candidate = &query->candidates.items[--n_further];
		search->gone.count = 0;
		search->last_conditions = NULL;
		keyset_free(&search->suites);
		keyset_free(&search->finished);
		range = (struct scan_range){ search->candidate->runs.id, baseline_env };
		TRY(search->ops->scan(search->store, range, NULL, take_baselines, search, diag));
	}

	search->reads_whole = false;
	if (search->saw_a_value) {
		TRY(follow_renames(search, baseline_env, first_missing, diag));
		regroup_tests(&search->found->list, first_actual, first_missing);
		ARRAY_FOREACH(test, &search->tests)
			note_absent(search, test);
	}
	ARRAY_FOREACH(test, &search->tests) {
		search->ci_only = false;
		if (n_further > 0 && !is_settled(search, test))
			TRY(search_further(search, test, baseline_env, diag));
		search->ci_only = true;
		if (ci_env != 0 && ci_env != baseline_env)
			TRY(search_further(search, test, ci_env, diag));
		forget_other_counts(search, test);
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
		store_probe,  store_name_test, store_name_command,
	};
	TRY(store_begin_reading(store, diag));
	return store_end(store, baseline_search(&ops, store, query, ret, diag), diag);
}

bool comparison_is_of_case(const struct comparison *comparison)
{
	return strstr(comparison->series.test, CASE_SEPARATOR) &&
	       (conditions_include(comparison->actual.from.conditions, TAG_CASE) ||
		conditions_include(comparison->baseline.from.conditions, TAG_CASE));
}

void comparisons_merge(comparison_list *all, comparison_list *others)
{
	if (others->count == 0)
		return;
	ARRAY_SORT(others, series_compare);
	ARRAY_FOREACH(comparison, others)
		if (comparison == others->items || series_compare(comparison - 1, comparison) != 0)
			ARRAY_PUSH(all, *comparison);
	ARRAY_SORT(all, series_compare);
}

void comparisons_free(struct comparisons *comparisons)
{
	array_free(&comparisons->list);
	keyset_free(&comparisons->unavailable);
	array_free(&comparisons->unseen_heaps);
	array_free(&comparisons->unfit_cases);
	array_free(&comparisons->left_out);
	keyset_free(&comparisons->strings);
	arena_free(&comparisons->arena);
	*comparisons = (struct comparisons){ 0 };
}
