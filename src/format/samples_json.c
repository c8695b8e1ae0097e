/* samples_json.c: sample rows as a JSON array of objects. */
#include <strings.h>

#include "format/exporter.h"
#include "format/row.h"
#include "input/json.h"

struct reader {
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

static bool value_is_number(const json_t *item)
{
	const char *key;
	json_t *member;
	json_object_foreach((json_t *)item, key, member) {
		if (strcasecmp(key, columns[COLUMN_VALUE].name) == 0)
			return json_is_number(member);
	}
	return false;
}

static int take_item(void *context, const json_t *item, struct diag *diag)
{
	struct reader *reader = context;
	AUTO_ARENA struct arena arena = { 0 };
	struct row row;

	TRY(row_from_json(item, &arena, &row, diag));
	/* A string may be in any style; a number is JSON's. */
	struct numeral_style plain = { .mark = '.' };
	return row_give(&row, reader->source, value_is_number(item) ? &plain : &reader->style, diag);
}

static void next_array(void *context)
{
	const struct source *source = ((struct reader *)context)->source;
	if (source->next_file)
		source->next_file(source->sink.context);
}

static int read_source(const struct source *source, struct diag *diag)
{
	struct reader reader = { source, numeral_style_named(source->options.decimal) };
	struct json_item_sink sink = { take_item, next_array, &reader };
	return json_read_items(source->in, source->name, &sink, diag);
}

const struct source_format format_json = { "json", recognise, read_source };

static int write_row(void *context, const struct row *row, struct diag *diag)
{
	(void)diag;
	struct writer *writer = context;
	fputs(writer->rows++ ? ",\n" : "[\n", writer->out);
	json_write(writer->out, row_to_json(row, 0, COLUMN_COUNT - 1), 0);
	return 0;
}

static int write_run(struct writer *writer, const struct run *run, struct diag *diag)
{
	return rows_of_run(run, &(struct row_sink){ write_row, writer }, diag);
}

static void end(struct writer *writer)
{
	fputs(writer->rows ? "\n]\n" : "[]\n", writer->out);
}

const struct writer_format writer_json = {
	.name = "json", .extension = ".json", .write = write_run, .end = end
};
