/* value.c: a test's readings are sorted by metric, and within a metric so that the one that counts most comes
 * last. A value is then found by walking back from there, for as long as the runs are retries. */
#include "baseline/value.h"

#include <math.h>
#include <string.h>

#include "counter/counter.h"
#include "model/paired.h"
#include "model/unit.h"
#include "stats/basic.h"
#include "stats/ratio.h"
#include "util/cleanup.h"
#include "util/text.h"

/* A line of GHC's notes has no time, so it cannot be newer than a measurement. A case that was measured aside
 * has not cost what it does in its suite. */
enum {
	PRECEDENCE_UNAVAILABLE,
	PRECEDENCE_GHC_CI,
	PRECEDENCE_GHC,
	PRECEDENCE_ASIDE,
	PRECEDENCE_MEASURED,
};

static bool is_native_metric(const char *name)
{
	for (const struct counter_metric *metric = counter_native_metrics; metric->name; metric++)
		if (text_equal(metric->name, name))
			return true;
	return false;
}

enum sensitivity metric_sensitivity(const char *metric, const struct value_form *form)
{
	const char *name = metric_name(metric);
	AUTO_FREE char *whole = text_copy_n(name, strcspn(name, "@"));
	if (counter_of_metric(whole))
		return SENSITIVE_TO_COUNTING;
	if (metric_counts_instructions(metric) && (form->user_only || text_ends_with(whole, ":u")))
		return SENSITIVE_TO_CPU;
	bool is_size = form->unit && unit_convert(&(quantity){ 1 }, form->unit, UNIT_BYTES);
	return is_size && !is_native_metric(whole) ? SENSITIVE_TO_BUILD : SENSITIVE_TO_KERNEL;
}

/* An import is taken at its word, since no new measurement could replace it. A run that gate did
 * not make says nothing about its build. */
enum fit fit_of(const struct conditions *baseline, const struct conditions *actual,
		enum sensitivity sensitivity)
{
	if (!baseline || !actual)
		return FIT_ALIKE;
	if (!conditions_are_alike(baseline, actual, sensitivity))
		return FIT_UNLIKE;
	if (conditions_include(baseline, TAG_STALE))
		return FIT_UNKNOWN;
	if (!counter_named(baseline->counter) || !conditions_entries(actual->machine.conditions))
		return FIT_ALIKE;
	if (conditions_include(actual, CONDITION_BUILD_VARIABLES) && !conditions_include(baseline, TAG_SUITE))
		return FIT_UNKNOWN;
	bool is_known = conditions_include(baseline, TAG_BORROWED)
				? conditions_are_beside(baseline, actual)
				: conditions_entries(baseline->machine.conditions) != NULL;
	return is_known ? FIT_ALIKE : FIT_UNKNOWN;
}

static int precedence_of(const struct stored_run *run)
{
	const char *counter = run->shape->counter;
	if (!counter_is_ghc(counter))
		return conditions_include(run->conditions, TAG_ASIDE) ? PRECEDENCE_ASIDE
								      : PRECEDENCE_MEASURED;
	return counter_is_ghc_ci(counter) ? PRECEDENCE_GHC_CI : PRECEDENCE_GHC;
}

static int compare_readings(const void *left, const void *right)
{
	const struct run_reading *a = left, *b = right;
	int order = strcmp(a->reading->metric, b->reading->metric);
	if (order == 0)
		order = a->precedence - b->precedence;
	return order != 0 ? order : (a->run > b->run) - (a->run < b->run);
}

static void add_reading(struct test_readings *test, const struct stored_run *run,
			const struct reading *reading)
{
	int precedence = reading->state == READING_UNAVAILABLE ? PRECEDENCE_UNAVAILABLE : precedence_of(run);
	ARRAY_PUSH(&test->all, ((struct run_reading){ reading, run, precedence }));
	const struct stored_run **newest = &test->newest[metric_is_of_compilation(reading->metric)];
	if (!*newest || precedence != PRECEDENCE_ASIDE)
		*newest = run;
}

static void add_run(struct test_readings *test, const struct stored_run *run)
{
	/* A run that failed before it counted anything must still show as a series. */
	static const struct reading placeholder = { PHASE_RUN "/wall-time", UNIT_NS, READING_UNMEASURED };

	bool has_series = false;
	for (size_t i = 0; i < run->shape->n_readings; i++) {
		add_reading(test, run, &run->readings[i]);
		has_series |= run->readings[i].state != READING_UNAVAILABLE;
	}
	if (run->failed && !has_series)
		add_reading(test, run, &placeholder);
}

static const char *source_around(const struct test_runs *runs, const char *here)
{
	for (size_t i = 0; here && i < runs->count; i++) {
		const char *source = runs->runs[i].conditions ? runs->runs[i].conditions->scope.source : NULL;
		if (source && text_below_folder(here, source))
			return source;
	}
	return NULL;
}

static bool is_in_subset(const struct stored_run *run, struct run_subset subset)
{
	return conditions_are_of(run->conditions, subset.scope) &&
	       (!subset.ids || keyset_find_bytes(subset.ids, &run->id, sizeof(run->id), NULL)) &&
	       (!subset.ci_only || precedence_of(run) == PRECEDENCE_GHC_CI);
}

static void group_by_metric(struct test_readings *test)
{
	test->metrics.count = 0;
	ARRAY_FOREACH(item, &test->all) {
		const char *metric = item->reading->metric;
		if (item == test->all.items || strcmp(item[-1].reading->metric, metric) != 0)
			ARRAY_PUSH(&test->metrics, ((struct metric_readings){ metric, item }));
		test->metrics.items[test->metrics.count - 1].count++;
	}
}

/* Most tests have one run, with the same metrics as the test before, and then need no sorting. */
static void replace_only_run(struct test_readings *test, const struct stored_run *run)
{
	for (size_t i = 0; i < test->all.count; i++) {
		test->all.items[i].reading = &run->readings[test->sorted_order.items[i]];
		test->all.items[i].run = run;
	}
	for (size_t i = 0; i < LENGTH(test->newest); i++)
		test->newest[i] = test->newest[i] ? run : NULL;
}

void test_readings_load(struct test_readings *test, const struct test_runs *runs, struct run_subset subset)
{
	const struct stored_run *only =
		runs->count == 1 && !runs->runs->failed && is_in_subset(runs->runs, subset) ? runs->runs
											    : NULL;
	test->next = 0;
	test->last = only;
	test->has_other_scope = false;
	if (only && only->shape == test->sorted_shape) {
		replace_only_run(test, only);
		return;
	}

	test->all.count = test->sorted_order.count = 0;
	memset(test->newest, 0, sizeof(test->newest));
	subset.scope.source = subset.scope.source ?: source_around(runs, subset.here);
	for (const struct stored_run *run = runs->runs; run < runs->runs + runs->count; run++) {
		test->has_other_scope |= !conditions_are_of(run->conditions, subset.scope);
		if (!is_in_subset(run, subset))
			continue;
		add_run(test, run);
		if (!test->last || precedence_of(run) != PRECEDENCE_ASIDE)
			test->last = run;
	}
	ARRAY_SORT(&test->all, compare_readings);
	group_by_metric(test);

	test->sorted_shape = only ? only->shape : NULL;
	for (size_t i = 0; only && i < test->all.count; i++)
		ARRAY_PUSH(&test->sorted_order, test->all.items[i].reading - only->readings);
}

static int compare_with_metric(const void *metric, const void *readings)
{
	return strcmp(metric, ((const struct metric_readings *)readings)->metric);
}

const struct metric_readings *test_readings_find(struct test_readings *test, const char *metric)
{
	/* Metrics are mostly asked for in order. */
	if (test->next < test->metrics.count && strcmp(metric, test->metrics.items[test->next].metric) == 0)
		return &test->metrics.items[test->next++];
	return ARRAY_FIND(&test->metrics, metric, compare_with_metric);
}

const struct stored_run *test_readings_failed_run(const struct test_readings *test, const char *metric)
{
	const struct stored_run *newest = test->newest[metric_is_of_compilation(metric)];
	return newest && newest->failed ? newest : NULL;
}

/* Whether the reading has samples that are comparable with the form. If only the form is in the way, the
 * value notes that. */
static bool is_usable(const struct run_reading *item, const struct value_form *form, struct value *value)
{
	const struct reading *reading = item->reading;
	if (item->run->failed || reading->n_samples == 0)
		return false;
	if (form && reading->user_only != form->user_only) {
		value->passed_user_only = true;
		return false;
	}
	if (form && form->unit && !unit_convert(&(quantity){ 1 }, reading->unit, form->unit)) {
		value->passed_unit = reading->unit;
		return false;
	}
	return true;
}

/* GHC's notes get their lines one by one, and each pull stores the new ones as a run. They are all samples of
 * one attempt, or the value would depend on when the notes were pulled. */
static bool is_part_of_a_note(const struct run_reading *item)
{
	return item->precedence == PRECEDENCE_GHC || item->precedence == PRECEDENCE_GHC_CI;
}

static bool continues_the_one_before(const struct run_reading *item)
{
	return (item->run->attempt > 0 || is_part_of_a_note(item)) && item[-1].precedence == item->precedence;
}

static void add_samples(struct test_readings *test, const struct reading *reading, struct value *value)
{
	for (size_t i = 0; i < reading->n_samples; i++) {
		quantity sample = reading->samples[i];
		unit_convert(&sample, reading->unit, value->form.unit);
		value->whole &= number_is_whole(sample);
		ARRAY_PUSH(&test->samples, sample);
	}
	value->scaled |= reading->state == READING_SCALED;
}

static bool first_stands_out(const quantity *samples, size_t count)
{
	size_t n_under_half = 0;
	for (size_t i = 1; i < count; i++)
		n_under_half += samples[0] > 2 * samples[i];
	return 2 * n_under_half > count - 1;
}

/* The median of an even number of samples lies between two of them. Unless they are whole, it gets the
 * precision of a stored sample, so that a stored copy of the value is equal to it. */
static quantity median_of(quantity *samples, size_t count, bool whole)
{
	quantity median = stats_median(samples, count);
	return whole || number_is_whole(median) ? median : (double)median;
}

static bool is_alike(const struct run_reading *a, const struct run_reading *b, const struct value *value)
{
	return a->run->conditions == b->run->conditions ||
	       (conditions_share_company(a->run->conditions, b->run->conditions) &&
		conditions_are_alike(a->run->conditions, b->run->conditions,
				     metric_sensitivity(a->reading->metric, &value->form)));
}

/* Takes the attempts from first to last. */
static void add_attempts(struct test_readings *test, const struct run_reading *first,
			 const struct run_reading *last, struct value *value)
{
	size_t start = 0;
	test->samples.count = test->attempts.count = 0;
	for (const struct run_reading *item = first; item <= last; item++) {
		if (item != last && !(is_usable(item, &value->form, value) && is_alike(item, last, value)))
			continue;
		add_samples(test, item->reading, value);
		if (item != last && is_part_of_a_note(item))
			continue;

		quantity *samples = test->samples.items + start;
		size_t count = test->samples.count - start;
		value->first_repeat_stands_out |=
			!is_part_of_a_note(item) && first_stands_out(samples, count);
		ARRAY_PUSH(&test->attempts, median_of(samples, count, value->whole));
		start = test->samples.count;
	}
}

/* Halfway between a regression and a lucky retry could be inside the window, so the number of attempts is
 * made odd. The first is the one to leave out: it was retried for being extreme. */
static quantity median_of_attempts(const quantity *attempts, size_t count)
{
	size_t skipped = count % 2 == 0;
	AUTO_FREE quantity *sorted = memory_alloc(count, sizeof(*sorted));
	memcpy(sorted, attempts, count * sizeof(*sorted));
	return stats_median(sorted + skipped, count - skipped);
}

/* The same company decides only between runs whose conditions fit equally well. */
static int rate_fit(const struct run_reading *item, const struct conditions *under,
		    enum sensitivity sensitivity)
{
	return 2 * (int)fit_of(item->run->conditions, under, sensitivity) +
	       conditions_share_company(item->run->conditions, under);
}

/* Of the usable readings up to last that count as much as it does, the newest of those that fit best. One
 * that was measured aside counts as much if it has the company that is asked for. */
static const struct run_reading *best_fitting(const struct metric_readings *metric,
					      const struct run_reading *last, const struct value_form *like,
					      const struct conditions *under)
{
	enum sensitivity sensitivity = metric_sensitivity(metric->metric, like);
	const struct run_reading *best = last;
	int best_fit = rate_fit(last, under, sensitivity);

	for (const struct run_reading *item = last; item-- > metric->items;) {
		bool counts = item->precedence == last->precedence ||
			      (item->precedence == PRECEDENCE_ASIDE &&
			       conditions_share_company(item->run->conditions, under));
		bool is_newer = item->run > best->run;
		if (!counts || (best_fit > 2 * FIT_ALIKE && !is_newer) ||
		    !is_usable(item, like, &(struct value){ 0 }))
			continue;
		int fit = rate_fit(item, under, sensitivity);
		if (fit > best_fit || (fit == best_fit && is_newer)) {
			best = item;
			best_fit = fit;
		}
	}
	return best;
}

/* A run in someone's checkout may have been spoiled by what lay there, so an earlier one is as credible. A
 * run in a scratch worktree settles the matter, for all that came before it. */
static quantity find_rival(const struct metric_readings *metric, const struct run_reading *first,
			   const struct value *value)
{
	const struct conditions *ours = value->run->conditions;
	quantity rival = NAN;
	if (!conditions_entries(conditions_text(ours)) || conditions_include(ours, TAG_SCRATCH))
		return NAN;

	enum sensitivity sensitivity = metric_sensitivity(metric->metric, &value->form);
	for (const struct run_reading *item = first; item-- > metric->items;) {
		const struct conditions *theirs = item->run->conditions;
		if (!theirs || !is_usable(item, &value->form, &(struct value){ 0 }) ||
		    continues_the_one_before(item + 1) || fit_of(theirs, ours, sensitivity) != FIT_ALIKE ||
		    !conditions_share_company(theirs, ours))
			continue;

		AUTO_ARENA struct arena arena = { 0 };
		const struct reading *reading = item->reading;
		quantity amount = stats_median(
			arena_copy(&arena, reading->samples, reading->n_samples, sizeof(quantity)),
			reading->n_samples);
		unit_convert(&amount, reading->unit, value->form.unit);
		if (isnan(rival) || fabsl(amount - value->amount) > fabsl(rival - value->amount))
			rival = amount;
		if (conditions_include(theirs, TAG_SCRATCH))
			break;
	}
	return rival;
}

struct value value_of(struct test_readings *test, const struct metric_readings *metric,
		      const struct value_form *like, const struct conditions *under)
{
	struct value value = { .amount = NAN, .rival = NAN };
	size_t end = metric ? metric->count : 0;
	while (end > 0 && !is_usable(&metric->items[end - 1], like, &value))
		end--;
	if (end == 0)
		return value;

	const struct run_reading *last = &metric->items[end - 1];
	if (under && like && end > 1)
		last = best_fitting(metric, last, like, under);
	const struct run_reading *first = last;
	while (first > metric->items && continues_the_one_before(first))
		first--;
	value.form.unit = like && like->unit ? like->unit : last->reading->unit;
	value.form.user_only = last->reading->user_only;
	value.run = last->run;

	/* Most values are one sample, and a long history has millions of them. */
	const struct reading *reading = last->reading;
	if (first == last && reading->n_samples == 1 && text_equal(reading->unit, value.form.unit)) {
		value.samples = value.attempts = reading->samples;
		value.n_samples = value.n_attempts = 1;
		value.amount = *reading->samples;
		value.whole = number_is_whole(value.amount);
		value.scaled = reading->state == READING_SCALED;
	} else {
		value.whole = true;
		add_attempts(test, first, last, &value);
		value.samples = test->samples.items;
		value.n_samples = test->samples.count;
		value.attempts = test->attempts.items;
		value.n_attempts = test->attempts.count;
		value.amount = median_of_attempts(value.attempts, value.n_attempts);
		if (metric_is_paired(metric->metric))
			value.amount = exp(ratio_estimate(value.samples, value.n_samples).centre);
	}
	value.has_other_runs = metric->count > value.n_attempts;
	if (under && first > metric->items)
		value.rival = find_rival(metric, first, &value);
	return value;
}

bool reading_is_aside(const struct run_reading *item)
{
	return item->precedence == PRECEDENCE_ASIDE;
}

void test_readings_free(struct test_readings *test)
{
	array_free(&test->metrics);
	array_free(&test->all);
	array_free(&test->sorted_order);
	array_free(&test->samples);
	array_free(&test->attempts);
	*test = (struct test_readings){ 0 };
}
