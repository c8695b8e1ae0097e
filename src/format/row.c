/* row.c: turns a sample row into a piece of a run, and a run into rows. A row with one of our run ids comes
 * from an export and is trusted, while others are checked for the mistakes that people make. */
#include "format/row.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "input/json.h"
#include "model/conditions.h"
#include "util/array.h"
#include "util/text.h"

/* The letter keeps a spreadsheet from rounding the id as a number. */
#define RUN_ID_FORMAT "r%016" PRIx64

const struct column_spec columns[COLUMN_COUNT] = {
	[COLUMN_COMMIT] = { "commit", CELL_TEXT },
	[COLUMN_ENV] = { "env", CELL_TEXT },
	[COLUMN_TEST] = { "test", CELL_TEXT },
	[COLUMN_WAY] = { "way", CELL_TEXT },
	[COLUMN_METRIC] = { "metric", CELL_TEXT },
	[COLUMN_VALUE] = { "value", CELL_NUMBER },
	[COLUMN_UNIT] = { "unit", CELL_TEXT },
	[COLUMN_STATE] = { "state", CELL_TEXT },
	[COLUMN_USER_ONLY] = { "user_only", CELL_FLAG },
	[COLUMN_WHY] = { "why", CELL_TEXT },
	[COLUMN_RUN_ID] = { "run_id", CELL_TEXT },
	[COLUMN_TIME_MS] = { "time_ms", CELL_NUMBER },
	[COLUMN_ATTEMPT] = { "attempt", CELL_NUMBER },
	[COLUMN_FAILED] = { "failed", CELL_FLAG },
	[COLUMN_EXIT_STATUS] = { "exit_status", CELL_NUMBER },
	[COLUMN_TREE] = { "tree", CELL_TEXT },
	[COLUMN_MODIFIED_FILES] = { "modified_files", CELL_TEXT },
	[COLUMN_COUNTER] = { "counter", CELL_TEXT },
	[COLUMN_CPU] = { "cpu", CELL_TEXT },
	[COLUMN_KERNEL] = { "kernel", CELL_TEXT },
	[COLUMN_TOOLS] = { "tools", CELL_TEXT },
	[COLUMN_COMMAND] = { "command", CELL_TEXT },
	[COLUMN_NOT_MEASURED] = { "not_measured", CELL_JSON },
	[COLUMN_CONDITIONS] = { "conditions", CELL_TEXT },
};

int column_find(const char *name)
{
	for (int column = 0; column < COLUMN_COUNT; column++) {
		const char *wanted = columns[column].name;
		const char *at = name;
		while (*at &&
		       (*wanted == '_' ? strchr("_ -", *at) != NULL : *wanted == tolower((unsigned char)*at)))
			at++, wanted++;
		if (!*at && !*wanted)
			return column;
	}
	return strcasecmp(name, "units") == 0 ? COLUMN_UNIT : -1;
}

const char *column_stand_in(enum column column, const struct source *source)
{
	const char *stand_ins[COLUMN_COUNT] = {
		[COLUMN_COMMIT] = source->revision_is_given ? source->revision.commit : NULL,
		[COLUMN_ENV] = source->options.env,
		[COLUMN_TEST] = source->options.test,
		[COLUMN_WAY] = source->options.way,
	};
	return stand_ins[column];
}

/* Reading. */

static const char *optional(const struct sample_row *row, enum column column)
{
	const char *cell = row->cells[column];
	return cell && *cell ? cell : NULL;
}

static int refuse_cell(const struct sample_row *row, enum column column, const char *wanted,
		       struct diag *diag)
{
	return diag_fail(diag, -EINVAL, "if that column means something else, rename it",
			 "the %s '%.60s' is not %s", columns[column].name, row->cells[column], wanted);
}

static int read_name(const struct sample_row *row, enum column column, const struct source *source,
		     const char **ret, struct diag *diag)
{
	*ret = row->cells[column] ?: column_stand_in(column, source) ?: "";
	return name_check(columns[column].name, *ret, diag);
}

static int read_flag(const struct sample_row *row, enum column column, bool *ret, struct diag *diag)
{
	static const char *const no_and_yes[] = { "false", "true", "0", "1", "no", "yes" };

	const char *cell = optional(row, column);
	for (size_t i = 0; cell && i < LENGTH(no_and_yes); i++) {
		if (strcasecmp(cell, no_and_yes[i]) == 0) {
			*ret = i % 2;
			return 0;
		}
	}
	return cell ? refuse_cell(row, column, "true or false", diag) : 0;
}

static int read_integer(const struct sample_row *row, enum column column, int64_t most, int64_t *ret,
			struct diag *diag)
{
	const char *cell = optional(row, column);
	struct numeral_style style = { 0 };
	quantity value = 0;

	if (cell && (numeral_parse(cell, &style, &value, diag) < 0 || !number_is_whole(value) ||
		     value > most || value < -most))
		return refuse_cell(row, column, "a whole number", diag);
	*ret = (int64_t)value;
	return 0;
}

static bool is_64_bits(const char *text)
{
	return strlen(text) == 16 && strspn(text, "0123456789abcdef") == 16;
}

bool row_has_foreign_id(const struct sample_row *row)
{
	const char *cell = optional(row, COLUMN_RUN_ID);
	return cell && (tolower((unsigned char)*cell) != 'r' || !isxdigit((unsigned char)cell[1]));
}

static int read_id(const struct sample_row *row, uint64_t *ret, struct diag *diag)
{
	const char *cell = optional(row, COLUMN_RUN_ID);
	if (!cell || row_has_foreign_id(row))
		return 0;
	if (*cell != 'r' || !is_64_bits(cell + 1))
		return refuse_cell(row, COLUMN_RUN_ID, "one that perfward wrote", diag);
	*ret = strtoull(cell + 1, NULL, 16);
	return 0;
}

static int read_run(const struct sample_row *row, const struct source *source, struct run *run,
		    struct diag *diag)
{
	int64_t attempt;
	int64_t status;

	*run = (struct run){
		.revision = { .tree = optional(row, COLUMN_TREE),
			      .changes = optional(row, COLUMN_MODIFIED_FILES) },
		.command = optional(row, COLUMN_COMMAND),
		.counter = optional(row, COLUMN_COUNTER),
		.machine = { optional(row, COLUMN_CPU), optional(row, COLUMN_KERNEL),
			     optional(row, COLUMN_TOOLS) },
	};
	TRY(read_name(row, COLUMN_COMMIT, source, &run->revision.commit, diag));
	if (!row->cells[COLUMN_COMMIT])
		run->revision = source->revision;
	TRY(read_name(row, COLUMN_ENV, source, &run->env, diag));
	TRY(read_name(row, COLUMN_TEST, source, &run->test, diag));
	TRY(read_name(row, COLUMN_WAY, source, &run->way, diag));
	TRY(read_id(row, &run->id, diag));
	TRY(read_flag(row, COLUMN_FAILED, &run->failed, diag));
	TRY(read_integer(row, COLUMN_TIME_MS, INT64_MAX, &run->time_ms, diag));
	TRY(read_integer(row, COLUMN_ATTEMPT, INT_MAX, &attempt, diag));
	TRY(read_integer(row, COLUMN_EXIT_STATUS, INT_MAX, &status, diag));
	run->attempt = (int)attempt;
	run->status = (int)status;
	if (!optional(row, COLUMN_FAILED))
		run->failed = status != 0;

	/* Whatever stands here keeps the run from ever being a baseline. */
	if (!run->id && run->revision.changes && !is_64_bits(run->revision.changes))
		return refuse_cell(row, COLUMN_MODIFIED_FILES, "one that perfward wrote", diag);
	return 0;
}

static int give_reading(const struct sample_row *row, struct run piece, const struct source *source,
			struct numeral_style *style, struct diag *diag)
{
	struct reading reading = { .unit = optional(row, COLUMN_UNIT), .why = optional(row, COLUMN_WHY) };
	const char *state = optional(row, COLUMN_STATE);
	const char *value = optional(row, COLUMN_VALUE);
	quantity sample;

	TRY(read_name(row, COLUMN_METRIC, source, &reading.metric, diag));
	TRY(read_flag(row, COLUMN_USER_ONLY, &reading.user_only, diag));
	if (state && reading_state_parse(state, &reading.state) < 0)
		return refuse_cell(row, COLUMN_STATE, "counted, scaled, unmeasured or unavailable", diag);
	if (!piece.id && reading.unit && !reading.unit[strspn(reading.unit, "0123456789.")] &&
	    strcmp(reading.unit, "1") != 0)
		return diag_fail(diag, -EINVAL, "put quotes around a value that holds the separator",
				 "the unit '%.60s' is a number", reading.unit);

	bool wants_value = reading_has_samples(&reading);
	if (wants_value && !value)
		return diag_fail(diag, -EINVAL, "drop the row, or give it the state 'unmeasured'",
				 "the value is empty");
	if (!wants_value && value)
		return diag_fail(diag, -EINVAL, NULL, "the row is %s, and yet has a value", state);
	if (value) {
		struct numeral_style of_json = { .mark = '.' };
		TRY(numeral_parse(value, row->value_is_json ? &of_json : style, &sample, diag));
		reading.samples = &sample;
		reading.n_samples = 1;
	}
	piece.readings = &reading;
	piece.n_readings = 1;
	return source->sink.take(source->sink.context, &piece, diag);
}

static int give_not_measured(const struct sample_row *row, const struct run *piece,
			     const struct source *source, struct numeral_style *style, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_JSON json_t *list = NULL;
	json_read_text(row->cells[COLUMN_NOT_MEASURED], &list, diag);
	if (!json_is_array(list))
		return refuse_cell(row, COLUMN_NOT_MEASURED, "a JSON array", diag);

	for (size_t i = 0; i < json_array_size(list); i++) {
		struct sample_row part;
		TRY(row_from_json(json_array_get(list, i), &arena, &part, diag));
		TRY(give_reading(&part, *piece, source, style, diag));
	}
	return 0;
}

int row_give(const struct sample_row *row, const struct source *source, struct numeral_style *style,
	     struct diag *diag)
{
	struct run piece;
	TRY(read_run(row, source, &piece, diag));

	/* Another tool's column of that name means something else. */
	const char *entries = piece.id ? optional(row, COLUMN_CONDITIONS) : NULL;
	AUTO_FREE char *conditions =
		entries ? text_printf("%s|%s", piece.machine.conditions ?: "", entries) : NULL;
	piece.machine.conditions = conditions ?: piece.machine.conditions;

	if (piece.id && !optional(row, COLUMN_METRIC) && !optional(row, COLUMN_VALUE))
		TRY(source->sink.take(source->sink.context, &piece, diag));
	else
		TRY(give_reading(row, piece, source, style, diag));
	return optional(row, COLUMN_NOT_MEASURED) ? give_not_measured(row, &piece, source, style, diag) : 0;
}

/* Writing. */

static const char *flag_text(bool flag)
{
	return flag ? "true" : "false";
}

static void fill_reading(struct sample_row *row, const struct reading *reading)
{
	row->cells[COLUMN_METRIC] = reading->metric;
	row->cells[COLUMN_UNIT] = reading->unit;
	row->cells[COLUMN_STATE] = reading_state_name(reading->state);
	row->cells[COLUMN_USER_ONLY] = flag_text(reading->user_only);
	row->cells[COLUMN_WHY] = reading->why;
}

/* Gives NULL if every reading has samples. */
static json_t *list_not_measured(const struct run *run)
{
	json_t *list = NULL;
	for (size_t i = 0; i < run->n_readings; i++) {
		struct sample_row row = { 0 };
		fill_reading(&row, &run->readings[i]);
		if (run->readings[i].n_samples == 0)
			list = json_appended(list ?: json_array(),
					     row_to_json(&row, COLUMN_METRIC, COLUMN_WHY));
	}
	return list;
}

void rows_write(struct export_stream *stream, const struct run *run, row_writer *write_row)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_JSON json_t *list = list_not_measured(run);
	AUTO_FREE char *not_measured = list ? json_to_text(list, JSON_COMPACT) : NULL;
	char id[NUMBER_TEXT_MAX], time[NUMBER_TEXT_MAX], attempt[NUMBER_TEXT_MAX], status[NUMBER_TEXT_MAX];
	snprintf(id, sizeof(id), RUN_ID_FORMAT, run->id);
	struct sample_row row = { {
					  [COLUMN_COMMIT] = run->revision.commit,
					  [COLUMN_ENV] = run->env,
					  [COLUMN_TEST] = run->test,
					  [COLUMN_WAY] = run->way,
					  [COLUMN_RUN_ID] = id,
					  [COLUMN_TIME_MS] = number_format(time, run->time_ms),
					  [COLUMN_ATTEMPT] = number_format(attempt, run->attempt),
					  [COLUMN_FAILED] = flag_text(run->failed),
					  [COLUMN_EXIT_STATUS] = number_format(status, run->status),
					  [COLUMN_TREE] = run->revision.tree,
					  [COLUMN_MODIFIED_FILES] = run->revision.changes,
					  [COLUMN_COUNTER] = run->counter,
					  [COLUMN_CPU] = run->machine.cpu,
					  [COLUMN_KERNEL] = run->machine.kernel,
					  [COLUMN_TOOLS] =
						  conditions_version(run->machine.conditions, &arena),
					  [COLUMN_COMMAND] = run->command,
					  [COLUMN_NOT_MEASURED] = not_measured,
					  [COLUMN_CONDITIONS] = conditions_entries(run->machine.conditions),
				  },
				  list };

	char value[NUMBER_TEXT_MAX];
	for (size_t i = 0; i < run->n_readings; i++) {
		const struct reading *reading = &run->readings[i];
		for (size_t j = 0; j < reading->n_samples; j++) {
			fill_reading(&row, reading);
			row.cells[COLUMN_VALUE] = number_format(value, reading->samples[j]);
			write_row(stream, &row);
			row.cells[COLUMN_NOT_MEASURED] = NULL;
		}
	}
	if (!row.cells[COLUMN_VALUE])
		write_row(stream, &row);
}
