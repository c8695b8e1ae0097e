#include "bisect/line.h"

#include <math.h>
#include <string.h>

#include "model/unit.h"
#include "stats/basic.h"
#include "store/store.h"
#include "util/text.h"

struct point *line_point(const struct line *line, size_t place)
{
	size_t index = 0;
	keyset_find(&line->trees, line->history.commits.items[place].tree, &index);
	return &line->points[index];
}

/* Other options may build what these could not. */
static char *skipped_key(const struct line *line)
{
	return text_printf("bisect\t%s%s", line->subject->options, line->subject->driver);
}

static int recall_skipped(struct line *line, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	AUTO_FREE char *key = skipped_key(line);
	const char *trees;

	TRY(store_open(line->project->store_path, STORE_READ, &store, diag));
	TRY(store_get(store, key, &line->arena, &trees, diag));
	for (size_t i = 0; trees && i < line->trees.keys.count; i++)
		line->points[i].skipped = strstr(trees, line->trees.keys.items[i].bytes);
	return 0;
}

int line_note_skipped(const struct line *line, bool forget, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	AUTO_FREE char *key = skipped_key(line);
	AUTO_TEXT_BUFFER struct text_buffer trees = { 0 };
	FILE *out = text_buffer_open(&trees);

	for (size_t i = 0; i < line->trees.keys.count; i++)
		if (line->points[i].skipped)
			fprintf(out, "%s\n", line->trees.keys.items[i].bytes);
	if (!*text_buffer_flush(&trees))
		return 0;
	TRY(store_open(line->project->store_path, STORE_WRITE, &store, diag));
	return store_set(store, key, forget ? NULL : trees.bytes, diag);
}

int line_open(struct line *line, const char *rev, size_t limit, struct diag *diag)
{
	TRY(git_first_parents(line->project->git, rev, limit, &line->history, diag));
	ARRAY_FOREACH(commit, &line->history.commits) {
		keyset_add(&line->names, commit->name, NULL);
		keyset_add(&line->trees, commit->tree, NULL);
	}
	line->points = arena_alloc(&line->arena, line->trees.keys.count, sizeof(*line->points));
	for (size_t i = 0; i < line->trees.keys.count; i++)
		line->points[i].value = NAN;
	return recall_skipped(line, diag);
}

static bool is_of_subject(const struct subject *subject, const struct run *run)
{
	return !run->failed && text_equal(run->test, subject->series.test) &&
	       text_equal(run->way, subject->series.way);
}

static int each_run(const struct line *line, struct run_sink sink, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	TRY(store_open(line->project->store_path, STORE_READ, &store, diag));
	return store_each_run(
		store, &(struct run_filter){ .pattern = line->subject->series, .unmodified_only = true },
		&sink, diag);
}

static int take_samples(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct line *line = context;
	size_t index;
	struct point *point = NULL;

	if (keyset_find(&line->names, run->revision.commit, &index))
		point = line_point(line, index);
	else if (run->revision.tree && keyset_find(&line->trees, run->revision.tree, &index))
		point = &line->points[index];
	if (!point || !is_of_subject(line->subject, run))
		return 0;

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		if (!text_equal(reading->metric, line->metric) || reading->user_only != line->user_only)
			continue;
		for (size_t i = 0; i < reading->n_samples; i++) {
			quantity value = reading->samples[i];
			if (unit_convert(&value, reading->unit, line->unit))
				ARRAY_PUSH(&point->samples, value);
		}
	}
	return 0;
}

static int read_samples(struct line *line, struct diag *diag)
{
	const struct point *end = line->points + line->trees.keys.count;
	AUTO_ARRAY ARRAY(quantity) deviations = { 0 };

	for (struct point *point = line->points; point < end; point++)
		point->samples.count = 0;
	TRY(each_run(line, (struct run_sink){ take_samples, line }, diag));
	for (struct point *point = line->points; point < end; point++) {
		size_t count = point->samples.count;
		point->value = stats_median(point->samples.items, count);
		point->skipped &= count == 0;
		if (count > 1)
			ARRAY_PUSH(&deviations,
				   stats_standard_error(point->samples.items, count) * sqrtl(count));
	}
	line->noise = stats_median(deviations.items, deviations.count);
	return 0;
}

struct choice {
	struct line *line;
	const char *glob;
	int rank;
	int64_t time_ms;
};

/* What check fails, then what is steady, then times, which every run has. */
static int rank_metric(const struct subject *subject, const struct reading *reading)
{
	if (text_equal(reading->metric, subject->failing_metric))
		return 5;
	if (metric_counts_instructions(reading->metric))
		return 4;
	if (!reading->unit)
		return 3;
	return text_equal(metric_name(reading->metric), "wall-time") ? 2 : 1;
}

static int consider_metrics(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct choice *choice = context;
	struct line *line = choice->line;
	if (!is_of_subject(line->subject, run))
		return 0;

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		int rank = rank_metric(line->subject, reading);
		if (reading->n_samples == 0 ||
		    !text_after_prefix(reading->metric, subject_phase(line->subject)) ||
		    (choice->glob && !metric_matches(choice->glob, reading->metric)) || rank < choice->rank ||
		    (rank == choice->rank && run->time_ms <= choice->time_ms))
			continue;
		choice->rank = rank;
		choice->time_ms = run->time_ms;
		line->metric = reading->metric;
		line->unit = reading->unit;
		line->user_only = reading->user_only;
		arena_keep(&line->arena, &line->metric);
		arena_keep(&line->arena, &line->unit);
	}
	return 0;
}

int line_choose_metric(struct line *line, const char *glob, struct diag *diag)
{
	struct choice choice = { .line = line, .glob = glob };
	TRY(each_run(line, (struct run_sink){ consider_metrics, &choice }, diag));
	if (!line->metric)
		return 0;
	TRY(read_samples(line, diag));
	return 1;
}

int line_measure(struct line *line, size_t place, int times, bool silent, struct diag *diag)
{
	const struct git_commit *commit = &line->history.commits.items[place];
	struct point *point = line_point(line, place);
	size_t had = point->samples.count;
	struct rerun rerun = { .at = &(struct revision){ .commit = commit->name, .tree = commit->tree },
			       .times = times,
			       .metric = line->metric,
			       .silent = silent };

	line->n_built += !point->was_built;
	point->was_built = true;
	TRY(line->subject->rerun(line->subject->context, &rerun, diag));
	if (!line->metric)
		return 0;
	TRY(read_samples(line, diag));
	if (point->samples.count > had)
		return 0;
	return diag_fail(diag, -ENOEXEC, "--counter and --events say what is counted",
			 "the test gives no value for %s", line->metric);
}

void line_free(struct line *line)
{
	for (size_t i = 0; line->points && i < line->trees.keys.count; i++)
		array_free(&line->points[i].samples);
	keyset_free(&line->names);
	keyset_free(&line->trees);
	git_history_free(&line->history);
	arena_free(&line->arena);
}
