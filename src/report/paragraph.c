/* paragraph.c: each line is drafted in a buffer through the format's pen, and then joins the wording. */
#include "report/paragraph.h"

#include <sys/param.h>

#include "util/text.h"

enum {
	MOST_NAMED = 3,
	FEW_OTHERS = 2,
	MOST_OTHERS = 8
};

static void write_plain(FILE *out, const char *text)
{
	fputs(text, out);
}

const struct pen pen_plain = { write_plain, write_plain };

struct paragraph {
	struct wording *wording;
	const struct pen *pen;
	struct text_buffer line;
	FILE *out; /* writes to line */
};

static void paragraph_free(struct paragraph *paragraph)
{
	text_buffer_free(&paragraph->line);
}

static void end_line(struct paragraph *paragraph)
{
	struct wording *wording = paragraph->wording;
	string_list_add(&wording->lines, arena_strdup(&wording->arena, text_buffer_flush(&paragraph->line)));
	paragraph->line.size = 0;
}

/* A line about another series than the lead starts with its metric. */
static void start_line(struct paragraph *paragraph, const struct result *other)
{
	if (!other)
		return;
	paragraph->pen->name(paragraph->out, wording_metric(other));
	fputs(": ", paragraph->out);
}

static void add_text(struct paragraph *paragraph, const struct result *other, const char *text)
{
	start_line(paragraph, other);
	paragraph->pen->text(paragraph->out, text);
	end_line(paragraph);
}

static void add_cause(struct paragraph *paragraph, const struct causes *causes, const struct cause *cause)
{
	fputs("cause: ", paragraph->out);
	blame_write(paragraph->out, paragraph->pen, causes, cause);
	end_line(paragraph);
}

static void add_causes(struct paragraph *paragraph, const struct causes *causes, bool all)
{
	for (size_t i = 0; i < causes->count; i++)
		if (all || blame_is_worth_telling(causes, i))
			add_cause(paragraph, causes, &causes->items[i]);
}

void paragraph_add_causes(struct wording *wording, const struct pen *pen, const struct result *result,
			  bool all)
{
	if (!result->causes)
		return;
	AUTO(paragraph_free) struct paragraph paragraph = { wording, pen };
	paragraph.out = text_buffer_open(&paragraph.line);

	add_causes(&paragraph, result->causes, all);
	if (result->causes->remark)
		add_text(&paragraph, NULL, result->causes->remark);
}

static void add_others(struct paragraph *paragraph, const struct outline_entry *entry)
{
	size_t shown = MIN(entry->others.count, MOST_OTHERS);
	for (size_t i = 0; i < shown; i++) {
		const struct result *other = entry->others.items[i];
		char change[HUMAN_TEXT_MAX];
		fputs(i == 0 ? "also " : "; ", paragraph->out);
		paragraph->pen->name(paragraph->out, wording_metric(other));
		fprintf(paragraph->out, " %s%s",
			other->paired.pairs > 1 ? wording_change(change, other) : wording_move(change, other),
			other->pass && !entry->lead.result->pass ? ", which passes" : "");
	}
	if (shown < entry->others.count)
		fprintf(paragraph->out, "; and %zu more", entry->others.count - shown);
	if (shown > 0)
		end_line(paragraph);
}

/* The worst series that has causes gives several. Each further one gives its main cause, if that is new. */
static void add_causes_of_entry(struct paragraph *paragraph, const struct outline_entry *entry, bool verbose)
{
	const struct result *result;
	for (size_t i = 0; (result = outline_series(entry, i)); i++) {
		if (result == entry->explained)
			add_causes(paragraph, result->causes, verbose);
		else if (blame_main(result) && !outline_repeats_cause(entry, i))
			add_cause(paragraph, result->causes, blame_main(result));
	}
}

/* Many remarks are about the whole test, and so are the same for each of its series. */
static void add_remarks(struct paragraph *paragraph, const struct outline_entry *entry)
{
	AUTO_WORDING struct wording remarks = { 0 };
	AUTO_ARRAY string_list said = { 0 };
	const struct result *result;

	for (size_t i = 0; i <= MOST_OTHERS && (result = outline_series(entry, i)); i++) {
		remarks.lines.count = 0;
		if (result->causes && result->causes->remark)
			string_list_add(&remarks.lines, result->causes->remark);
		if (i == 0)
			wording_add_remarks(&remarks, result);
		else
			wording_add_reasons(&remarks, result);

		ARRAY_FOREACH(line, &remarks.lines) {
			if (string_list_contains(&said, *line))
				continue;
			string_list_add(&said, *line);
			add_text(paragraph, i > 0 ? result : NULL, *line);
		}
	}
}

/* A case of the same test goes by its own name. */
static void add_alike(struct paragraph *paragraph, const struct outline_entry *entry)
{
	const char *owner = entry->lead.result->owner;
	size_t count = entry->alike.count, shown = MIN(count, MOST_NAMED);
	if (count == 0 || paragraph->wording->lines.count == 0)
		return;

	fprintf(paragraph->out,
		"%s %s more: ", entry->lead.result->pass ? "likewise" : "the same cause fails",
		HUMAN_COUNT(count));
	for (size_t i = 0; i < shown; i++) {
		const char *name = wording_test(paragraph->wording, entry->alike.items[i]);
		fputs(i > 0 ? ", " : "", paragraph->out);
		paragraph->pen->name(paragraph->out, (owner ? case_of_test(name, owner) : NULL) ?: name);
	}
	fputs(shown < count ? ", …" : "", paragraph->out);
	end_line(paragraph);
}

void paragraph_add(struct wording *wording, const struct pen *pen, const struct outline_entry *entry,
		   bool verbose)
{
	AUTO(paragraph_free) struct paragraph paragraph = { wording, pen };
	paragraph.out = text_buffer_open(&paragraph.line);

	add_causes_of_entry(&paragraph, entry, verbose);
	add_remarks(&paragraph, entry);
	/* A few other metrics are no reason for a paragraph, as the table has them. */
	if (wording->lines.count > 0 || (!entry->lead.result->pass && entry->others.count > FEW_OTHERS))
		add_others(&paragraph, entry);
	add_alike(&paragraph, entry);
}
