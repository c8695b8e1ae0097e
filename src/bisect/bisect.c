/* bisect.c: chooses the metric and the two ends of the search, from the options or else from what check fails
 * and what the store has. */
#include "bisect/bisect.h"

#include <math.h>

#include "bisect/search.h"
#include "util/text.h"

enum {
	DEFAULT_MOST_SAMPLES = 20
};

/* How far an older stored value must be from the newest for it to be the default good end. */
#define NOTICEABLE_FRACTION 0.01

/* The search ends at good or, if that is on another branch, at the newest commit that good has too. */
static int open_between(struct bisection *search, const char *good, const struct revision *bad,
			struct diag *diag)
{
	struct bisect_commits *commits = search->commits;
	struct revision resolved;

	TRY(project_resolve(commits->project, good, &resolved, diag));
	TRY(git_count_first_parents(commits->project->git, resolved.commit, bad->commit, &search->good,
				    diag));
	TRY(commits_open(commits, bad, search->good, diag));
	if (search->good == 0 || commits->list.count <= search->good)
		return diag_fail(diag, -EINVAL, "--good is the older end, whichever way the metric moved",
				 "'%s' does not come before %.*s", good, GIT_SHORT_LENGTH, bad->commit);

	const char *oldest = commits->list.items[search->good].name;
	if (!text_equal(oldest, resolved.commit))
		diag_warn(NULL,
			  "'%s' is not a first-parent ancestor of the bad end, so the search starts at %.*s",
			  good, GIT_SHORT_LENGTH, oldest);
	return 0;
}

/* The nearest stored value that differs from the bad end's, else the nearest of all. */
static int find_good(struct bisection *search, struct diag *diag)
{
	const struct bisect_commits *commits = search->commits;

	TRY(search_measure_bad(search, diag));
	for (size_t depth = 1; depth < commits->list.count; depth++) {
		/* Whether a value under other conditions differs, only measuring it again can tell. */
		bool is_in_doubt = commit_at(search, depth)->was_dropped;
		if (isnan(commit_at(search, depth)->value) && !is_in_doubt)
			continue;
		bool differs = is_in_doubt || search_differs(search, depth, 0, NOTICEABLE_FRACTION);
		if (differs || search->good == 0)
			search->good = depth;
		if (differs)
			break;
	}
	if (search->good > 0)
		return 0;
	return diag_fail(diag, -ENOENT, "name a commit from before the change with --good",
			 "no earlier commit has a stored value of %s", commits->series.metric);
}

/* With nothing stored, only a run can tell which metrics the test has. */
static int choose_metric(struct bisection *search, const char *glob, struct diag *diag)
{
	int found = commits_choose_metric(search->commits, glob, diag);
	if (found == 0) {
		TRY(search_measure_bad(search, diag));
		found = commits_choose_metric(search->commits, glob, diag);
	}
	if (found != 0)
		return found;
	return diag_fail(diag, -ENOENT, "'perfward check -v' lists its metrics",
			 "test '%s' has no metric '%s'", search->commits->chosen->series.test, glob ?: "*");
}

static int bisect(struct bisection *search, const struct bisect_options *options, struct diag *diag)
{
	struct project *project = search->commits->project;
	const struct chosen_test *chosen = search->commits->chosen;
	const char *good = options->good ?: chosen->failing_metric && !options->bad ? chosen->baseline : NULL;
	struct revision bad;

	TRY(project_resolve(project, options->bad ?: project->revision.commit, &bad, diag));
	if (!options->good && text_equal(good, bad.commit))
		return diag_fail(
			diag, -EINVAL,
			"'perfward explain' shows the functions; --good searches history all the same",
			"the change is in the modified files, not in a commit");
	if (project->revision.changes && !options->bad)
		diag_warn(NULL, "the modified files are left out: the search ends at HEAD");

	TRY(good ? open_between(search, good, &bad, diag)
		 : commits_open(search->commits, &bad, BASELINE_DEFAULT_DEPTH, diag));
	TRY(choose_metric(search, options->metric, diag));
	if (!good && search->commits->is_paired)
		return diag_fail(diag, -EINVAL, "name a commit from before the change with --good",
				 "a paired metric has no stored values to start from");
	if (!good)
		TRY(find_good(search, diag));
	TRY(search_run(search, diag));
	TRY(commits_remember_skipped(search->commits, true, diag));
	search_write(search, options->format, stdout);
	return 0;
}

int bisect_test(struct project *project, const struct chosen_test *chosen,
		const struct bisect_options *options, struct diag *diag)
{
	AUTO(commits_free) struct bisect_commits commits = { .project = project, .chosen = chosen };
	struct bisection search = { .commits = &commits,
				    .most_samples = options->most_samples ?: DEFAULT_MOST_SAMPLES };

	int result = bisect(&search, options, diag);
	array_free(&search.steps);
	if (result == -EINTR && !commits.is_paired)
		fputs("Stopped. What was measured is stored: the same command goes on from here.\n", stderr);
	return result;
}
