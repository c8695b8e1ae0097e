/* batch.c: pieces become fixed-size records of one sample each. Sorting those brings a run's records
 * together, and puts the runs in the order of the table's key, in which SQLite inserts fastest. */
#include "store/batch.h"

#include <string.h>
#include <sys/param.h>

#include "model/unit.h"
#include "store/parts.h"
#include "store/query.h"
#include "store/samples.h"
#include "store/sorter.h"
#include "util/clock.h"
#include "util/hash.h"

enum {
	CHUNK_RECORDS = 1 << 16,
	PROGRESS_EVERY = 1 << 12
};

/* Ids are narrowed, to keep the temporary file small. */
struct record {
	uint32_t revision, env, test;
	uint32_t reading; /* 0 for a piece without readings */
	uint64_t id;
	uint64_t source : 24;
	uint64_t serial : 40; /* the order of arrival */
	int64_t time_ms;
	uint32_t machine, command;
	uint32_t counter; /* 0 for none, else one more than its place in the batch's counters */
	int32_t status, attempt;
	bool failed;
	uint8_t sample[SAMPLE_MAX_BYTES];
};

/* One metric of the run that is being put together. */
struct column {
	struct reading reading;
	ARRAY(quantity) samples;
};

struct batch {
	struct store *store;
	struct sorter sorter;
	struct keyset counters;
	struct batch_totals totals;
	struct parts parts;
	uint32_t source;
	const struct record *next; /* from the sorter */
	bool committed;

	int64_t next_ms; /* for the next revision that has runs without a time */

	/* Of the revision whose runs are being stored. */
	int64_t now_ms;    /* for runs without a time; 0 until there is one */
	int64_t newest_ms; /* of the runs added; INT64_MIN before the first */

	/* Of the run that is being put together. */
	struct record first;
	uint64_t digest;   /* its id, if it came without one */
	struct part *part; /* the last one taken; NULL before the first */
	struct keyset metrics;
	ARRAY(struct column) columns; /* beside metrics; those past its count are spare */
	ARRAY(struct reading) readings;
};

#define ORDER_BY(a, b, field)                                    \
	do {                                                     \
		if ((a)->field != (b)->field)                    \
			return (a)->field < (b)->field ? -1 : 1; \
	} while (0)

static int compare_runs(const struct record *a, const struct record *b)
{
	ORDER_BY(a, b, revision);
	ORDER_BY(a, b, env);
	ORDER_BY(a, b, test);
	ORDER_BY(a, b, id);
	return 0;
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;
	return compare_runs(a, b) ?: (a->serial > b->serial) - (a->serial < b->serial);
}

int batch_open(struct store *store, struct batch **ret, struct diag *diag)
{
	AUTO_BATCH struct batch *batch = memory_alloc(1, sizeof(*batch));
	batch->store = store;
	batch->sorter = (struct sorter){ sizeof(struct record), CHUNK_RECORDS, compare_records, store->path };

	TRY(query_run(store, QUERY_WIDEN_CACHE, NULL, diag));
	TRY(store_begin(store, diag));
	*ret = TAKE(batch);
	return 0;
}

void batch_next_source(struct batch *batch)
{
	batch->source++;
}

/* Call it right after adding the record's names. Run ids rest on this, so it never changes. */
static uint64_t hash_record(const struct batch *batch, const struct record *record)
{
	const struct names *names = &batch->store->names;
	uint64_t parts[] = {
		names_last_hash(names, NAMES_ENV),
		names_last_hash(names, NAMES_TEST),
		record->reading ? names_last_hash(names, NAMES_READING) : 0,
		hash_bytes(HASH_START, record->sample, sizeof(record->sample)),
		record->counter ? hash_text(HASH_START, batch->counters.keys.items[record->counter - 1].bytes)
				: 0,
		(uint64_t)record->attempt << 32 | (uint32_t)record->status << 1 | record->failed,
	};

	/* Hashes are summed, so every bit of each must depend on every part. */
	uint64_t hash = 0;
	for (size_t i = 0; i < LENGTH(parts); i++) {
		hash = (hash ^ parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

static int add_record(struct batch *batch, struct record *record, struct diag *diag)
{
	if (record->id == 0) {
		struct part *part = NULL;
		parts_find(&batch->parts, record->revision, batch->source, &part);
		part->digest += hash_record(batch, record);
	}
	record->source = batch->source;
	record->serial = batch->sorter.total;
	return sorter_add(&batch->sorter, record, diag);
}

int batch_add(struct batch *batch, const struct run *piece, struct diag *diag)
{
	struct run_names names;
	size_t counter = 0;
	TRY(add_check(piece, diag));
	TRY(add_names(batch->store, piece, &names, diag));
	if (piece->counter)
		keyset_add(&batch->counters, piece->counter, &counter);

	struct record record = {
		.revision = names.revision,
		.env = names.env,
		.test = names.test,
		.id = piece->id,
		.time_ms = piece->time_ms,
		.machine = names.machine,
		.command = names.command,
		.counter = piece->counter ? counter + 1 : 0,
		.status = piece->status,
		.attempt = piece->attempt,
		.failed = piece->failed,
	};
	for (size_t r = 0; r < piece->n_readings; r++) {
		const struct reading *reading = &piece->readings[r];
		int64_t id = 0;
		TRY(names_add_reading(batch->store, reading, &id, diag));
		record.reading = id;
		for (size_t i = 0; i < (reading->n_samples ?: 1); i++) {
			memset(record.sample, 0, sizeof(record.sample));
			if (reading->n_samples > 0)
				sample_encode(reading->samples[i], record.sample);
			TRY(add_record(batch, &record, diag));
		}
	}
	return piece->n_readings == 0 ? add_record(batch, &record, diag) : 0;
}

static int refuse_mixture(struct batch *batch, const struct reading *first, const struct reading *later,
			  struct diag *diag)
{
	const char *const *test = NULL;
	TRY(names_load(batch->store, NAMES_TEST, batch->first.test, &test, diag));
	if (first->user_only != later->user_only)
		return diag_fail(diag, -EINVAL, NULL,
				 "only some samples of metric '%s' of test '%s' are of user space alone",
				 first->metric, test[0]);
	return diag_fail(diag, -EINVAL, "give each metric one kind of unit",
			 "metric '%s' of test '%s' is given in both '%s' and '%s'", first->metric, test[0],
			 first->unit, later->unit);
}

static void find_column(struct batch *batch, const struct reading *reading, struct column **ret)
{
	size_t index = 0;
	bool is_new = keyset_add(&batch->metrics, reading->metric, &index);
	if (index == batch->columns.count)
		ARRAY_PUSH(&batch->columns, (struct column){ 0 });

	*ret = &batch->columns.items[index];
	if (is_new) {
		(*ret)->reading = *reading;
		(*ret)->samples.count = 0;
	}
}

static int gather(struct batch *batch, const struct record *record, struct diag *diag)
{
	struct reading reading;
	struct column *column = NULL;

	/* Whichever piece came first, a sample of a failed command must not pass for a good one. */
	if (record->failed && !batch->first.failed) {
		batch->first.failed = true;
		batch->first.status = record->status;
	}
	batch->first.counter = batch->first.counter ?: record->counter;
	if (record->reading == 0)
		return 0;
	TRY(names_load_reading(batch->store, record->reading, &reading, diag));
	find_column(batch, &reading, &column);
	if (!reading_has_samples(&reading))
		return 0;

	struct reading *whole = &column->reading;
	if (column->samples.count == 0)
		*whole = reading;
	if (reading.state == READING_SCALED)
		whole->state = READING_SCALED;
	whole->unit = whole->unit ?: reading.unit;

	quantity value = 0;
	sample_decode(record->sample, sizeof(record->sample), &value);
	if (whole->user_only != reading.user_only || !unit_convert(&value, reading.unit, whole->unit))
		return refuse_mixture(batch, whole, &reading, diag);
	ARRAY_PUSH(&column->samples, value);
	return 0;
}

static int store_gathered(struct batch *batch, struct diag *diag)
{
	const struct record *first = &batch->first;
	uint64_t n_samples = 0;

	batch->readings.count = 0;
	for (size_t i = 0; i < batch->metrics.keys.count; i++) {
		struct column *column = &batch->columns.items[i];
		column->reading.samples = column->samples.items;
		column->reading.n_samples = column->samples.count;
		n_samples += column->samples.count;
		ARRAY_PUSH(&batch->readings, column->reading);
	}
	keyset_free(&batch->metrics);
	if (!first->time_ms && !batch->now_ms) {
		batch->now_ms = batch->next_ms++;
		TRY(add_make_newest(batch->store, first->revision, &batch->now_ms, diag));
	}

	struct run_names names = { first->revision, first->env, first->test, first->machine, first->command };
	struct run run = {
		.id = first->id ?: batch->digest ?: 1,
		.time_ms = first->time_ms ?: batch->now_ms,
		.status = first->status,
		.failed = first->failed,
		.attempt = first->attempt,
		.counter = first->counter ? batch->counters.keys.items[first->counter - 1].bytes : NULL,
		.readings = batch->readings.items,
		.n_readings = batch->readings.count,
	};
	int added = add_row(batch->store, &names, &run, diag);
	TRY(added);
	if (!added) {
		batch->totals.known_runs++;
		return 0;
	}
	batch->totals.runs++;
	batch->totals.samples += n_samples;
	if (run.time_ms > batch->newest_ms)
		batch->newest_ms = run.time_ms;
	return 0;
}

/* Moves on to the next record, or to NULL. */
static int advance(struct batch *batch, struct progress *progress, struct diag *diag)
{
	const void *record = NULL;
	TRY(sorter_take(&batch->sorter, &record, diag));
	batch->next = record;
	if (progress && batch->sorter.n_taken % PROGRESS_EVERY == 0)
		progress_show(progress, batch->sorter.n_taken, batch->sorter.total, "storing");
	return 0;
}

/* Returns whether the next record, which is its source's first of this run, and the rest of them belong in
 * it. */
static int take_source(struct batch *batch, struct diag *diag)
{
	const struct record *record = batch->next;
	if (record->id != 0)
		return record->source == batch->first.source;

	struct part *part = NULL;
	struct run_names names = { record->revision, record->env, record->test };
	parts_find(&batch->parts, record->revision, record->source, &part);
	int known = part_is_known(batch->store, part, &names, diag);
	if (known != 0)
		return known < 0 ? known : false;

	if (batch->part)
		batch->part->shared = part->shared = true;
	else
		batch->first = *record;
	batch->part = part;
	batch->digest += part->digest;
	return true;
}

/* Stores the run of the next record. */
static int store_run(struct batch *batch, struct progress *progress, struct diag *diag)
{
	int64_t source = -1;
	int taken = false;

	batch->first = *batch->next;
	batch->part = NULL;
	batch->digest = 0;
	while (batch->next && compare_runs(&batch->first, batch->next) == 0) {
		if (batch->next->source != source)
			TRY(taken = take_source(batch, diag));
		source = batch->next->source;
		if (taken)
			TRY(gather(batch, batch->next, diag));
		TRY(advance(batch, progress, diag));
	}
	if (batch->first.id != 0 || batch->part)
		return store_gathered(batch, diag);
	batch->totals.known_runs++;
	return 0;
}

/* Stores all the runs of the next record's revision. */
static int store_revision(struct batch *batch, struct progress *progress, struct diag *diag)
{
	uint32_t revision = batch->next->revision;
	uint64_t runs_before = batch->totals.runs;

	batch->newest_ms = INT64_MIN;
	batch->now_ms = 0;
	while (batch->next && batch->next->revision == revision)
		TRY(store_run(batch, progress, diag));
	if (batch->totals.runs == runs_before)
		return 0;
	return query_run(batch->store, QUERY_RAISE_NEWEST_TIME,
			 WITH(INTEGER(revision), INTEGER(batch->newest_ms)), diag);
}

/* Outside git, only time orders the labels. So each revision gets a millisecond of its own, in the order of
 * the file: after what the store has and, as far as that allows, not after now. */
static int choose_first_time(struct batch *batch, struct diag *diag)
{
	int64_t now_ms = clock_unix_ms();
	int64_t taken_ms = 0;
	int64_t most_revisions = (int64_t)batch->parts.items.count ?: 1;

	if (most_revisions > 1)
		TRY(query_integer(batch->store, QUERY_NEWEST_TIME_UNTIL, WITH(INTEGER(now_ms)), &taken_ms,
				  diag));
	batch->next_ms = MAX(now_ms - most_revisions, taken_ms) + 1;
	return 0;
}

int batch_commit(struct batch *batch, struct progress *progress, struct batch_totals *ret, struct diag *diag)
{
	TRY(choose_first_time(batch, diag));
	TRY(advance(batch, progress, diag));
	while (batch->next)
		TRY(store_revision(batch, progress, diag));
	TRY(parts_remember(batch->store, &batch->parts, diag));
	TRY(store_commit(batch->store, diag));
	batch->committed = true;
	*ret = batch->totals;
	return 0;
}

void batch_free(struct batch *batch)
{
	if (!batch->committed)
		store_rollback(batch->store);
	sorter_free(&batch->sorter);
	keyset_free(&batch->counters);
	parts_free(&batch->parts);
	keyset_free(&batch->metrics);
	ARRAY_FOREACH(column, &batch->columns)
		array_free(&column->samples);
	array_free(&batch->columns);
	array_free(&batch->readings);
	free(batch);
}
