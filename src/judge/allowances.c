/* allowances.c: reads allowances from commit messages, from the files under perf-allow/ and from
 * --allow-file. git is told the commits at which steps may start, and answers after which of them each text
 * was added. */
#include <sys/param.h>

#include "git/span.h"
#include "judge/judging.h"
#include "util/file.h"
#include "util/text.h"

/* The depths of the ancestors at which a step may start, nearest first. */
typedef ARRAY(ptrdiff_t) step_starts;

/* span needs only its head and flags. A root commit has no starts; its texts come after first_depth. */
static int read_from_git(struct judging *judging, struct git_span span, const step_starts *starts,
			 size_t first_depth, struct diag *diag)
{
	const struct ancestry *ancestry = &judging->ancestry;
	const ptrdiff_t *depths = starts->items;
	AUTO_GIT_TEXTS struct git_texts texts = { 0 };
	AUTO_ARRAY string_list commits = { 0 };
	ARRAY_FOREACH(depth, starts)
		string_list_add(&commits, ancestry->ancestors.items[*depth].commit.name);
	span.baselines = commits.items;
	span.n_baselines = commits.count;
	TRY(git_span_messages(judging->project->git, &span, &texts, diag));

	/* The commit past the edge has no known tree, so no file is known to be newer than it. */
	if (ancestry->past_edge && depths &&
	    (size_t)depths[span.n_baselines - 1] + 1 == ancestry->ancestors.count)
		span.n_baselines--;
	TRY(git_span_files(judging->project->git, &span, ALLOW_MAX_BYTES, &texts, diag));

	ARRAY_FOREACH(text, &texts.list) {
		char commit[sizeof("commit ") + GIT_SHORT_LENGTH];
		snprintf(commit, sizeof(commit), "commit %s", text->commit ?: "");
		struct allow_source source = {
			.name = text->path ?: commit,
			.added_after = depths ? depths[text->first_baseline] : (ptrdiff_t)first_depth,
			.removed = text->removed,
			.removed_after = depths ? depths[text->removed_after] : (ptrdiff_t)first_depth,
		};
		allow_parse(&judging->allowances, text->text, text->size, &source);
	}
	return 0;
}

int judging_read_allowances_between(struct judging *judging, size_t first, size_t last, struct diag *diag)
{
	const struct ancestry *ancestry = &judging->ancestry;
	AUTO_ARRAY step_starts starts = { 0 };
	if (!judging->project->git)
		return 0;

	for (size_t depth = first + 1; depth <= last && depth < ancestry->ancestors.count; depth++)
		ARRAY_PUSH(&starts, (ptrdiff_t)depth);
	struct git_span span = { ancestry->ancestors.items[first].commit.name, .removed_files = true };
	TRY(read_from_git(judging, span, &starts, first + 1, diag));
	return judging_read_carried(judging, first, last, diag);
}

/* Only a series outside its window needs its own baseline here, so one stale series costs nothing. The
 * nearest baseline bounds the change under review, whose allowances are always looked at. */
static void list_starts(const struct judging *judging, step_starts *ret)
{
	const struct measured_commit *nearest = judging_nearest_baseline(judging);
	size_t count = judging->ancestry.ancestors.count;
	AUTO_FREE bool *is_start = memory_alloc(count + 1, sizeof(*is_start));

	is_start[judging->candidates.first_depth] = true;
	ARRAY_FOREACH(series, &judging->series) {
		const struct measured_commit *baseline = judged_start(series);
		if (baseline && (baseline == nearest || result_can_be_allowed(series->result)))
			is_start[baseline->depth] = true;
	}
	ARRAY_FOREACH(commit, &judging->drift_span.measured)
		is_start[commit->depth] = true;

	for (size_t depth = 0; depth < count; depth++)
		if (is_start[depth])
			ARRAY_PUSH(ret, (ptrdiff_t)depth);
}

static const char *name_of_file(const char *path)
{
	return text_equal(path, "-") ? "standard input" : path;
}

int check_hold_allow_files(struct check_options *options, struct arena *arena, struct diag *diag)
{
	if (options->allow_texts)
		return 0;
	struct held_text *held = arena_alloc(arena, options->allow_files.count + 1, sizeof(*held));
	options->allow_texts = held;
	ARRAY_FOREACH(path, &options->allow_files) {
		AUTO_FREE char *text = NULL;
		TRY(text_equal(*path, "-") ? file_read_fd(STDIN_FILENO, name_of_file(*path), ALLOW_MAX_BYTES,
							  &text, &held->size, diag)
					   : file_read(*path, ALLOW_MAX_BYTES, &text, &held->size, diag));
		held->bytes = arena_strndup(arena, text, held->size);
		held++;
	}
	return 0;
}

/* They belong to the revision that is judged, so they come after every commit. */
static int read_given_files(struct judging *judging, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct check_options options = *judging->options;
	TRY(check_hold_allow_files(&options, &arena, diag));
	for (size_t i = 0; i < options.allow_files.count; i++)
		allow_parse(&judging->allowances, options.allow_texts[i].bytes, options.allow_texts[i].size,
			    &(struct allow_source){ name_of_file(options.allow_files.items[i]) });
	return 0;
}

/* The depth of the oldest ancestor from which a step needs an allowance; -1 if none does. */
static ptrdiff_t deepest_step(const struct judging *judging)
{
	const commit_list *span = &judging->drift_span.measured;
	ptrdiff_t deepest = span->count > 0 ? (ptrdiff_t)span->items->depth : -1;
	ARRAY_FOREACH(series, &judging->series)
		if (judged_start(series) && result_can_be_allowed(series->result) && !series->result->pass)
			deepest = MAX(deepest, (ptrdiff_t)judged_start(series)->depth);
	return deepest;
}

int judging_read_allowances(struct judging *judging, struct diag *diag)
{
	const struct project *project = judging->project;
	if (judging->series.count == 0)
		return 0;
	TRY(read_given_files(judging, diag));
	if (!project->git || judging->ancestry.ancestors.count == 0)
		return 0;

	AUTO_ARRAY step_starts starts = { 0 };
	list_starts(judging, &starts);
	struct git_span span = {
		.head = judging->revision.commit,
		.checked_out = !project->revision_is_given &&
			       text_equal(judging->revision.commit, project->revision.commit),
		.removed_files = judging->drift_span.measured.count > 0,
	};
	TRY(read_from_git(judging, span, &starts, judging->candidates.first_depth, diag));
	ptrdiff_t deepest = deepest_step(judging);
	return deepest < 0 ? 0 : judging_read_carried(judging, 0, deepest, diag);
}
