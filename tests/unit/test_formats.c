#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "format/ghc_notes.h"
#include "format/ghc_perf.h"
#include "format/importer.h"
#include "format/statistics.h"
#include "input/lines.h"
#include "perfstat/perf_stat.h"
#include "seeded.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/text.h"

static const char *const samples[] = {
	"Title\ncommit,env,test,way,metric,value,unit\nc,e,\"a,\"\"b\",w,m,\"1,234.5\",ms\nc,e,'=t,w,m,7,\n",
	"[{\"commit\": \"c\", \"env\": \"e\", \"test\": \"t\", \"way\": \"w\", \"metric\": \"m\", \"value\": 1.5,\n"
	"\"raw\": {\"test\": \"74ff\"}, \"not_measured\": [{\"metric\": \"n\", \"state\": \"unmeasured\"}]}]\n",
	"\"e\"\tt\tw\truntime/bytes allocated\t5\n\ne\tt\tw\tsize\t6\n",
	"# started on x\n\n1.000000001,a,b-12,1,50,msec,task-clock,1,100,00,,\n"
	"1.000000001,a-3,40,,cpu_core/event=1,umask=2/u,/,0,13%,9,50,00,1,GHz\n,,,,,0.02,x\n",
	"{\"counter-value\" : \"1,500000\", \"unit\" : \"msec\", \"event\" : \"cpu-clock\", \"pcnt-running\" : 99,00, }\n",
	"'./a' +RTS\n [(\"bytes allocated\", \"4096\")\n ,(\"GC_cpu_seconds\", \"0.25\")\n ]\n",
	"[[[\"t\", \"run\", \"perf\", \"task-clock\"], 1.5]]",
	"t//run//rts//max_bytes_used\t64\n",
	"{\"results\": [{\"command\": \"a command of some length\", \"times\": [0.5, 0.25], \"exit_codes\": [0, 0]}]}",
	"{\"benchmarks\": [{\"name\": \"b\", \"real_time\": 2, \"time_unit\": \"us\"}, "
	"{\"name\": \"b_cv\", \"aggregate_name\": \"cv\", \"real_time\": NaN}]}",
	"[{\"name\": \"n\", \"unit\": \"ms\", \"value\": 3}]",
	"window.BENCHMARK_DATA = {\"entries\": {\"s\": [{\"commit\": {\"id\": \"c\"}, \"date\": 5, "
	"\"benches\": [{\"name\": \"n\", \"value\": 3}]}]}}",
};

struct seen {
	uint64_t hash;
	size_t samples;
};

static int take_piece(void *context, const struct run *piece, struct diag *diag)
{
	struct seen *seen = context;
	(void)diag;

	seen->hash = hash_text(hash_text(seen->hash, piece->revision.commit), piece->test);
	for (size_t i = 0; i < piece->n_readings; i++) {
		const struct reading *reading = &piece->readings[i];
		seen->hash = hash_text(hash_text(seen->hash, reading->metric), reading->unit ?: "");
		for (size_t j = 0; j < reading->n_samples; j++, seen->samples++) {
			char value[NUMBER_TEXT_MAX];
			assert_true(isfinite(reading->samples[j]));
			seen->hash = hash_text(seen->hash, number_format(value, reading->samples[j]));
		}
	}
	return 0;
}

static int read_bytes(const char *bytes, size_t size, struct seen *ret, struct diag *diag)
{
	AUTO_FCLOSE FILE *in = open_bytes(bytes, size);
	*ret = (struct seen){ 0 };
	*diag = (struct diag){ 0 };
	AUTO(source_group_free) struct source_group group = { 0 };
	struct source source = {
		.group = &group,
		.in = in,
		.name = "sample",
		.path = "sample",
		.revision.commit = "work",
		.sink = { take_piece, ret },
	};
	return source_read(&source, NULL, diag);
}

static size_t pick(struct seeded *random, size_t count)
{
	return (size_t)(seeded_uniform(random) * (double)count);
}

static void damaged_input_is_read_or_refused_by_name(void **state)
{
	static const char noise[] = ",;\t\n\r\"'/.-%#{}[]():0019e \\\xff";
	struct seeded random = seeded_from(1);
	(void)state;

	for (size_t round = 0; round < 6000; round++) {
		AUTO_FREE char *bytes = strdup(samples[round % LENGTH(samples)]);
		assert_non_null(bytes);
		size_t size = strlen(bytes);
		for (size_t changes = pick(&random, 4); changes > 0; changes--)
			bytes[pick(&random, size)] = noise[pick(&random, sizeof(noise))];
		size_t from = pick(&random, size);
		size_t gap = pick(&random, 2) * pick(&random, size - from + 1);
		memmove(bytes + from, bytes + from + gap, size - from - gap);

		struct seen seen;
		struct diag diag;
		if (read_bytes(bytes, size - gap, &seen, &diag) < 0 &&
		    !text_after_prefix(diag.cause, "sample:"))
			fail_msg("round %zu: %s", round, diag.cause);
	}
}

static void bad_note_lines_can_be_skipped(void **state)
{
	(void)state;
	AUTO_FREE char *note = text_printf("e\tt\tw\tm\t1\nnonsense\n%*s\ne\tt\tw\tm\tx\ne\tt\tw\tm\t2\n",
					   LINE_MAX_BYTES + 9, "x");
	AUTO_FCLOSE FILE *in = open_bytes(note, strlen(note));
	struct seen seen = { 0 };
	struct diag diag;

	struct ghc_notes_input input = { .in = in, .name = "note", .revision.commit = "c", .from_git = true };
	assert_int_equal(ghc_notes_read(&input, &(struct run_sink){ take_piece, &seen }, &diag), 3);
	assert_int_equal(seen.samples, 2);
}

static void statistics_are_pairs_with_an_optional_unit(void **state)
{
	(void)state;
	static const char text[] =
		"\xef\xbb\xbf# sizes\r\n\r\n code size = 81920 bytes \r\nn=1=-0.5\nbad=1 234\n";
	AUTO_STATISTICS struct statistics statistics = { 0 };
	AUTO_FCLOSE FILE *in = open_bytes(text, strlen(text));
	struct diag diag;

	assert_int_equal(statistics_read_pairs(&statistics, in, "stats", &diag), -EINVAL);
	assert_string_equal(diag.cause, "stats:5: the value '1 234' of 'bad' is not a number");
	assert_int_equal(statistics.list.count, 2);
	const struct statistic *found = statistics.list.items;
	assert_string_equal(found[0].name, "code size");
	assert_string_equal(found[0].unit, "bytes");
	assert_string_equal(found[1].name, "n=1");
	assert_true(found[0].value == 81920 && found[1].value == -0.5 && !found[1].unit);
}

static int take_live_row(void *context, const struct perf_row *row, struct diag *diag)
{
	(void)diag;
	snprintf(context, NAME_MAX_BYTES, "%g %s %s %Lg %s", row->time_s, row->place, row->event, row->value,
		 row->unit);
	return 0;
}

static void a_live_line_gives_its_row_at_once(void **state)
{
	(void)state;
	AUTO_PERF_READER struct perf_reader *reader = NULL;
	char shown[NAME_MAX_BYTES] = "";
	struct diag diag;

	reader = perf_reader_new("perf", (struct perf_row_sink){ take_live_row, shown });
	assert_int_equal(perf_reader_line(reader, " 0.500000000;CPU1;0.25;msec;cpu-clock;9;100.00;;", &diag),
			 0);
	assert_string_equal(shown, "0.5 CPU1 cpu-clock 250000 ns");
	assert_int_equal(perf_reader_line(reader, "Error:\n", &diag), -EINVAL);
	assert_string_equal(diag.cause, "perf:2: not a whole row of perf stat: 'Error:'");
}

static void assert_appends(const char *name, const char *wanted)
{
	const struct reading readings[] = {
		{ .metric = "runtime/cycles", .state = READING_UNMEASURED },
		{ .metric = "runtime/bytes allocated", .samples = (quantity[]){ 8 }, .n_samples = 1 },
	};
	const struct run run = { .test = "t", .readings = readings, .n_readings = LENGTH(readings) };
	AUTO_SCRATCH char *folder = NULL;
	AUTO_FREE char *text = NULL;
	struct diag diag;

	assert_int_equal(file_make_scratch(&folder, &diag), 0);
	AUTO_FREE char *path = text_printf("%s/%s", folder, name);
	assert_int_equal(ghc_perf_save(path, true, &run, 1, &diag), 0);
	assert_int_equal(ghc_perf_save(path, false, &run, 1, &diag), 0);
	assert_int_equal(ghc_perf_save(path, true, &run, 1, &diag), 0);
	assert_int_equal(file_read(path, LINE_MAX_BYTES, &text, NULL, &diag), 0);
	assert_string_equal(text, wanted);
}

static void ghc_perf_files_are_replaced_or_appended_to(void **state)
{
	(void)state;
	assert_appends("a.tsv", "t//run//rts//bytes allocated\t8\nt//run//rts//bytes allocated\t8\n");
	assert_appends("a.json", "[[[\"t\", \"run\", \"rts\", \"bytes allocated\"], 8],\n"
				 " [[\"t\", \"run\", \"rts\", \"bytes allocated\"], 8]]\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_input_is_read_or_refused_by_name),
		cmocka_unit_test(bad_note_lines_can_be_skipped),
		cmocka_unit_test(statistics_are_pairs_with_an_optional_unit),
		cmocka_unit_test(a_live_line_gives_its_row_at_once),
		cmocka_unit_test(ghc_perf_files_are_replaced_or_appended_to),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
