/* cargo_bench.c: imports what `cargo bench` prints. One such output can hold the lines of libtest, which
 *Criterion also writes with --output-format bencher, and Criterion's own, so both are read here:
 *
 *	test sums ... bench:       1,303.70 ns/iter (+/- 898.98) = 14027 MB/s
 *	sums                    time:   [1.6700 µs 2.1749 µs 2.4830 µs]
 *	                        thrpt:  [1.5363 GiB/s 1.7540 GiB/s 2.2843 GiB/s] */
#include <string.h>

#include "format/benchmarks.h"
#include "input/numeral.h"
#include "input/transcript.h"
#include "model/unit.h"
#include "util/cleanup.h"
#include "util/text.h"

#define LIBTEST_MARK "bench: "
#define LIBTEST_DOTS " ..."
#define TIME_MARK "time:   ["
#define THROUGHPUT_MARK "thrpt:  ["

struct cargo_reader {
	struct benchmarks benchmarks;
	char *started;   /* the name of a libtest benchmark whose result is still to come */
	char *previous;  /* the line before, which holds a name that is too long for Criterion's column */
	bool after_time; /* the line before had Criterion's time */
};

static void reader_free(struct cargo_reader *reader)
{
	benchmarks_free(&reader->benchmarks);
	free(reader->started);
	free(reader->previous);
}

static void remember(char **place, const char *text)
{
	free(*place);
	*place = text ? text_copy(text) : NULL;
}

/* Finds the mark, unless the percentages of a change follow it. */
static char *find_estimates(char *text, const char *mark)
{
	char *found = strstr(text, mark);
	return found && !strchr(found, '%') ? found : NULL;
}

static bool is_result(char *text)
{
	return find_estimates(text, TIME_MARK) || (strstr(text, LIBTEST_MARK) && strstr(text, "/iter"));
}

static bool recognise(const char *head)
{
	return transcript_has_line(head, is_result);
}

/* libtest puts commas between thousands in any locale. */
static int read_number(const char *text, quantity *ret, struct diag *diag)
{
	return numeral_parse(text, &(struct numeral_style){ .mark = '.' }, ret, diag);
}

static int take_libtest_figures(struct cargo_reader *reader, char *text, struct diag *diag)
{
	const char *time = transcript_word(&text), *unit = transcript_word(&text);
	bool is_whole =
		text_equal(transcript_word(&text), "(+/-") && text_ends_with(transcript_word(&text), ")");
	bool has_rate = text_equal(transcript_word(&text), "=");
	const char *rate = transcript_word(&text);
	if (!is_whole || (has_rate && !text_equal(transcript_word(&text), "MB/s")))
		return diag_fail(
			diag, -EINVAL, NULL,
			"the result is cut off, or not of the form 'bench: N ns/iter (+/- N) = N MB/s'");
	if (!reader->started)
		return diag_fail(diag, -EINVAL, NULL, "no 'test NAME ...' comes before the result");

	quantity value;
	TRY(benchmarks_begin(&reader->benchmarks, reader->started, false, diag));
	remember(&reader->started, NULL);
	TRY(read_number(time, &value, diag));
	TRY(benchmarks_add(&reader->benchmarks, BENCHMARK_TIME, unit, value, diag));
	if (!has_rate)
		return 0;
	TRY(read_number(rate, &value, diag));
	return benchmarks_add(&reader->benchmarks, BENCHMARK_THROUGHPUT, "MB/s", value, diag);
}

/* What a benchmark prints may come between its name and its result. */
static int take_libtest_line(struct cargo_reader *reader, char *text, const struct lines *lines,
			     struct diag *diag)
{
	char *dots = text_after_prefix(text, "test ") ? strstr(text + strlen("test"), LIBTEST_DOTS) : NULL;
	if (dots) {
		*dots = '\0';
		remember(&reader->started, text_trim(text + strlen("test")));
		text = text_trim(dots + strlen(LIBTEST_DOTS));
	}
	char *mark = strstr(text, LIBTEST_MARK);
	if (mark && ((dots && mark == text) || strstr(mark, "/iter")))
		return take_libtest_figures(reader, mark + strlen(LIBTEST_MARK), diag);
	if (dots && !lines->ended)
		return diag_fail(diag, -EINVAL, NULL, "the file is cut off before the result of '%.100s'",
				 reader->started);
	if (dots && text_equal(text, "FAILED"))
		diag_warn(NULL, "%s:%zu: skipped '%.100s', which failed", lines->name, lines->number,
			  reader->started);
	return 0;
}

/* The middle one of "LOW UNIT TYPICAL UNIT HIGH UNIT]". Criterion scales the unit to each value, while a
 * window such as max=N needs one that stays. */
static int add_estimate(struct cargo_reader *reader, const char *metric, char *text, struct diag *diag)
{
	static const char *const steady_units[] = { UNIT_NS, "bytes/s", "elements/s" };
	char *words[6];
	for (size_t i = 0; i < LENGTH(words); i++)
		words[i] = transcript_word(&text);
	if (!text_ends_with(words[LENGTH(words) - 1], "]"))
		return diag_fail(diag, -EINVAL, NULL,
				 "the %s is cut off, or not of the form [N UNIT N UNIT N UNIT]", metric);

	quantity value;
	const char *unit = words[3];
	if (number_parse(words[2], &value) < 0)
		return diag_fail(diag, -EINVAL, NULL, "the value '%.60s' is not a number", words[2]);
	if (!text_is_utf8(unit))
		return diag_fail(diag, -EINVAL, "save the file in UTF-8", "the unit '%.20s' is not UTF-8",
				 unit);
	for (size_t i = 0; i < LENGTH(steady_units); i++)
		if (unit_convert(&value, unit, steady_units[i]))
			unit = steady_units[i];
	return benchmarks_add(&reader->benchmarks, metric, unit, value, diag);
}

static int take_criterion_time(struct cargo_reader *reader, char *text, char *mark, struct diag *diag)
{
	*mark = '\0';
	const char *name = mark > text ? text : reader->previous;
	if (!name)
		return diag_fail(diag, -EINVAL, NULL, "no name comes before the time");
	TRY(benchmarks_begin(&reader->benchmarks, name, false, diag));
	remember(&reader->previous, NULL);
	reader->after_time = true;
	return add_estimate(reader, BENCHMARK_TIME, mark + strlen(TIME_MARK), diag);
}

static int take_line(void *context, char *text, const struct lines *lines, struct diag *diag)
{
	struct cargo_reader *reader = context;
	bool after_time = reader->after_time;
	char *mark = find_estimates(text, TIME_MARK);

	reader->after_time = false;
	if (mark)
		return take_criterion_time(reader, text, mark, diag);
	if (after_time && find_estimates(text, THROUGHPUT_MARK) == text)
		return add_estimate(reader, BENCHMARK_THROUGHPUT, text + strlen(THROUGHPUT_MARK), diag);

	/* Only cargo's standard error says which program runs. */
	if (text_after_prefix(text, "Running ") && strstr(text, "deps"))
		benchmarks_start_pass(&reader->benchmarks, text + strlen("Running "));
	else if (text_after_prefix(text, "test result: "))
		benchmarks_start_pass(&reader->benchmarks, NULL);
	remember(&reader->previous, text);
	return take_libtest_line(reader, text, lines, diag);
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO(reader_free) struct cargo_reader reader = { .benchmarks.source = source };
	TRY(transcript_read(source->in, source->name, &(struct transcript_sink){ take_line, &reader }, diag));
	return benchmarks_give(&reader.benchmarks, diag);
}

const struct importer importer_cargo_bench = { recognise, read_source };
