/* run_note.c: a line is a fixed list of fields for the run and five for each reading, with tabs between.
 * Anyone who can push may have written it, so each field is checked as it is read. */
#include "format/run_note.h"

#include <inttypes.h>
#include <string.h>

#include "util/array.h"
#include "util/cleanup.h"
#include "util/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define EMPTY_TEXT "\\e" /* an empty field is an absent value */
#define USER_ONLY ":u"
#define LINE_END "." /* shows that the line was not cut, and keeps git from trimming empty fields */

/* What a suite's runs have in common comes first, which is what makes a note compress. */
enum {
	VERSION,
	TREE,
	COUNTER,
	CPU,
	KERNEL,
	CONDITIONS,
	ENV,
	WAY,
	OUTCOME,
	STATUS,
	ATTEMPT,
	TEST,
	COMMAND,
	TIME,
	ID,
	RUN_FIELDS
};

enum {
	METRIC,
	UNIT,
	STATE,
	WHY,
	SAMPLES,
	READING_FIELDS
};

static void write_text(FILE *out, const char *text)
{
	if (text && !*text)
		fputs(EMPTY_TEXT, out);
	while (text && *text) {
		unsigned char byte = *text;
		size_t length = byte < ' ' || byte == '\\' || byte == 0x7f ? 0 : text_char_length(text);
		if (length == 0)
			fprintf(out, "\\x%02x", (unsigned char)*text++);
		for (; length > 0; length--)
			putc_unlocked(*text++, out);
	}
	putc_unlocked('\t', out);
}

static void write_reading(FILE *out, const struct reading *reading)
{
	char number[NUMBER_TEXT_MAX];

	write_text(out, reading->metric);
	write_text(out, reading->unit);
	fprintf(out, "%s%s\t", reading_state_name(reading->state), reading->user_only ? USER_ONLY : "");
	write_text(out, reading->why);
	for (size_t i = 0; i < reading->n_samples; i++)
		fprintf(out, "%s%s", i > 0 ? "," : "", number_format(number, reading->samples[i]));
	fputc('\t', out);
}

void run_note_write(FILE *out, const struct run *run)
{
	const char *const shared[] = {
		RUN_NOTE_VERSION,    run->revision.tree,      run->counter, run->machine.cpu,
		run->machine.kernel, run->machine.conditions, run->env,     run->way,
	};
	for (size_t i = 0; i < LENGTH(shared); i++)
		write_text(out, shared[i]);
	fprintf(out, "%s\t%d\t%d\t", run->failed ? "failed" : "ok", run->status, run->attempt);
	write_text(out, run->test);
	write_text(out, run->command);
	fprintf(out, "%" PRId64 "\t%016" PRIx64 "\t", run->time_ms, run->id);
	for (size_t i = 0; i < run->n_readings; i++)
		write_reading(out, &run->readings[i]);
	fputs(LINE_END "\n", out);
}

/* Takes the next line that is not empty off the front of rest, and counts the lines that it passes. */
static bool next_line(struct note_text *rest, struct note_text *line, size_t *number)
{
	while (rest->size > 0) {
		const char *end = memchr(rest->bytes, '\n', rest->size);
		*line = (struct note_text){ rest->bytes, end ? (size_t)(end - rest->bytes) : rest->size };
		rest->bytes += line->size + (end != NULL);
		rest->size -= line->size + (end != NULL);
		++*number;
		while (line->size > 0 && line->bytes[line->size - 1] == '\r')
			line->size--;
		if (line->size > 0)
			return true;
	}
	return false;
}

/* What one line's run points into. */
struct note_parser {
	ARRAY(char) text;
	ARRAY(char *) fields;
	ARRAY(struct reading) readings;
	ARRAY(quantity) samples;
};

static void parser_free(struct note_parser *parser)
{
	array_free(&parser->text);
	array_free(&parser->fields);
	array_free(&parser->readings);
	array_free(&parser->samples);
}

static int refuse(const char *what, const char *field, struct diag *diag)
{
	return diag_fail(diag, -EINVAL, NULL, "'%.60s' is not %s", field ?: "", what);
}

/* In place. An empty field becomes NULL. */
static int unescape(char **field, struct diag *diag)
{
	if (!**field) {
		*field = NULL;
		return 0;
	}
	if (strcmp(*field, EMPTY_TEXT) == 0)
		**field = '\0';

	char *to = strchrnul(*field, '\\');
	for (const char *from = to; *from;) {
		if (*from != '\\') {
			*to++ = *from++;
			continue;
		}
		if (from[1] != 'x' || !from[2] || !from[3])
			return refuse("an escape", from, diag);
		char digits[] = { from[2], from[3], '\0' };
		if (strspn(digits, HEX_DIGITS) != 2 || strcmp(digits, "00") == 0)
			return refuse("an escape", from, diag);
		*to++ = (char)strtol(digits, NULL, 16);
		from += strlen("\\x00");
	}
	*to = '\0';
	return 0;
}

static int split(struct note_parser *parser, struct note_text line, struct diag *diag)
{
	if (memchr(line.bytes, '\0', line.size))
		return diag_fail(diag, -EINVAL, NULL, "it holds a NUL byte");
	ARRAY_RESERVE(&parser->text, line.size + 1);
	char *rest = memcpy(parser->text.items, line.bytes, line.size);
	rest[line.size] = '\0';

	const char *version = rest;
	parser->fields.count = 0;
	while (rest)
		ARRAY_PUSH(&parser->fields, strsep(&rest, "\t"));
	if (strcmp(version, RUN_NOTE_VERSION) != 0) {
		const char *number = text_after_prefix(version, "pw");
		if (number && strtol(number, NULL, 10) > 1)
			return diag_fail(diag, -EINVAL, NULL, "it takes a newer perfward to read '%.20s'",
					 version);
		return diag_fail(diag, -EINVAL, NULL, "it does not start with '" RUN_NOTE_VERSION "'");
	}

	size_t count = --parser->fields.count;
	if (count < RUN_FIELDS || (count - RUN_FIELDS) % READING_FIELDS != 0 ||
	    strcmp(parser->fields.items[count], LINE_END) != 0)
		return diag_fail(diag, -EINVAL, NULL, "it is cut short, or has the wrong number of fields");
	ARRAY_FOREACH(field, &parser->fields)
		TRY(unescape(field, diag));
	return 0;
}

static int parse_integer(const char *field, int64_t most, int64_t *ret, struct diag *diag)
{
	quantity value;
	if (!field || number_parse(field, &value) < 0 || !number_is_whole(value) || value > most ||
	    value < -most - 1)
		return refuse("an integer in range", field, diag);
	*ret = (int64_t)value;
	return 0;
}

static int parse_reading(struct note_parser *parser, char **fields, struct diag *diag)
{
	struct reading reading = { .metric = fields[METRIC] ?: "", .unit = fields[UNIT], .why = fields[WHY] };
	TRY(name_check("metric", reading.metric, diag));

	char *state = fields[STATE];
	reading.user_only = state && text_ends_with(state, USER_ONLY);
	if (reading.user_only)
		state[strlen(state) - strlen(USER_ONLY)] = '\0';
	if (!state || reading_state_parse(state, &reading.state) < 0)
		return refuse("the state of a reading", state, diag);

	for (char *rest = fields[SAMPLES]; rest; reading.n_samples++) {
		const char *number = strsep(&rest, ",");
		quantity sample;
		if (number_parse(number, &sample) < 0)
			return refuse("a number", number, diag);
		ARRAY_PUSH(&parser->samples, sample);
	}
	ARRAY_PUSH(&parser->readings, reading);
	return 0;
}

static int parse_readings(struct note_parser *parser, struct run *run, struct diag *diag)
{
	parser->readings.count = parser->samples.count = 0;
	for (size_t i = RUN_FIELDS; i < parser->fields.count; i += READING_FIELDS)
		TRY(parse_reading(parser, parser->fields.items + i, diag));

	size_t used = 0;
	ARRAY_FOREACH(reading, &parser->readings) {
		reading->samples = reading->n_samples > 0 ? parser->samples.items + used : NULL;
		used += reading->n_samples;
	}
	run->readings = parser->readings.items;
	run->n_readings = parser->readings.count;
	return 0;
}

static int read_line(struct note_parser *parser, struct note_text line, const struct run_note_reader *reader,
		     struct diag *diag)
{
	TRY(split(parser, line, diag));
	char **fields = parser->fields.items;
	struct run run = {
		.revision = { .commit = reader->commit, .tree = fields[TREE] },
		.env = fields[ENV] ?: "",
		.test = fields[TEST] ?: "",
		.way = fields[WAY] ?: "",
		.command = fields[COMMAND],
		.failed = text_equal(fields[OUTCOME], "failed"),
		.counter = fields[COUNTER],
		.machine = { fields[CPU], fields[KERNEL], fields[CONDITIONS] },
	};
	if (!run.failed && !text_equal(fields[OUTCOME], "ok"))
		return refuse("'ok' or 'failed'", fields[OUTCOME], diag);
	if (!fields[ID] || strlen(fields[ID]) != 2 * sizeof(run.id) ||
	    fields[ID][strspn(fields[ID], HEX_DIGITS)])
		return refuse("a run's id", fields[ID], diag);
	run.id = strtoull(fields[ID], NULL, 16);

	int64_t status = 0, attempt = 0;
	TRY(parse_integer(fields[STATUS], INT32_MAX, &status, diag));
	TRY(parse_integer(fields[ATTEMPT], INT32_MAX, &attempt, diag));
	TRY(parse_integer(fields[TIME], INT64_MAX, &run.time_ms, diag));
	run.status = (int)status;
	run.attempt = (int)attempt;
	TRY(parse_readings(parser, &run, diag));
	return reader->sink.take(reader->sink.context, &run, diag);
}

int run_note_read(struct note_text note, const struct run_note_reader *reader, struct diag *diag)
{
	AUTO(parser_free) struct note_parser parser = { 0 };
	struct note_text line;

	for (size_t number = 0; next_line(&note, &line, &number);) {
		int result = read_line(&parser, line, reader, diag);
		if (result != -EINVAL)
			TRY(result);
		else if (reader->skip)
			reader->skip(reader->sink.context, number, diag->cause);
	}
	return 0;
}

static int compare_lines(const void *left, const void *right)
{
	const struct note_text *a = left, *b = right;
	int order = memcmp(a->bytes, b->bytes, a->size < b->size ? a->size : b->size);
	return order ?: (a->size > b->size) - (a->size < b->size);
}

void run_note_merge(struct note_text a, struct note_text b, FILE *out)
{
	AUTO_ARRAY ARRAY(struct note_text) lines = { 0 };
	struct note_text next;

	for (size_t number = 0; next_line(&a, &next, &number) || next_line(&b, &next, &number);)
		ARRAY_PUSH(&lines, next);
	ARRAY_SORT(&lines, compare_lines);
	ARRAY_FOREACH(line, &lines) {
		if (line > lines.items && compare_lines(line - 1, line) == 0)
			continue;
		fwrite(line->bytes, 1, line->size, out);
		fputc('\n', out);
	}
}
