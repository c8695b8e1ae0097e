#include "report/chronicle.h"

#include <math.h>
#include <string.h>

#include "display/human.h"
#include "util/text.h"

static int compare_steps(const void *left, const void *right)
{
	const struct placed_step *a = left, *b = right;
	double size_a = fabs(step_fraction(a->step)), size_b = fabs(step_fraction(b->step));
	if (a->step->at != b->step->at)
		return a->step->at < b->step->at ? -1 : 1;
	if (size_a != size_b)
		return size_a > size_b ? -1 : 1;
	return series_compare(&a->trace->series, &b->trace->series);
}

void chronicle_list_steps(const struct chronicle *chronicle, placed_steps *ret)
{
	ARRAY_FOREACH(trace, &chronicle->traces)
		for (size_t i = 0; i < trace->n_steps; i++)
			ARRAY_PUSH(ret, ((struct placed_step){ trace, &trace->steps[i] }));
	ARRAY_SORT(ret, compare_steps);
}

char *chronicle_short_commit(char buffer[COMMIT_TEXT_MAX], const struct chronicle *chronicle, size_t at)
{
	const char *commit = chronicle->commits.items[at].commit;
	int length = human_commit_length(commit);
	text_escape(buffer, COMMIT_TEXT_MAX, commit);
	if (commit[length])
		buffer[length] = '\0';
	return buffer;
}

void chronicle_write_span(FILE *out, const struct chronicle *chronicle)
{
	char first[COMMIT_TEXT_MAX], last[COMMIT_TEXT_MAX];
	size_t count = chronicle->commits.count;
	fprintf(out, "%s measured commit%s, %s", HUMAN_COUNT(count), text_plural(count),
		chronicle_short_commit(first, chronicle, 0));
	if (count > 1)
		fprintf(out, " to %s", chronicle_short_commit(last, chronicle, count - 1));
	if (chronicle->head_unmeasured)
		fputs("; HEAD itself has no run", out);
	if (chronicle->goes_on)
		fputs("; --last goes further back", out);
}

json_t *chronicle_json_commits(const struct chronicle *chronicle)
{
	json_t *commits = json_array();
	ARRAY_FOREACH(commit, &chronicle->commits)
		commits = json_appended(
			commits, json_pack("{so so sI}", "commit", json_of_text(commit->commit), "subject",
					   json_of_text(commit->subject), "time", (json_int_t)commit->time));
	return commits;
}

json_t *chronicle_json_series(const struct series *series, const char *unit)
{
	return json_pack("{so so so so so}", "env", json_of_text(series->env), "test",
			 json_of_text(series->test), "way", json_of_text(series->way), "metric",
			 json_of_text(series->metric), "unit", json_of_text(unit));
}
