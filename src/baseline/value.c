/* value.c: a test's readings are sorted by metric, and within a metric so that the one that counts most comes
 * last. A value is then found by walking back from there, for as long as the runs are retries. */
#include "baseline/value.h"

#include <math.h>
#include <string.h>

#include "counter/counter.h"
#include "model/unit.h"
#include "stats/basic.h"
#include "util/text.h"

/* A line of GHC's notes has no time, so it cannot be newer than a measurement. */
enum {
	PRECEDENCE_UNAVAILABLE,
	PRECEDENCE_GHC_CI,
	PRECEDENCE_GHC,
	PRECEDENCE_MEASURED,
};

static int precedence_of(const struct stored_run *run)
{
	const char *counter = run->shape->counter;
	if (!counter_is_ghc(counter))
		return PRECEDENCE_MEASURED;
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
	test->newest[metric_is_of_compilation(reading->metric)] = run;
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

static bool is_in_subset(const struct stored_run *run, struct run_subset subset)
{
	return (!subset.ids || keyset_find_bytes(subset.ids, &run->id, sizeof(run->id), NULL)) &&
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
	if (only && only->shape == test->sorted_shape) {
		replace_only_run(test, only);
		return;
	}

	test->all.count = test->sorted_order.count = 0;
	memset(test->newest, 0, sizeof(test->newest));
	for (size_t i = 0; i < runs->count; i++)
		if (is_in_subset(&runs->runs[i], subset))
			add_run(test, &runs->runs[i]);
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

/* Takes the attempts from first to last. */
static void add_attempts(struct test_readings *test, const struct run_reading *first,
			 const struct run_reading *last, struct value *value)
{
	size_t start = 0;
	test->samples.count = test->attempts.count = 0;
	for (const struct run_reading *item = first; item <= last; item++) {
		if (item != last && !is_usable(item, &value->form, value))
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

struct value value_of(struct test_readings *test, const struct metric_readings *metric,
		      const struct value_form *like)
{
	struct value value = { .amount = NAN };
	size_t end = metric ? metric->count : 0;
	while (end > 0 && !is_usable(&metric->items[end - 1], like, &value))
		end--;
	if (end == 0)
		return value;

	const struct run_reading *last = &metric->items[end - 1], *first = last;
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
		return value;
	}

	value.whole = true;
	add_attempts(test, first, last, &value);

	value.samples = test->samples.items;
	value.n_samples = test->samples.count;
	value.attempts = test->attempts.items;
	value.n_attempts = test->attempts.count;
	value.amount = median_of_attempts(value.attempts, value.n_attempts);
	return value;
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
