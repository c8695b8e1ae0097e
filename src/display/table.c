/* table.c: libsmartcols aligns the tables for a terminal. It is given text that is already safe and short
 * enough, as it would otherwise cut numbers to fit. */
#include "display/table.h"

#include <libsmartcols.h>
#include <string.h>

#include "display/escape.h"
#include "util/cleanup.h"
#include "util/term.h"
#include "util/text.h"

#define ELLIPSIS "…"
#define MASK '?'

static char *after_chars(char *text, size_t count)
{
	for (; count > 0; count--)
		text += text_char_length(text);
	return text;
}

/* Names tend to differ at their ends, so the middle goes. text is UTF-8. */
static void shorten(char *text, size_t most_chars)
{
	size_t chars = 0;
	for (char *rest = text; *rest; rest = after_chars(rest, 1))
		chars++;
	if (chars <= most_chars)
		return;

	char *gap = after_chars(text, most_chars / 2);
	char *tail = after_chars(gap, chars - most_chars + 1);
	if ((size_t)(tail - gap) < strlen(ELLIPSIS))
		return;
	memmove(mempcpy(gap, ELLIPSIS, strlen(ELLIPSIS)), tail, strlen(tail) + 1);
}

/* Without a UTF-8 locale, the library never gets past a character that is not ASCII. So it is given a MASK in
 * place of each, and table->masked keeps what every MASK stands for. text is UTF-8. */
static void mask(struct table *table, char *text)
{
	char *to = text;
	for (size_t length; (length = text_char_length(text)) > 0; text += length) {
		bool is_masked = length > 1 || *text == MASK;
		for (size_t i = 0; is_masked && i < length; i++)
			ARRAY_PUSH(&table->masked, text[i]);
		*to++ = (char)(is_masked ? MASK : *text);
	}
	*to = '\0';
}

/* The library prints the cells in the order in which they were filled. */
static int print_unmasked(struct table *table)
{
	AUTO_TEXT_BUFFER struct text_buffer aligned = { 0 };
	FILE *out = scols_table_get_stream(table->lines);

	scols_table_set_stream(table->lines, text_buffer_open(&aligned));
	TRY(scols_print_table(table->lines));
	ARRAY_PUSH(&table->masked, '\0');
	const char *masked = table->masked.items;
	for (const char *text = text_buffer_flush(&aligned); *text; text++) {
		size_t length = *text == MASK ? text_char_length(masked) : 0;
		fwrite(length ? masked : text, 1, length ?: 1, out);
		masked += length;
	}
	return 0;
}

/* Hands cell a copy of text that is safe on a terminal. */
static void fill_cell(struct table *table, struct libscols_cell *cell, const char *text, size_t most_chars,
		      enum tone tone)
{
	size_t size = strlen(text) * TEXT_ESCAPE_GROWTH + 1;
	AUTO_FREE char *safe = memory_alloc(1, size);

	text_escape(safe, size, text);
	if (most_chars > 0)
		shorten(safe, most_chars);
	if (!table->utf8)
		mask(table, safe);
	if (scols_cell_set_data(cell, safe) < 0 ||
	    (tone != TONE_PLAIN && scols_cell_set_color(cell, tone_sequence(tone)) < 0))
		memory_exhausted();
}

void table_open(struct table *table, FILE *out, const struct table_column *columns, size_t n_columns)
{
	*table = (struct table){ scols_new_table(), columns, n_columns,
				 newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0) };
	if (!table->lines || scols_table_set_column_separator(table->lines, "  ") < 0)
		memory_exhausted();
	scols_table_set_stream(table->lines, out);
	scols_table_enable_colors(table->lines, term_wants_colour(out));
	scols_table_enable_noencoding(table->lines, true);
	/* To fit a terminal, the library would cut numbers or drop columns. */
	scols_table_set_termforce(table->lines, SCOLS_TERMFORCE_NEVER);

	for (const struct table_column *column = columns; column < columns + n_columns; column++) {
		if (column->hidden)
			continue;
		struct libscols_column *added = MEMORY_CHECK(
			scols_table_new_column(table->lines, "", 0, column->right ? SCOLS_FL_RIGHT : 0));
		fill_cell(table, scols_column_get_header(added), column->heading, column->most_chars,
			  TONE_STRONG);
	}
}

void table_add(struct table *table, const struct table_cell *cells)
{
	struct libscols_line *line = MEMORY_CHECK(scols_table_new_line(table->lines, NULL));

	bool colour = scols_table_colors_wanted(table->lines);
	for (size_t i = 0, shown = 0; i < table->n_columns; i++) {
		if (table->columns[i].hidden)
			continue;
		fill_cell(table, scols_line_get_cell(line, shown++), cells[i].text ?: "",
			  table->columns[i].most_chars, colour ? cells[i].tone : TONE_PLAIN);
	}
}

void table_print(struct table *table)
{
	if (scols_table_is_empty(table->lines))
		return;

	/* The library measures text in the current locale, and ours is always UTF-8. */
	locale_t before = uselocale(table->utf8);
	int result = table->utf8 ? scols_print_table(table->lines) : print_unmasked(table);
	uselocale(before);
	if (result < 0)
		memory_exhausted();
}

void table_free(struct table *table)
{
	scols_unref_table(table->lines);
	if (table->utf8)
		freelocale(table->utf8);
	array_free(&table->masked);
	*table = (struct table){ 0 };
}

void table_write_markdown_head(FILE *out, const struct table_column *columns, size_t n_columns)
{
	for (size_t i = 0; i < n_columns; i++) {
		if (columns[i].hidden)
			continue;
		fputs("| ", out);
		markdown_write_text(out, columns[i].heading);
		fputc(' ', out);
	}
	fputs("|\n", out);
	for (size_t i = 0; i < n_columns; i++)
		if (!columns[i].hidden)
			fputs(columns[i].right ? "| --: " : "| :-- ", out);
	fputs("|\n", out);
}

void table_write_markdown_row(FILE *out, const struct table_column *columns, size_t n_columns,
			      const struct table_cell *cells)
{
	for (size_t i = 0; i < n_columns; i++) {
		if (columns[i].hidden)
			continue;
		const char *text = cells[i].text ?: "";
		bool bold = *text && (cells[i].tone == TONE_BAD || cells[i].tone == TONE_STRONG);

		fputs(bold ? "| **" : "| ", out);
		if (columns[i].is_name && *text)
			markdown_write_code(out, text);
		else
			markdown_write_text(out, text);
		fputs(bold ? "** " : " ", out);
	}
	fputs("|\n", out);
}
