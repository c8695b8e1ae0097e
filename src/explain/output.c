/* output.c: writes an explanation as a table for a terminal or in Markdown, or as JSON. */
#include "display/escape.h"
#include "display/table.h"
#include "explain/changes.h"
#include "util/json.h"
#include "util/text.h"

static const struct table_column columns[] = {
	{ "change", .right = true },  { "before", .right = true },
	{ "after", .right = true },   { "function", .is_name = true, .most_chars = 100 },
	{ "where", .is_name = true },
};

static struct function_change total_of(const struct explanation *explanation)
{
	return (struct function_change){ .name = "(total)",
					 .costs = { explanation->sides[BEFORE].total,
						    explanation->sides[AFTER].total } };
}

/* table is NULL for Markdown. */
static void write_row(const struct function_change *change, struct table *table, FILE *out)
{
	quantity size = change_size(change);
	AUTO_FREE char *amount = text_printf("%s%s", size > 0 ? "+" : "", HUMAN_COUNT(size));
	AUTO_FREE char *where =
		text_printf("%s%s%s", change->object ?: "", change->file ? ", " : "", change->file ?: "");

	const struct table_cell cells[] = {
		{ amount, size > 0 ? TONE_BAD : TONE_GOOD }, { HUMAN_COUNT(change->costs[BEFORE]) },
		{ HUMAN_COUNT(change->costs[AFTER]) },       { change->name },
		{ *where ? where : NULL, TONE_FAINT },
	};
	if (table)
		table_add(table, cells);
	else
		table_write_markdown_row(out, columns, LENGTH(columns), cells);
}

static void write_rows(const struct explanation *explanation, struct table *table, FILE *out)
{
	char name[NUMBER_TEXT_MAX];
	struct function_change others = explanation->others;
	struct function_change total = total_of(explanation);

	ARRAY_FOREACH(change, &explanation->changes)
		write_row(change, table, out);
	snprintf(name, sizeof(name), "(%zu other%s)", explanation->n_others,
		 text_plural(explanation->n_others));
	others.name = name;
	if (explanation->n_others > 0)
		write_row(&others, table, out);
	write_row(&total, table, out);
}

static void write_heading(const struct explanation *explanation, void (*write_name)(FILE *, const char *),
			  FILE *out)
{
	char percent[HUMAN_TEXT_MAX];
	struct function_change total = total_of(explanation);

	if (explanation->test) {
		write_name(out, explanation->test);
		fputs(", from ", out);
	} else {
		fputs("From ", out);
	}
	write_name(out, explanation->labels[BEFORE]);
	fputs(" to ", out);
	write_name(out, explanation->labels[AFTER]);
	fprintf(out, ": %s %s\n", human_percent(percent, (double)(change_size(&total) / total.costs[BEFORE])),
		explanation->unit);
	fputs(explanation->profiler->sampled
		      ? "The figures are sampled by perf record, so small changes are noise.\n"
		      : "The figures are exact counts by Valgrind.\n",
	      out);
	if (explanation->changes.count == 0)
		fputs("No function's cost changed.\n", out);
	fputc('\n', out);
}

static json_t *json_of_change(const struct function_change *change)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "function", json_of_text(change->name), "object",
			 json_of_text(change->object), "file", json_of_text(change->file), "before",
			 json_of_quantity(change->costs[BEFORE]), "after",
			 json_of_quantity(change->costs[AFTER]), "change",
			 json_of_quantity(change_size(change)));
}

static void write_json(const struct explanation *explanation, FILE *out)
{
	json_t *rows = json_array();
	struct function_change total = total_of(explanation);
	struct function_change others = explanation->others;

	others.name = "(others)";
	ARRAY_FOREACH(change, &explanation->changes)
		json_appended(rows, json_of_change(change));
	if (explanation->n_others > 0)
		json_appended(rows, json_of_change(&others));

	json_t *root = json_pack(
		"{s:o, s:o, s:o, s:s, s:b, s:s, s:I, s:o, s:o, s:o, s:o}", "test",
		json_of_text(explanation->test), "from", json_of_text(explanation->labels[BEFORE]), "to",
		json_of_text(explanation->labels[AFTER]), "profiler", explanation->profiler->name, "sampled",
		explanation->profiler->sampled, "unit", explanation->unit, "lost_processes",
		(json_int_t)explanation->sides[BEFORE].n_lost + (json_int_t)explanation->sides[AFTER].n_lost,
		"before", json_of_quantity(total.costs[BEFORE]), "after",
		json_of_quantity(total.costs[AFTER]), "change", json_of_quantity(change_size(&total)),
		"functions", rows);
	json_write(out, root, JSON_INDENT(2));
	fputc('\n', out);
}

void explanation_write(const struct explanation *explanation, const char *format, FILE *out)
{
	if (text_equal(format, "json")) {
		write_json(explanation, out);
	} else if (text_equal(format, "markdown")) {
		write_heading(explanation, markdown_write_code, out);
		table_write_markdown_head(out, columns, LENGTH(columns));
		write_rows(explanation, NULL, out);
	} else {
		AUTO_TABLE struct table table = { 0 };
		write_heading(explanation, text_write_safe, out);
		table_open(&table, out, columns, LENGTH(columns));
		write_rows(explanation, &table, out);
		table_print(&table);
	}
}
