/* samples_json.c: imports and exports sample rows as a JSON array of objects. Both go a row at a time, so a
 * file may be of any size. */
#include "format/exporter.h"
#include "format/row.h"
#include "input/json.h"
#include "util/text.h"

struct json_reader {
	const struct source *source;
	struct numeral_style style;
};

static bool recognise(const char *head)
{
	if (json_opens_with(head, "[]"))
		return true;
	return (json_opens_with(head, "[{") || json_opens_with(head, "{")) &&
	       json_mentions_key(head, "metric") && json_mentions_key(head, "value");
}

/* As the cells of CSV are. The rows of an export are taken to the letter, as they are quoted there. */
static void trim_cells(struct sample_row *row, struct arena *arena)
{
	if (row->cells[COLUMN_RUN_ID] && *row->cells[COLUMN_RUN_ID] && !row_has_foreign_id(row))
		return;
	for (enum column column = 0; column < COLUMN_COUNT; column++)
		if (row->cells[column])
			row->cells[column] = text_trim(arena_strdup(arena, row->cells[column]));
}

static int take_item(void *context, const json_t *item, struct diag *diag)
{
	struct json_reader *reader = context;
	AUTO_ARENA struct arena arena = { 0 };
	struct sample_row row;

	TRY(row_from_json(item, &arena, &row, diag));
	trim_cells(&row, &arena);
	return row_give(&row, reader->source, &reader->style, diag);
}

static void next_array(void *context)
{
	const struct source *source = ((struct json_reader *)context)->source;
	if (source->next_file)
		source->next_file(source->sink.context);
}

static int read_source(const struct source *source, struct diag *diag)
{
	struct json_reader reader = { source, numeral_style_named(source->options.decimal) };
	struct json_item_sink sink = { take_item, next_array, &reader };
	return json_read_items(source->in, source->name, &sink, diag);
}

const struct importer importer_json = { recognise, read_source };

static void write_row(struct export_stream *stream, const struct sample_row *row)
{
	fputs(stream->rows++ ? ",\n" : "[\n", stream->out);
	json_write(stream->out, row_to_json(row, 0, COLUMN_COUNT - 1), 0);
}

static int write_run(struct export_stream *stream, const struct run *run, struct diag *diag)
{
	(void)diag;
	rows_write(stream, run, write_row);
	return 0;
}

static void end(struct export_stream *stream)
{
	fputs(stream->rows ? "\n]\n" : "[]\n", stream->out);
}

const struct exporter exporter_json = {
	.name = "json", .extension = ".json", .write = write_run, .end = end
};
