/* gate_at.c: gate --at, which fills in history. It measures one commit, or the first-parent commits of a
 * range, each in a scratch worktree, and judges nothing. A range passes over the commits at which a suite
 * that was measured in the same manner came to its end, so the same command resumes it after any
 * interruption. */
#include <string.h>

#include "gate.h"
#include "git/ancestors.h"
#include "git/history.h"
#include "model/conditions.h"
#include "process/interrupt.h"
#include "util/text.h"

enum {
	SUBJECT_MAX = 60
};

enum fate {
	FATE_MEASURED,
	FATE_SKIPPED,
	FATE_FAILED,
	FATE_UNMEASURED,
	N_FATES
};

static const char *const fate_names[N_FATES] = { "measured", "measured before", "with a failing test",
						 "not measured" };

struct filling {
	const struct gate *gate; /* has what all commits share */
	FILE *out;
	bool is_range;
	struct git_history history;
	size_t n_by_fate[N_FATES];
	struct diag failure; /* of the first commit that was not measured */
};

static void filling_free(struct filling *filling)
{
	git_history_free(&filling->history);
}

/* As in git, an end that is left out is HEAD. */
static int resolve_end(const struct gate *gate, const char *rev, struct revision *ret, struct diag *diag)
{
	if (gate->sharing->pull && *rev)
		TRY(pull_commit(gate->project, gate->sharing->to.remote, rev, diag));
	return project_resolve(gate->project, *rev ? rev : "HEAD", ret, diag);
}

static int list_range(struct filling *filling, const char *range, struct diag *diag)
{
	const struct gate *gate = filling->gate;
	const struct git *git = gate->project->git;
	const char *dots = strstr(range, "..");
	AUTO_ARENA struct arena arena = { 0 };
	struct revision from, to;
	struct git_parents parents;
	size_t count;

	if (dots[2] == '.')
		return diag_fail(diag, -EINVAL, "write it as A..B",
				 "--at: '%s' has three dots, and so is no line of commits", range);
	TRY(resolve_end(gate, arena_strndup(&arena, range, dots - range), &from, diag));
	TRY(resolve_end(gate, dots + 2, &to, diag));
	TRY(git_count_first_parents(git, from.commit, to.commit, &count, diag));
	if (count == 0 && !text_equal(from.commit, to.commit))
		return diag_fail(diag, -EINVAL,
				 "A..B is what B has and A lacks, so name the older commit first",
				 "--at: '%s' has no commit", range);
	TRY(git_first_parents(git, to.commit, count, &filling->history, diag));
	if (count == 0)
		return 0;

	const char *oldest = filling->history.commits.items[count - 1].name;
	TRY(git_named_parents(git, oldest, &arena, &parents, diag));
	if (parents.first && !git_has_commit(git, parents.first))
		return diag_fail(diag, -ENOENT, "run 'git fetch --unshallow'",
				 "--at: this shallow clone lacks the commits before %.*s", GIT_SHOWN(oldest));
	return 0;
}

static int list_commits(struct filling *filling, const char *at, struct diag *diag)
{
	const struct gate *gate = filling->gate;
	struct revision commit;

	if (!gate->project->git)
		return diag_fail(diag, -EINVAL, NULL,
				 "another commit can be measured only inside a git repository");
	if (filling->is_range)
		return list_range(filling, at, diag);
	TRY(resolve_end(gate, at, &commit, diag));
	return git_first_parents(gate->project->git, commit.commit, 1, &filling->history, diag);
}

struct search {
	const struct gate *gate;
	bool is_found;
};

static int look_for_end(void *context, const struct run *run, struct diag *diag)
{
	struct search *search = context;
	const char *conditions = run->machine.conditions;
	AUTO_ARENA struct arena arena = { 0 };

	(void)diag;
	search->is_found |=
		text_equal(conditions_get(conditions, TAG_FINISHED, &arena), search->gate->manner) &&
		!conditions_have(conditions, TAG_STALE);
	return 0;
}

/* Returns 1 if the commit needs no measuring. */
static int is_measured(const struct gate *gate, const char *commit, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	struct search search = { gate };

	TRY(store_open(gate->project->store_path, STORE_READ, &store, diag));
	TRY(store_each_run(store, &(struct run_filter){ commit, .unmodified_only = true },
			   &(struct run_sink){ look_for_end, &search }, diag));
	return search.is_found;
}

static void tell(struct filling *filling, const struct git_commit *commit, enum fate fate, const char *what)
{
	char subject[SUBJECT_MAX];

	filling->n_by_fate[fate]++;
	stage_hide();
	fprintf(filling->out, "%.*s %s: ", GIT_SHOWN(commit->name),
		text_escape(subject, sizeof(subject), commit->subject));
	text_write_safe(filling->out, what);
	fputc('\n', filling->out);
	fflush(filling->out);
}

/* Each commit gets a gate of its own, so that what gives way for one is tried again for the next. An error is
 * one that the next commit would meet too. */
static int measure(struct filling *filling, const struct git_commit *commit, struct diag *diag)
{
	const struct gate *shared = filling->gate;
	AUTO_PLAN struct plan plan = { 0 };
	AUTO(gate_free)
	struct gate gate = { shared->project, &plan, .context = shared->context,
			     .recording = { shared->project, &plan, .manner = shared->manner } };
	struct arena *arena = &gate.remarks.arena;

	plan_inherit(&plan, shared->plan, PLAN_ANY);
	plan_inherit(&gate.completed, &shared->completed, PLAN_ANY);
	TRY(checkout_open(&gate.checkout, gate.project, &(struct revision){ commit->name, commit->tree },
			  diag));
	int result = gate_measure_first(&gate, &gate.recording, &gate.checkout, diag);
	TRY(interrupt_check(diag));
	if (result != -ENOEXEC && result != -ENODATA)
		TRY(result);

	size_t n_tests = gate.recording.tests.keys.count;
	if (result < 0)
		tell(filling, commit, FATE_UNMEASURED, arena_printf(arena, "not measured: %s", diag->cause));
	else
		tell(filling, commit, result ? FATE_FAILED : FATE_MEASURED,
		     arena_printf(arena, "measured %zu test%s%s", n_tests, text_plural(n_tests),
				  result ? ", but a test failed" : ""));
	if (result < 0 && !*filling->failure.cause) {
		filling->failure = *diag;
		diag_prefix(&filling->failure, "at %.*s", GIT_SHOWN(commit->name));
	}
	ARRAY_FOREACH(notice, &gate.remarks.notices)
		diag_warn(notice->hint, "%s", notice->text);
	return 0;
}

/* Each commit is pushed as it is done, since a job that is cancelled loses its store. */
static int fill(struct filling *filling, struct diag *diag)
{
	const struct gate *gate = filling->gate;
	size_t count = filling->history.commits.count;

	for (size_t i = 1; i <= count; i++) {
		const struct git_commit *commit = &filling->history.commits.items[count - i];
		TRY(interrupt_check(diag));
		int is_done = filling->is_range ? is_measured(gate, commit->name, diag) : 0;
		TRY(is_done);
		if (is_done) {
			tell(filling, commit, FATE_SKIPPED, fate_names[FATE_SKIPPED]);
			continue;
		}
		stage_begin("Measuring %.*s, commit %zu of %zu", GIT_SHOWN(commit->name), i, count);
		int result = measure(filling, commit, diag);
		stage_end();
		TRY(result);
		if (i < count)
			TRY(sharing_push(gate->sharing, gate->project, 0, diag));
	}
	return 0;
}

static void sum_up(const struct filling *filling)
{
	size_t count = filling->history.commits.count, n_left = count;
	const char *separator = ": ";

	fprintf(filling->out, "%zu commit%s", count, text_plural(count));
	for (enum fate fate = 0; fate < N_FATES; fate++) {
		if (filling->n_by_fate[fate] == 0)
			continue;
		fprintf(filling->out, "%s%zu %s", separator, filling->n_by_fate[fate], fate_names[fate]);
		n_left -= filling->n_by_fate[fate];
		separator = ", ";
	}
	if (n_left > 0)
		fprintf(filling->out, "%s%zu left, which the same command will measure", separator, n_left);
	fputc('\n', filling->out);
}

int gate_fill_history(const struct gate *gate, const char *at, struct diag *diag)
{
	AUTO(filling_free)
	struct filling filling = { gate, gate->context.spare_stdout ? stderr : stdout, strstr(at, "..") };

	TRY(list_commits(&filling, at, diag));
	ARRAY_FOREACH(notice, &gate->remarks.notices)
		diag_warn(notice->hint, "%s", notice->text);
	int result = fill(&filling, diag);
	sum_up(&filling);
	TRY(result);

	*diag = filling.failure;
	result = *diag->cause ? -ENOEXEC : filling.n_by_fate[FATE_FAILED] > 0 ? EXIT_VERDICT : 0;
	return sharing_push(gate->sharing, gate->project, result, diag);
}
