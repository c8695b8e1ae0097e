/* output.c: writes an explanation as tables for a terminal or in Markdown. The first table has the causes,
 * and the second the functions that spend the change, with the callers and lines of the largest. */
#include <math.h>
#include <string.h>

#include "display/escape.h"
#include "display/table.h"
#include "explain/time.h"
#include "model/verdict.h"
#include "util/text.h"

enum {
	DETAILED_ROWS = 3,
	DETAILS_SHOWN = 3,
};

/* A function with a smaller share of the total gets no details, and a smaller share of a function is none. */
#define DETAILED_SHARE 0.1

static const struct table_column cause_columns[] = {
	{ "change", .right = true },
	{ "cause", .is_name = true, .most_chars = 60 },
	{ "at", .is_name = true, .most_chars = 60 },
	{ "edited" },
	{ "spent in", .is_name = true, .most_chars = 40 },
	{ "called by", .is_name = true, .most_chars = 40 },
};

static const struct table_column function_columns[] = {
	{ "change", .right = true },  { "before", .right = true },
	{ "after", .right = true },   { "function", .is_name = true, .most_chars = 100 },
	{ "where", .is_name = true },
};

/* One table, in either form. */
struct sheet {
	FILE *out;
	bool is_markdown;
	const struct table_column *columns;
	size_t n_columns;
	struct table table;
	struct arena arena;
};

static void sheet_open(struct sheet *sheet)
{
	fputc('\n', sheet->out);
	if (sheet->is_markdown)
		table_write_markdown_head(sheet->out, sheet->columns, sheet->n_columns);
	else
		table_open(&sheet->table, sheet->out, sheet->columns, sheet->n_columns);
}

static void sheet_add(struct sheet *sheet, const struct table_cell *cells)
{
	if (sheet->is_markdown)
		table_write_markdown_row(sheet->out, sheet->columns, sheet->n_columns, cells);
	else
		table_add(&sheet->table, cells);
}

static void sheet_close(struct sheet *sheet)
{
	if (!sheet->is_markdown)
		table_print(&sheet->table);
	table_free(&sheet->table);
	arena_free(&sheet->arena);
}

static struct table_cell cell_of_change(struct sheet *sheet, quantity change)
{
	return (struct table_cell){ arena_printf(&sheet->arena, "%s%s", change > 0 ? "+" : "",
						 HUMAN_COUNT(change)),
				    change > 0 ? TONE_BAD : TONE_GOOD };
}

static const char *spell_spot(struct sheet *sheet, struct source_spot spot)
{
	return spot.file && spot.line > 0 ? arena_printf(&sheet->arena, "%s:%d", spot.file, spot.line)
					  : spot.file;
}

static void write_causes(const struct explanation *explanation, FILE *out, bool is_markdown)
{
	struct table_column columns[LENGTH(cause_columns)];
	struct sheet sheet = { out, is_markdown, columns, LENGTH(columns) };

	memcpy(columns, cause_columns, sizeof(columns));
	columns[3].hidden = !explanation->edits;
	sheet_open(&sheet);
	ARRAY_FOREACH(cause, &explanation->causes) {
		const struct table_cell cells[] = {
			cell_of_change(&sheet, cause->change),
			{ cause->function, TONE_STRONG },
			{ spell_spot(&sheet, (struct source_spot){ cause->file, cause->line })
				  ?: cause->object },
			{ cause->touched ? "yes" : "no" },
			{ cause->through },
			{ cause->caller },
		};
		sheet_add(&sheet, cells);
	}
	sheet_close(&sheet);
}

static void add_function(struct sheet *sheet, const struct matched_function *function)
{
	const char *where = arena_printf(&sheet->arena, "%s%s%s", function->object ?: "",
					 function->file ? ", " : "", function->file ?: "");
	if (function->is_script && function->source.file)
		where = basename(function->source.file);
	const struct table_cell cells[] = {
		cell_of_change(sheet, change_size(function)), { HUMAN_COUNT(function->costs[BEFORE]) },
		{ HUMAN_COUNT(function->costs[AFTER]) },      { function->name },
		{ *where ? where : NULL, TONE_FAINT },
	};
	sheet_add(sheet, cells);
}

/* A detail is a part of the row above, so its figure stays out of the column that adds up. */
static void add_detail(struct sheet *sheet, quantity change, const char *text, const char *note)
{
	const char *whole = arena_printf(&sheet->arena, "%s%s %s%s", sheet->is_markdown ? "" : "  ",
					 cell_of_change(sheet, change).text, text, note);
	sheet_add(sheet, (const struct table_cell[]){ { 0 }, { 0 }, { 0 }, { whole, TONE_FAINT }, { 0 } });
}

static void add_details(struct sheet *sheet, const struct function_change *change)
{
	struct arena *arena = &sheet->arena;
	quantity least = DETAILED_SHARE * fabsl(change_size(&change->function));

	for (size_t i = 0;
	     i < change->n_callers && i < DETAILS_SHOWN && fabsl(change->callers[i].change) >= least; i++) {
		const struct caller_change *caller = &change->callers[i];
		const char *calls =
			caller->calls[BEFORE] == caller->calls[AFTER]
				? ""
				: arena_printf(arena, " (%s to %s calls)", HUMAN_COUNT(caller->calls[BEFORE]),
					       HUMAN_COUNT(caller->calls[AFTER]));
		add_detail(sheet, caller->change,
			   arena_printf(arena, "from %s%s%s", caller->function,
					caller->reached_from ? ", under " : "", caller->reached_from ?: ""),
			   calls);
	}
	for (size_t i = 0;
	     i < change->n_lines && i < DETAILS_SHOWN && fabsl(change->lines[i].change) >= least; i++) {
		const struct line_change *line = &change->lines[i];
		add_detail(sheet, line->change,
			   arena_printf(arena, "at %s%s%s", spell_spot(sheet, line->spot),
					line->inlined ? ", in the inlined " : "", line->inlined ?: ""),
			   line->is_touched ? " (edited)" : "");
	}
}

static void write_functions(const struct explanation *explanation, FILE *out, bool is_markdown)
{
	struct sheet sheet = { out, is_markdown, function_columns, LENGTH(function_columns) };
	struct matched_function others = explanation->others;

	sheet_open(&sheet);
	ARRAY_FOREACH(change, &explanation->changes) {
		add_function(&sheet, &change->function);
		if (change < explanation->changes.items + DETAILED_ROWS &&
		    fabsl(change_size(&change->function)) >=
			    DETAILED_SHARE * fabsl(explanation_change(explanation)))
			add_details(&sheet, change);
	}
	others.name = arena_printf(&sheet.arena, "(%zu other%s)", explanation->n_others,
				   text_plural(explanation->n_others));
	if (explanation->n_others > 0)
		add_function(&sheet, &others);
	add_function(&sheet, &(struct matched_function){ .name = "(total)",
							 .costs = { explanation->sides[BEFORE].total,
								    explanation->sides[AFTER].total } });
	sheet_close(&sheet);
}

static void write_heading(const struct explanation *explanation, FILE *out, bool is_markdown)
{
	void (*write_name)(FILE *, const char *) = is_markdown ? markdown_write_code : text_write_safe;
	char percent[HUMAN_TEXT_MAX];

	if (explanation->test) {
		write_name(out, explanation->test);
		fputs(", from ", out);
	} else {
		fputs("From ", out);
	}
	write_name(out, explanation->labels[BEFORE]);
	fputs(" to ", out);
	write_name(out, explanation->labels[AFTER]);
	if (explanation->time) {
		time_write(explanation, is_markdown, out);
		return;
	}
	fprintf(out, ": %s %s\n",
		human_percent(percent, change_fraction(explanation->sides[BEFORE].total,
						       explanation->sides[AFTER].total)),
		explanation->unit);
	fputs(explanation_is_sampled(explanation)
		      ? "The figures are sampled by perf record, so small changes are noise."
	      : explanation->profiler ? "The figures are exact counts by cachegrind."
				      : "The figures are exact counts.",
	      out);
	if (explanation->remark) {
		fputc(' ', out);
		(is_markdown ? markdown_write_text : text_write_safe)(out, explanation->remark);
	}
	fputc('\n', out);
	if (explanation->changes.count == 0)
		fputs("No function's cost changed.\n", out);
}

void explanation_write(const struct explanation *explanation, const char *format, FILE *out)
{
	bool is_markdown = text_equal(format, "markdown");

	if (text_equal(format, "json")) {
		explanation_write_json(explanation, out);
		return;
	}
	write_heading(explanation, out, is_markdown);
	if (explanation->causes.count > 0)
		write_causes(explanation, out, is_markdown);
	if (!explanation->time || explanation->changes.count > 0)
		write_functions(explanation, out, is_markdown);
}
