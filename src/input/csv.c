#include "input/csv.h"

#include <csv.h>
#include <string.h>

#include "util/cleanup.h"

enum {
	BLOCK_BYTES = 64 * 1024
};

struct csv_input {
	struct csv_parser parser;
	const struct csv_row_sink *sink;
	struct fields row;
	size_t line; /* where the row starts */
	bool after_cr;
	struct diag *diag;
	int result; /* libcsv cannot be stopped, so after a failure its calls are ignored */
};

static int refuse_long_row(struct diag *diag)
{
	return diag_fail(diag, -EINVAL, "look for a quote that is never closed",
			 "the row is over the limit of %d bytes", LINE_MAX_BYTES);
}

static void *realloc_capped(void *block, size_t size)
{
	return size > LINE_MAX_BYTES ? NULL : realloc(block, size);
}

static void take_field(void *text, size_t length, void *context)
{
	struct csv_input *input = context;
	if (input->result < 0)
		return;
	if (input->row.text.count + length > LINE_MAX_BYTES)
		input->result = refuse_long_row(input->diag);
	else
		input->result = fields_add(&input->row, text, length, input->diag);
}

static size_t count_quoted_newlines(const struct fields *row)
{
	size_t count = 0;
	const char *end = row->text.items + row->text.count;
	for (const char *at = row->text.items; (at = memchr(at, '\n', end - at)); at++)
		count++;
	return count;
}

static void take_row_end(int terminator, void *context)
{
	struct csv_input *input = context;
	if (input->result < 0)
		return;

	bool has_fields = fields_count(&input->row) > 0;
	if (!fields_are_empty(&input->row, 0))
		input->result =
			input->sink->take(input->sink->context, &input->row, terminator >= 0, input->diag);
	if (input->result < 0)
		return;

	if (has_fields)
		input->line += 1 + count_quoted_newlines(&input->row);
	else if (terminator != '\n' || !input->after_cr)
		input->line++;
	input->after_cr = terminator == '\r';
	fields_clear(&input->row);
}

static int refuse_syntax(struct csv_input *input, const char *cause)
{
	if (csv_error(&input->parser) == CSV_EPARSE)
		return diag_fail(input->diag, -EINVAL,
				 "put quotes around the cell, and double those inside it", "%s", cause);
	{
		if (csv_get_buffer_size(&input->parser) < LINE_MAX_BYTES)
			memory_exhausted();
		return refuse_long_row(input->diag);
	}
}

static int feed(struct csv_input *input, const char *bytes, size_t size)
{
	size_t text_size = strnlen(bytes, size);
	size_t parsed = csv_parse(&input->parser, bytes, text_size, take_field, take_row_end, input);
	TRY(input->result);
	if (parsed < text_size)
		return refuse_syntax(input, "a quote stands in the middle of a cell");
	return text_size < size ? refuse_binary(input->diag) : 0;
}

static int feed_all(struct csv_input *input, const struct lines *lines)
{
	AUTO_FREE char *block = memory_alloc(1, BLOCK_BYTES);

	TRY(feed(input, lines->text, strlen(lines->text)));
	TRY(feed(input, lines->after_cr ? "\r" : "\n", 1));
	for (size_t size; (size = fread(block, 1, BLOCK_BYTES, lines->in)) > 0;)
		TRY(feed(input, block, size));
	if (ferror(lines->in))
		return diag_errno(input->diag, NULL, "cannot read");
	if (csv_fini(&input->parser, take_field, take_row_end, input) != 0)
		return refuse_syntax(input, "the file ends inside a quoted cell");
	return input->result;
}

int csv_read_rows(const struct lines *lines, char separator, const struct csv_row_sink *sink,
		  struct diag *diag)
{
	struct csv_input input = { .sink = sink, .line = lines->number, .diag = diag };

	csv_init(&input.parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL | CSV_REPALL_NL);
	csv_set_delim(&input.parser, separator);
	csv_set_realloc_func(&input.parser, realloc_capped);
	csv_set_blk_size(&input.parser, BLOCK_BYTES);
	int result = feed_all(&input, lines);
	csv_free(&input.parser);
	fields_free(&input.row);
	return at_line(lines->name, input.line, result, diag);
}
