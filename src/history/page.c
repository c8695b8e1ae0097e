/* page.c: writes the HTML page, which is page.html with the style, the scripts and the data put in its slots.
 * Users' text reaches the page only as JSON, which the scripts show as text. */
#include "history/page.h"

#include <string.h>

#include "page_files.h"
#include "report/wording.h"
#include "util/text.h"

struct html_page {
	FILE *out;
	const struct digest *digest;
	const struct history *history;
	const struct links *links;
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

/* The commits of the line, and the place of each that was measured. */
static json_t *line_json(const struct history *history)
{
	json_t *places = json_array();
	for (size_t at = 0; at < history->commits.count; at++)
		json_appended(places, json_integer((json_int_t)history_place(history, at)));
	return json_pack("{so so}", "commits", history_json_commits(&history->line), "places", places);
}

static json_t *links_json(const struct links *links)
{
	return json_pack("{so so so}", "commit", json_of_text(links->commit), "range",
			 json_of_text(links->range), "line", json_of_text(links->line));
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

	return json_pack("{ss ss ss so so so sb so so so so so}", "state", state, "outcome",
			 wording_outcome(outcome, page->digest), "totals",
			 wording_totals(totals, page->digest), "subject", json_of_text(subject), "commit",
			 json_of_text(judgement->commit), "base", json_of_text(judgement->base), "modified",
			 judgement->modified, "notices", notices, "allowance",
			 json_of_text(judgement->allowance), "explain",
			 json_of_text(wording_explain_command(page->digest)), "line",
			 line_json(page->history), "links", links_json(page->links));
}

static void write_item(FILE *out, json_t *json)
{
	write_json(out, json);
	fputs(",\n", out);
}

static void write_shared(FILE *out, const struct keyset *shared)
{
	fputc('[', out);
	ARRAY_FOREACH(value, &shared->keys) {
		fputs(value == shared->keys.items ? "" : ",\n", out);
		write_chunk(value->bytes, value->size, out);
	}
	fputc(']', out);
}

/* One array: the summary, the judged series worst first, those that have only a history, and what they share.
 */
static void write_data(const struct html_page *page)
{
	const struct history *history = page->history;
	AUTO_FREE bool *judged = memory_alloc(history->series.count + 1, sizeof(*judged));
	AUTO_KEYSET struct keyset shared = { 0 };

	fputc('[', page->out);
	write_item(page->out, summary_json(page));
	ARRAY_FOREACH(ranked, &page->digest->worst_first) {
		const struct history_series *series = history_find(history, &ranked->result->series);
		if (series && !text_equal(series->unit, ranked->result->unit))
			series = NULL;
		if (series)
			judged[series - history->series.items] = true;
		write_item(page->out, page_series_json(ranked, series, history, &shared));
	}
	ARRAY_FOREACH(series, &history->series)
		if (!judged[series - history->series.items])
			write_item(page->out, page_series_json(NULL, series, history, &shared));
	write_shared(page->out, &shared);
	fputc(']', page->out);
}

/* Writes the template up to a slot, and moves *rest past it. */
static void write_until(FILE *out, const char **rest, const char *slot)
{
	const char *found = strstr(*rest, slot);
	fwrite(*rest, 1, found - *rest, out);
	*rest = found + strlen(slot);
}

void page_write(FILE *out, const struct judgement *judgement, const struct history *history,
		const struct links *links)
{
	AUTO_DIGEST struct digest digest = { 0 };
	struct html_page page = { out, &digest, history, links };
	digest_make(&digest, judgement);

	const char *rest = PAGE_HTML;
	write_until(out, &rest, "/* style */");
	fputs(PAGE_CSS, out);
	write_until(out, &rest, "/* data */");
	write_data(&page);
	write_until(out, &rest, "/* scripts */");
	fputs(PAGE_DATA_JS PAGE_WORDS_JS PAGE_NODES_JS PAGE_FILTER_JS PAGE_CHART_JS PAGE_POINT_JS
		      PAGE_PANEL_JS PAGE_LIST_JS PAGE_ADDRESS_JS PAGE_JS,
	      out);
	fputs(rest, out);
}
