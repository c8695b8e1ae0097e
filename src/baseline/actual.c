#include "baseline/actual.h"

#include <math.h>
#include <string.h>

#include "baseline/tally.h"
#include "model/unit.h"
#include "stats/basic.h"
#include "util/text.h"

enum phase {
	RUNNING,
	COMPILING,
	N_PHASES
};

/* One reading of one run. */
struct entry {
	const struct reading *reading;
	const struct stored_run *run;
};

typedef ARRAY(struct entry) entry_list;

struct test_state {
	struct store *store;
	struct comparison *comparison;
	struct series series;
	const struct stored_run *newest[N_PHASES];
};

static enum phase phase_of(const char *metric)
{
	return text_after_prefix(metric, PHASE_COMPILE "/") ? COMPILING : RUNNING;
}

bool actual_same_phase(const char *metric, const char *other)
{
	return phase_of(metric) == phase_of(other);
}

void comparison_keep_series(struct comparison *comparison, struct series *series)
{
	keyset_share(&comparison->strings, &series->env);
	keyset_share(&comparison->strings, &series->way);
	arena_keep(&comparison->arena, &series->test);
}

void comparison_keep_provenance(struct comparison *comparison, struct provenance *from)
{
	keyset_share(&comparison->strings, &from->counter);
	keyset_share(&comparison->strings, &from->cpu);
}

/* Lower ones give way to higher ones, however new they are. */
static int rank(const struct entry *entry)
{
	if (entry->reading->state == READING_UNAVAILABLE)
		return 0;
	return run_is_from_ci(entry->run->shape) ? 1 : 2;
}

/* By metric; and within one, the entry that counts comes last. */
static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return strcmp(a->reading->metric, b->reading->metric) ?: rank(a) - rank(b) ?: (a->run > b->run) - (a->run < b->run);
}

static void list_entries(const struct test_runs *test, struct test_state *state, entry_list *entries)
{
	/* A run that failed before it counted anything must still show as a series. */
	static const struct reading placeholder = { PHASE_RUN "/wall-time", UNIT_NS, READING_UNMEASURED };

	for (const struct stored_run *run = test->runs; run < test->runs + test->count; run++) {
		bool has_series = false;
		for (size_t i = 0; i < run->shape->n_readings; i++) {
			ARRAY_PUSH(entries, ((struct entry){ &run->readings[i], run }));
			state->newest[phase_of(run->readings[i].metric)] = run;
			has_series |= run->readings[i].state != READING_UNAVAILABLE;
		}
		if (run->failed && !has_series) {
			ARRAY_PUSH(entries, ((struct entry){ &placeholder, run }));
			state->newest[RUNNING] = run;
		}
	}
	ARRAY_SORT(entries, compare_entries);
}

static void note_unavailable(struct comparison *comparison, const struct reading *reading)
{
	struct unavailable event = { reading->metric, reading->why };
	keyset_share(&comparison->strings, &event.metric);
	ARRAY_FOREACH(known, &comparison->unavailable)
		if (known->metric == event.metric)
			return;
	keyset_share(&comparison->strings, &event.why);
	ARRAY_PUSH(&comparison->unavailable, event);
}

static bool can_pool(const struct entry *entry, const struct pair *pair)
{
	quantity trial = 1;
	return !entry->run->failed && entry->reading->n_samples > 0 &&
	       entry->reading->user_only == pair->user_only &&
	       unit_convert(&trial, entry->reading->unit, pair->unit);
}

/* Halfway between a regression and a lucky retry could be inside the window, so the number of attempts is
 * made odd. The first is the one to leave out: it was retried for being extreme. */
static void settle_value(struct actual *actual, struct arena *arena)
{
	size_t skipped = actual->n_attempts % 2 == 0, count = actual->n_attempts - skipped;
	quantity *sorted = arena_copy(arena, actual->attempts + skipped, count, sizeof(*sorted));
	actual->value = stats_median(sorted, count);
}

/* Takes the samples of last and, if that is a retry, of the attempts before it. */
static void pool_attempts(const struct entry *first, const struct entry *last, struct arena *arena,
			  struct pair *pair)
{
	const struct entry *start = last;
	size_t most_samples = last->reading->n_samples;
	while (start > first && start->run->attempt > 0 && rank(start - 1) == rank(last))
		most_samples += (--start)->reading->n_samples;

	struct actual *actual = &pair->actual;
	quantity *samples = arena_alloc(arena, most_samples, sizeof(*samples));
	quantity *attempts = arena_alloc(arena, last - start + 1, sizeof(*attempts));
	actual->samples = samples;
	actual->attempts = attempts;
	actual->from.whole = true;

	for (const struct entry *entry = start; entry <= last; entry++) {
		const struct reading *reading = entry->reading;
		if (!can_pool(entry, pair))
			continue;
		for (size_t i = 0; i < reading->n_samples; i++) {
			samples[i] = reading->samples[i];
			unit_convert(&samples[i], reading->unit, pair->unit);
			actual->from.whole &= number_is_whole(samples[i]);
		}
		attempts[actual->n_attempts++] = stats_median(samples, reading->n_samples);
		samples += reading->n_samples;
		actual->from.n_samples += reading->n_samples;
		actual->from.scaled |= reading->state == READING_SCALED;
	}
	settle_value(actual, arena);
}

static int describe_run(struct test_state *state, const struct stored_run *run, struct actual *actual,
			struct diag *diag)
{
	struct machine machine;
	TRY(store_name_machine(state->store, run, &machine, diag));
	TRY(store_name_command(state->store, run, &actual->command, diag));
	keyset_share(&state->comparison->strings, &actual->command);
	actual->status = run->status;
	actual->from = (struct provenance){ .counter = run->shape->counter, .cpu = machine.cpu };
	comparison_keep_provenance(state->comparison, &actual->from);
	return 0;
}

/* first to last are the entries of one metric. */
static int add_series(struct test_state *state, const struct entry *first, const struct entry *last,
		      struct diag *diag)
{
	struct comparison *comparison = state->comparison;
	const struct reading *reading = last->reading;
	if (reading->state == READING_UNAVAILABLE) {
		note_unavailable(comparison, reading);
		return 0;
	}

	struct pair pair = {
		.series = state->series,
		.unit = reading->unit,
		.user_only = reading->user_only,
		.actual.value = NAN,
		.baseline.value = NAN,
	};
	pair.series.metric = reading->metric;
	keyset_share(&comparison->strings, &pair.series.metric);
	keyset_share(&comparison->strings, &pair.unit);

	const struct stored_run *newest = state->newest[phase_of(reading->metric)];
	const struct stored_run *run = newest && newest->failed ? newest : last->run;
	TRY(describe_run(state, run, &pair.actual, diag));
	if (run->failed) {
		pair.actual.state = ACTUAL_FAILED;
	} else if (reading->n_samples == 0) {
		pair.actual.state = ACTUAL_UNMEASURED;
		pair.actual.why = reading->why;
		keyset_share(&comparison->strings, &pair.actual.why);
	} else {
		pool_attempts(first, last, &comparison->arena, &pair);
	}
	ARRAY_PUSH(&comparison->pairs, pair);
	return 0;
}

int actual_add_test(struct store *store, const struct test_runs *test, struct comparison *comparison,
		    struct diag *diag)
{
	struct test_state state = { .store = store, .comparison = comparison };
	AUTO_ARRAY entry_list entries = { 0 };
	TRY(store_name_test(store, test, &state.series, diag));
	comparison_keep_series(comparison, &state.series);
	list_entries(test, &state, &entries);

	const struct entry *first = entries.items;
	ARRAY_FOREACH(entry, &entries) {
		bool is_last = entry + 1 == entries.items + entries.count;
		if (is_last || strcmp(entry->reading->metric, entry[1].reading->metric) != 0) {
			TRY(add_series(&state, first, entry, diag));
			first = entry + 1;
		}
	}
	return 0;
}
