/* views.c: the pieces that several views of a history share: the order of its steps, the words for its
 * commits, and the JSON for commits and series. */
#include "history/views.h"

#include <math.h>

#include "display/human.h"
#include "model/unit.h"
#include "util/text.h"

static int compare_steps(const void *left, const void *right)
{
	const struct placed_step *a = left, *b = right;
	double size_a = fabs(step_fraction(a->step)), size_b = fabs(step_fraction(b->step));
	if (a->step->at != b->step->at)
		return a->step->at < b->step->at ? -1 : 1;
	if (a->step->span != b->step->span)
		return a->step->span < b->step->span ? -1 : 1;
	if (size_a != size_b)
		return size_a > size_b ? -1 : 1;
	return series_compare(&a->series->name, &b->series->name);
}

void history_list_steps(const struct history *history, placed_steps *ret)
{
	ARRAY_FOREACH(series, &history->series)
		for (size_t i = 0; i < series->n_steps; i++)
			ARRAY_PUSH(ret, ((struct placed_step){ series, &series->steps[i] }));
	ARRAY_SORT(ret, compare_steps);
}

char *history_short_commit(char buffer[COMMIT_TEXT_MAX], const struct measured_commit *commit)
{
	int length = human_commit_length(commit->commit);
	text_escape(buffer, COMMIT_TEXT_MAX, commit->commit);
	if (commit->commit[length])
		buffer[length] = '\0';
	return buffer;
}

void history_write_span(FILE *out, const struct history *history)
{
	char first[COMMIT_TEXT_MAX], last[COMMIT_TEXT_MAX];
	size_t count = history->commits.count;
	fprintf(out, "%s measured commit%s, %s", HUMAN_COUNT(count), text_plural(count),
		history_short_commit(first, history->commits.items));
	if (count > 1)
		fprintf(out, " to %s", history_short_commit(last, &history->commits.items[count - 1]));
	size_t between = history_place(history, count - 1) + 1 - count;
	if (between > 0)
		fprintf(out, ", with %s unmeasured between them", HUMAN_COUNT(between));
	if (history->head_unmeasured)
		fputs("; HEAD itself has no run", out);
	if (history->goes_on)
		fputs("; --last goes further back", out);
}

json_t *history_json_commits(const commit_list *commits)
{
	json_t *list = json_array();
	ARRAY_FOREACH(commit, commits)
		list = json_appended(list, json_pack("{so so sI}", "commit", json_of_text(commit->commit),
						     "subject", json_of_text(commit->subject), "time",
						     (json_int_t)commit->time));
	return list;
}

json_t *history_json_series(const struct series *series, const char *unit)
{
	return json_pack("{so so so so so sb}", "env", json_of_text(series->env), "test",
			 json_of_text(series->test), "way", json_of_text(series->way), "metric",
			 json_of_text(series->metric), "unit", json_of_text(unit), "higher_is_better",
			 unit_higher_is_better(series->metric, unit));
}
