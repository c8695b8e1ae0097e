#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "format/run_note.h"
#include "seeded.h"
#include "util/cleanup.h"

enum {
	ROUNDS = 200,
	N_RUNS = 12
};

static struct note_text text_of(const char *text)
{
	return (struct note_text){ text, strlen(text) };
}

static char *merged(const char *a, const char *b)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	run_note_merge(text_of(a), text_of(b), out);
	fclose(out);
	return text;
}

/* Some of N_RUNS runs that differ in their ids alone. Sets a bit of *ids for each. */
static char *random_note(struct seeded *random, unsigned *ids)
{
	quantity sample = 7;
	struct reading reading = { .metric = "runtime/x", .samples = &sample, .n_samples = 1 };
	struct run run = { .env = "e", .test = "t\n\xff", .way = "w", .readings = &reading, .n_readings = 1 };
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	while (seeded_uniform(random) < 0.85) {
		run.id = (uint64_t)(seeded_uniform(random) * N_RUNS);
		*ids |= 1U << run.id;
		run_note_write(out, &run);
	}
	fclose(out);
	return text;
}

static int see_once(void *context, const struct run *run, struct diag *diag)
{
	unsigned *seen = context;
	(void)diag;
	assert_false(*seen & (1U << run->id));
	*seen |= 1U << run->id;
	return 0;
}

static unsigned ids_in(struct note_text note)
{
	struct diag diag;
	unsigned seen = 0;
	assert_int_equal(run_note_read(note, &(struct run_note_reader){ "c", { see_once, &seen } }, &diag),
			 0);
	return seen;
}

static void merging_is_commutative_idempotent_and_lossless(void **state)
{
	(void)state;
	struct seeded random = seeded_from(5);
	for (int round = 0; round < ROUNDS; round++) {
		unsigned ids = 0;
		AUTO_FREE char *a = random_note(&random, &ids), *b = random_note(&random, &ids);
		AUTO_FREE char *ab = merged(a, b), *ba = merged(b, a), *aba = merged(ab, a),
			       *abab = merged(ab, ab);
		assert_string_equal(ab, ba);
		assert_string_equal(ab, aba);
		assert_string_equal(ab, abab);
		assert_int_equal(ids_in(text_of(ab)), ids);
	}
}

/* The format is a promise: this line must always be read, and be what its run is written as. */
static const char promised[] =
	"pw1\t\tperf\tcpu\t\\e\t\tci\tnormal\tfailed\t3\t1\ta\\x09\\x5c\\xff\t./a\t-5\t"
	"0000000000000002\truntime/x\tns\tscaled:u\t\t18446744073709551615,0.1\t"
	"runtime/y\t\tunmeasured\tno PMU\t\t.\n";

static int write_back(void *out, const struct run *run, struct diag *diag)
{
	(void)diag;
	assert_string_equal(run->test, "a\t\\\xff");
	assert_string_equal(run->machine.kernel, "");
	assert_null(run->machine.conditions);
	assert_true(run->failed && run->status == 3 && run->attempt == 1 && run->readings[0].user_only);
	run_note_write(out, run);
	return 0;
}

static void a_line_of_version_one_comes_back_to_the_byte(void **state)
{
	(void)state;
	struct diag diag;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	assert_int_equal(run_note_read(text_of(promised),
				       &(struct run_note_reader){ "c", { write_back, out } }, &diag),
			 0);
	fclose(out);
	assert_string_equal(text, promised);
}

static void a_line_cut_anywhere_is_skipped(void **state)
{
	(void)state;
	for (size_t size = 0; size < strlen(promised) - 1; size++) {
		assert_int_equal(ids_in((struct note_text){ promised, size }), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_is_commutative_idempotent_and_lossless),
		cmocka_unit_test(a_line_of_version_one_comes_back_to_the_byte),
		cmocka_unit_test(a_line_cut_anywhere_is_skipped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
