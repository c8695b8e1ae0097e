/* csv.c: reads the file in blocks and has libcsv parse them, with a cap on the memory of one row. A row
 * without any quote is split directly, which is much quicker. */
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
	char separator;
	bool after_cr;
	bool inside_row; /* libcsv has been given the start of one */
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
	input->inside_row = false;
	input->after_cr = terminator == '\r';
	fields_clear(&input->row);
}

static int refuse_syntax(struct csv_input *input, const char *cause)
{
	if (csv_error(&input->parser) == CSV_EPARSE)
		return diag_fail(input->diag, -EINVAL,
				 "put quotes around the cell, and double those inside it", "%s", cause);
	if (csv_get_buffer_size(&input->parser) < LINE_MAX_BYTES)
		memory_exhausted();
	return refuse_long_row(input->diag);
}

/* Takes text up to and including its first quote or line end, and gives the length of that. */
static int feed_some(struct csv_input *input, const char *text, size_t *ret_length)
{
	size_t plain = strcspn(text, "\"\r\n");
	*ret_length = plain + (text[plain] != '\0');

	/* Most rows have no quotes, and libcsv would take four times as long to split them. */
	if (!input->inside_row && plain > 0 && (text[plain] == '\n' || text[plain] == '\r')) {
		TRY(fields_split(&input->row, text, plain, input->separator, input->diag));
		take_row_end(text[plain], input);
		return input->result;
	}
	input->inside_row = true;
	size_t parsed = csv_parse(&input->parser, text, *ret_length, take_field, take_row_end, input);
	TRY(input->result);
	return parsed < *ret_length ? refuse_syntax(input, "a quote stands in the middle of a cell") : 0;
}

/* A NUL must follow the bytes. */
static int feed(struct csv_input *input, const char *bytes, size_t size)
{
	size_t at = 0;
	for (size_t length; bytes[at]; at += length)
		TRY(feed_some(input, bytes + at, &length));
	return at < size ? refuse_binary(input->diag) : 0;
}

static int feed_all(struct csv_input *input, const struct lines *lines)
{
	AUTO_FREE char *block = memory_alloc(1, BLOCK_BYTES + 1);

	TRY(feed(input, lines->text, strlen(lines->text)));
	TRY(feed(input, lines->after_cr ? "\r" : "\n", 1));
	for (size_t size; (size = fread(block, 1, BLOCK_BYTES, lines->in)) > 0;) {
		block[size] = '\0';
		TRY(feed(input, block, size));
	}
	if (ferror(lines->in))
		return diag_errno(input->diag, NULL, "cannot read");
	if (csv_fini(&input->parser, take_field, take_row_end, input) != 0)
		return refuse_syntax(input, "the file ends inside a quoted cell");
	return input->result;
}

int csv_read_rows(const struct lines *lines, char separator, const struct csv_row_sink *sink,
		  struct diag *diag)
{
	struct csv_input input = {
		.sink = sink, .line = lines->number, .separator = separator, .diag = diag
	};

	csv_init(&input.parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL | CSV_REPALL_NL);
	csv_set_delim(&input.parser, separator);
	csv_set_realloc_func(&input.parser, realloc_capped);
	csv_set_blk_size(&input.parser, BLOCK_BYTES);
	int result = feed_all(&input, lines);
	csv_free(&input.parser);
	fields_free(&input.row);
	return at_line(lines->name, input.line, result, diag);
}
