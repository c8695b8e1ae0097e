/* samples_csv.c: imports and exports sample rows as CSV with a header. Most of it deals with what
 * spreadsheets and people do to such files: titles, comments, other separators, and joining several. */
#include <csv.h>
#include <ctype.h>
#include <string.h>

#include "format/exporter.h"
#include "format/row.h"
#include "input/csv.h"
#include "util/text.h"

#define SEPARATORS ",;\t|"
#define HEADER_HINT "the header is commit,env,test,way,metric,value, in any order"

enum {
	TITLE_MAX_LINES = 100,
	HEADER_LEAST_NAMES = 4
};

struct csv_reader {
	const struct source *source;
	struct numeral_style style;
	size_t width; /* of the header, up to its last name; 0 until it is read */
	size_t n_known;
	struct {
		enum column column;
		size_t index;
	} known[COLUMN_COUNT];
};

/* A spreadsheet runs such a cell, unless an apostrophe stands before it. A cell that already starts with
 * apostrophes and is otherwise such a one gets another too, so that taking one off always restores it. */
static bool looks_like_formula(const char *cell)
{
	while (*cell == '\'')
		cell++;
	while (*cell == ' ' || *cell == '\n')
		cell++;
	return *cell && strchr("=+-@\t\r", *cell);
}

/* Some tools write the header as a comment. */
static int header_column(const char *cell)
{
	cell = text_after_bom((char *)cell);
	return column_find(cell + strspn(cell, "# "));
}

/* The separator with which the line names enough of the required columns to be a header, or 0. */
static char header_separator(const char *line, size_t length)
{
	for (const char *separator = SEPARATORS; *separator; separator++) {
		unsigned found = 0;
		for (const char *at = line; at < line + length;) {
			const char *end = memchr(at, *separator, line + length - at) ?: line + length;
			char cell[32];
			snprintf(cell, sizeof(cell), "%.*s", (int)(end - at), at);
			int column = header_column(text_trim(field_unquote(text_trim(cell))));
			if (column >= 0 && column < COLUMNS_REQUIRED)
				found |= 1U << column;
			at = end + 1;
		}
		unsigned least = 1U << COLUMN_METRIC | 1U << COLUMN_VALUE;
		if (__builtin_popcount(found) >= HEADER_LEAST_NAMES || (found & least) == least)
			return *separator;
	}
	return 0;
}

static bool recognise(const char *head)
{
	for (size_t i = 0; *head && i < TITLE_MAX_LINES; i++) {
		size_t length = strcspn(head, "\r\n");
		if (header_separator(head, length))
			return true;
		head += length + strspn(head + length, "\r\n");
	}
	return false;
}

static int take_header(struct csv_reader *reader, const struct fields *fields, struct diag *diag)
{
	bool present[COLUMN_COUNT] = { 0 };

	reader->n_known = 0;
	for (size_t i = 0; i < fields_count(fields); i++) {
		int column = header_column(fields_at(fields, i));
		if (*fields_at(fields, i))
			reader->width = i + 1;
		if (column < 0)
			continue;
		if (present[column])
			return diag_fail(diag, -EINVAL, "rename or drop one", "the header names '%s' twice",
					 columns[column].name);
		present[column] = true;
		reader->known[reader->n_known].column = column;
		reader->known[reader->n_known++].index = i;
	}
	for (enum column column = 0; column < COLUMNS_REQUIRED; column++)
		if (!present[column] && !column_stand_in(column, reader->source))
			return diag_fail(diag, -EINVAL,
					 HEADER_HINT "; --commit, --env, -n and -w stand in for a column",
					 "the header has no column '%s'", columns[column].name);
	if (reader->source->next_file)
		reader->source->next_file(reader->source->sink.context);
	return 0;
}

/* As where files were joined end to end. */
static bool is_header(const struct fields *fields)
{
	unsigned found = 0;
	for (size_t i = 0; i < fields_count(fields); i++) {
		int column = header_column(fields_at(fields, i));
		found |= column >= 0 ? 1U << column : 0;
	}
	return found & 1U << COLUMN_METRIC && found & 1U << COLUMN_VALUE;
}

static bool is_number(const char *cell)
{
	quantity ignored;
	return number_parse(cell, &ignored) == 0;
}

static int check_width(const struct csv_reader *reader, const struct fields *fields,
		       const struct sample_row *row, bool may_be_short, struct diag *diag)
{
	size_t count = fields_count(fields);
	if (!fields_are_empty(fields, reader->width))
		return diag_fail(diag, -EINVAL, "put quotes around a cell that holds the separator",
				 "the row has %zu cells, and the header %zu", count, reader->width);
	if (count < reader->width && !may_be_short)
		return diag_fail(diag, -EINVAL, NULL,
				 "the row is cut off: it has %zu of the header's %zu cells", count,
				 reader->width);
	if (count < reader->width && is_number(row->cells[COLUMN_METRIC]))
		return diag_fail(diag, -EINVAL, NULL,
				 "the row lacks a cell, and so has '%.60s' for its metric",
				 row->cells[COLUMN_METRIC]);
	return 0;
}

/* Another encoding would silently start series of its own. An export holds whatever bytes were stored. */
static int check_encoding(const struct sample_row *row, const struct fields *fields, struct diag *diag)
{
	unsigned char bits = 0;
	for (size_t i = 0; i < fields->text.count; i++)
		bits |= fields->text.items[i];

	for (enum column column = 0; bits >= 0x80 && column < COLUMN_COUNT; column++)
		if (row->cells[column] && !text_is_utf8(row->cells[column]))
			return diag_fail(
				diag, -EINVAL, "save it as UTF-8, or convert it: iconv -f CP1252 -t UTF-8",
				"the %s '%.60s' is not UTF-8", columns[column].name, row->cells[column]);
	return 0;
}

/* A comment may hold separators, but neither a value nor a run's id. */
static bool is_comment(const struct sample_row *row, const struct fields *fields)
{
	if (*fields_at(fields, 0) != '#')
		return false;
	const char *id = row->cells[COLUMN_RUN_ID];
	return fields_are_empty(fields, 1) || (!*row->cells[COLUMN_VALUE] && !(id && *id));
}

static int take_row(void *context, const struct fields *fields, bool ended, struct diag *diag)
{
	struct csv_reader *reader = context;
	if (reader->width == 0)
		return take_header(reader, fields, diag);

	struct sample_row row = { .cells = { [COLUMN_METRIC] = "", [COLUMN_VALUE] = "" } };
	for (size_t i = 0; i < reader->n_known; i++) {
		const char *cell = fields_at(fields, reader->known[i].index);
		row.cells[reader->known[i].column] = cell + (*cell == '\'' && looks_like_formula(cell));
	}
	if (!isdigit((unsigned char)*row.cells[COLUMN_VALUE]) && is_header(fields))
		return take_header(reader, fields, diag);
	if (row_has_foreign_id(&row))
		row.cells[COLUMN_RUN_ID] = NULL;
	if (is_comment(&row, fields))
		return 0;

	bool exported = row.cells[COLUMN_RUN_ID] != NULL;
	TRY(check_width(reader, fields, &row, ended && !exported, diag));
	if (!exported) {
		TRY(refuse_commented_out(fields_at(fields, 0), diag));
		TRY(check_encoding(&row, fields, diag));
		/* A file without a header of its own was joined on here. */
		const char **first = &row.cells[reader->known[0].column];
		*first = text_after_bom((char *)*first);
	}
	return row_give(&row, reader->source, &reader->style, diag);
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO_LINES struct lines lines = { .in = source->in, .name = source->name };
	struct csv_reader reader = { .source = source,
				     .style = numeral_style_named(source->options.decimal) };
	int more;

	for (size_t titles = 0; (more = lines_next(&lines, diag)) > 0 && titles < TITLE_MAX_LINES;) {
		char separator = header_separator(lines.text, strlen(lines.text));
		reader.style.distrust_point = separator == ';';
		if (separator)
			return csv_read_rows(&lines, separator, &(struct csv_row_sink){ take_row, &reader },
					     diag);
		titles += *lines.text != '\0';
	}
	TRY(more);
	return diag_fail(diag, -EINVAL, HEADER_HINT, "%s:1: the file has no header", source->name);
}

const struct importer importer_csv = { recognise, read_source };

static void begin(struct export_stream *stream)
{
	for (enum column column = 0; column < COLUMN_COUNT; column++)
		fprintf(stream->out, "%s%c", columns[column].name, column + 1 < COLUMN_COUNT ? ',' : '\n');
}

static void write_text(FILE *out, const char *cell)
{
	AUTO_FREE char *quoted = looks_like_formula(cell) ? text_printf("'%s", cell) : NULL;
	cell = quoted ?: cell;

	/* Semicolons and tabs too: a spreadsheet in another locale would start a cell after them. */
	if (strpbrk(cell, SEPARATORS "\"\r\n") || *cell == ' ' || text_ends_with(cell, " "))
		csv_fwrite(out, cell, strlen(cell));
	else
		fputs_unlocked(cell, out);
}

static void write_row(struct export_stream *stream, const struct sample_row *row)
{
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		if (row->cells[column] && columns[column].type == CELL_NUMBER)
			fputs_unlocked(row->cells[column], stream->out);
		else if (row->cells[column])
			write_text(stream->out, row->cells[column]);
		putc_unlocked(column + 1 < COLUMN_COUNT ? ',' : '\n', stream->out);
	}
}

static int write_run(struct export_stream *stream, const struct run *run, struct diag *diag)
{
	(void)diag;
	rows_write(stream, run, write_row);
	return 0;
}

const struct exporter exporter_csv = {
	.name = "csv", .extension = ".csv", .begin = begin, .write = write_run
};
