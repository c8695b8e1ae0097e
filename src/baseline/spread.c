/* spread.c: two runs of the same tracked files may still have run different programs, so each is first held
 * against the run behind the value. Most values have no other run beside them, and then nothing is read. */
#include "baseline/spread.h"

#include <sys/param.h>

#include "baseline/unsteady.h"
#include "counter/counter.h"
#include "model/command.h"
#include "model/unit.h"
#include "util/text.h"

struct spread_scan {
	struct store *store;
	const struct comparison *comparison;
	const struct provenance *from;
	struct spread found;
};

/* A fresh checkout may differ from a used one by its build or its caches. That is the likelier reason for
 * their runs to disagree, unless both met a cause of noise. */
static bool started_alike(const struct conditions *a, const struct conditions *b)
{
	return conditions_include(a, TAG_STALE) == conditions_include(b, TAG_STALE) &&
	       (conditions_include(a, TAG_SCRATCH) == conditions_include(b, TAG_SCRATCH) ||
		(noise_was_met(a) && noise_was_met(b)));
}

/* Returns 1 if the run measured the same thing as the run behind the value, else 0. */
static int is_comparable(const struct spread_scan *scan, const struct stored_run *run, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct provenance *from = scan->from;
	const char *command;

	if (run->failed || !text_equal(run->shape->counter, from->counter) ||
	    (from->conditions && !conditions_are_of(run->conditions, from->conditions->scope)) ||
	    !started_alike(run->conditions, from->conditions) ||
	    !conditions_share_company(run->conditions, from->conditions) ||
	    !conditions_are_alike(
		    run->conditions, from->conditions,
		    metric_sensitivity(scan->comparison->series.metric, &scan->comparison->form)))
		return 0;
	TRY(store_name_command(scan->store, run, &command, diag));
	return text_equal(command, from->command) ||
	       text_equal(command_portable(command, run->conditions, &arena),
			  command_portable(from->command, from->conditions, &arena));
}

static void add_samples(struct spread_scan *scan, const struct reading *reading)
{
	const struct value_form *form = &scan->comparison->form;
	if (!text_equal(reading->metric, scan->comparison->series.metric) ||
	    reading->user_only != form->user_only)
		return;
	for (size_t i = 0; i < reading->n_samples; i++) {
		quantity sample = reading->samples[i];
		if (unit_convert(&sample, reading->unit, form->unit))
			spread_add(&scan->found, sample);
	}
}

static int add_runs(void *context, const struct test_runs *test, struct diag *diag)
{
	for (const struct stored_run *run = test->runs; run < test->runs + test->count; run++) {
		int counts = is_comparable(context, run, diag);
		TRY(counts);
		for (size_t i = 0; counts && i < run->shape->n_readings; i++)
			add_samples(context, &run->readings[i]);
	}
	return 0;
}

/* Commits that differ in no tracked file may stand for different programs, as when what is measured lies
 * outside the repository. So they count only where the run was ours, and may have met noise. */
static int count_twins(struct spread_reader *reader, const struct provenance *from, int64_t revision,
		       size_t *ret, struct diag *diag)
{
	*ret = 0;
	if (!counter_named(from->counter))
		return 0;
	if (reader->revision != revision) {
		reader->revision = revision;
		reader->twins.count = 0;
		TRY(store_revisions_with_same_files(reader->store, revision, &reader->twins, diag));
	}
	if (reader->twins.count > 0 && !noise_is_ruled_out(from->conditions))
		*ret = reader->twins.count;
	return 0;
}

int spread_read(struct spread_reader *reader, const struct comparison *comparison,
		const struct provenance *from, int64_t revision, bool is_partial, struct spread *ret,
		struct diag *diag)
{
	const struct series *name = &comparison->series;
	struct spread_scan scan = { reader->store, comparison, from };
	struct scan_range range = { revision };
	size_t n_twins;

	*ret = from->spread;
	TRY(count_twins(reader, from, revision, &n_twins, diag));
	if (!from->has_other_runs && !is_partial && n_twins == 0)
		return 0;
	TRY(store_env_id(reader->store, name->env, &range.env, diag));
	TRY(store_test_id(reader->store, name->test, name->way, &range.first_test, diag));
	range.last_test = range.first_test;
	for (size_t i = 0; i <= n_twins && range.first_test != 0; i++) {
		range.revision = i < n_twins ? reader->twins.items[i] : revision;
		TRY(store_scan(reader->store, range, NULL, add_runs, &scan, diag));
	}

	/* The scan meets the value's own samples again, unless they have another test's name or env. */
	if (scan.found.count > 0)
		*ret = (struct spread){ MIN(ret->low, scan.found.low), MAX(ret->high, scan.found.high),
					MAX(ret->count, scan.found.count) };
	return 0;
}

void spread_reader_free(struct spread_reader *reader)
{
	array_free(&reader->twins);
}
