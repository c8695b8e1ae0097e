/* rows.c: turns the lines of perf stat into rows. It passes over remarks, notices where a new run begins,
 * converts times to nanoseconds, and gives the events of hybrid CPUs their plain names. */
#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "input/lines.h"
#include "model/run.h"
#include "model/unit.h"
#include "perfstat/line.h"
#include "perfstat/perf_stat.h"
#include "util/clock.h"
#include "util/text.h"

#define FULL_PERCENT (100 * DECIMAL_ONE)

struct perf_reader {
	const char *name;
	struct perf_row_sink sink;
	size_t line;
	size_t run;
	bool run_has_rows;
	struct perf_dialect dialect;
	struct fields fields;
	json_t *object;
	char folded[NAME_MAX_BYTES + 1];
};

const char *perf_status_name(enum perf_status status)
{
	static const char *const names[] = {
		[PERF_COUNTED] = "counted",
		[PERF_SCALED] = "scaled",
		[PERF_NOT_COUNTED] = "not-counted",
		[PERF_NOT_SUPPORTED] = "not-supported",
	};
	return names[status];
}

bool perf_event_is_clock(const char *event)
{
	const char *rest = text_after_prefix(event, "task-clock") ?: text_after_prefix(event, "cpu-clock");
	return rest && (!*rest || *rest == ':' || *rest == '/' || strcmp(rest, "-msecs") == 0);
}

/* Writes instructions:u for cpu_core/instructions/u and cpu_core/instructions:u/. False for other PMUs. */
static bool fold_hybrid(const char *printed, char *folded, size_t size)
{
	const char *inner =
		text_after_prefix(printed, "cpu_core/") ?: text_after_prefix(printed, "cpu_atom/");
	const char *slash = inner ? strrchr(inner, '/') : NULL;
	if (!slash || slash == inner)
		return false;

	char *end = folded + snprintf(folded, size, "%.*s", (int)(slash - inner), inner);
	const char *outer = slash + 1 + (slash[1] == ':');
	const char *colon = strrchr(folded, ':');
	if (*outer && !(colon && strcmp(colon + 1, outer) == 0))
		snprintf(end, size - (end - folded), "%s%s", colon ? "" : ":", outer);
	return true;
}

static int read_number(const char *what, const char *text, decimal *ret, struct diag *diag)
{
	if (!decimal_parse(text, ret))
		return diag_fail(diag, -EINVAL, NULL, "the %s '%.60s' is not a number that perf prints", what,
				 text);
	return 0;
}

static int read_value(const struct perf_line *line, struct perf_row *row, struct diag *diag)
{
	bool bare_clock = !line->unit && perf_event_is_clock(row->event);
	bool in_ms = line->unit && strcasecmp(line->unit, "msec") == 0;
	if (line->unit && !in_ms && perf_event_is_clock(row->event) &&
	    !unit_convert(&(quantity){ 0 }, line->unit, UNIT_NS))
		return diag_fail(diag, -EINVAL, NULL, "'%.60s' is not a unit of time", line->unit);

	row->unit = bare_clock || in_ms ? UNIT_NS : line->unit;
	row->value = NAN;
	if (strcmp(line->value, PERF_NOT_COUNTED_TEXT) == 0) {
		row->status = PERF_NOT_COUNTED;
		return 0;
	}
	if (strcmp(line->value, PERF_NOT_SUPPORTED_TEXT) == 0) {
		row->status = PERF_NOT_SUPPORTED;
		return 0;
	}

	TRY(read_number("value", line->value, &row->exact_value, diag));
	bool has_fraction =
		line->padded ? row->exact_value % DECIMAL_ONE != 0 : strpbrk(line->value, ".,") != NULL;
	if (in_ms || (bare_clock && has_fraction)) {
		if (row->exact_value > (decimal)-1 / NS_PER_MS)
			return diag_fail(diag, -EINVAL, NULL, "%s msec is too long a time", line->value);
		row->exact_value *= NS_PER_MS;
	}
	row->value = decimal_to_quantity(row->exact_value);
	row->status = row->exact_percent < FULL_PERCENT ? PERF_SCALED : PERF_COUNTED;
	return 0;
}

static int check_event(const char *event, struct diag *diag)
{
	for (const char *at = event; *at; at++)
		if (iscntrl((unsigned char)*at))
			return diag_fail(diag, -EINVAL, NULL, "the event '%.100s' holds a control character",
					 event);
	return name_check("event", event, diag);
}

static int give_row(struct perf_reader *reader, const struct perf_line *line, struct diag *diag)
{
	struct perf_row row = {
		.run = reader->run,
		.timed = line->time != NULL,
		.place = line->place,
		.per_cpu = line->per_cpu,
		.cgroup = line->cgroup,
		.printed = line->event,
		.exact_percent = FULL_PERCENT,
	};
	decimal time = 0;

	TRY(check_event(line->event, diag));
	row.hybrid = fold_hybrid(line->event, reader->folded, sizeof(reader->folded));
	row.event = row.hybrid ? reader->folded : line->event;
	if (line->time)
		TRY(read_number("time", line->time, &time, diag));
	if (line->percent)
		TRY(read_number("percentage", line->percent, &row.exact_percent, diag));
	if (row.exact_percent > FULL_PERCENT)
		row.exact_percent = FULL_PERCENT;
	row.time_s = (double)time / (double)DECIMAL_ONE;
	row.percent = (double)row.exact_percent / (double)DECIMAL_ONE;
	TRY(read_value(line, &row, diag));

	reader->run_has_rows = true;
	return reader->sink.take(reader->sink.context, &row, diag);
}

/* With -v, perf puts "EVENT: [CPU: ]COUNT ENABLED RUNNING" before its rows. */
static bool is_raw_count(const char *text)
{
	const char *colon = strrchr(text, ':');
	return colon && fnmatch(": [0-9]* [0-9]* [0-9]*", colon, 0) == 0 &&
	       !colon[strspn(colon, ": 0123456789")];
}

/* It would pass for a remark, and its event would be dropped. */
static bool is_spreadsheet_error(const char *text)
{
	static const char *const errors[] = { "#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!" };
	for (size_t i = 0; i < LENGTH(errors); i++)
		if (text_after_prefix(text, errors[i]))
			return true;
	return false;
}

/* What perf says of --control lands among the rows when both go to stderr. */
static bool is_remark(const char *text)
{
	if (*text == '#')
		return !is_spreadsheet_error(text);
	return strcmp(text, "Events enabled") == 0 || strcmp(text, "Events disabled") == 0 ||
	       (isalpha((unsigned char)*text) && is_raw_count(text));
}

static int read_line(struct perf_reader *reader, const char *text, bool ended, struct diag *diag)
{
	const char *start = text + strspn(text, " \t");
	struct perf_line line = { .whole = !*text };

	if (text_after_prefix(start, "# started on")) {
		reader->run += reader->run_has_rows;
		reader->run_has_rows = false;
		reader->dialect = (struct perf_dialect){ .announced = true };
	} else if (*start == '{' && !reader->dialect.separator) {
		TRY(perf_line_from_json(start, &reader->object, &line, diag));
	} else if (*start && !is_remark(start)) {
		TRY(perf_line_from_csv(text, &reader->dialect, &reader->fields, &line, diag));
	}

	if (!ended && !line.whole)
		return diag_fail(diag, -EINVAL,
				 "perf ends each line with a newline; add it if the line is whole",
				 "the file is cut off in this line");
	return line.event ? give_row(reader, &line, diag) : 0;
}

struct perf_reader *perf_reader_new(const char *name, struct perf_row_sink sink)
{
	struct perf_reader *reader = memory_alloc(1, sizeof(*reader));
	*reader = (struct perf_reader){ .name = name, .sink = sink };
	return reader;
}

int perf_reader_line(struct perf_reader *reader, const char *line, struct diag *diag)
{
	AUTO_FREE char *text = text_copy_n(line, strcspn(line, "\r\n"));
	reader->line++;
	return at_line(reader->name, reader->line, read_line(reader, text, true, diag), diag);
}

int perf_reader_stream(struct perf_reader *reader, FILE *in, struct diag *diag)
{
	AUTO_LINES struct lines lines = { .in = in, .name = reader->name, .number = reader->line };
	int more;

	while ((more = lines_next(&lines, diag)) > 0) {
		reader->line = lines.number;
		TRY(at_line(reader->name, reader->line, read_line(reader, lines.text, lines.ended, diag),
			    diag));
	}
	if (more < 0 || reader->run_has_rows)
		return more;
	return diag_fail(
		diag, reader->run ? -EINVAL : -ENODATA,
		"perf writes its counts as it ends, so one that was killed or failed to start leaves none",
		"%s:%zu: %s", reader->name, reader->line ?: 1,
		reader->line ? "the file ends without a row of perf stat's counts" : "the file is empty");
}

void perf_reader_free(struct perf_reader *reader)
{
	fields_free(&reader->fields);
	json_decref(reader->object);
	free(reader);
}
