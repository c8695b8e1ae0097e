#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "seeded.h"
#include "store/batch.h"
#include "util/file.h"
#include "util/text.h"

struct fixture {
	char *folder;
	char *path;
	struct store *store;
	struct diag diag;
};

static int set_up(void **state)
{
	static struct fixture f;
	*state = &f;
	TRY(file_make_scratch(&f.folder, &f.diag));
	f.path = text_printf("%s/store.db", f.folder);
	return store_open(f.path, STORE_WRITE, &f.store, &f.diag);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;
	store_close(f->store);
	free(f->path);
	file_remove_scratch(&f->folder);
	return 0;
}

static struct run plain_run(uint64_t id, const struct reading *reading)
{
	return (struct run){ .id = id,
			     .revision.commit = "work",
			     .env = "local",
			     .test = "t",
			     .way = "normal",
			     .readings = reading,
			     .n_readings = 1 };
}

static struct reading counted(const quantity *value, const char *unit)
{
	return (struct reading){ .metric = "runtime/m", .unit = unit, .samples = value, .n_samples = 1 };
}

/* Writes each run as its samples and a semicolon. */
static int list_samples(void *out, const struct run *run, struct diag *diag)
{
	(void)diag;
	char text[NUMBER_TEXT_MAX];
	for (size_t r = 0; r < run->n_readings; r++)
		for (size_t i = 0; i < run->readings[r].n_samples; i++)
			fprintf(out, "%s%s", r + i > 0 ? " " : "",
				number_format(text, run->readings[r].samples[i]));
	return fputc(';', out);
}

static void assert_stored(struct fixture *f, const struct run_filter *filter, const char *expected)
{
	char text[256] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");
	assert_int_equal(store_each_run(f->store, filter, &(struct run_sink){ list_samples, out }, &f->diag),
			 0);
	fclose(out);
	assert_string_equal(text, expected);
}

static int assert_same_run(void *context, const struct run *got, struct diag *diag)
{
	(void)diag;
	struct run *want = context;
	const char *texts[][2] = {
		{ got->revision.commit, want->revision.commit },
		{ got->revision.tree, want->revision.tree },
		{ got->revision.changes, want->revision.changes },
		{ got->env, want->env },
		{ got->test, want->test },
		{ got->way, want->way },
		{ got->command, want->command },
		{ got->counter, want->counter },
		{ got->machine.cpu, want->machine.cpu },
		{ got->machine.kernel, want->machine.kernel },
		{ got->machine.conditions, want->machine.conditions },
	};
	for (size_t i = 0; i < LENGTH(texts); i++)
		assert_true(text_equal(texts[i][0], texts[i][1]));
	assert_true(got->id == want->id && got->time_ms == want->time_ms && got->attempt == want->attempt);
	assert_true(got->status == want->status && got->failed == want->failed);
	assert_int_equal(got->n_readings, want->n_readings);

	for (size_t r = 0; r < want->n_readings; r++) {
		const struct reading *a = &got->readings[r], *b = &want->readings[r];
		assert_true(text_equal(a->metric, b->metric) && text_equal(a->unit, b->unit) &&
			    text_equal(a->why, b->why));
		assert_true(a->state == b->state && a->user_only == b->user_only);
		assert_int_equal(a->n_samples, b->n_samples);
		for (size_t i = 0; i < b->n_samples; i++)
			assert_true(a->samples[i] == b->samples[i]);
	}
	want->id = 0;
	return 0;
}

static void every_field_comes_back(void **state)
{
	struct fixture *f = *state;
	const quantity counts[] = { 0, 255, 256, 9007199254740993.0L, UINT64_MAX, -(quantity)UINT64_MAX };
	const quantity fractions[] = { 0.1, -2.5e-300, 1e300, 0x1p64 };
	const struct reading readings[] = {
		{ "runtime/z", NULL, READING_COUNTED, true, NULL, counts, LENGTH(counts) },
		{ "runtime/none", "", READING_UNMEASURED, false, "it's \"gone\"" },
		{ "runtime/a", "µs", READING_SCALED, false, NULL, fractions, LENGTH(fractions) },
		{ "runtime/lacking", NULL, READING_UNAVAILABLE },
	};
	const struct run run = {
		UINT64_MAX, { "007", "tree", "changes" },
		"1e3",      "'); DROP TABLE run; --\xff",
		"w\n",      1234,
		"a 'b'",    139,
		true,       2,
		"perf",     { "cpu", NULL, "" },
		readings,   LENGTH(readings),
	};

	struct run want = run;
	assert_int_equal(store_add(f->store, &run, STORE_AS_DATED, &f->diag), 1);
	assert_int_equal(
		store_each_run(f->store, NULL, &(struct run_sink){ assert_same_run, &want }, &f->diag), 0);
	assert_int_equal(want.id, 0);

	AUTO_BATCH struct batch *batch = NULL;
	struct batch_totals totals;
	want = run;
	want.revision.commit = "batched";
	assert_int_equal(batch_open(f->store, &batch, &f->diag), 0);
	assert_int_equal(batch_add(batch, &want, &f->diag), 0);
	assert_int_equal(batch_commit(batch, NULL, &totals, &f->diag), 0);
	assert_int_equal(totals.samples, LENGTH(counts) + LENGTH(fractions));
	assert_int_equal(store_each_run(f->store, &(struct run_filter){ .commit = "batched" },
					&(struct run_sink){ assert_same_run, &want }, &f->diag),
			 0);
	assert_int_equal(want.id, 0);
}

static int add(struct fixture *f, uint64_t id, int64_t time_ms, quantity value, enum store_timing timing)
{
	struct reading reading = counted(&value, NULL);
	struct run run = plain_run(id, &reading);
	run.time_ms = time_ms;
	return store_add(f->store, &run, timing, &f->diag);
}

static void a_known_run_is_left_alone(void **state)
{
	assert_int_equal(add(*state, 7, 1, 10, STORE_AS_NEWEST), 1);
	assert_int_equal(add(*state, 7, 2, 20, STORE_AS_NEWEST), 0);
	assert_stored(*state, NULL, "10;");
}

static void a_new_run_is_newest_whatever_the_clock_says(void **state)
{
	add(*state, 9, 500, 1, STORE_AS_NEWEST);
	add(*state, 5, 500, 2, STORE_AS_NEWEST);
	add(*state, 1, 100, 3, STORE_AS_NEWEST);
	add(*state, 3, 100, 0, STORE_AS_DATED);
	assert_stored(*state, NULL, "0;1;2;3;");
}

static void a_rolled_back_transaction_leaves_nothing(void **state)
{
	struct fixture *f = *state;
	assert_int_equal(store_begin(f->store, &f->diag), 0);
	add(f, 1, 1, 10, STORE_AS_DATED);
	store_rollback(f->store);
	assert_stored(f, NULL, "");
	add(f, 2, 1, 20, STORE_AS_DATED);
	assert_stored(f, NULL, "20;");
}

static void a_value_that_is_not_finite_is_refused(void **state)
{
	struct fixture *f = *state;
	assert_int_equal(add(f, 1, 1, NAN, STORE_AS_DATED), -EINVAL);
	assert_string_equal(f->diag.cause, "metric 'runtime/m' of test 't' is not a finite number");
}

static void a_filter_picks_runs(void **state)
{
	add(*state, 1, 1, 10, STORE_AS_DATED);
	assert_stored(*state,
		      &(struct run_filter){ .commit = "work", .pattern = { .test = "t*", .metric = "m" } },
		      "10;");
	assert_stored(*state, &(struct run_filter){ .commit = "other" }, "");
	assert_stored(*state, &(struct run_filter){ .pattern.metric = "n" }, "");
	assert_stored(*state, &(struct run_filter){ .pattern.env = "ci" }, "");
}

/* One piece for each value, each from a source of its own. */
static int add_pieces(struct fixture *f, uint64_t id, const quantity values[2], const char *const *units)
{
	AUTO_BATCH struct batch *batch = NULL;
	struct batch_totals totals;
	TRY(batch_open(f->store, &batch, &f->diag));
	for (size_t i = 0; i < 2; i++) {
		struct reading reading = counted(&values[i], units[i]);
		struct run run = plain_run(id, &reading);
		batch_next_source(batch);
		TRY(batch_add(batch, &run, &f->diag));
	}
	TRY(batch_commit(batch, NULL, &totals, &f->diag));
	return (int)totals.runs;
}

static void pieces_make_one_run_in_their_first_unit(void **state)
{
	assert_int_equal(add_pieces(*state, 0, (quantity[]){ 5, 2 }, WORDS("ms", "s")), 1);
	assert_int_equal(add_pieces(*state, 0, (quantity[]){ 2, 5 }, WORDS("s", "ms")), 0);
	assert_int_equal(add_pieces(*state, 0, (quantity[]){ 2, 5 }, WORDS("ms", "s")), 1);
	assert_stored(*state, NULL, "5 2000;2 5000;");
}

static void a_run_in_two_sources_is_not_doubled(void **state)
{
	assert_int_equal(add_pieces(*state, 42, (quantity[]){ 5, 5 }, WORDS("ms", "ms")), 1);
	assert_stored(*state, NULL, "5;");
}

static void a_batch_with_clashing_units_stores_nothing(void **state)
{
	struct fixture *f = *state;
	assert_int_equal(add_pieces(f, 0, (quantity[]){ 5, 2 }, WORDS("ms", "kB")), -EINVAL);
	assert_string_equal(f->diag.cause, "metric 'runtime/m' of test 't' is given in both 'ms' and 'kB'");
	assert_stored(f, NULL, "");
}

static int require_counting_up(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	*(size_t *)context += run->readings[0].n_samples;
	for (size_t i = 1; i < run->readings[0].n_samples; i++)
		assert_true(run->readings[0].samples[i - 1] < run->readings[0].samples[i]);
	return 0;
}

/* Enough of them for SQLite to sort in several parts, and the first ones in bundles that are full. */
static void shuffled_pieces_keep_their_order_within_each_run(void **state)
{
	enum {
		PIECES = 100000,
		UNSHUFFLED = 1000
	};
	struct fixture *f = *state;
	struct seeded random = seeded_from(1);
	AUTO_BATCH struct batch *batch = NULL;
	struct batch_totals totals;
	size_t stored = 0;

	assert_int_equal(batch_open(f->store, &batch, &f->diag), 0);
	for (int i = 0; i < PIECES; i++) {
		int which = i < UNSHUFFLED ? 0 : (int)(seeded_uniform(&random) * 16);
		quantity value = i;
		struct reading reading = counted(&value, NULL);
		struct run run = plain_run(which & 1 ? 7 : 0, &reading);
		run.revision.commit = which & 2 ? "new" : "old";
		run.env = which & 4 ? "ci" : "local";
		run.test = which & 8 ? "lex" : "parse";
		assert_int_equal(batch_add(batch, &run, &f->diag), 0);
	}
	assert_int_equal(batch_commit(batch, NULL, &totals, &f->diag), 0);
	assert_int_equal(totals.runs, 16);
	assert_int_equal(
		store_each_run(f->store, NULL, &(struct run_sink){ require_counting_up, &stored }, &f->diag),
		0);
	assert_int_equal(stored, PIECES);
}

static void memos_are_set_and_removed(void **state)
{
	struct fixture *f = *state;
	AUTO_ARENA struct arena arena = { 0 };
	const char *value;
	store_set(f->store, "key", "old", &f->diag);
	store_set(f->store, "key", "007", &f->diag);
	assert_int_equal(store_get(f->store, "key", &arena, &value, &f->diag), 1);
	assert_string_equal(value, "007");
	store_set(f->store, "key", NULL, &f->diag);
	assert_int_equal(store_get(f->store, "key", &arena, &value, &f->diag), 0);
}

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(every_field_comes_back),
		STORE_TEST(a_known_run_is_left_alone),
		STORE_TEST(a_new_run_is_newest_whatever_the_clock_says),
		STORE_TEST(a_rolled_back_transaction_leaves_nothing),
		STORE_TEST(a_value_that_is_not_finite_is_refused),
		STORE_TEST(a_filter_picks_runs),
		STORE_TEST(pieces_make_one_run_in_their_first_unit),
		STORE_TEST(a_run_in_two_sources_is_not_doubled),
		STORE_TEST(a_batch_with_clashing_units_stores_nothing),
		STORE_TEST(shuffled_pieces_keep_their_order_within_each_run),
		STORE_TEST(memos_are_set_and_removed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
