/* output.c: writes what a search found, as text or as JSON. Both end with the explain command for the largest
 * step. */
#include <math.h>
#include <sys/param.h>

#include "baseline/unsteady.h"
#include "bisect/search.h"
#include "display/human.h"
#include "model/verdict.h"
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

static quantity value_at(const struct bisection *search, size_t depth)
{
	return commit_at(search, depth)->value;
}

static bool is_skipped(const struct bisection *search, size_t depth)
{
	return commit_at(search, depth)->tree->skipped && isnan(value_at(search, depth));
}

static char *explain_command(const struct bisection *search, const struct bisect_step *step)
{
	const struct chosen_test *chosen = search->commits->chosen;
	return text_printf("perfward explain --baseline %.*s --at %.*s%s%s", GIT_SHORT_LENGTH,
			   commit_at(search, step->older)->name, GIT_SHORT_LENGTH,
			   commit_at(search, step->newer)->name, chosen->options, chosen->driver);
}

static void write_change(const struct bisection *search, const struct bisect_step *step, FILE *out)
{
	char texts[3][HUMAN_TEXT_MAX];
	quantity before = value_at(search, step->older);
	quantity after = value_at(search, step->newer);

	fprintf(out, "%s to %s (%s)\n", human_quantity(texts[0], before, search->commits->form.unit),
		human_quantity(texts[1], after, search->commits->form.unit),
		human_percent(texts[2], change_fraction(before, after)));
}

static void write_commit(const struct bisection *search, size_t depth, FILE *out)
{
	fprintf(out, "  %s ", commit_at(search, depth)->name);
	text_write_safe(out, commit_at(search, depth)->subject);
	fputs(is_skipped(search, depth) ? " (skipped)\n" : "\n", out);
}

static void write_step(const struct bisection *search, const struct bisect_step *step, FILE *out)
{
	size_t count = step->older - step->newer;
	if (search->outcome == BISECT_SPREAD && count > 1)
		fprintf(out, "  the %zu commits %.*s..%.*s\n", count, GIT_SHORT_LENGTH,
			commit_at(search, step->older)->name, GIT_SHORT_LENGTH,
			commit_at(search, step->newer)->name);
	else
		for (size_t depth = step->older; depth-- > step->newer;)
			write_commit(search, depth, out);
	fputs("    ", out);
	write_change(search, step, out);
}

static struct noise_diagnosis diagnose(const struct bisection *search)
{
	struct bisect_commits *commits = search->commits;
	return noise_diagnose(commits->series.metric, &commits->form, commits->telling, &commits->arena);
}

static void write_noise(const struct bisection *search, FILE *out)
{
	const struct bisect_commit *noisiest = search_find_noisiest(search);
	struct noise_diagnosis diagnosis = diagnose(search);
	char low[HUMAN_TEXT_MAX], high[HUMAN_TEXT_MAX];

	fprintf(out, "\nNoise stopped the search: the test is unsteady, and %s.\n",
		search->outcome == BISECT_SAME ? "the two ends differ by no more than its noise"
					       : "no commit's step stands out from its noise");
	if (noisiest->spread.count > 1)
		fprintf(out, "  %zu runs of %.*s gave %s to %s\n", noisiest->spread.count, GIT_SHORT_LENGTH,
			noisiest->name, human_quantity(low, noisiest->spread.low, search->commits->form.unit),
			human_quantity(high, noisiest->spread.high, search->commits->form.unit));
	fprintf(out, "  likely cause: %s\n  cure: %s\n", diagnosis.cause, diagnosis.cure);
}

static json_t *json_of_noise(const struct bisection *search)
{
	if (!search->stopped_by_noise)
		return json_null();
	struct noise_diagnosis diagnosis = diagnose(search);
	return noise_to_json(&diagnosis, true);
}

static void write_text(const struct bisection *search, const char *command, FILE *out)
{
	static const char *const headings[] = {
		[BISECT_FOUND] = "The commit that moved it:",
		[BISECT_RANGE] = "One of these commits moved it; those that were skipped cannot be measured:",
		[BISECT_SPREAD] = "The change is spread over several commits. The largest steps:",
		[BISECT_SAME] =
			"The two ends do not differ, so there is nothing to find. --good and --bad name others.",
	};

	text_write_safe(out, search->commits->chosen->series.test);
	fputc(' ', out);
	text_write_safe(out, search->commits->series.metric);
	fprintf(out, ", %.*s..%.*s: ", GIT_SHORT_LENGTH, commit_at(search, search->good)->name,
		GIT_SHORT_LENGTH, commit_at(search, 0)->name);
	write_change(search, &(struct bisect_step){ .older = search->good }, out);
	if (search->commits->other_conditions) {
		fputs("Stored values were left out, as the environment has changed: ", out);
		text_write_safe(out, search->commits->other_conditions);
		fputc('\n', out);
	}
	if (search->stopped_by_noise) {
		write_noise(search, out);
		return;
	}
	fprintf(out, "\n%s\n", headings[search->outcome]);
	for (size_t i = 0; i < MIN(search->steps.count, (size_t)MOST_STEPS_SHOWN); i++)
		write_step(search, &search->steps.items[i], out);
	if (!command)
		return;
	fputs("\nTo see which functions changed:\n  ", out);
	text_write_safe(out, command);
	fputc('\n', out);
}

static json_t *json_of_step(const struct bisection *search, const struct bisect_step *step)
{
	return json_pack("{s:s, s:s, s:o, s:I, s:o, s:o}", "from", commit_at(search, step->older)->name, "to",
			 commit_at(search, step->newer)->name, "subject",
			 json_of_text(commit_at(search, step->newer)->subject), "commits",
			 (json_int_t)(step->older - step->newer), "before",
			 json_of_quantity(value_at(search, step->older)), "after",
			 json_of_quantity(value_at(search, step->newer)));
}

static void write_json(const struct bisection *search, const char *command, FILE *out)
{
	const struct bisect_commits *commits = search->commits;
	const struct bisect_step *first = search->steps.items;
	json_t *steps = json_array(), *skipped = json_array(), *candidates = json_array();

	ARRAY_FOREACH(step, &search->steps)
		json_appended(steps, json_of_step(search, step));
	for (size_t depth = search->good; depth-- > 0;) {
		const char *name = commit_at(search, depth)->name;
		if (is_skipped(search, depth))
			json_appended(skipped, json_string(name));
		if (first && search->outcome != BISECT_SPREAD && depth < first->older &&
		    depth >= first->newer)
			json_appended(candidates, json_string(name));
	}

	json_t *root = json_pack(
		"{s:o, s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:s, s:s?, s:o, s:o, s:o, s:I, s:o, s:o}", "test",
		json_of_text(commits->chosen->series.test), "way", json_of_text(commits->chosen->series.way),
		"metric", json_of_text(commits->series.metric), "unit", json_of_text(commits->form.unit),
		"good", commit_at(search, search->good)->name, "bad", commit_at(search, 0)->name, "before",
		json_of_quantity(value_at(search, search->good)), "after",
		json_of_quantity(value_at(search, 0)), "outcome", outcome_names[search->outcome], "commit",
		first && search->outcome == BISECT_FOUND ? commit_at(search, first->newer)->name : NULL,
		"candidates", candidates, "steps", steps, "skipped", skipped, "built",
		(json_int_t)commits->n_built, "explain", json_of_text(command), "environment",
		json_of_text(commits->other_conditions));
	json_write(out, json_with(root, "unsteady", json_of_noise(search)), JSON_INDENT(2));
	fputc('\n', out);
}

void search_write(const struct bisection *search, const char *format, FILE *out)
{
	AUTO_FREE char *command =
		search->steps.count > 0 ? explain_command(search, search->steps.items) : NULL;
	(text_equal(format, "json") ? write_json : write_text)(search, command, out);
}
