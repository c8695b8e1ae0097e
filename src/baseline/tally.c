#include "baseline/tally.h"

#include <math.h>
#include <string.h>

#include "model/unit.h"
#include "util/text.h"

bool run_is_from_ci(const struct shape *shape)
{
	return counter_is_ghc_ci(shape->counter);
}

static int compare_metric(const void *metric, const void *sought)
{
	return strcmp(metric, ((const struct sought *)sought)->metric);
}

struct sought *sought_find(struct sought *sought, size_t count, const char *metric)
{
	return count > 0 ? bsearch(metric, sought, count, sizeof(*sought), compare_metric) : NULL;
}

static int compare_test(const void *id, const void *test)
{
	int64_t a = *(const int64_t *)id, b = ((const struct sought_test *)test)->test;
	return (a > b) - (a < b);
}

const struct sought_test *sought_find_test(const struct sought_test *tests, size_t count, int64_t test)
{
	return count > 0 ? bsearch(&test, tests, count, sizeof(*tests), compare_test) : NULL;
}

static int compare_sought(const void *left, const void *right)
{
	return compare_metric(((const struct sought *)left)->metric, right);
}

void sought_list_all(const struct test_runs *test, sought_list *ret)
{
	for (size_t r = test->count; r-- > 0;) {
		const struct stored_run *run = &test->runs[r];
		size_t n_sorted = ret->count;
		for (size_t i = 0; !run->failed && i < run->shape->n_readings; i++) {
			const struct reading *reading = &run->readings[i];
			struct sought sought = { reading->metric, reading->unit, reading->user_only };
			if (reading->n_samples > 0 && !sought_find(ret->items, n_sorted, reading->metric))
				ARRAY_PUSH(ret, sought);
		}
		if (ret->count > n_sorted)
			ARRAY_SORT(ret, compare_sought);
	}
}

/* Of the values that runs give for a field, keeps one that differs from usual, if there is one. */
static const char *prefer_unusual(const char *held, const char *offered, const char *usual)
{
	return offered && (!held || text_equal(held, usual)) ? offered : held;
}

static void add_reading(struct sought *sought, const struct reading *reading, const struct shape *shape,
			const char *cpu)
{
	struct tally *tally = &sought->tally;
	bool from_ci = run_is_from_ci(shape);
	quantity trial = 1;

	if (reading->user_only != sought->user_only) {
		tally->passed_user_only = true;
		return;
	}
	if (!unit_convert(&trial, reading->unit, tally->unit)) {
		tally->passed_unit = reading->unit;
		return;
	}
	if (tally->from.n_samples > 0 && from_ci != tally->from_ci) {
		if (from_ci)
			return;
		*tally = (struct tally){ .unit = sought->unit };
	}

	tally->from_ci = from_ci;
	tally->unit = tally->unit ?: reading->unit;
	tally->from.counter = prefer_unusual(tally->from.counter, shape->counter, sought->like.counter);
	tally->from.cpu = prefer_unusual(tally->from.cpu, cpu, sought->like.cpu);
	tally->from.scaled |= reading->state == READING_SCALED;
	for (size_t i = 0; i < reading->n_samples; i++) {
		quantity value = reading->samples[i];
		unit_convert(&value, reading->unit, tally->unit);
		if (tally->from.n_samples++ == 0) {
			tally->first = value;
			tally->from.whole = true;
		}
		tally->from.whole &= number_is_whole(value);
		tally->excess += value - tally->first;
	}
}

int tally_runs(struct store *store, const struct test_runs *test, bool ci_only, struct sought *sought,
	       size_t count, struct diag *diag)
{
	for (size_t i = 0; i < count; i++)
		sought[i].tally = (struct tally){ .unit = sought[i].unit };

	for (const struct stored_run *run = test->runs; run < test->runs + test->count; run++) {
		struct machine machine = { 0 };
		if (run->failed || (ci_only && !run_is_from_ci(run->shape)))
			continue;
		if (run->machine)
			TRY(store_name_machine(store, run, &machine, diag));

		for (const struct reading *reading = run->readings;
		     reading < run->readings + run->shape->n_readings; reading++) {
			struct sought *match =
				reading->n_samples > 0 ? sought_find(sought, count, reading->metric) : NULL;
			if (match)
				add_reading(match, reading, run->shape, machine.cpu);
		}
	}
	return 0;
}

quantity tally_mean(const struct tally *tally)
{
	return tally->from.n_samples > 0 ? tally->first + tally->excess / tally->from.n_samples : NAN;
}
