/* markdown.c: the report for a pull request. It is drafted in memory, and a piece that turns out too long
 * is taken back. Each part has a share of the room, so that a long one cannot crowd out the next. */
#include "report/markdown.h"

#include <stdint.h>
#include <sys/param.h>

#include "display/escape.h"
#include "report/columns.h"
#include "report/paragraph.h"
#include "report/report.h"
#include "util/cleanup.h"
#include "util/text.h"

/* Without --verbose. */
enum {
	MOST_ROWS = 100,
	MOST_PARAGRAPHS = 10,
	MOST_METRICS = 20,
	MOST_NOTICES = 20
};

/* For the few fixed sentences that are written whatever the room. */
enum {
	RESERVE_BYTES = 1024
};

/* Of an allowance. */
enum {
	MOST_UNFOLDED_LINES = 12
};

struct markdown_draft {
	struct text_buffer *text; /* where out writes to */
	FILE *out;
	const struct digest *digest;
	const struct outline *outline;
	bool verbose;
	long room; /* for the whole */
	long part_end;
	long kept; /* up to here, the text stays */
};

/* Gives the next part one in so many bytes of what is left. */
static void start_part(struct markdown_draft *draft, long one_in)
{
	text_buffer_flush(draft->text);
	draft->kept = (long)draft->text->size;
	draft->part_end = draft->kept + (draft->room - draft->kept) / one_in;
}

/* Keeps what was written since the last call if it fits, and takes it back otherwise. */
static bool keep(struct markdown_draft *draft)
{
	text_buffer_flush(draft->text);
	long end = (long)draft->text->size;
	if (end > draft->part_end) {
		draft->text->size = draft->kept;
		return false;
	}
	draft->kept = end;
	return true;
}

static size_t at_most(const struct markdown_draft *draft, size_t count, size_t most)
{
	return draft->verbose ? count : MIN(count, most);
}

static void end_part(struct markdown_draft *draft, size_t shown, size_t all, const char *what)
{
	if (shown > 0)
		fputc('\n', draft->out);
	if (shown < all)
		fprintf(draft->out, "… and %s more %s.\n\n", HUMAN_COUNT(all - shown), what);
}

static void write_heading(struct markdown_draft *draft)
{
	const struct digest *digest = draft->digest;
	AUTO_WORDING struct wording wording = { 0 };
	char outcome[HUMAN_TEXT_MAX];
	char totals[WORDING_TOTALS_MAX];

	fprintf(draft->out, "### %s perfward: %s\n\n", digest->judgement->pass ? "✅" : "❌",
		wording_outcome(outcome, digest));
	if (*wording_totals(totals, digest))
		fprintf(draft->out, "%s. ", totals);

	const char *sides = wording_sides(&wording, digest);
	start_part(draft, 4);
	markdown_write_text(draft->out, sides);
	const char *base = wording_base(&wording, digest);
	if (base) {
		fputc(' ', draft->out);
		markdown_write_text(draft->out, base);
	}
	keep(draft);
	fputs("\n\n", draft->out);
}

static bool is_in_main_table(const struct outline_entry *entry)
{
	return entry->has_row && entry->lead.rank <= RANK_NOTED;
}

/* Writes the rows of the main table, or else of the folded one, and returns how many fitted. */
static size_t write_rows(struct markdown_draft *draft, bool is_main, size_t *ret_failed)
{
	struct table_column columns[SERIES_COLUMNS];
	size_t shown = 0;

	columns_of_series(columns, draft->outline, is_main);
	if (!is_main && draft->outline->failed == draft->outline->failed_rows)
		columns[COLUMN_CAUSE].hidden = columns[COLUMN_OTHERS].hidden = true;

	*ret_failed = 0;
	ARRAY_FOREACH(entry, &draft->outline->entries) {
		if (is_in_main_table(entry) != is_main)
			continue;
		struct report_row row;
		if (shown == 0)
			table_write_markdown_head(draft->out, columns, SERIES_COLUMNS);
		columns_fill_series(&row, draft->outline, entry);
		table_write_markdown_row(draft->out, columns, SERIES_COLUMNS, row.cells);
		if (!keep(draft))
			break;
		*ret_failed += entry->lead.rank == RANK_FAILED;
		if (++shown == MOST_ROWS && !draft->verbose)
			break;
	}
	return shown;
}

static void write_main_table(struct markdown_draft *draft)
{
	const struct outline *outline = draft->outline;
	char rest[HUMAN_TEXT_MAX];
	size_t failed;

	start_part(draft, 2);
	size_t shown = write_rows(draft, true, &failed);
	end_part(draft, shown, outline->needing,
		 columns_name_rest(rest, outline, outline->needing - shown, outline->failed - failed));
}

/* Returns false if there is nothing to say. */
static bool write_paragraph(struct markdown_draft *draft, const struct outline_entry *entry)
{
	static const struct pen pen = { markdown_write_text, markdown_write_code };
	AUTO_WORDING struct wording wording = { 0 };
	char change[HUMAN_TEXT_MAX];

	paragraph_add(&wording, &pen, entry, draft->verbose);
	if (wording.lines.count == 0)
		return false;

	fputs("- ", draft->out);
	markdown_write_code(draft->out, wording_name(&wording, entry->lead.result));
	fprintf(draft->out, " %s\n", wording_change(change, entry->lead.result));
	ARRAY_FOREACH(line, &wording.lines)
		fprintf(draft->out, "  - %s\n", *line);
	return true;
}

static void write_paragraphs(struct markdown_draft *draft)
{
	size_t left = draft->verbose ? MOST_ROWS : MOST_PARAGRAPHS;

	start_part(draft, 4);
	long start = draft->kept;
	ARRAY_FOREACH(entry, &draft->outline->entries) {
		if (left == 0 || entry->is_told || !(entry->has_row || entry->lead.rank == RANK_FAILED))
			continue;
		left -= write_paragraph(draft, entry);
		keep(draft);
	}
	if (draft->kept > start)
		fputc('\n', draft->out);
}

static void write_notices(struct markdown_draft *draft)
{
	const struct digest *digest = draft->digest;
	size_t shown = 0;

	start_part(draft, 3);
	for (size_t i = 0; i < at_most(draft, digest->notices.count, MOST_NOTICES); i++) {
		const struct notice *notice = digest->notices.items[i];
		fputs(shown > 0 ? ">\n" : "", draft->out);
		fputs(notice->warning ? "> ⚠️ **Warning:** " : "> **Note:** ", draft->out);
		markdown_write_text(draft->out, notice->text);
		if (notice->hint) {
			fputs("\\\n> Hint: ", draft->out);
			markdown_write_text(draft->out, notice->hint);
		}
		fputc('\n', draft->out);
		shown += keep(draft);
	}
	end_part(draft, shown, digest->notices.count, "notices");
}

static void write_metrics(struct markdown_draft *draft)
{
	const struct outline *outline = draft->outline;
	size_t shown = 0;

	start_part(draft, 4);
	for (; shown < at_most(draft, outline->metrics.count, MOST_METRICS); shown++) {
		struct report_row row;
		if (shown == 0)
			table_write_markdown_head(draft->out, columns_of_metrics, METRIC_COLUMNS);
		columns_fill_metric(&row, outline->metrics.items[shown]);
		table_write_markdown_row(draft->out, columns_of_metrics, METRIC_COLUMNS, row.cells);
		if (!keep(draft))
			break;
	}
	end_part(draft, shown, outline->metrics.count, "metrics");
}

static bool is_long(const char *block)
{
	size_t lines = 0;
	for (; *block; block++)
		lines += *block == '\n';
	return lines > MOST_UNFOLDED_LINES;
}

static bool write_advice(struct markdown_draft *draft, const char *introduction, const char *block)
{
	bool folds = is_long(block);

	start_part(draft, 1);
	fprintf(draft->out, folds ? "<details><summary>%s</summary>\n\n" : "%s:\n\n", introduction);
	markdown_write_block(draft->out, block);
	fputs(folds ? "\n</details>\n\n" : "\n", draft->out);
	return keep(draft);
}

static void write_all_advice(struct markdown_draft *draft)
{
	const struct judgement *judgement = draft->digest->judgement;
	const char *explain_command = wording_explain_command(draft->digest);

	if (explain_command)
		write_advice(draft, WORDING_EXPLAIN, explain_command);
	if (judgement->allowance && !write_advice(draft, WORDING_ALLOWANCE, judgement->allowance))
		fputs("The allowance is too long to show here: `perfward accept` prints it.\n\n", draft->out);
}

static void write_folded_table(struct markdown_draft *draft)
{
	const struct outline *outline = draft->outline;
	size_t others = 0, failed;
	ARRAY_FOREACH(entry, &outline->entries)
		others += !is_in_main_table(entry);
	if (others == 0)
		return;

	fprintf(draft->out, "<details><summary>%s %s%s</summary>\n\n", HUMAN_COUNT(others),
		outline->needing > 0 ? "other " : "", outline_noun(outline, others));
	start_part(draft, 1);
	end_part(draft, write_rows(draft, false, &failed), others, outline_noun(outline, others));
	fputs("</details>\n", draft->out);
}

void markdown_write_report(FILE *out, const struct digest *digest, size_t most_bytes, bool verbose)
{
	AUTO_OUTLINE struct outline outline = { 0 };
	outline_make(&outline, digest, verbose ? SIZE_MAX : MOST_ROWS, verbose);

	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };
	struct markdown_draft draft = { &text,   text_buffer_open(&text),
					digest,  &outline,
					verbose, .room = (long)most_bytes - RESERVE_BYTES };
	write_heading(&draft);
	if (digest->is_explained) { /* The reviewer has come for the causes. */
		write_paragraphs(&draft);
		write_main_table(&draft);
	} else {
		write_main_table(&draft);
		write_paragraphs(&draft);
	}
	write_notices(&draft);
	write_metrics(&draft);
	write_all_advice(&draft);
	write_folded_table(&draft);
	fputs(text_buffer_flush(&text), out);
}

static int markdown_write(FILE *out, const struct digest *digest, const struct report_options *options,
			  struct diag *diag)
{
	(void)diag;
	size_t most_bytes = options->verbose ? MARKDOWN_SUMMARY_BYTES : MARKDOWN_COMMENT_BYTES;
	markdown_write_report(out, digest, most_bytes, options->verbose);
	return 0;
}

const struct report_format report_markdown = { "markdown", markdown_write };
