/* ghc_notes.c: keeps the store and one of GHC's notes in step. The samples of one side are counted into a
 * bag, and those of the other side that cannot be taken out of it are the ones to copy. */
#include <string.h>

#include "format/ghc_notes.h"
#include "input/lines.h"
#include "store/batch.h"
#include "sync/exchange.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/text.h"

/* The samples that one side has, each as often as it has it. */
struct bag {
	struct keyset samples;
	ARRAY(size_t) counts; /* indexed like samples */
};

struct transfer {
	struct bag bag;
	const char *counter; /* of the runs that are taken */
	uint64_t id;
	int64_t time_ms;
	struct store *store;
	struct batch *batch; /* open once there is something to take */
	FILE *out;
	struct note_counts *counts;
};

static void transfer_free(struct transfer *transfer)
{
	keyset_free(&transfer->bag.samples);
	array_free(&transfer->bag.counts);
	batch_freep(&transfer->batch);
}

/* Gives the place where the bag counts this sample. */
static size_t *bag_find(struct bag *bag, const struct run *run, const struct reading *reading,
			quantity sample)
{
	char number[NUMBER_TEXT_MAX];
	AUTO_FREE char *key = text_printf("%s\t%s\t%s\t%s\t%s", run->env, run->test, run->way,
					  reading->metric, number_format(number, sample));
	size_t index = 0;
	if (keyset_add(&bag->samples, key, &index))
		ARRAY_PUSH(&bag->counts, 0);
	return &bag->counts.items[index];
}

static int put_in_bag(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct transfer *transfer = context;
	for (size_t i = 0; i < run->n_readings; i++)
		for (size_t j = 0; j < run->readings[i].n_samples; j++)
			++*bag_find(&transfer->bag, run, &run->readings[i], run->readings[i].samples[j]);
	return 0;
}

/* Takes the one sample of piece out of the bag, and returns whether it was there. */
static bool take_from_bag(struct bag *bag, const struct run *piece)
{
	size_t *count = bag_find(bag, piece, piece->readings, piece->readings->samples[0]);
	if (*count == 0)
		return false;
	--*count;
	return true;
}

/* Returns how many lines were skipped. */
static int read_note(const char *ref, const char *commit, struct note_text text, const struct run_sink *sink,
		     struct diag *diag)
{
	if (text.size == 0)
		return 0;
	AUTO_FREE char *name = text_printf("%s, note of %.*s", ref, GIT_SHORT_LENGTH, commit);
	AUTO_FCLOSE FILE *in = open_bytes(text.bytes, text.size);
	struct ghc_notes_input input = {
		.in = in,
		.name = name,
		.revision = { .commit = commit },
		.style = numeral_style_named("point"),
		.from_git = true,
	};
	return ghc_notes_read(&input, sink, diag);
}

static int count_stored_run(void *context, const struct run *run, struct diag *diag)
{
	struct transfer *transfer = context;
	if (run->failed || (run_is_from_ghc(run) && !text_equal(run->counter, transfer->counter)))
		return 0;
	/* A line has no time, and must not displace a measurement as the actual value. */
	if (!run_is_from_ghc(run) && run->time_ms <= transfer->time_ms)
		transfer->time_ms = run->time_ms > 1 ? run->time_ms - 1 : -1;
	return put_in_bag(transfer, run, diag);
}

static int take_line(void *context, const struct run *line, struct diag *diag)
{
	struct transfer *transfer = context;
	if (take_from_bag(&transfer->bag, line))
		return 0;

	struct run piece = *line;
	piece.id = transfer->id;
	piece.time_ms = transfer->time_ms;
	piece.counter = transfer->counter;
	if (!transfer->batch)
		TRY(batch_open(transfer->store, &transfer->batch, diag));
	return batch_add(transfer->batch, &piece, diag);
}

int ghc_note_take(struct store *store, const struct notes_ref *ref, const struct git_note *note,
		  struct note_text text, struct note_counts *counts, struct diag *diag)
{
	AUTO(transfer_free)
	struct transfer transfer = {
		.counter = channels[ref->channel].counter,
		.id = hash_text(hash_text(HASH_START, ref->name), note->blob) | 1,
		.time_ms = clock_unix_ms(),
		.store = store,
	};
	struct run_filter filter = { .commit = note->commit, .unmodified_only = true };
	TRY(store_each_run(store, &filter, &(struct run_sink){ count_stored_run, &transfer }, diag));

	int skipped =
		read_note(ref->name, note->commit, text, &(struct run_sink){ take_line, &transfer }, diag);
	TRY(skipped);
	counts->skipped_lines += skipped;

	struct batch_totals totals = { 0 };
	if (transfer.batch)
		TRY(batch_commit(transfer.batch, NULL, &totals, diag));
	counts->runs += totals.runs;
	return 0;
}

/* Whether a line would give the name back as it is; if not, its samples would come back as another series. */
static bool fits_a_line(const char *name)
{
	return !strpbrk(name, "\t\r\n") && !strchr(" \"", name[0]) && !text_ends_with(name, " ") &&
	       text_is_utf8(name);
}

static int write_missing(void *context, const struct run *run, struct diag *diag)
{
	struct transfer *transfer = context;
	bool wrote = false;
	if (run->failed || run_is_from_ghc(run))
		return 0;

	for (size_t i = 0; i < run->n_readings; i++) {
		struct reading one = { .metric = run->readings[i].metric, .n_samples = 1 };
		struct run piece = *run;
		piece.readings = &one;
		piece.n_readings = 1;
		if (!fits_a_line(run->env) || !fits_a_line(run->test) || !fits_a_line(run->way) ||
		    !fits_a_line(one.metric)) {
			diag_warn(NULL,
				  "%s of '%s' is left out of GHC's note, whose lines cannot hold the name",
				  one.metric, run->test);
			continue;
		}
		for (size_t j = 0; j < run->readings[i].n_samples; j++) {
			one.samples = &run->readings[i].samples[j];
			if (take_from_bag(&transfer->bag, &piece))
				continue;
			TRY(ghc_notes_write(transfer->out, &piece, diag));
			wrote = true;
		}
	}
	transfer->counts->runs += wrote;
	return 0;
}

int ghc_note_extend(struct store *store, const char *commit, struct note_text old, FILE *out,
		    struct note_counts *counts, struct diag *diag)
{
	AUTO(transfer_free) struct transfer transfer = { .out = out, .counts = counts };
	TRY(read_note("GHC's notes", commit, old, &(struct run_sink){ put_in_bag, &transfer }, diag));

	fwrite(old.bytes, 1, old.size, out);
	if (old.size > 0 && old.bytes[old.size - 1] != '\n')
		fputc('\n', out);
	struct run_filter filter = { .commit = commit, .unmodified_only = true };
	return store_each_run(store, &filter, &(struct run_sink){ write_missing, &transfer }, diag);
}
