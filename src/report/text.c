/* text.c: writes the report for a terminal or a log: the failures in full, then the tables, the notices and
 * what to do next. The outcome comes last, where the eye rests. */
#include <sys/param.h>

#include "report/columns.h"
#include "report/report.h"
#include "report/wording.h"
#include "util/term.h"
#include "util/text.h"

/* Without --verbose. */
enum {
	MOST_DETAILED = 10,
	MOST_ROWS = 50,
	MOST_METRICS = 20,
	MOST_NOTICES = 20
};

struct text_report {
	FILE *out;
	const struct digest *digest;
	bool colour;
	bool verbose;
};

static size_t at_most(const struct text_report *report, size_t count, size_t most)
{
	return report->verbose ? count : MIN(count, most);
}

static size_t count_listed(const struct text_report *report)
{
	return report->verbose ? report->digest->worst_first.count
			       : digest_worth_listing(report->digest, MOST_ROWS);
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

/* Returns false for a passing series of which there is nothing to say. */
static bool write_result(const struct text_report *report, const struct result *result)
{
	AUTO_WORDING struct wording wording = { 0 };
	char change[HUMAN_TEXT_MAX];

	const char *name = wording_name(&wording, result);
	if (!result->pass && result->verdict != VERDICT_UNMEASURED &&
	    (result->verdict != VERDICT_INCONCLUSIVE || result->paired.pairs > 0))
		wording_add_figures(&wording, result);
	size_t n_figures = wording.lines.count;
	if (!result->pass)
		wording_add_basis(&wording, result);
	size_t first_remark = wording.lines.count;
	wording_add_remarks(&wording, result);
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

/* The failures in full, then the passing series of which there is something to say. */
static void write_results(const struct text_report *report)
{
	const struct digest *digest = report->digest;
	size_t listed = count_listed(report);
	size_t left = at_most(report, listed, MOST_DETAILED);

	for (size_t i = 0; i < listed && left > 0; i++) {
		const struct ranked *ranked = &digest->worst_first.items[i];
		left -= !ranked->repeats_reason && write_result(report, ranked->result);
	}
}

static void write_series_table(const struct text_report *report)
{
	const struct digest *digest = report->digest;
	size_t failed = digest->by_rank[RANK_FAILED];
	size_t shown = count_listed(report);
	struct table_column columns[SERIES_COLUMNS];
	AUTO_TABLE struct table table = { 0 };

	/* The failures that got no paragraph need their bounds here. */
	columns_of_series(columns, digest, report->verbose || failed > MOST_DETAILED);
	for (size_t i = 0; report->verbose && i < SERIES_COLUMNS; i++)
		columns[i].most_chars = 0;

	table_open(&table, report->out, columns, SERIES_COLUMNS);
	for (size_t i = 0; i < shown; i++) {
		struct report_row row;
		columns_fill_series(&row, digest, digest->worst_first.items[i].result);
		table_add(&table, row.cells);
	}
	table_print(&table);

	char what[HUMAN_TEXT_MAX] = "series that pass";
	if (failed > shown)
		snprintf(what, sizeof(what), "series, of which %s fail", HUMAN_COUNT(failed - shown));
	end_part(report, shown, digest->worst_first.count, what);
}

static void write_metric_table(const struct text_report *report)
{
	const struct digest *digest = report->digest;
	size_t shown = at_most(report, digest->metrics.count, MOST_METRICS);
	AUTO_TABLE struct table table = { 0 };

	table_open(&table, report->out, columns_of_metrics, METRIC_COLUMNS);
	for (size_t i = 0; i < shown; i++) {
		struct report_row row;
		columns_fill_metric(&row, &digest->metrics.items[i]);
		table_add(&table, row.cells);
	}
	table_print(&table);
	end_part(report, shown, digest->metrics.count, "metrics");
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

	if (judgement->explain_command) {
		write_labelled(report, TONE_PLAIN, WORDING_EXPLAIN ": ", judgement->explain_command);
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
	struct text_report report = { out, digest, term_wants_colour(out), options->verbose };

	write_results(&report);
	write_series_table(&report);
	write_metric_table(&report);
	write_notices(&report);
	write_advice(&report);
	write_outcome(&report);
	return 0;
}

const struct report_format report_text = { "text", text_write, .shares_stream = true };
