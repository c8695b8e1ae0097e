#include "suite/suite.h"

#include <string.h>

#include "baseline/baseline.h"
#include "process/interrupt.h"
#include "suite/pass.h"
#include "suite/recipe.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

enum {
	DEFAULT_TIMEOUT_SCALE = 10,
	LOG_TAIL_BYTES = 4000
};

static int choose_driver(struct suite *suite, const char *const *driver, struct diag *diag)
{
	const struct config *config = suite->config;
	if (*driver) {
		suite->driver = driver;
	} else if (config->settings.driver) {
		suite->driver = config->settings.driver_words.items;
		free(suite->cwd);
		suite->cwd = text_copy(config->folder);
	} else if (config->tests.count == 0 && config->folder) {
		return diag_fail(
			diag, -EINVAL, "give it a 'driver' or a [test NAME], or name a command after '--'",
			"there is nothing to run: no command was given, and %s has no driver and no test",
			config->path);
	} else if (config->tests.count == 0) {
		return diag_fail(
			diag, -EINVAL,
			"name the test command, as in 'perfward gate -- meson test -C build', or run 'perfward init'",
			"there is nothing to run: no command was given, and there is no " CONFIG_FILE_NAME);
	}
	if (suite->driver && suite->options.ways.count > 1)
		return diag_fail(diag, -EINVAL, "run gate once for each way",
				 "a driver's tests have one --way");
	return suite->cwd ? 0 : diag_errno(diag, NULL, "cannot find the working directory");
}

int suite_open(struct suite *suite, struct project *project, const struct config *config,
	       const struct suite_options *options, const char *const *driver, struct diag *diag)
{
	const struct config_settings *settings = &config->settings;

	*suite = (struct suite){
		.project = project, .config = config, .options = *options, .cwd = getcwd(NULL, 0)
	};
	suite->options.env = options->env ?: text_getenv("TEST_ENV") ?: settings->env ?: DEFAULT_ENV;
	suite->options.build = options->build ?: settings->build;
	suite->options.jobs = options->jobs ?: settings->jobs ?: 1;
	suite->options.clean_env = options->clean_env || settings->clean_env;
	suite->options.timeout_scale =
		options->timeout_scale > 0 ? options->timeout_scale : DEFAULT_TIMEOUT_SCALE;

	TRY(choose_driver(suite, driver, diag));
	suite->selection.tests = options->tests;
	if (!suite->driver)
		suite->selection.ways = options->ways;
	if (options->shard)
		TRY(selection_set_shard(&suite->selection, options->shard, diag));
	TRY(file_own_path(&suite->self, diag));
	TRY(project_revision(project, diag));

	/* A store that cannot be written should not cost a whole run of the suite to find out. */
	AUTO_STORE struct store *store = NULL;
	return store_open(project->store_path, STORE_WRITE, &store, diag);
}

void suite_close(struct suite *suite)
{
	free(suite->self);
	free(suite->cwd);
}

bool suite_is_partial(const struct suite *suite)
{
	return !selection_is_whole(&suite->selection);
}

static void pass_free(struct pass *pass)
{
	array_free(&pass->env);
	arena_free(&pass->arena);
}

static int run_turn(struct pass *pass, struct diag *diag)
{
	const struct suite *suite = pass->suite;

	pass->env.count = 0;
	project_export(suite->project, pass->revision, &pass->env);
	words_add(&pass->env, &pass->arena, "PERFWARD_ENV=%s", suite->options.env);
	if (pass->worktree)
		string_list_extend(&pass->env, WORDS(GIT_FORGET_REPOSITORY));

	if (suite->options.build && !pass->built) {
		bool from_file = suite->options.build == suite->config->settings.build;
		const char *folder = pass_path(pass, from_file ? suite->config->folder : suite->cwd);
		TRY(pass_build(pass, WORDS("/bin/sh", "-c", suite->options.build), folder, "the build",
			       diag));
	}

	char **own_variables = environ;
	pass_move_search_paths(pass);
	int result = suite->driver ? pass_run_driver(pass, diag) : pass_run_tests(pass, diag);
	environ = own_variables;
	return result;
}

static int run_pass(struct pass *pass, const struct suite_round *round, struct diag *diag)
{
	int result = run_turn(pass, diag);
	pass->built = true;
	for (int turn = 1; turn < round->times && result == 0; turn++) {
		pass->attempt++;
		result = run_turn(pass, diag);
	}
	return result;
}

/* Runs with the output held back, and shows its end if the round asks for that. */
static int run_pass_quietly(struct pass *pass, const struct suite_round *round, struct diag *diag)
{
	AUTO_CLOSE int log = spawn_memory_file(NULL, 0, diag);
	TRY(log);
	pass->out = pass->err = SPAWN_TO(log);

	int result = run_pass(pass, round, diag);
	bool went_wrong = result < 0 || (result > 0 && round->output == SUITE_OUTPUT_ON_FAILURE);
	if (went_wrong && result != -EINTR && round->output != SUITE_OUTPUT_NEVER) {
		char tail[LOG_TAIL_BYTES];
		off_t end = lseek(log, 0, SEEK_END);
		ssize_t size =
			pread(log, tail, sizeof(tail), end > LOG_TAIL_BYTES ? end - LOG_TAIL_BYTES : 0);
		fwrite(tail, 1, size > 0 ? size : 0, stderr);
	}
	return result;
}

struct run_count {
	const struct revision *revision;
	const char *env;
	size_t count;
	size_t n_other_env;
};

static int count_run(void *context, const struct run *run, struct diag *diag)
{
	struct run_count *counted = context;
	(void)diag;
	counted->count += text_equal(run->revision.changes, counted->revision->changes);
	counted->n_other_env += !text_equal(run->env, counted->env);
	return 0;
}

static int count_runs(const struct suite *suite, struct run_count *counted, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	TRY(store_open(suite->project->store_path, STORE_READ, &store, diag));
	return store_each_run(store, &(struct run_filter){ .commit = counted->revision->commit },
			      &(struct run_sink){ count_run, counted }, diag);
}

static const char *hint_for_nothing(const struct pass *pass)
{
	if (!pass->suite->driver)
		return NULL;
	if (pass->wraps_tests)
		return "the driver ran no test, skipped them all, or starts them through a hook of the "
		       "project's own";
	return "gate wraps the tests of meson test, ctest, automake's make check and cargo test, outside a "
	       "shell line; under any other command, call 'perfward run' for each test";
}

int suite_measure(const struct suite *suite, const struct suite_round *round, struct diag *diag)
{
	AUTO_WORKTREE struct worktree worktree = { 0 };
	AUTO(pass_free)
	struct pass pass = {
		.suite = suite,
		.revision = round->at ?: &suite->project->revision,
		.worktree = round->at ? &worktree : NULL,
		.attempt = round->attempt,
		.built = round->attempt > 0 && !round->at,
		.selection = round->only ? (struct selection){ .only = round->only } : suite->selection,
		.out = round->output == SUITE_OUTPUT_USUAL && !suite->options.spare_stdout
			       ? SPAWN_OURS
			       : SPAWN_TO(STDERR_FILENO),
		.err = SPAWN_OURS,
	};
	if (round->at && !suite->project->git)
		return diag_fail(diag, -EINVAL, NULL,
				 "another commit can be measured only inside a git repository");
	if (round->at)
		TRY(worktree_create(&worktree, suite->project->git, round->at->commit, diag));

	/* Runs from before must not pass for this round's. */
	struct run_count before = { .revision = pass.revision, .env = suite->options.env };
	struct run_count after = before;
	TRY(count_runs(suite, &before, diag));
	int64_t started_ms = clock_unix_ms();
	bool is_usual = round->output == SUITE_OUTPUT_USUAL;
	bool quiet = (round->at || round->attempt > 0 || !is_usual) && !suite->options.verbose;
	int failed = quiet ? run_pass_quietly(&pass, round, diag) : run_pass(&pass, round, diag);
	TRY(failed);
	TRY(count_runs(suite, &after, diag));
	if (round->ret_other_env)
		*round->ret_other_env = after.n_other_env > before.n_other_env;
	if (after.count > before.count && is_usual && !round->only)
		TRY(recipe_remember(suite, pass.revision, started_ms, diag));
	if (after.count > before.count)
		return failed;

	if (failed && suite->driver)
		return diag_fail(diag, -ENODATA, NULL, "'%s' failed, and no test was measured",
				 suite->driver[0]);
	return diag_fail(diag, -ENODATA, hint_for_nothing(&pass), "no test was measured%s",
			 suite_is_partial(suite) ? ": perhaps --test, --way or --shard leaves none" : "");
}

/* Finds the selected tests that have a value here and none at commit, and counts the series that have both.
 */
static int find_unpaired(const struct suite *suite, const struct revision *commit, const char *env,
			 struct keyset *ret_tests, size_t *ret_paired, struct diag *diag)
{
	const struct project *project = suite->project;
	AUTO_STORE struct store *store = NULL;
	AUTO_COMPARISON struct comparison comparison = { 0 };
	struct baseline_options options = { .start = commit, .start_only = true };
	struct selection selection = { .tests = suite->selection.tests, .ways = suite->selection.ways };

	TRY(store_open(project->store_path, STORE_READ, &store, diag));
	TRY(baseline_compare(store, project->git, &project->revision, &options, &comparison, diag));
	*ret_paired = 0;
	ARRAY_FOREACH(pair, &comparison.pairs) {
		int selected = selection_takes(&selection, pair->series.test, pair->series.way, NULL);
		TRY(selected);
		if (!selected || pair->actual.state != ACTUAL_MEASURED ||
		    (env && !text_equal(pair->series.env, env)))
			continue;
		if (pair->baseline.commit)
			(*ret_paired)++;
		else
			TRY(selection_add_key(ret_tests, pair->series.test, pair->series.way));
	}
	return 0;
}

int suite_measure_baseline(const struct suite *suite, const struct revision *commit, const char *env,
			   struct diag *diag)
{
	AUTO_KEYSET struct keyset unpaired = { 0 };
	size_t n_paired;
	int shown = git_shown_length(commit->commit);

	TRY(find_unpaired(suite, commit, env, &unpaired, &n_paired, diag));
	size_t n_tests = unpaired.keys.count;
	if (n_tests == 0)
		return 0;

	fprintf(stderr, "Building %.*s to measure %zu test%s there\n", shown, commit->commit, n_tests,
		text_plural(n_tests));
	int result = suite_measure(suite, &(struct suite_round){ .at = commit, .only = &unpaired }, diag);
	/* The tests may all be new. */
	if (result < 0 && result != -ENODATA) {
		diag_prefix(diag, "at %.*s", shown, commit->commit);
		return result;
	}

	TRY(find_unpaired(suite, commit, env, &unpaired, &n_paired, diag));
	if (n_paired > 0 && result > 0)
		diag_warn("--verbose shows why",
			  "a test fails at %.*s, so it has no baseline and counts as new", shown,
			  commit->commit);
	if (n_paired > 0)
		return 0;
	return diag_fail(
		diag, -ENODATA,
		"--verbose shows why; a fresh checkout has no untracked files, so --build must make them",
		"no test could be measured at %.*s, so there is nothing to compare with", shown,
		commit->commit);
}
