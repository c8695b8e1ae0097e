/* add.c: adds one run. Its names are looked up or added first, and the run then becomes one row that refers
 * to them, with all its samples in a blob. */
#include "store/add.h"

#include <math.h>

#include "store/query.h"
#include "store/samples.h"
#include "store/scan.h"

static int check_reading(const struct run *run, const struct reading *reading, struct diag *diag)
{
	TRY(name_check("metric", reading->metric, diag));
	if (reading_has_samples(reading) != (reading->n_samples > 0))
		return diag_fail(diag, -EINVAL, NULL, "metric '%s' of test '%s' is %s, yet has %zu samples",
				 reading->metric, run->test, reading_state_name(reading->state),
				 reading->n_samples);

	for (size_t i = 0; i < reading->n_samples; i++)
		if (!isfinite((double)reading->samples[i]))
			return diag_fail(diag, -EINVAL, NULL,
					 "metric '%s' of test '%s' is not a finite number", reading->metric,
					 run->test);
	return 0;
}

int add_check(const struct run *run, struct diag *diag)
{
	TRY(name_check("commit", run->revision.commit, diag));
	TRY(name_check("env", run->env, diag));
	TRY(name_check("test name", run->test, diag));
	TRY(name_check("way", run->way, diag));
	for (size_t i = 0; i < run->n_readings; i++)
		TRY(check_reading(run, &run->readings[i], diag));
	return 0;
}

static int check_distinct_metrics(const struct run *run, struct diag *diag)
{
	AUTO_KEYSET struct keyset metrics = { 0 };
	for (size_t i = 0; i < run->n_readings; i++)
		if (!keyset_add(&metrics, run->readings[i].metric, NULL))
			return diag_fail(diag, -EINVAL, NULL, "a run of test '%s' has metric '%s' twice",
					 run->test, run->readings[i].metric);
	return 0;
}

int add_names(struct store *store, const struct run *run, struct run_names *ret, struct diag *diag)
{
	const struct revision *revision = &run->revision;
	const struct machine *machine = &run->machine;

	*ret = (struct run_names){ 0 };
	TRY(names_add(store, NAMES_REVISION, WORDS(revision->commit, revision->changes, revision->tree),
		      &ret->revision, diag));
	TRY(names_add(store, NAMES_ENV, WORDS(run->env), &ret->env, diag));
	TRY(names_add(store, NAMES_TEST, WORDS(run->test, run->way), &ret->test, diag));
	TRY(names_add(store, NAMES_MACHINE, WORDS(machine->cpu, machine->kernel, machine->conditions),
		      &ret->machine, diag));
	return run->command ? names_add(store, NAMES_COMMAND, WORDS(run->command), &ret->command, diag) : 0;
}

int add_make_newest(struct store *store, int64_t revision, int64_t *time_ms, struct diag *diag)
{
	int64_t newest_ms = 0;
	TRY(query_integer(store, QUERY_NEWEST_TIME, WITH(INTEGER(revision)), &newest_ms, diag));
	if (*time_ms <= newest_ms)
		*time_ms = newest_ms + (newest_ms < INT64_MAX);
	return 0;
}

int add_row(struct store *store, const struct run_names *names, const struct run *run, struct diag *diag)
{
	int64_t shape = 0;
	TRY(names_add_shape(store, run, &shape, diag));

	size_t n_samples = 0;
	for (size_t i = 0; i < run->n_readings; i++)
		n_samples += run->readings[i].n_samples;
	AUTO_FREE uint8_t *bytes = memory_resize(NULL, n_samples + 1, SAMPLE_MAX_BYTES);
	size_t size = samples_encode(run->readings, run->n_readings, bytes);

	TRY(query_run(store, QUERY_ADD_RUN,
		      WITH(INTEGER(names->revision), INTEGER(names->env), INTEGER(names->test),
			   INTEGER(run->id), INTEGER(run->time_ms), INTEGER(run->attempt),
			   INTEGER(run->status), INTEGER(run->failed), INTEGER(shape),
			   INTEGER(names->machine), INTEGER(names->command), BLOB(bytes, size)),
		      diag));
	return sqlite3_changes(store->db);
}

static int add_whole(struct store *store, struct run run, enum store_timing timing, struct diag *diag)
{
	struct run_names names;
	TRY(add_names(store, &run, &names, diag));
	if (timing == STORE_AS_NEWEST)
		TRY(add_make_newest(store, names.revision, &run.time_ms, diag));

	int added = add_row(store, &names, &run, diag);
	if (added > 0)
		TRY(query_run(store, QUERY_RAISE_NEWEST_TIME,
			      WITH(INTEGER(names.revision), INTEGER(run.time_ms)), diag));
	return added;
}

int store_add(struct store *store, const struct run *run, enum store_timing timing, struct diag *diag)
{
	TRY(add_check(run, diag));
	TRY(check_distinct_metrics(run, diag));
	TRY(store_begin(store, diag));
	return store_end(store, add_whole(store, *run, timing, diag), diag);
}

int store_amend_conditions(struct store *store, const struct run *run, struct diag *diag)
{
	struct run_names names;
	TRY(add_names(store, run, &names, diag));
	return query_run(store, QUERY_SET_MACHINE_OF_RUN,
			 WITH(INTEGER(names.revision), INTEGER(names.env), INTEGER(names.test),
			      INTEGER(run->id), INTEGER(names.machine)),
			 diag);
}
