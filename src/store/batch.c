/* batch.c: puts runs together from pieces. The samples wait in a temporary table, in bundles. SQLite sorts
 * those, which brings the samples of each run together, and the runs are then stored one by one.
 *
 * Pieces without an id need one that is the same whenever they are imported again. What one file holds of
 * them for one revision is called a part, and its digest is the sum of its samples' hashes, in whatever
 * order. A run's id is the sum of the digests of its parts. So a part that made runs by itself is known by
 * their id, and only one that shared a run with another part needs a memo. */
#include "store/batch.h"

#include <endian.h>
#include <libgen.h>
#include <string.h>
#include <sys/param.h>

#include "model/unit.h"
#include "store/add.h"
#include "store/query.h"
#include "store/samples.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/text.h"

enum {
	BUNDLE_MAX_SAMPLES = 64,
	BUNDLES_PER_PROGRESS = 1 << 12,
	TEMPORARY_FOLDER_MAX_BYTES = 480 /* with a name, SQLite can open no longer path */
};

/* A piece without its readings. Ids are narrowed, to keep the temporary table small. It has no padding, so
 * that two can be compared as bytes, and sorting those bytes orders them by the first three fields. */
struct piece_head {
	uint64_t id;
	uint32_t env;
	uint32_t serial; /* the bundle's number, big-endian */
	uint32_t revision, test, machine, command;
	int64_t time_ms;
	int32_t status, attempt;
	uint32_t counter; /* 0 for none, else one more than its place in the batch's counters */
	uint32_t source : 31, failed : 1;
};

struct bundled_sample {
	uint32_t reading; /* 0 for a piece without readings */
	uint8_t value[SAMPLE_MAX_BYTES];
} __attribute__((packed));

/* Samples that came one after the other, from pieces that differ in nothing else. */
struct bundle {
	struct piece_head head;
	uint8_t count;
	struct bundled_sample samples[BUNDLE_MAX_SAMPLES];
};

struct part {
	uint64_t digest;
	uint32_t revision;
	bool asked, known; /* whether the store had it before this batch */
	bool shared;       /* it has a run in common with another part */
};

typedef ARRAY(quantity) quantity_list;

/* The run that is being put together. */
struct assembly {
	struct piece_head head; /* the first that was taken */
	uint64_t digest;        /* its id, if it came without one */
	struct part *part;      /* the last that was taken; NULL before the first */
	struct keyset metrics;
	ARRAY(struct reading) readings; /* indexed like metrics */
	ARRAY(quantity_list) samples;   /* the same, followed by spare lists */
};

struct batch {
	struct store *store;
	char *folder; /* the store's */
	struct keyset counters;
	struct keyset part_keys;  /* revision and source */
	ARRAY(struct part) parts; /* indexed like part_keys */
	uint32_t source;
	uint32_t n_bundles, n_taken;
	struct bundle bundle; /* the one being filled, or later the next to take; none if its count is 0 */

	sqlite3_stmt *sorted;
	struct progress *progress;
	struct assembly assembly;
	int64_t next_ms;   /* for the next revision that has runs without a time */
	int64_t now_ms;    /* for such runs of the revision in hand; 0 until there is one */
	int64_t newest_ms; /* of the runs that were added to that revision */
	struct batch_totals totals;
	bool committed;
};

int batch_open(struct store *store, struct batch **ret, struct diag *diag)
{
	AUTO_BATCH struct batch *batch = memory_alloc(1, sizeof(*batch));
	batch->store = store;

	/* SQLite's temporary files go beside the store, as /tmp may be small, or held in memory. */
	batch->folder = text_copy(sqlite3_db_filename(store->db, "main"));
	if (strlen(dirname(batch->folder)) <= TEMPORARY_FOLDER_MAX_BYTES)
		sqlite3_temp_directory = batch->folder;
	TRY(query_script(store, query_texts[QUERY_PREPARE_BUNDLES], diag));
	TRY(store_begin(store, diag));
	*ret = TAKE(batch);
	return 0;
}

void batch_next_source(struct batch *batch)
{
	batch->source++;
}

/* Adds the part if it is new. The result lasts until another is added. */
static struct part *find_part(struct batch *batch, const struct piece_head *head)
{
	uint32_t key[] = { head->revision, head->source };
	size_t index;
	if (keyset_add_bytes(&batch->part_keys, key, sizeof(key), &index))
		ARRAY_PUSH(&batch->parts, (struct part){ .revision = head->revision });
	return &batch->parts.items[index];
}

static const char *counter_of(const struct batch *batch, const struct piece_head *head)
{
	return head->counter ? batch->counters.keys.items[head->counter - 1].bytes : NULL;
}

/* Call it right after adding the sample's names. Run ids rest on this, so it never changes. */
static uint64_t hash_sample(const struct batch *batch, const struct piece_head *head,
			    const struct bundled_sample *sample)
{
	const struct store_names *names = &batch->store->names;
	uint64_t terms[] = {
		names_last_hash(names, NAMES_ENV),
		names_last_hash(names, NAMES_TEST),
		sample->reading ? names_last_hash(names, NAMES_READING) : 0,
		hash_bytes(HASH_START, sample->value, sizeof(sample->value)),
		head->counter ? hash_text(HASH_START, counter_of(batch, head)) : 0,
		(uint64_t)head->attempt << 32 | (uint32_t)head->status << 1 | head->failed,
	};

	/* Hashes are summed, so every bit of each must depend on every term. */
	uint64_t hash = 0;
	for (size_t i = 0; i < LENGTH(terms); i++) {
		hash = (hash ^ terms[i]) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

static int close_bundle(struct batch *batch, struct diag *diag)
{
	struct bundle *bundle = &batch->bundle;
	if (bundle->count == 0)
		return 0;
	if (batch->n_bundles == UINT32_MAX)
		return diag_fail(diag, -EFBIG, "split the input", "too many rows to sort at once");

	size_t size = (char *)&bundle->samples[bundle->count] - (char *)bundle;
	bundle->head.serial = htobe32(batch->n_bundles++);
	TRY(query_run(
		batch->store, QUERY_ADD_BUNDLE,
		WITH(INTEGER((uint64_t)bundle->head.revision << 32 | bundle->head.test), BLOB(bundle, size)),
		diag));
	bundle->count = 0;
	return 0;
}

static int add_sample(struct batch *batch, const struct piece_head *head, struct bundled_sample sample,
		      struct diag *diag)
{
	struct bundle *bundle = &batch->bundle;
	if (head->id == 0)
		find_part(batch, head)->digest += hash_sample(batch, head, &sample);
	if (bundle->count == BUNDLE_MAX_SAMPLES || memcmp(&bundle->head, head, sizeof(*head)) != 0)
		TRY(close_bundle(batch, diag));
	bundle->head = *head;
	bundle->samples[bundle->count++] = sample;
	return 0;
}

int batch_add(struct batch *batch, const struct run *piece, struct diag *diag)
{
	struct run_names names;
	size_t counter = 0;
	TRY(add_check(piece, diag));
	TRY(add_names(batch->store, piece, &names, diag));
	if (piece->counter)
		keyset_add(&batch->counters, piece->counter, &counter);

	struct piece_head head = {
		.id = piece->id,
		.env = names.env,
		.revision = names.revision,
		.test = names.test,
		.machine = names.machine,
		.command = names.command,
		.time_ms = piece->time_ms,
		.status = piece->status,
		.attempt = piece->attempt,
		.counter = piece->counter ? counter + 1 : 0,
		.source = batch->source,
		.failed = piece->failed,
	};
	for (size_t r = 0; r < piece->n_readings; r++) {
		const struct reading *reading = &piece->readings[r];
		int64_t id = 0;
		TRY(names_add_reading(batch->store, reading, &id, diag));
		for (size_t i = 0; i < (reading->n_samples ?: 1); i++) {
			struct bundled_sample sample = { .reading = id };
			if (reading->n_samples > 0)
				sample_encode(reading->samples[i], sample.value);
			TRY(add_sample(batch, &head, sample, diag));
		}
	}
	return piece->n_readings == 0 ? add_sample(batch, &head, (struct bundled_sample){ 0 }, diag) : 0;
}

/* Moves on to the next bundle in sorted order, or to none. */
static int next_bundle(struct batch *batch, struct diag *diag)
{
	batch->bundle.count = 0;
	int more = query_next(batch->store, batch->sorted, diag);
	if (more <= 0)
		return more;
	memcpy(&batch->bundle, MEMORY_CHECK(sqlite3_column_blob(batch->sorted, 0)),
	       sqlite3_column_bytes(batch->sorted, 0));
	if (batch->progress && ++batch->n_taken % BUNDLES_PER_PROGRESS == 0)
		progress_show(batch->progress, batch->n_taken, batch->n_bundles, "storing");
	return 0;
}

static int refuse_mixture(struct batch *batch, const struct reading *first, const struct reading *later,
			  struct diag *diag)
{
	const char *const *test = NULL;
	TRY(names_load(batch->store, NAMES_TEST, batch->assembly.head.test, &test, diag));
	if (first->user_only != later->user_only)
		return diag_fail(diag, -EINVAL, NULL,
				 "only some samples of metric '%s' of test '%s' are of user space alone",
				 first->metric, test[0]);
	return diag_fail(diag, -EINVAL, "give each metric one kind of unit",
			 "metric '%s' of test '%s' is given in both '%s' and '%s'", first->metric, test[0],
			 first->unit, later->unit);
}

static int take_sample(struct batch *batch, const struct bundled_sample *sample, struct diag *diag)
{
	struct assembly *assembly = &batch->assembly;
	struct reading reading;
	size_t index;

	TRY(names_load_reading(batch->store, sample->reading, &reading, diag));
	if (keyset_add(&assembly->metrics, reading.metric, &index))
		ARRAY_PUSH(&assembly->readings, reading);
	if (index == assembly->samples.count)
		ARRAY_PUSH(&assembly->samples, (quantity_list){ 0 });
	if (!reading_has_samples(&reading))
		return 0;

	struct reading *whole = &assembly->readings.items[index];
	if (whole->n_samples == 0)
		*whole = reading;
	if (reading.state == READING_SCALED)
		whole->state = READING_SCALED;
	whole->unit = whole->unit ?: reading.unit;

	quantity value = 0;
	sample_decode(sample->value, sizeof(sample->value), &value);
	if (whole->user_only != reading.user_only || !unit_convert(&value, reading.unit, whole->unit))
		return refuse_mixture(batch, whole, &reading, diag);
	quantity_list *samples = &assembly->samples.items[index];
	samples->count = whole->n_samples++;
	ARRAY_PUSH(samples, value);
	whole->samples = samples->items;
	return 0;
}

static int take_bundle(struct batch *batch, struct diag *diag)
{
	const struct bundle *bundle = &batch->bundle;
	struct piece_head *head = &batch->assembly.head;

	/* Whichever piece came first, a sample of a failed command must not pass for a good one. */
	if (bundle->head.failed && !head->failed) {
		head->failed = true;
		head->status = bundle->head.status;
	}
	head->counter = head->counter ?: bundle->head.counter;
	for (size_t i = 0; i < bundle->count; i++)
		if (bundle->samples[i].reading != 0)
			TRY(take_sample(batch, &bundle->samples[i], diag));
	return 0;
}

/* The next bundle is the first that its source has for this run. Returns whether the run takes that
 * source's samples: not if an earlier source had the run's id, nor if they were imported before. */
static int admit_source(struct batch *batch, struct diag *diag)
{
	struct assembly *assembly = &batch->assembly;
	const struct piece_head *head = &batch->bundle.head;
	if (head->id != 0)
		return head->source == assembly->head.source;

	struct part *part = find_part(batch, head);
	int64_t known = part->known;
	if (!part->asked)
		TRY(query_integer(batch->store, QUERY_HAS_PART,
				  WITH(INTEGER(part->revision), INTEGER(part->digest), INTEGER(head->env),
				       INTEGER(head->test)),
				  &known, diag));
	part->asked = true;
	part->known = known;
	if (known)
		return false;

	if (assembly->part)
		assembly->part->shared = part->shared = true;
	else
		assembly->head = *head;
	assembly->part = part;
	assembly->digest += part->digest;
	return true;
}

/* Returns whether the run was new. */
static int store_assembly(struct batch *batch, struct diag *diag)
{
	const struct assembly *assembly = &batch->assembly;
	const struct piece_head *head = &assembly->head;
	if (!head->time_ms && !batch->now_ms) {
		batch->now_ms = batch->next_ms++;
		TRY(add_make_newest(batch->store, head->revision, &batch->now_ms, diag));
	}

	struct run_names names = { head->revision, head->env, head->test, head->machine, head->command };
	struct run run = {
		.id = head->id ?: assembly->digest ?: 1,
		.time_ms = head->time_ms ?: batch->now_ms,
		.status = head->status,
		.failed = head->failed,
		.attempt = head->attempt,
		.counter = counter_of(batch, head),
		.readings = assembly->readings.items,
		.n_readings = assembly->readings.count,
	};
	int added = add_row(batch->store, &names, &run, diag);
	if (added <= 0)
		return added;
	ARRAY_FOREACH(reading, &assembly->readings)
		batch->totals.samples += reading->n_samples;
	batch->newest_ms = MAX(batch->newest_ms, run.time_ms);
	return true;
}

static bool same_run(const struct piece_head *a, const struct piece_head *b)
{
	return a->revision == b->revision && a->env == b->env && a->test == b->test && a->id == b->id;
}

/* Stores the run of the next bundle, and returns whether it was new. */
static int store_run(struct batch *batch, struct diag *diag)
{
	struct assembly *assembly = &batch->assembly;
	const struct bundle *next = &batch->bundle;
	int64_t source = -1;
	int admitted = false;

	assembly->head = next->head;
	assembly->part = NULL;
	assembly->digest = 0;
	assembly->readings.count = 0;
	keyset_free(&assembly->metrics);
	while (next->count > 0 && same_run(&assembly->head, &next->head)) {
		if (next->head.source != source)
			TRY(admitted = admit_source(batch, diag));
		source = next->head.source;
		if (admitted)
			TRY(take_bundle(batch, diag));
		TRY(next_bundle(batch, diag));
	}
	return assembly->head.id != 0 || assembly->part ? store_assembly(batch, diag) : false;
}

/* Stores all the runs of the next bundle's revision. */
static int store_revision(struct batch *batch, struct diag *diag)
{
	uint32_t revision = batch->bundle.head.revision;
	uint64_t runs_before = batch->totals.runs;

	batch->newest_ms = INT64_MIN;
	batch->now_ms = 0;
	while (batch->bundle.count > 0 && batch->bundle.head.revision == revision) {
		int added = store_run(batch, diag);
		TRY(added);
		batch->totals.runs += added;
		batch->totals.known_runs += !added;
	}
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
	int64_t most_revisions = (int64_t)batch->parts.count ?: 1;

	if (most_revisions > 1)
		TRY(query_integer(batch->store, QUERY_NEWEST_TIME_UNTIL, WITH(INTEGER(now_ms)), &taken_ms,
				  diag));
	batch->next_ms = MAX(now_ms - most_revisions, taken_ms) + 1;
	return 0;
}

int batch_commit(struct batch *batch, struct progress *progress, struct batch_totals *ret, struct diag *diag)
{
	struct store *store = batch->store;
	batch->progress = progress;
	TRY(close_bundle(batch, diag));
	TRY(choose_first_time(batch, diag));

	/* The first bundle comes when all are sorted. A sort takes as much memory as the cache may, so that
	 * is widened only afterwards. */
	TRY(query_start(store, QUERY_SORTED_BUNDLES, NULL, &batch->sorted, diag));
	TRY(next_bundle(batch, diag));
	TRY(query_run(store, QUERY_WIDEN_CACHE, NULL, diag));
	while (batch->bundle.count > 0)
		TRY(store_revision(batch, diag));

	ARRAY_FOREACH(part, &batch->parts)
		if (part->shared)
			TRY(query_run(store, QUERY_ADD_PART,
				      WITH(INTEGER(part->revision), INTEGER(part->digest)), diag));
	TRY(store_commit(store, diag));
	batch->committed = true;
	*ret = batch->totals;
	return 0;
}

void batch_free(struct batch *batch)
{
	sqlite3_reset(batch->sorted);
	if (!batch->committed)
		store_rollback(batch->store);
	sqlite3_temp_directory = NULL;
	free(batch->folder);
	keyset_free(&batch->counters);
	keyset_free(&batch->part_keys);
	array_free(&batch->parts);
	keyset_free(&batch->assembly.metrics);
	array_free(&batch->assembly.readings);
	ARRAY_FOREACH(samples, &batch->assembly.samples)
		array_free(samples);
	array_free(&batch->assembly.samples);
	free(batch);
}
