/* text.c: the report for a terminal or a log. The outcome comes last, where the eye rests. */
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

struct page {
	FILE *out;
	const struct digest *digest;
	bool colour;
	bool verbose;
};

static size_t at_most(const struct page *page, size_t count, size_t most)
{
	return page->verbose ? count : MIN(count, most);
}

static size_t count_listed(const struct page *page)
{
	return page->verbose ? page->digest->worst_first.count
			     : digest_worth_listing(page->digest, MOST_ROWS);
}

static void write_toned(const struct page *page, enum tone tone, const char *text)
{
	bool colour = page->colour && tone != TONE_PLAIN;

	if (colour)
		fputs(tone_sequence(tone), page->out);
	text_write_safe(page->out, text);
	if (colour)
		fputs(tone_sequence(TONE_PLAIN), page->out);
}

/* Ends a part that shows so many of all its items. */
static void end_part(const struct page *page, size_t shown, size_t all, const char *what)
{
	if (shown > 0 && shown < all) {
		char line[HUMAN_TEXT_MAX];
		snprintf(line, sizeof(line), "… and %s more %s; --verbose lists them",
			 HUMAN_COUNT(all - shown), what);
		write_toned(page, TONE_FAINT, line);
		fputc('\n', page->out);
	}
	if (shown > 0)
		fputc('\n', page->out);
}

/* Returns 1, or 0 for a passing series of which there is nothing to say. */
static int write_result(const struct page *page, const struct result *result)
{
	AUTO_WORDING struct wording wording = { 0 };
	char change[HUMAN_TEXT_MAX];

	const char *name = wording_name(&wording, result);
	if (!result->pass && result->verdict != VERDICT_UNMEASURED)
		wording_add_figures(&wording, result);
	size_t n_figures = wording.lines.count;
	if (!result->pass)
		wording_add_basis(&wording, result);
	size_t first_remark = wording.lines.count;
	wording_add_remarks(&wording, result);
	if (wording.lines.count == 0)
		return 0;

	write_toned(page, wording_tone(result), result->pass ? "ok   " : "FAIL ");
	write_toned(page, TONE_STRONG, name);
	fprintf(page->out, " %s\n", wording_change(change, result));
	for (size_t i = 0; i < wording.lines.count; i++) {
		fputs(i < n_figures ? "     " : "     · ", page->out);
		write_toned(page, i >= n_figures && i < first_remark ? TONE_FAINT : TONE_PLAIN,
			    wording.lines.items[i]);
		fputc('\n', page->out);
	}
	fputc('\n', page->out);
	return 1;
}

/* The failures in full, then the passing series of which there is something to say. */
static int write_results(const struct page *page)
{
	const struct digest *digest = page->digest;
	size_t listed = count_listed(page);
	size_t left = at_most(page, listed, MOST_DETAILED);

	for (size_t i = 0; i < listed && left > 0; i++) {
		const struct ranked *ranked = &digest->worst_first.items[i];
		int written = ranked->echo ? 0 : write_result(page, ranked->result);
		TRY(written);
		left -= written;
	}
	return 0;
}

static void write_series_table(const struct page *page)
{
	const struct digest *digest = page->digest;
	size_t failed = digest->by_rank[RANK_FAILED];
	size_t shown = count_listed(page);
	struct table_column columns[SERIES_COLUMNS];
	AUTO_TABLE struct table table = { 0 };

	/* The failures that got no paragraph need their bounds here. */
	columns_of_series(columns, digest, page->verbose || failed > MOST_DETAILED);
	for (size_t i = 0; page->verbose && i < SERIES_COLUMNS; i++)
		columns[i].most_chars = 0;

	table_open(&table, page->out, columns, SERIES_COLUMNS);
	for (size_t i = 0; i < shown; i++) {
		struct row row;
		columns_fill_series(&row, digest, digest->worst_first.items[i].result);
		table_add(&table, row.cells);
	}
	table_print(&table);

	char what[HUMAN_TEXT_MAX] = "series that pass";
	if (failed > shown)
		snprintf(what, sizeof(what), "series, of which %s fail", HUMAN_COUNT(failed - shown));
	end_part(page, shown, digest->worst_first.count, what);
}

static void write_metric_table(const struct page *page)
{
	const struct digest *digest = page->digest;
	size_t shown = at_most(page, digest->metrics.count, MOST_METRICS);
	AUTO_TABLE struct table table = { 0 };

	table_open(&table, page->out, columns_of_metrics, METRIC_COLUMNS);
	for (size_t i = 0; i < shown; i++) {
		struct row row;
		columns_fill_metric(&row, &digest->metrics.items[i]);
		table_add(&table, row.cells);
	}
	table_print(&table);
	end_part(page, shown, digest->metrics.count, "metrics");
}

static void write_labelled(const struct page *page, enum tone tone, const char *label, const char *text)
{
	write_toned(page, tone, label);
	text_write_safe(page->out, text);
	fputc('\n', page->out);
}

static void write_notices(const struct page *page)
{
	const struct digest *digest = page->digest;
	size_t shown = at_most(page, digest->notices.count, MOST_NOTICES);

	for (size_t i = 0; i < shown; i++) {
		const struct notice *notice = digest->notices.items[i];
		if (notice->warning)
			write_labelled(page, TONE_WARNING, "warning: ", notice->text);
		else
			write_labelled(page, TONE_STRONG, "note: ", notice->text);
		if (notice->hint)
			write_labelled(page, TONE_FAINT, "hint: ", notice->hint);
	}
	end_part(page, shown, digest->notices.count, "notices");
}

static void write_next_steps(const struct page *page)
{
	const struct judgement *judgement = page->digest->judgement;

	if (judgement->explain_command) {
		write_labelled(page, TONE_PLAIN, WORDING_EXPLAIN ": ", judgement->explain_command);
		fputc('\n', page->out);
	}
	if (judgement->allowance) {
		fputs(WORDING_ALLOWANCE " (perfward accept --amend does):\n\n", page->out);
		text_write_safe_lines(page->out, judgement->allowance);
		fputs(text_ends_with(judgement->allowance, "\n") ? "\n" : "\n\n", page->out);
	}
}

static void write_outcome(const struct page *page)
{
	const struct digest *digest = page->digest;
	AUTO_WORDING struct wording wording = { 0 };
	char outcome[HUMAN_TEXT_MAX];
	char tally[WORDING_TALLY_MAX];

	const char *subject = wording_subject(&wording, digest);
	write_labelled(page, TONE_PLAIN, "", subject);

	bool pass = digest->judgement->pass;
	write_toned(page, pass ? TONE_GOOD : TONE_BAD, pass ? "PASS " : "FAIL ");
	write_toned(page, TONE_STRONG, wording_outcome(outcome, digest));
	if (*wording_tally(tally, digest))
		fprintf(page->out, " (%s)", tally);
	fputc('\n', page->out);
}

static int text_write(FILE *out, const struct digest *digest, const struct report_options *options,
		      struct diag *diag)
{
	(void)diag;
	struct page page = { out, digest, term_wants_colour(out), options->verbose };

	TRY(write_results(&page));
	write_series_table(&page);
	write_metric_table(&page);
	write_notices(&page);
	write_next_steps(&page);
	write_outcome(&page);
	return 0;
}

const struct report_format report_text = { "text", text_write };
