/* output.c: what a search found, as text and JSON. */
#include <math.h>
#include <sys/param.h>

#include "bisect/search.h"
#include "display/human.h"
#include "util/json.h"
#include "util/text.h"

enum {
	MOST_STEPS_SHOWN = 5
};

static const char *const outcome_names[] = {
	[BISECT_FOUND] = "found",
	[BISECT_RANGE] = "range",
	[BISECT_SPREAD] = "spread",
	[BISECT_SAME] = "unchanged",
};

static const struct git_commit *commit_at(const struct search *search, size_t place)
{
	return &search->line->history.commits.items[place];
}

static quantity value_at(const struct search *search, size_t place)
{
	return line_point(search->line, place)->value;
}

static char *explain_command(const struct search *search, const struct gap *step)
{
	const struct subject *subject = search->line->subject;
	return text_printf("perfward explain --baseline %.*s --at %.*s%s%s", GIT_SHORT_LENGTH,
			   commit_at(search, step->older)->name, GIT_SHORT_LENGTH,
			   commit_at(search, step->newer)->name, subject->options, subject->driver);
}

static void write_change(const struct search *search, const struct gap *gap, FILE *out)
{
	char texts[3][HUMAN_TEXT_MAX];
	quantity before = value_at(search, gap->older);
	quantity after = value_at(search, gap->newer);

	fprintf(out, "%s to %s (%s)\n", human_quantity(texts[0], before, search->line->unit),
		human_quantity(texts[1], after, search->line->unit),
		human_percent(texts[2], after == before ? 0 : (double)((after - before) / fabsl(before))));
}

static void write_commit(const struct search *search, size_t place, FILE *out)
{
	fprintf(out, "  %s ", commit_at(search, place)->name);
	text_write_safe(out, commit_at(search, place)->subject);
	fputs(line_point(search->line, place)->skipped ? " (skipped)\n" : "\n", out);
}

static void write_step(const struct search *search, const struct gap *step, FILE *out)
{
	size_t count = step->older - step->newer;
	if (search->outcome == BISECT_SPREAD && count > 1)
		fprintf(out, "  the %zu commits %.*s..%.*s\n", count, GIT_SHORT_LENGTH,
			commit_at(search, step->older)->name, GIT_SHORT_LENGTH,
			commit_at(search, step->newer)->name);
	else
		for (size_t place = step->older; place-- > step->newer;)
			write_commit(search, place, out);
	fputs("    ", out);
	write_change(search, step, out);
}

static void write_text(const struct search *search, const char *command, FILE *out)
{
	static const char *const headings[] = {
		[BISECT_FOUND] = "The commit that moved it:",
		[BISECT_RANGE] = "One of these commits moved it; those that were skipped cannot be measured:",
		[BISECT_SPREAD] = "The change is spread over several commits. The largest steps:",
		[BISECT_SAME] =
			"The two ends do not differ, so there is nothing to find. --good and --bad name others.",
	};

	text_write_safe(out, search->line->subject->series.test);
	fputc(' ', out);
	text_write_safe(out, search->line->metric);
	fprintf(out, ", %.*s..%.*s: ", GIT_SHORT_LENGTH, commit_at(search, search->good)->name,
		GIT_SHORT_LENGTH, commit_at(search, 0)->name);
	write_change(search, &(struct gap){ .older = search->good }, out);
	fprintf(out, "\n%s\n", headings[search->outcome]);
	for (size_t i = 0; i < MIN(search->steps.count, (size_t)MOST_STEPS_SHOWN); i++)
		write_step(search, &search->steps.items[i], out);
	if (!command)
		return;
	fputs("\nTo see which functions changed:\n  ", out);
	text_write_safe(out, command);
	fputc('\n', out);
}

static json_t *json_of_gap(const struct search *search, const struct gap *gap)
{
	return json_pack("{s:s, s:s, s:o, s:I, s:o, s:o}", "from", commit_at(search, gap->older)->name, "to",
			 commit_at(search, gap->newer)->name, "subject",
			 json_of_text(commit_at(search, gap->newer)->subject), "commits",
			 (json_int_t)(gap->older - gap->newer), "before",
			 json_of_quantity(value_at(search, gap->older)), "after",
			 json_of_quantity(value_at(search, gap->newer)));
}

static void write_json(const struct search *search, const char *command, FILE *out)
{
	const struct line *line = search->line;
	const struct gap *first = search->steps.items;
	AUTO_JSON json_t *steps = json_array();
	AUTO_JSON json_t *skipped = json_array();
	AUTO_JSON json_t *candidates = json_array();
	int failed = 0;

	ARRAY_FOREACH(step, &search->steps)
		failed |= json_array_append_new(steps, json_of_gap(search, step));
	for (size_t place = search->good; place-- > 0;) {
		const char *name = commit_at(search, place)->name;
		if (line_point(line, place)->skipped)
			failed |= json_array_append_new(skipped, json_string(name));
		if (first && search->outcome != BISECT_SPREAD && place < first->older &&
		    place >= first->newer)
			failed |= json_array_append_new(candidates, json_string(name));
	}
	if (failed)
		memory_exhausted();

	json_t *root = json_pack(
		"{s:o, s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:s, s:s?, s:O, s:O, s:O, s:I, s:o}", "test",
		json_of_text(line->subject->series.test), "way", json_of_text(line->subject->series.way),
		"metric", json_of_text(line->metric), "unit", json_of_text(line->unit), "good",
		commit_at(search, search->good)->name, "bad", commit_at(search, 0)->name, "before",
		json_of_quantity(value_at(search, search->good)), "after",
		json_of_quantity(value_at(search, 0)), "outcome", outcome_names[search->outcome], "commit",
		first && search->outcome == BISECT_FOUND ? commit_at(search, first->newer)->name : NULL,
		"candidates", candidates, "steps", steps, "skipped", skipped, "built",
		(json_int_t)line->n_built, "explain", json_of_text(command));
	json_write(out, root, JSON_INDENT(2));
	fputc('\n', out);
}

void search_write(const struct search *search, const char *format, FILE *out)
{
	AUTO_FREE char *command = NULL;
	if (search->steps.count > 0 && !(command = explain_command(search, search->steps.items)))
		memory_exhausted();
	if (text_equal(format, "json")) {
		write_json(search, command, out);
		return;
	}
	write_text(search, command, out);
}
