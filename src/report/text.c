/* text.c: writes the report for a terminal or a log: the worst failures in full, then the tables, the notices
 * and what to do next. The outcome comes last, where the eye rests. */
#include <stdint.h>
#include <sys/param.h>

#include "report/columns.h"
#include "report/paragraph.h"
#include "report/report.h"
#include "util/term.h"
#include "util/text.h"

/* Without --verbose. */
enum {
	MOST_DETAILED = 5, /* paragraphs with figures */
	MOST_PARAGRAPHS = 10,
	MOST_ROWS = 50,
	MOST_METRICS = 20,
	MOST_NOTICES = 20
};

struct text_report {
	FILE *out;
	const struct digest *digest;
	bool colour;
	bool verbose;
	const struct outline *outline;
};

static size_t at_most(const struct text_report *report, size_t count, size_t most)
{
	return report->verbose ? count : MIN(count, most);
}

static void write_toned(const struct text_report *report, enum tone tone, const char *text)
{
	bool colour = report->colour && tone != TONE_PLAIN;

	if (colour)
		fputs(tone_sequence(tone), report->out);
	text_write_safe(report->out, text);
	if (colour)
		fputs(tone_sequence(TONE_PLAIN), report->out);
}

/* Ends a part that shows so many of all its items. */
static void end_part(const struct text_report *report, size_t shown, size_t all, const char *what)
{
	if (shown > 0 && shown < all) {
		char line[HUMAN_TEXT_MAX];
		snprintf(line, sizeof(line), "… and %s more %s; --verbose lists them",
			 HUMAN_COUNT(all - shown), what);
		write_toned(report, TONE_FAINT, line);
		fputc('\n', report->out);
	}
	if (shown > 0)
		fputc('\n', report->out);
}

/* Returns false if there is nothing to say. */
static bool write_entry(const struct text_report *report, const struct outline_entry *entry, bool detailed)
{
	AUTO_WORDING struct wording wording = { 0 };
	const struct result *result = entry->lead.result;
	char change[HUMAN_TEXT_MAX];

	const char *name = wording_name(&wording, result);
	if (detailed && result->verdict != VERDICT_UNMEASURED &&
	    (result->verdict != VERDICT_INCONCLUSIVE || result->paired.pairs > 0))
		wording_add_figures(&wording, result);
	size_t n_figures = wording.lines.count;
	if (detailed)
		wording_add_basis(&wording, result);
	size_t first_remark = wording.lines.count;
	paragraph_add(&wording, &pen_plain, entry, report->verbose);
	if (wording.lines.count == 0)
		return false;

	write_toned(report, wording_tone(result), result->pass ? "ok   " : "FAIL ");
	write_toned(report, TONE_STRONG, name);
	fprintf(report->out, " %s\n", wording_change(change, result));
	for (size_t i = 0; i < wording.lines.count; i++) {
		fputs(i < n_figures ? "     " : "     · ", report->out);
		write_toned(report, i >= n_figures && i < first_remark ? TONE_FAINT : TONE_PLAIN,
			    wording.lines.items[i]);
		fputc('\n', report->out);
	}
	fputc('\n', report->out);
	return true;
}

/* The worst failures in full, then the other entries of which there is something to say. */
static void write_paragraphs(const struct text_report *report)
{
	size_t written = 0;
	ARRAY_FOREACH(entry, &report->outline->entries) {
		bool fails = entry->lead.rank == RANK_FAILED;
		if (written == MOST_PARAGRAPHS && !report->verbose)
			break;
		if (!entry->is_told && (fails || entry->has_row))
			written += write_entry(report, entry,
					       fails && (report->verbose || written < MOST_DETAILED));
	}
}

static void write_series_table(const struct text_report *report)
{
	const struct outline *outline = report->outline;
	struct table_column columns[SERIES_COLUMNS];
	AUTO_TABLE struct table table = { 0 };
	char rest[HUMAN_TEXT_MAX];

	/* The failures that got no figures need their bounds here. */
	columns_of_series(columns, outline, report->verbose || outline->failed > MOST_DETAILED);
	for (size_t i = 0; report->verbose && i < SERIES_COLUMNS; i++)
		columns[i].most_chars = 0;

	table_open(&table, report->out, columns, SERIES_COLUMNS);
	ARRAY_FOREACH(entry, &outline->entries) {
		if (!entry->has_row)
			continue;
		struct report_row row;
		columns_fill_series(&row, outline, entry);
		table_add(&table, row.cells);
	}
	table_print(&table);
	end_part(report, outline->rows, outline->entries.count,
		 columns_name_rest(rest, outline, outline->entries.count - outline->rows,
				   outline->failed - outline->failed_rows));
}

static void write_metric_table(const struct text_report *report)
{
	const struct outline *outline = report->outline;
	size_t shown = at_most(report, outline->metrics.count, MOST_METRICS);
	AUTO_TABLE struct table table = { 0 };

	table_open(&table, report->out, columns_of_metrics, METRIC_COLUMNS);
	for (size_t i = 0; i < shown; i++) {
		struct report_row row;
		columns_fill_metric(&row, outline->metrics.items[i]);
		table_add(&table, row.cells);
	}
	table_print(&table);
	end_part(report, shown, outline->metrics.count, "metrics");
}

static void write_labelled(const struct text_report *report, enum tone tone, const char *label,
			   const char *text)
{
	write_toned(report, tone, label);
	text_write_safe(report->out, text);
	fputc('\n', report->out);
}

static void write_notices(const struct text_report *report)
{
	const struct digest *digest = report->digest;
	size_t shown = at_most(report, digest->notices.count, MOST_NOTICES);

	for (size_t i = 0; i < shown; i++) {
		const struct notice *notice = digest->notices.items[i];
		if (notice->warning)
			write_labelled(report, TONE_WARNING, "warning: ", notice->text);
		else
			write_labelled(report, TONE_STRONG, "note: ", notice->text);
		if (notice->hint)
			write_labelled(report, TONE_FAINT, "hint: ", notice->hint);
	}
	end_part(report, shown, digest->notices.count, "notices");
}

static void write_advice(const struct text_report *report)
{
	const struct judgement *judgement = report->digest->judgement;
	const char *explain_command = wording_explain_command(report->digest);

	if (explain_command) {
		write_labelled(report, TONE_PLAIN, WORDING_EXPLAIN ": ", explain_command);
		fputc('\n', report->out);
	}
	if (judgement->allowance) {
		fputs(WORDING_ALLOWANCE " (perfward accept --amend does):\n\n", report->out);
		text_write_safe_lines(report->out, judgement->allowance);
		fputs(text_ends_with(judgement->allowance, "\n") ? "\n" : "\n\n", report->out);
	}
}

static void write_outcome(const struct text_report *report)
{
	const struct digest *digest = report->digest;
	AUTO_WORDING struct wording wording = { 0 };
	char outcome[HUMAN_TEXT_MAX];
	char totals[WORDING_TOTALS_MAX];

	const char *base = wording_base(&wording, digest), *sides = wording_sides(&wording, digest);
	if (base)
		write_labelled(report, TONE_PLAIN, "", base);
	write_labelled(report, TONE_PLAIN, "", sides);

	bool pass = digest->judgement->pass;
	write_toned(report, pass ? TONE_GOOD : TONE_BAD, pass ? "PASS " : "FAIL ");
	write_toned(report, TONE_STRONG, wording_outcome(outcome, digest));
	if (*wording_totals(totals, digest))
		fprintf(report->out, " (%s)", totals);
	fputc('\n', report->out);
}

static int text_write(FILE *out, const struct digest *digest, const struct report_options *options,
		      struct diag *diag)
{
	(void)diag;
	AUTO_OUTLINE struct outline outline = { 0 };
	outline_make(&outline, digest, options->verbose ? SIZE_MAX : MOST_ROWS, options->verbose);
	struct text_report report = { out, digest, term_wants_colour(out), options->verbose, &outline };

	write_paragraphs(&report);
	write_series_table(&report);
	write_metric_table(&report);
	write_notices(&report);
	write_advice(&report);
	write_outcome(&report);
	return 0;
}

const struct report_format report_text = { "text", text_write, .shares_stream = true };
