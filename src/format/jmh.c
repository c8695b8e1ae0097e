/* jmh.c: imports JMH's results as JSON, as CSV, or as the table that it prints. All three give the same
 * score, so each is read into rows of one kind. A test is a benchmark with its mode, threads and parameters,
 * as in "demo.Sums.fill (avgt, size=10)", and the secondary results are more metrics of it. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "format/benchmarks.h"
#include "input/csv.h"
#include "input/json.h"
#include "input/numeral.h"
#include "input/transcript.h"
#include "model/unit.h"
#include "util/text.h"

#define SEPARATORS ",;\t|"
#define PARAMETER_PREFIX "Param: "
#define UNIT_HINT "choose a finer unit with -tu, or have JMH write JSON: -rf json"

enum jmh_column {
	BENCHMARK,
	MODE,
	SCORE,
	UNIT,
	THREADS, /* the only one that may be absent */
	N_COLUMNS
};

struct jmh_row {
	const char *benchmark, *mode;
	quantity threads;      /* 0 if unknown */
	const char *secondary; /* NULL for the primary result */
	const char *unit;
	quantity score;
	quantity last_digit; /* its worth, where the score was rounded */
};

struct jmh_reader {
	struct benchmarks benchmarks;
	struct arena arena;     /* of one row */
	string_list parameters; /* of that row, as NAME=VALUE */
	struct keyset primaries;

	struct fields header; /* of the CSV or the table */
	size_t columns[N_COLUMNS];
	struct numeral_style style;
	struct fields words;
};

static void reader_free(struct jmh_reader *reader)
{
	benchmarks_free(&reader->benchmarks);
	arena_free(&reader->arena);
	array_free(&reader->parameters);
	keyset_free(&reader->primaries);
	fields_free(&reader->header);
	fields_free(&reader->words);
}

static void start_pass(struct jmh_reader *reader, const char *origin)
{
	benchmarks_start_pass(&reader->benchmarks, origin);
	keyset_free(&reader->primaries);
}

static void start_row(struct jmh_reader *reader)
{
	arena_free(&reader->arena);
	reader->parameters.count = 0;
}

static char *name_test(struct jmh_reader *reader, const struct jmh_row *row)
{
	AUTO_TEXT_BUFFER struct text_buffer name = { 0 };
	FILE *out = text_buffer_open(&name);
	fprintf(out, "%s (%s", row->benchmark, row->mode);
	if (row->threads > 1)
		fprintf(out, ", %.0Lf threads", row->threads);
	string_list_sort(&reader->parameters);
	ARRAY_FOREACH(parameter, &reader->parameters)
		fprintf(out, ", %s", *parameter);
	fputc(')', out);
	return text_copy(text_buffer_flush(&name));
}

static bool is_mode(const char *word)
{
	return text_matches_any(WORDS("thrpt", "avgt", "sample", "ss"), word);
}

static bool measures(const char *unit, const char *like)
{
	return unit_convert(&(quantity){ 1 }, unit, like);
}

static int add_primary(struct jmh_reader *reader, const struct jmh_row *row, const char *test,
		       struct diag *diag)
{
	const struct source *source = reader->benchmarks.source;
	bool is_rate = measures(row->unit, "ops/s");
	if (!is_rate && !measures(row->unit, "s/op"))
		return diag_fail(diag, -EINVAL, NULL,
				 "the unit '%.40s' is neither a time for each operation nor a rate of them",
				 row->unit);
	if (row->last_digit > 0 && row->score == 0)
		return diag_fail(diag, -EINVAL, UNIT_HINT, "the score of '%.100s' is rounded away", test);
	if (row->score < 100 * row->last_digit && source_tells_first(source, TOLD_FEW_DIGITS))
		diag_warn(UNIT_HINT, "%s: the score of '%.100s' is rounded too far to show a change of 1%%",
			  source->name, test);

	TRY(benchmarks_begin(&reader->benchmarks, test, keyset_add(&reader->primaries, test, NULL), diag));
	return benchmarks_add(&reader->benchmarks, is_rate ? BENCHMARK_THROUGHPUT : BENCHMARK_TIME, row->unit,
			      row->score, diag);
}

/* Older releases put a middle dot before the names of a profiler's results, and the method's name before a
 * percentile's. */
static int add_secondary(struct jmh_reader *reader, const struct jmh_row *row, struct diag *diag)
{
	const char *dot = strstr(row->secondary, "·");
	const char *metric = dot ? dot + strlen("·") : row->secondary;
	if (isnan(row->score)) /* as that of the stack profiler always is */
		return 0;
	if (text_equal(metric, BENCHMARK_TIME) || text_equal(metric, BENCHMARK_THROUGHPUT))
		metric = arena_printf(&reader->arena, "secondary %s", metric);
	return benchmarks_add(&reader->benchmarks, metric, row->unit, row->score, diag);
}

/* In CSV and in the table, a secondary result is a row that is named BENCHMARK:NAME. */
static int add_row(struct jmh_reader *reader, struct jmh_row row, struct diag *diag)
{
	char *secondary = arena_strdup(&reader->arena, row.benchmark);
	row.benchmark = strsep(&secondary, ":");
	row.secondary = secondary;
	TRY(name_check("benchmark", row.benchmark, diag));
	if (!is_mode(row.mode))
		return diag_fail(diag, -EINVAL, NULL,
				 "the mode '%.40s' is none of thrpt, avgt, sample and ss", row.mode);
	TRY(name_check("unit", row.unit, diag));

	AUTO_FREE char *test = name_test(reader, &row);
	if (!secondary)
		return add_primary(reader, &row, test, diag);
	TRY(benchmarks_begin(&reader->benchmarks, test, true, diag));
	return add_secondary(reader, &row, diag);
}

/* JSON. */

static int read_score(const json_t *result, struct jmh_row *row, struct diag *diag)
{
	const char *text = json_text_at(result, "score") ?: "";
	TRY(json_need_text(result, "scoreUnit", &row->unit, diag));
	row->score = NAN;
	return text_equal(text, "NaN") || text_ends_with(text, "INF")
		       ? 0
		       : json_need_number(result, "score", &row->score, diag);
}

static int take_object(struct jmh_reader *reader, const json_t *object, struct diag *diag)
{
	const json_t *arguments = json_object_get(object, "jvmArgs");
	struct jmh_row row = { 0 };
	const char *key;
	json_t *value;

	AUTO_FREE char *flags = json_is_array(arguments) ? json_to_text(arguments, JSON_COMPACT) : NULL;
	AUTO_FREE char *origin =
		text_printf("Java %s %s", json_text_at(object, "jdkVersion") ?: "", flags ?: "");
	start_pass(reader, origin);
	start_row(reader);
	json_object_foreach(json_object_get(object, "params"), key, value) {
		char number[NUMBER_TEXT_MAX];
		words_add(&reader->parameters, &reader->arena, "%s=%s", key,
			  json_string_value(value) ?: number_format(number, json_to_quantity(value)));
	}
	TRY(json_need_text(object, "benchmark", &row.benchmark, diag));
	TRY(json_need_text(object, "mode", &row.mode, diag));
	if (json_object_get(object, "threads"))
		TRY(json_need_number(object, "threads", &row.threads, diag));
	TRY(read_score(json_object_get(object, "primaryMetric"), &row, diag));
	TRY(add_row(reader, row, diag));
	json_object_foreach(json_object_get(object, "secondaryMetrics"), row.secondary, value) {
		TRY(read_score(value, &row, diag));
		TRY(add_secondary(reader, &row, diag));
	}
	return 0;
}

/* The histograms of one benchmark can be over the limits of an item, so the file is read whole. */
static int read_json(struct jmh_reader *reader, const struct source *source, struct diag *diag)
{
	AUTO_JSON json_t *document = NULL;
	TRY(json_read_document(source->in, source->name, NULL, &document, diag));
	for (size_t i = 0; i < json_array_size(document); i++)
		TRY(json_at_item(source->name, "results", i,
				 take_object(reader, json_array_get(document, i), diag), diag));
	return 0;
}

/* CSV. */

/* Returns whether the row is a header. An absent column gets an index past the row's end. */
static bool find_columns(const struct fields *row, size_t ret[N_COLUMNS])
{
	static const char *const headings[N_COLUMNS] = { "Benchmark", "Mode", "Score", "Unit", "Threads" };
	for (enum jmh_column column = 0; column < N_COLUMNS; column++) {
		ret[column] = FIELDS_MAX;
		for (size_t i = 0; i < fields_count(row); i++) {
			char cell[32];
			snprintf(cell, sizeof(cell), "%s", fields_at(row, i));
			if (strcasecmp(text_trim(field_unquote(text_after_bom(cell))), headings[column]) == 0)
				ret[column] = i;
		}
		if (ret[column] == FIELDS_MAX && column != THREADS)
			return false;
	}
	return true;
}

/* The separator with which the line is a header, or 0. */
static char header_separator(const char *line)
{
	AUTO_FIELDS struct fields cells = { 0 };
	size_t columns[N_COLUMNS];
	struct diag ignored;
	for (const char *separator = strcasestr(line, "Score") ? SEPARATORS : ""; *separator; separator++)
		if (fields_split(&cells, line, strlen(line), *separator, &ignored) == 0 &&
		    find_columns(&cells, columns))
			return *separator;
	return 0;
}

static int take_csv_header(struct jmh_reader *reader, const struct fields *cells, struct diag *diag)
{
	start_pass(reader, NULL);
	find_columns(cells, reader->columns);
	reader->style = numeral_style_named(reader->benchmarks.source->options.decimal);
	fields_clear(&reader->header);
	for (size_t i = 0; !fields_are_empty(cells, i); i++)
		TRY(fields_add(&reader->header, fields_at(cells, i), strlen(fields_at(cells, i)), diag));
	return 0;
}

static int take_csv_row(void *context, const struct fields *cells, bool ended, struct diag *diag)
{
	struct jmh_reader *reader = context;
	size_t columns[N_COLUMNS], width = fields_count(&reader->header);
	(void)ended;
	if (find_columns(cells, columns))
		return take_csv_header(reader, cells, diag);
	if (fields_count(cells) < width || !fields_are_empty(cells, width))
		return diag_fail(diag, -EINVAL, "put quotes around a number that holds the separator",
				 "the row has %zu cells, and the header %zu", fields_count(cells), width);

	start_row(reader);
	for (size_t i = 0; i < width; i++) {
		const char *heading = fields_at(&reader->header, i), *value = fields_at(cells, i);
		if (*value && strncasecmp(heading, PARAMETER_PREFIX, strlen(PARAMETER_PREFIX)) == 0)
			words_add(&reader->parameters, &reader->arena, "%s=%s",
				  heading + strlen(PARAMETER_PREFIX), value);
	}
	const char *texts[N_COLUMNS];
	for (enum jmh_column column = 0; column < N_COLUMNS; column++)
		texts[column] =
			text_trim(arena_strdup(&reader->arena, fields_at(cells, reader->columns[column])));
	struct jmh_row row = { texts[BENCHMARK], texts[MODE], .unit = texts[UNIT], NAN, 1e-6 };
	TRY(refuse_commented_out(row.benchmark, diag));
	if (*texts[THREADS])
		TRY(numeral_parse(texts[THREADS], &reader->style, &row.threads, diag));
	if (!text_equal(texts[SCORE], "NaN"))
		TRY(numeral_parse(texts[SCORE], &reader->style, &row.score, diag));
	return add_row(reader, row, diag);
}

/* Returns 0 if the file has no header, and 1 once it is read. */
static int read_csv(struct jmh_reader *reader, const struct source *source, struct diag *diag)
{
	AUTO_LINES struct lines lines = { .in = source->in, .name = source->name };
	int more;
	while ((more = lines_next(&lines, diag)) > 0) {
		char separator = header_separator(lines.text);
		if (separator)
			return csv_read_rows(&lines, separator,
					     &(struct csv_row_sink){ take_csv_row, reader }, diag)
				       ?: 1;
	}
	return more;
}

/* The table: Benchmark  (size)  Mode  Cnt  Score  Error  Units. */

/* sbt puts this before each line of a program that it runs. */
static char *after_log_level(char *text)
{
	return (char *)text_after_prefix(text, "[info] ") ?: text;
}

static bool is_table_header(char *text)
{
	return text_after_prefix(text, "Benchmark ") && strstr(text, " Mode ") && strstr(text, " Score ") &&
	       text_ends_with(text, " Units");
}

static int split_words(struct fields *words, char *text, struct diag *diag)
{
	fields_clear(words);
	for (const char *word; *(word = transcript_word(&text));)
		TRY(fields_add(words, word, strlen(word), diag));
	return 0;
}

/* JMH writes the locale's decimal mark and never groups digits. A tiny score is only "≈ 10⁻⁴", and zero is "≈
 * 0". */
static int read_table_score(const struct fields *words, size_t at, struct jmh_row *row, struct arena *arena,
			    struct diag *diag)
{
	char *score = arena_strdup(arena, fields_at(words, at));
	if (!isalnum((unsigned char)*score) && *score != '-') {
		row->score =
			!strchr(row->benchmark, ':') || text_equal(fields_at(words, at + 1), "0") ? 0 : NAN;
		return 0;
	}
	char *comma = strchr(score, ',');
	if (comma)
		*comma = '.';
	if (text_equal(score, "NaN") || (strchr(score, '.') && number_parse(score, &row->score) == 0))
		return 0;
	return diag_fail(diag, -EINVAL, NULL, "the score '%.60s' is not a number with a fraction",
			 fields_at(words, at));
}

static int take_table_row(struct jmh_reader *reader, size_t mode, struct diag *diag)
{
	const struct fields *words = &reader->words;
	size_t unit = fields_count(words) - 1,
	       score = mode + 1 + transcript_is_count(fields_at(words, mode + 1));
	if (!text_equal(fields_at(&reader->header, mode), "Mode"))
		return diag_fail(diag, -EINVAL, "if a parameter holds a blank, have JMH write JSON: -rf json",
				 "the words before the mode do not fit the header's columns");
	if (score >= unit || isdigit((unsigned char)*fields_at(words, unit)))
		return diag_fail(diag, -EINVAL, NULL, "the row is cut off");

	start_row(reader);
	for (size_t i = 1; i < mode; i++) {
		const char *heading = fields_at(&reader->header, i) + 1;
		if (!text_equal(fields_at(words, i), "N/A"))
			words_add(&reader->parameters, &reader->arena, "%.*s=%s", (int)strcspn(heading, ")"),
				  heading, fields_at(words, i));
	}
	struct jmh_row row = { fields_at(words, 0), fields_at(words, mode), .unit = fields_at(words, unit),
			       NAN, 1e-3 };
	TRY(read_table_score(words, score, &row, &reader->arena, diag));
	return add_row(reader, row, diag);
}

static int take_table_line(void *context, char *text, const struct lines *lines, struct diag *diag)
{
	struct jmh_reader *reader = context;
	text = after_log_level(text);
	if (is_table_header(text)) {
		start_pass(reader, NULL);
		return split_words(&reader->header, text, diag);
	}
	bool starts_like_a_row = *text != '#' && memchr(text, '.', strcspn(text, " \t"));
	if (fields_count(&reader->header) == 0 || !starts_like_a_row)
		return 0;

	TRY(split_words(&reader->words, text, diag));
	for (size_t mode = fields_count(&reader->words); mode-- > 1;)
		if (is_mode(fields_at(&reader->words, mode)))
			return take_table_row(reader, mode, diag);
	return lines->ended ? 0 : diag_fail(diag, -EINVAL, NULL, "the row is cut off");
}

static bool is_header(char *text)
{
	return is_table_header(after_log_level(text)) || header_separator(text);
}

static bool recognise(const char *head)
{
	if (json_opens_with(head, "[{"))
		return json_mentions_key(head, "primaryMetric");
	return transcript_has_line(head, is_header);
}

static int read_rows(struct jmh_reader *reader, const struct source *source, struct diag *diag)
{
	if (json_stream_opens_with(source->in, "[{"))
		return read_json(reader, source, diag);
	int result = read_csv(reader, source, diag);
	if (result != 0)
		return result;
	rewind(source->in);
	return transcript_read(source->in, source->name, &(struct transcript_sink){ take_table_line, reader },
			       diag);
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO(reader_free) struct jmh_reader reader = { .benchmarks.source = source };
	TRY(read_rows(&reader, source, diag));
	return benchmarks_give(&reader.benchmarks, diag);
}

const struct importer importer_jmh = { recognise, read_source };
