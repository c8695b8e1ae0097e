/* markdown.c: the report for a pull request. It is drafted in memory, and a piece that turns out too long
 * is taken back. Each part has a share of the room, so that a long one cannot crowd out the next. */
#include "report/markdown.h"

#include <sys/param.h>

#include "display/escape.h"
#include "report/columns.h"
#include "report/report.h"
#include "report/wording.h"
#include "util/cleanup.h"
#include "util/text.h"

/* Without --verbose. */
enum {
	MOST_ROWS = 100,
	MOST_REMARKS = 20,
	MOST_METRICS = 20,
	MOST_NOTICES = 20
};

/* For the few fixed sentences that are written whatever the room. */
enum {
	RESERVE_BYTES = 1024
};

struct markdown_draft {
	struct text_buffer *text; /* where out writes to */
	FILE *out;
	const struct digest *digest;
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

/* Writes up to count series from first on, and returns how many fitted. */
static size_t write_rows(struct markdown_draft *draft, size_t first, size_t count, bool bounds)
{
	struct table_column columns[SERIES_COLUMNS];
	size_t shown = 0;

	columns_of_series(columns, draft->digest, bounds);
	for (; shown < count; shown++) {
		struct report_row row;
		if (shown == 0)
			table_write_markdown_head(draft->out, columns, SERIES_COLUMNS);
		columns_fill_series(&row, draft->digest,
				    draft->digest->worst_first.items[first + shown].result);
		table_write_markdown_row(draft->out, columns, SERIES_COLUMNS, row.cells);
		if (!keep(draft))
			break;
	}
	return shown;
}

static void write_remark(struct markdown_draft *draft, const struct result *result)
{
	AUTO_WORDING struct wording wording = { 0 };
	char change[HUMAN_TEXT_MAX];

	wording_add_remarks(&wording, result);
	if (wording.lines.count == 0)
		return;
	const char *name = wording_name(&wording, result);

	fputs("- ", draft->out);
	markdown_write_code(draft->out, name);
	fprintf(draft->out, " %s\n", wording_change(change, result));
	ARRAY_FOREACH(line, &wording.lines) {
		fputs("  - ", draft->out);
		markdown_write_text(draft->out, *line);
		fputc('\n', draft->out);
	}
}

/* The series that fail or pass on a condition, then what there is to say of single series. */
static void write_needing(struct markdown_draft *draft, size_t needing)
{
	size_t failed = draft->digest->by_rank[RANK_FAILED];

	start_part(draft, 2);
	size_t shown = write_rows(draft, 0, at_most(draft, needing, MOST_ROWS), true);
	char what[HUMAN_TEXT_MAX] = "series that pass";
	if (failed > shown)
		snprintf(what, sizeof(what), "series, of which %s fail", HUMAN_COUNT(failed - shown));
	end_part(draft, shown, needing, what);

	start_part(draft, 4);
	long start = draft->kept;
	size_t remarked = digest_worth_listing(draft->digest, draft->verbose ? MOST_ROWS : MOST_REMARKS);
	for (size_t i = 0; i < remarked; i++) {
		const struct ranked *ranked = &draft->digest->worst_first.items[i];
		if (!ranked->repeats_reason)
			write_remark(draft, ranked->result);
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
	const struct digest *digest = draft->digest;
	size_t shown = 0;

	start_part(draft, 4);
	for (; shown < at_most(draft, digest->metrics.count, MOST_METRICS); shown++) {
		struct report_row row;
		if (shown == 0)
			table_write_markdown_head(draft->out, columns_of_metrics, METRIC_COLUMNS);
		columns_fill_metric(&row, &digest->metrics.items[shown]);
		table_write_markdown_row(draft->out, columns_of_metrics, METRIC_COLUMNS, row.cells);
		if (!keep(draft))
			break;
	}
	end_part(draft, shown, digest->metrics.count, "metrics");
}

static bool write_advice(struct markdown_draft *draft, const char *introduction, const char *block)
{
	start_part(draft, 1);
	fprintf(draft->out, "%s:\n\n", introduction);
	markdown_write_block(draft->out, block);
	fputc('\n', draft->out);
	return keep(draft);
}

static void write_all_advice(struct markdown_draft *draft)
{
	const struct judgement *judgement = draft->digest->judgement;

	if (judgement->explain_command)
		write_advice(draft, WORDING_EXPLAIN, judgement->explain_command);
	if (judgement->allowance && !write_advice(draft, WORDING_ALLOWANCE, judgement->allowance))
		fputs("The allowance is too long to show here: `perfward accept` prints it.\n\n", draft->out);
}

static void write_others(struct markdown_draft *draft, size_t needing)
{
	size_t others = draft->digest->worst_first.count - needing;
	if (others == 0)
		return;

	fprintf(draft->out, "<details><summary>%s %sseries</summary>\n\n", HUMAN_COUNT(others),
		needing > 0 ? "other " : "");
	start_part(draft, 1);
	end_part(draft, write_rows(draft, needing, at_most(draft, others, MOST_ROWS), false), others,
		 "series");
	fputs("</details>\n", draft->out);
}

static void write_draft(struct markdown_draft *draft)
{
	size_t needing = draft->digest->by_rank[RANK_FAILED] + draft->digest->by_rank[RANK_NOTED];

	write_heading(draft);
	write_needing(draft, needing);
	write_notices(draft);
	write_metrics(draft);
	write_all_advice(draft);
	write_others(draft, needing);
}

void markdown_write_report(FILE *out, const struct digest *digest, size_t most_bytes, bool verbose)
{
	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };
	struct markdown_draft draft = { &text, text_buffer_open(&text), digest, verbose,
					.room = (long)most_bytes - RESERVE_BYTES };
	write_draft(&draft);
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
