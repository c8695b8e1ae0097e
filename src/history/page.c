/* page.c: writes the HTML page, which is page.html with the style, the scripts and the data put in its slots.
 * Users' text reaches the page only as JSON, which the scripts show as text. */
#include <math.h>
#include <string.h>

#include "history/views.h"
#include "page_files.h"
#include "report/wording.h"
#include "util/text.h"

enum {
	FRACTION_DIGITS = 8, /* that a row of fractions keeps of its largest value */
	EXACT_DIGITS = 15,   /* that a browser's numbers hold */
	TENS_LIMIT = 300,
};

struct html_page {
	FILE *out;
	const struct digest *digest;
	const struct history *history;
	bool *judged; /* for each series of the history */
	char *row;    /* room for one row of numbers */
};

/* Inside a script element, no '<' may stand for itself. */
static int write_chunk(const char *bytes, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(bytes[i], out);
	return 0;
}

static void write_json(FILE *out, json_t *json)
{
	AUTO_JSON json_t *owned = json;
	if (json_dump_callback(MEMORY_CHECK(owned), write_chunk, out, JSON_COMPACT) < 0)
		memory_exhausted();
}

/* The power of ten by which the values become integers that a browser adds up exactly. */
static int choose_tens(const struct history_series *series)
{
	double largest = 0;
	bool whole = true;
	for (size_t i = series->first; i <= series->last; i++) {
		largest = fmax(largest, fabs(series->values[i]));
		whole &= isnan(series->values[i]) || series->values[i] == floor(series->values[i]);
	}
	int digits = largest > 0 ? (int)floor(log10(largest)) + 1 : 1;
	if (digits > EXACT_DIGITS)
		return EXACT_DIGITS - digits;
	return whole && digits > 2 ? 0 : (int)fmin(TENS_LIMIT, fmax(0, FRACTION_DIGITS - digits));
}

enum row_kind {
	ROW_VALUES,
	ROW_LOWER,
	ROW_UPPER
};

/* Each number is the difference from the one before, and a gap is empty. A bound is first taken
 * relative to the value before it, which it mostly follows. */
static json_t *row_json(const struct html_page *page, const struct history_series *series, enum row_kind kind,
			int tens)
{
	double scale = pow(10, tens), previous = 0, last_value = 0;
	char *end = page->row;
	for (size_t i = 0; i <= series->last; i++) {
		const struct replayed *bounds = &series->replayed[i];
		double value = round(series->values[i] * scale);
		double edge = kind == ROW_LOWER ? bounds->lower : bounds->upper;
		double number = kind == ROW_VALUES ? value : round(edge * scale) - last_value;
		if (isfinite(number)) {
			end += snprintf(end, NUMBER_TEXT_MAX - 1, "%.17g", number - previous);
			previous = number;
		}
		*end++ = ',';
		last_value = isnan(value) ? last_value : value;
	}
	while (end > page->row && end[-1] == ',')
		end--;
	return json_stringn_nocheck(page->row, end - page->row);
}

static json_t *history_json(const struct html_page *page, const struct history_series *series)
{
	if (!series)
		return json_null();
	json_t *steps = json_array(), *allowances = json_array(), *failed = json_array();
	for (const struct history_step *step = series->steps; step < series->steps + series->n_steps; step++)
		steps = json_appended(steps,
				      json_pack("{sI so so*}", "at", (json_int_t)step->at, "change",
						json_of_quantity(step_fraction(step)), "environment",
						step->environment ? json_of_text(step->environment) : NULL));
	for (const struct history_allowance *allowance = series->allowances;
	     allowance < series->allowances + series->n_allowances; allowance++)
		allowances = json_appended(allowances, json_pack("{sI so}", "at", (json_int_t)allowance->at,
								 "source", json_of_text(allowance->source)));
	for (size_t i = 0; i < page->history->commits.count; i++)
		if (series->replayed[i].failed)
			failed = json_appended(failed, json_integer((json_int_t)i));

	int tens = choose_tens(series);
	return json_pack("{si so so so so so so so}", "tens", tens, "values",
			 row_json(page, series, ROW_VALUES, tens), "lower",
			 row_json(page, series, ROW_LOWER, tens), "upper",
			 row_json(page, series, ROW_UPPER, tens), "noise", json_of_quantity(series->noise),
			 "steps", steps, "allowances", allowances, "failed", failed);
}

static json_t *verdict_json(const struct ranked *ranked)
{
	const struct result *result = ranked->result;
	AUTO_WORDING struct wording wording = { 0 };
	if (result->paired.pairs > 1)
		words_add(&wording.lines, &wording.arena, "it %s",
			  wording_change((char[HUMAN_TEXT_MAX]){ 0 }, result));
	wording_add_basis(&wording, result);
	wording_add_remarks(&wording, result);
	json_t *remarks = json_array();
	ARRAY_FOREACH(line, &wording.lines)
		remarks = json_appended(remarks, json_of_text(*line));

	char words[HUMAN_TEXT_MAX], change[HUMAN_TEXT_MAX];
	const char *standing = ranked->rank == RANK_FAILED  ? "failed"
			       : ranked->rank == RANK_NOTED ? "noted"
							    : "quiet";
	return json_pack("{ss ss ss sb so so so so so}", "words", wording_verdict(words, result), "standing",
			 standing, "change", human_percent(change, result_deviation(result)), "good",
			 wording_tone(result) == TONE_GOOD, "actual", json_of_quantity(result->actual),
			 "expected", json_of_quantity(result->expected), "lower",
			 json_of_quantity(result->lower), "upper", json_of_quantity(result->upper), "remarks",
			 remarks);
}

static void write_series(const struct html_page *page, const struct series *name, const char *unit,
			 json_t *verdict, const struct history_series *series)
{
	json_t *parts = json_pack("{so so}", "verdict", verdict, "history", history_json(page, series));
	fputs(",\n", page->out);
	write_json(page->out, json_merged(history_json_series(name, unit), parts));
}

static json_t *summary_json(const struct html_page *page)
{
	const struct judgement *judgement = page->digest->judgement;
	AUTO_WORDING struct wording wording = { 0 };
	char outcome[HUMAN_TEXT_MAX], totals[WORDING_TOTALS_MAX];
	json_t *notices = json_array();
	ARRAY_FOREACH(notice, &page->digest->notices)
		notices = json_appended(
			notices, json_pack("{so so sb}", "text", json_of_text((*notice)->text), "hint",
					   json_of_text((*notice)->hint), "warning", (*notice)->warning));
	const char *subject = wording_sides(&wording, page->digest);
	const char *base = wording_base(&wording, page->digest);
	if (base)
		subject = arena_printf(&wording.arena, "%s %s", subject, base);
	const char *state = judgement->nothing_measured ? "unjudged" : judgement->pass ? "passed" : "failed";

	return json_pack("{ss ss ss so so sb so so so so}", "state", state, "outcome",
			 wording_outcome(outcome, page->digest), "totals",
			 wording_totals(totals, page->digest), "subject", json_of_text(subject), "commit",
			 json_of_text(judgement->commit), "modified", judgement->modified, "notices", notices,
			 "allowance", json_of_text(judgement->allowance), "explain",
			 json_of_text(judgement->explain_command), "commits",
			 history_json_commits(page->history));
}

/* One array: the summary, the judged series worst first, and those that have only a history. */
static void write_data(const struct html_page *page)
{
	const struct history *history = page->history;
	fputc('[', page->out);
	write_json(page->out, summary_json(page));
	ARRAY_FOREACH(ranked, &page->digest->worst_first) {
		const struct result *result = ranked->result;
		const struct history_series *series = history_find(history, &result->series);
		if (series && !text_equal(series->unit, result->unit))
			series = NULL;
		if (series)
			page->judged[series - history->series.items] = true;
		write_series(page, &result->series, result->unit, verdict_json(ranked), series);
	}
	ARRAY_FOREACH(series, &history->series)
		if (!page->judged[series - history->series.items])
			write_series(page, &series->name, series->unit, json_null(), series);
	fputc(']', page->out);
}

/* Writes the template up to a slot, and moves *rest past it. */
static void write_until(FILE *out, const char **rest, const char *slot)
{
	const char *found = strstr(*rest, slot);
	fwrite(*rest, 1, found - *rest, out);
	*rest = found + strlen(slot);
}

void page_write(FILE *out, const struct judgement *judgement, const struct history *history)
{
	AUTO_DIGEST struct digest digest = { 0 };
	AUTO_FREE bool *judged = memory_alloc(history->series.count + 1, sizeof(bool));
	AUTO_FREE char *row = memory_alloc(history->commits.count + 1, NUMBER_TEXT_MAX);
	struct html_page page = { out, &digest, history, judged, row };
	digest_make(&digest, judgement);

	const char *rest = PAGE_HTML;
	write_until(out, &rest, "/* style */");
	fputs(PAGE_CSS, out);
	write_until(out, &rest, "/* data */");
	write_data(&page);
	write_until(out, &rest, "/* scripts */");
	fputs(PAGE_DATA_JS PAGE_CHART_JS PAGE_JS, out);
	fputs(rest, out);
}
