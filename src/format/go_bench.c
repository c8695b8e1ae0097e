/* go_bench.c: imports what `go test -bench` prints, also inside the events of -json. A test is named after
 *its package and its benchmark, and keeps the suffix that tells GOMAXPROCS: nothing else tells "size-16" from
 *"size" on 16 processors, and times on different numbers of them are not alike.
 *
 *	pkg: example.com/demo
 *	BenchmarkCopy-2    	     100	        62.19 ns/op	1029.10 MB/s	      64 B/op */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "format/benchmarks.h"
#include "input/json.h"
#include "input/transcript.h"
#include "util/text.h"

/* The lines that say what ran where. Results are repeats only if all of them are the same. */
enum setting {
	PACKAGE,
	SYSTEM,
	ARCHITECTURE,
	CPU,
	N_SETTINGS
};
static const char *const setting_keys[N_SETTINGS] = { "pkg: ", "goos: ", "goarch: ", "cpu: " };

struct go_reader {
	struct benchmarks benchmarks;
	struct keyset texts;
	const char *settings[N_SETTINGS];
	bool is_in_pass;
	const char *started; /* the benchmark whose figures are still to come, after what it prints itself */
	const char *last;    /* the benchmark of the pass's last result */
	size_t n_repeats, usual_repeats;
	ARRAY(char) output; /* of -json: the part of a line that has come so far */
};

static void reader_free(struct go_reader *reader)
{
	benchmarks_free(&reader->benchmarks);
	keyset_free(&reader->texts);
	array_free(&reader->output);
}

/* Whether text starts with the count of iterations, and has a unit for each. */
static bool starts_with_figures(const char *text)
{
	text += strspn(text, " \t");
	size_t digits = strspn(text, "0123456789");
	return digits > 0 && isblank((unsigned char)text[digits]) &&
	       (text[digits] == '\t' || strstr(text, "/op"));
}

/* A tab follows the name and its padding, which tells it from a sentence that the benchmark prints. */
static bool starts_with_name(const char *text)
{
	const char *rest = text_after_prefix(text, "Benchmark");
	if (!rest || islower((unsigned char)*rest))
		return false;
	rest += strcspn(rest, " \t");
	rest += strspn(rest, " ");
	return !*rest || *rest == '\t' || starts_with_figures(rest);
}

static bool is_event(const char *text)
{
	return *text == '{' && json_mentions_key(text, "Action");
}

static bool is_result(char *text)
{
	if (is_event(text))
		return json_mentions_key(text, "Package") || json_mentions_key(text, "Output");
	if (text_after_prefix(text, "goarch: "))
		return true;
	return starts_with_name(text) && starts_with_figures(text + strcspn(text, " \t")) &&
	       strstr(text, "/op");
}

static bool recognise(const char *head)
{
	return transcript_has_line(head, is_result);
}

/* The repeats of -count follow each other. So may a benchmark and its namesake from the package's external
 * tests, and then only the count of their results gives them away. */
static void end_repeats(struct go_reader *reader)
{
	const struct source *source = reader->benchmarks.source;
	if (reader->usual_repeats == 0)
		reader->usual_repeats = reader->n_repeats;
	if (reader->n_repeats != reader->usual_repeats && source_tells_first(source, TOLD_UNEVEN_REPEATS))
		diag_warn(
			"if two benchmarks share a name, rename one: their results were taken for repeats",
			"%s: '%.100s' has %zu result%s in a row, and the first benchmark of its package %zu",
			source->name, reader->last, reader->n_repeats, text_plural(reader->n_repeats),
			reader->usual_repeats);
	reader->n_repeats = 0;
}

static void end_pass(struct go_reader *reader)
{
	if (reader->last)
		end_repeats(reader);
	reader->is_in_pass = false;
	reader->last = NULL;
	reader->usual_repeats = 0;
}

static void set(struct go_reader *reader, enum setting setting, const char *value)
{
	end_pass(reader);
	keyset_share(&reader->texts, &value);
	reader->settings[setting] = value;
}

static int begin_result(struct go_reader *reader, struct diag *diag)
{
	const char *const *settings = reader->settings;
	const char *package = settings[PACKAGE];
	if (!reader->is_in_pass) {
		AUTO_FREE char *origin =
			text_printf("%.200s on %.20s/%.20s, %.200s", package ?: "", settings[SYSTEM] ?: "",
				    settings[ARCHITECTURE] ?: "", settings[CPU] ?: "");
		benchmarks_start_pass(&reader->benchmarks, package ? origin : NULL);
	}
	bool repeats = reader->started == reader->last;
	if (reader->last && !repeats)
		end_repeats(reader);
	reader->is_in_pass = true;
	reader->n_repeats++;
	reader->last = TAKE(reader->started);

	AUTO_FREE char *name = text_printf("%s%s%s", package ?: "", package ? "." : "", reader->last);
	return benchmarks_begin(&reader->benchmarks, name, repeats, diag);
}

static int add_figure(struct go_reader *reader, const char *number, const char *unit, struct diag *diag)
{
	quantity value = NAN;
	bool is_finite = !text_equal(number, "NaN") && !text_ends_with(number, "Inf");
	if (is_finite && number_parse(number, &value) < 0)
		return diag_fail(diag, -EINVAL, NULL, "the value '%.60s' is not a number", number);
	if (!*unit || number_parse(unit, &(quantity){ 0 }) == 0)
		return diag_fail(diag, -EINVAL, NULL, "the value '%.60s' has no unit", number);
	const char *metric = text_equal(unit, "ns/op")  ? BENCHMARK_TIME
			     : text_equal(unit, "MB/s") ? BENCHMARK_THROUGHPUT
							: unit;
	return benchmarks_add(&reader->benchmarks, metric, unit, value, diag);
}

static int take_figures(struct go_reader *reader, char *text, bool ended, struct diag *diag)
{
	if (!ended && !text_ends_with(text, "/op") && !text_ends_with(text, "/s"))
		return diag_fail(diag, -EINVAL, NULL, "the file is cut off in the result of '%.100s'",
				 reader->started);
	TRY(begin_result(reader, diag));
	transcript_word(&text);
	for (const char *number; *(number = transcript_word(&text));)
		TRY(add_figure(reader, number, transcript_word(&text), diag));
	return 0;
}

static int take_text(struct go_reader *reader, char *text, const struct lines *lines, bool ended,
		     struct diag *diag)
{
	for (enum setting setting = 0; setting < N_SETTINGS; setting++)
		if (text_after_prefix(text, setting_keys[setting]))
			set(reader, setting, text + strlen(setting_keys[setting]));
	if (text_equal(text, "PASS") || text_equal(text, "FAIL"))
		end_pass(reader);
	if (text_after_prefix(text, "--- FAIL: ") || text_after_prefix(text, "panic: "))
		diag_warn(NULL, "%s:%zu: results are missing: %.200s", lines->name, lines->number, text);

	bool has_name = starts_with_name(text);
	if (has_name) {
		reader->started = transcript_word(&text);
		keyset_share(&reader->texts, &reader->started);
		if (!ended && !starts_with_figures(text))
			return diag_fail(diag, -EINVAL, NULL,
					 "the file is cut off before the result of '%.100s'",
					 reader->started);
		if (strstr(text, " ns/op") && !starts_with_figures(text))
			return diag_fail(diag, -EINVAL, "if the benchmark prints, have it end its lines",
					 "no count of iterations follows '%.100s'", reader->started);
	}
	if (reader->started && starts_with_figures(text) && (has_name || strchr(text, '/')))
		return take_figures(reader, text, ended, diag);
	if (strstr(text, " ns/op") && source_tells_first(reader->benchmarks.source, TOLD_STRAY_FIGURES))
		diag_warn(NULL, "%s:%zu: skipped figures that follow no benchmark's name", lines->name,
			  lines->number);
	return 0;
}

/* An event holds any piece of the output: Go writes a benchmark's name before it runs, and the figures after.
 */
static int take_event(struct go_reader *reader, const char *text, const struct lines *lines,
		      struct diag *diag)
{
	AUTO_JSON json_t *event = NULL;
	TRY(json_read_text(text, &event, diag));
	const char *package = json_text_at(event, "Package");
	for (const char *at = json_text_at(event, "Output") ?: ""; *at; at++) {
		if (reader->output.count == LINE_MAX_BYTES)
			return diag_fail(diag, -EINVAL, NULL,
					 "a line of output is over the limit of %d bytes", LINE_MAX_BYTES);
		ARRAY_PUSH(&reader->output, *at == '\n' ? '\0' : *at);
		if (*at != '\n')
			continue;
		reader->output.count = 0;
		if (package && !text_equal(package, reader->settings[PACKAGE]))
			set(reader, PACKAGE, package);
		TRY(take_text(reader, text_trim(reader->output.items), lines, true, diag));
	}
	return 0;
}

static int take_line(void *context, char *text, const struct lines *lines, struct diag *diag)
{
	if (is_event(text) || text_after_prefix(text, "{\"Time\":"))
		return take_event(context, text, lines, diag);
	return take_text(context, text, lines, lines->ended, diag);
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO(reader_free) struct go_reader reader = { .benchmarks.source = source };
	TRY(transcript_read(source->in, source->name, &(struct transcript_sink){ take_line, &reader }, diag));
	if (reader.output.count > 0)
		return diag_fail(diag, -EINVAL, NULL, "%s: the events end in the middle of a line of output",
				 source->name);
	end_pass(&reader);
	return benchmarks_give(&reader.benchmarks, diag);
}

const struct importer importer_go_bench = { recognise, read_source };
