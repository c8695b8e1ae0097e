/* table.h: writes tables for a terminal and for Markdown from one list of columns. Cells may hold any text,
 * which is escaped here. */
#pragma once

#include <locale.h>
#include <stdbool.h>
#include <stdio.h>

#include "display/human.h"
#include "util/array.h"

struct table_column {
	const char *heading;
	bool right;   /* aligned as numbers are */
	bool is_name; /* set as code in Markdown */
	bool hidden;
	size_t most_chars; /* on a terminal, longer text loses its middle; 0 for no limit */
};

/* A row is an array of these, one for each column, hidden ones included. */
struct table_cell {
	const char *text; /* NULL is empty */
	enum tone tone;
};

/* A table for a terminal or a log, coloured if out wants that. Start from a zeroed one. */
struct table {
	struct libscols_table *lines;
	const struct table_column *columns;
	size_t n_columns;
	locale_t utf8;      /* NULL where the system has no such locale */
	ARRAY(char) masked; /* without it, the characters that the library is not shown */
};

/* columns is borrowed. */
void table_open(struct table *table, FILE *out, const struct table_column *columns, size_t n_columns);

/* Copies the cells. */
void table_add(struct table *table, const struct table_cell *cells);

/* Call it once. Writes nothing if there are no rows. */
void table_print(struct table *table);

void table_free(struct table *table);
#define AUTO_TABLE __attribute__((cleanup(table_free)))

/* Markdown needs no alignment, so each row is written at once. TONE_BAD and TONE_STRONG are bold. */
void table_write_markdown_head(FILE *out, const struct table_column *columns, size_t n_columns);
void table_write_markdown_row(FILE *out, const struct table_column *columns, size_t n_columns,
			      const struct table_cell *cells);
