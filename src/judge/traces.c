/* traces.c: each selected series with its steps, its noise and the allowances that name it. */
#include <math.h>

#include "git/span.h"
#include "judge/retracing.h"
#include "stats/changes.h"
#include "stats/noise.h"
#include "util/cleanup.h"

/* Every commit of the timeline but the newest serves as a baseline, so that each text finds its place. */
static int read_allowances(struct retracing *retracing, struct diag *diag)
{
	const struct git *git = retracing->judging.project->git;
	const struct timeline *timeline = &retracing->timeline;
	if (!git || timeline->commits.count < 2)
		return 0;

	AUTO_ARRAY string_list commits = { 0 };
	for (size_t i = timeline->commits.count; i-- > 0;)
		string_list_add(&commits, timeline->commits.items[i].commit);
	struct git_span span = { commits.items[0], commits.items + 1, commits.count - 1,
				 .removed_files = true };
	AUTO_GIT_TEXTS struct git_texts texts = { 0 };
	TRY(git_span_messages(git, &span, &texts, diag));
	TRY(git_span_files(git, &span, ALLOW_MAX_BYTES, &texts, diag));

	ARRAY_FOREACH(text, &texts.list)
		TRY(judging_parse_allowances(&retracing->judging, text, diag));
	return 0;
}

/* The first commit of the timeline that has the allowance. */
static size_t place_of(const struct retracing *retracing, const struct allowance *allowance)
{
	return retracing->timeline.commits.count - 1 - allowance->block->source->first_baseline;
}

void retracing_find_excuse(struct retracing *retracing, const struct move *move, const char **ret)
{
	*ret = NULL;
	if (retracing->judging.allowances.all.count == 0)
		return;
	allow_find(&retracing->judging.allowances, move->series, &retracing->candidates);
	ARRAY_FOREACH(candidate, &retracing->candidates) {
		size_t place = place_of(retracing, *candidate);
		if (!*ret && place > move->from && place <= move->to &&
		    allow_covers((*candidate)->block, move->fraction))
			*ret = (*candidate)->block->source->name;
	}
}

static void add_steps(struct retracing *retracing, struct trace *trace)
{
	struct arena *arena = &retracing->chronicle->arena;
	AUTO_FREE struct change_point *changes = NULL;
	changes_find(trace->values, retracing->chronicle->commits.count, &changes, &trace->n_steps);
	struct step *steps = arena_alloc(arena, trace->n_steps + 1, sizeof(*steps));
	trace->steps = steps;

	for (size_t i = 0; i < trace->n_steps; i++) {
		steps[i] = (struct step){ changes[i].index, changes[i].before, changes[i].after };
		size_t before = steps[i].at - 1;
		while (before > 0 && isnan(trace->values[before]))
			before--;
		/* An allowance is judged by the two points, and not by the levels. */
		struct step jump = { .before = trace->values[before], .after = trace->values[steps[i].at] };
		struct move move = { &trace->series, retracing->first_shown + before,
				     retracing->first_shown + steps[i].at, step_fraction(&jump) };
		retracing_find_excuse(retracing, &move, &steps[i].allowed_by);
		arena_keep(arena, &steps[i].allowed_by);
	}
}

static int compare_marks(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;
	return (a->at > b->at) - (a->at < b->at);
}

static void add_marks(struct retracing *retracing, struct trace *trace)
{
	struct arena *arena = &retracing->chronicle->arena;
	allow_find(&retracing->judging.allowances, &trace->series, &retracing->candidates);
	struct mark *marks = arena_alloc(arena, retracing->candidates.count + 1, sizeof(*marks));
	trace->marks = marks;

	ARRAY_FOREACH(candidate, &retracing->candidates) {
		size_t place = place_of(retracing, *candidate);
		if (place < retracing->first_shown + trace->first ||
		    place > retracing->first_shown + trace->last)
			continue;
		struct mark mark = { place - retracing->first_shown, (*candidate)->block->source->name };
		while (isnan(trace->values[mark.at]))
			mark.at++;
		arena_keep(arena, &mark.source);
		marks[trace->n_marks++] = mark;
	}
	array_sort(marks, trace->n_marks, sizeof(*marks), compare_marks);
}

static void add_trace(struct retracing *retracing, const struct timeline_series *series, const double *values)
{
	struct chronicle *chronicle = retracing->chronicle;
	size_t count = chronicle->commits.count;
	struct trace trace = { .series = series->series, .unit = series->unit };
	for (size_t i = 0; i < count; i++) {
		if (isnan(values[i]))
			continue;
		if (trace.n_points++ == 0)
			trace.first = i;
		trace.last = i;
	}
	if (trace.n_points == 0)
		return;

	const char **texts[] = { &trace.series.env, &trace.series.test, &trace.series.way,
				 &trace.series.metric, &trace.unit };
	for (size_t i = 0; i < LENGTH(texts); i++)
		arena_keep(&chronicle->arena, texts[i]);
	trace.values = arena_copy(&chronicle->arena, values, count, sizeof(*values));
	trace.noise = noise_level(values, count);
	add_steps(retracing, &trace);
	add_marks(retracing, &trace);
	ARRAY_PUSH(&chronicle->traces, trace);
}

int retracing_make_traces(struct retracing *retracing, struct diag *diag)
{
	TRY(read_allowances(retracing, diag));
	const double *row = retracing->values;
	ARRAY_FOREACH(item, &retracing->series) {
		if (retracing_selects(retracing, &item->series))
			add_trace(retracing, item, row + retracing->first_shown);
		row += retracing->timeline.commits.count;
	}
	return 0;
}
