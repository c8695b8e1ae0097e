/* allowances.c: finding the allowances that count, and after which baseline each stands. */
#include "git/span.h"
#include "judge/judging.h"
#include "util/file.h"
#include "util/text.h"

struct dated_commit {
	size_t depth;
	const char *commit;
};

static int compare_depths(const void *left, const void *right)
{
	const struct dated_commit *a = left, *b = right;
	return (a->depth > b->depth) - (a->depth < b->depth);
}

const struct baseline *judging_newest_baseline(const struct judging *judging)
{
	const struct baseline *newest = NULL;
	ARRAY_FOREACH(subject, &judging->subjects)
		if (subject->pair->baseline.commit &&
		    (!newest || subject->pair->baseline.depth < newest->depth))
			newest = &subject->pair->baseline;
	return newest;
}

/* Only a series outside its window needs its own baseline here, so one stale series costs nothing.
 * The newest baseline bounds the change under review, whose allowances are always looked at. */
static void number_baselines(struct judging *judging)
{
	AUTO_ARRAY ARRAY(struct dated_commit) commits = { 0 };
	const struct baseline *newest = judging_newest_baseline(judging);

	for (size_t i = 0; i < judging->subjects.count; i++) {
		const struct baseline *baseline = &judging->subjects.items[i].pair->baseline;
		bool is_needed = (newest && baseline == newest) ||
				 is_outside_window(&judging->judgement->results.items[i]);
		if (baseline->commit && is_needed)
			ARRAY_PUSH(&commits, ((struct dated_commit){ baseline->depth, baseline->commit }));
	}
	ARRAY_FOREACH(point, &judging->drift_span.commits)
		ARRAY_PUSH(&commits, ((struct dated_commit){ point->depth, point->commit }));
	ARRAY_SORT(&commits, compare_depths);

	if (judging->comparison.search.first)
		keyset_add(&judging->baselines, judging->comparison.search.first, NULL);
	ARRAY_FOREACH(dated, &commits)
		keyset_add(&judging->baselines, dated->commit, NULL);
}

size_t judging_baseline_number(const struct judging *judging, const char *commit)
{
	size_t number;
	return commit && keyset_find(&judging->baselines, commit, &number) ? number : 0;
}

int judging_parse_allowances(struct judging *judging, const struct git_text *text, struct diag *diag)
{
	char commit[sizeof("commit ") + GIT_SHORT_LENGTH];
	snprintf(commit, sizeof(commit), "commit %s", text->commit ?: "");
	struct allow_source source = {
		.name = text->path ?: commit,
		.first_baseline = text->first_baseline,
		.withdrawn = text->removed,
	};
	return allow_parse(&judging->allowances, text->text, text->size, &source, diag);
}

static int read_from_git(struct judging *judging, struct diag *diag)
{
	AUTO_ARRAY string_list baselines = { 0 };
	ARRAY_FOREACH(key, &judging->baselines.keys)
		string_list_add(&baselines, key->bytes);

	const struct project *project = judging->project;
	struct git_span span = {
		.head = judging->revision.commit,
		.baselines = baselines.items,
		.n_baselines = baselines.count,
		.checked_out = !project->revision_is_given &&
			       text_equal(judging->revision.commit, project->revision.commit),
		.removed_files = judging->drift_span.commits.count > 0,
	};
	AUTO_GIT_TEXTS struct git_texts texts = { 0 };
	TRY(git_span_messages(project->git, &span, &texts, diag));

	/* Without the baseline's tree, no file is known to be newer than it. */
	const struct baseline_search *search = &judging->comparison.search;
	if (search->past_edge && span.n_baselines > 0 &&
	    text_equal(span.baselines[span.n_baselines - 1], search->last))
		span.n_baselines--;
	TRY(git_span_files(project->git, &span, ALLOW_MAX_BYTES, &texts, diag));
	ARRAY_FOREACH(text, &texts.list)
		TRY(judging_parse_allowances(judging, text, diag));
	return 0;
}

static int read_given_file(struct judging *judging, const char *path, struct diag *diag)
{
	AUTO_FREE char *bytes = NULL;
	struct git_text text = { .path = path };
	if (text_equal(path, "-")) {
		text.path = "standard input";
		TRY(file_read_fd(STDIN_FILENO, text.path, ALLOW_MAX_BYTES, &bytes, &text.size, diag));
	} else {
		TRY(file_read(path, ALLOW_MAX_BYTES, &bytes, &text.size, diag));
	}
	text.text = bytes;
	return judging_parse_allowances(judging, &text, diag);
}

int judging_read_allowances(struct judging *judging, struct diag *diag)
{
	if (judging->subjects.count == 0)
		return 0;
	ARRAY_FOREACH(path, &judging->options->allow_files)
		TRY(read_given_file(judging, *path, diag));
	if (!judging->has_history)
		return 0;
	number_baselines(judging);
	return judging->project->git ? read_from_git(judging, diag) : 0;
}
