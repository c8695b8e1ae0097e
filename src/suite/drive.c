/* drive.c: one pass under a test driver, or under any other command. */
#include <string.h>
#include <time.h>

#include "process/interrupt.h"
#include "suite/launcher.h"
#include "suite/wrapper.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

static const char *way_of(const struct pass *pass)
{
	const string_list *ways = &pass->suite->options.ways;
	return ways->count ? ways->items[0] : DEFAULT_WAY;
}

/* What the `perfward run` calls that the command makes by itself are to do. */
static void export_options(struct pass *pass)
{
	const struct suite *suite = pass->suite;
	string_list *env = &pass->env;

	words_add(env, &pass->arena, "PERFWARD_WAY=%s", way_of(pass));
	words_add(env, &pass->arena, "PERFWARD_ATTEMPT=%d", pass->attempt);
	if (suite->options.counter)
		words_add(env, &pass->arena, "PERFWARD_COUNTER=%s", suite->options.counter);
	if (suite->options.repeats)
		words_add(env, &pass->arena, "PERFWARD_REPEAT=%d", suite->options.repeats);
	if (suite->options.clean_env)
		string_list_add(env, "PERFWARD_CLEAN_ENV=1");
	if (suite->config->folder)
		words_add(env, &pass->arena, "PERFWARD_CONFIG=%s/%s", suite->config->folder,
			  basename(suite->config->path));

	const char *events = NULL;
	ARRAY_FOREACH(list, &suite->options.events)
		events = arena_printf(&pass->arena, "%s%s%s", events ?: "PERFWARD_EVENTS=", events ? "," : "",
				      *list);
	if (events)
		string_list_add(env, events);
}

/* Each word may be a path, or end in one after an '='. */
static void move_words(struct pass *pass, string_list *words)
{
	ARRAY_FOREACH(word, words) {
		bool assigns = **word != '/' && strchr(*word, '=');
		if (!(*word = assigns ? pass_assignment(pass, *word) : pass_path(pass, *word)))
			memory_exhausted();
	}
}

static bool is_build_top(const struct driver *driver, const char *folder)
{
	AUTO_FREE char *path = text_printf("%s/%s", folder, driver->top_file);
	return path && access(path, F_OK) == 0;
}

/* The nearest folder from build_dir up that has the driver's top_file, else build_dir. */
static const char *find_build_top(const struct driver *driver, struct driving *driving)
{
	const char *folder = driving->build_dir;
	const char *end = folder + strlen(folder);

	for (; driver && driver->build && end && end > folder; end = memrchr(folder, '/', end - folder)) {
		const char *above = arena_strndup(&driving->arena, folder, end - folder);
		if (!above || is_build_top(driver, above))
			return above;
	}
	return folder;
}

/* Points the command at the worktree, and builds there unless the user's own command has. */
static int move_to_worktree(struct pass *pass, const struct driver *driver, struct driving *driving,
			    struct launch *launch, struct diag *diag)
{
	const char *own = find_build_top(driver, driving);
	const char *below_top = driving->build_dir + strlen(own);

	driving->in_worktree = true;
	driving->cwd = pass_path(pass, driving->cwd);
	driving->build_dir = pass_path(pass, own);
	bool outside = driving->build_dir == own;
	if (outside)
		driving->build_dir = arena_printf(&pass->arena, "%s/build", pass->worktree->scratch);

	TRY(file_make_dirs(driving->cwd, diag));
	if (driver && driver->build && !pass->built) {
		/* The user's command may be for another folder, as the one that init writes is. */
		bool left_out = is_build_top(driver, own) && !is_build_top(driver, driving->build_dir);
		if (!pass->suite->options.build || outside || left_out)
			TRY(driver->build(pass, driving, own, diag));
	}
	driving->build_dir = arena_printf(&pass->arena, "%s%s", driving->build_dir, below_top);

	/* Only now, since a path may lead to what the build has made. */
	move_words(pass, &driving->argv);
	move_words(pass, &launch->variables);
	pass_set_variables(pass, &launch->variables);
	pass_move_search_paths(pass);
	return 0;
}

/* Marks the listed tests that are selected, and gives their keys. Returns how many there are. */
static int select_listed(const struct pass *pass, struct driving *driving, struct keyset *ret)
{
	size_t turn = 0;
	ARRAY_FOREACH(test, &driving->tests) {
		int selected = selection_takes(&pass->selection, test->name, way_of(pass), &turn);
		TRY(selected);
		test->selected = selected;
		if (selected)
			TRY(selection_add_key(ret, test->name, way_of(pass)));
	}
	return (int)ret->keys.count;
}

static void make_wrapper(struct pass *pass, struct driving *driving)
{
	const struct suite *suite = pass->suite;
	const struct config_measuring *measuring = &suite->config->settings.measuring;

	string_list_extend(&driving->wrapper, WORDS(suite->self, "wrap", "--gate", driving->scratch));
	if (suite->options.region)
		string_list_add(&driving->wrapper, "--region");
	if (suite->options.stats_file)
		string_list_add(&driving->wrapper, "--stats");
	pass_add_run_options(pass, measuring, way_of(pass), &driving->wrapper);
}

/* Returns 1, or 0 if the selection leaves the driver nothing to run. */
static int wire(struct pass *pass, const struct driver *driver, struct driving *driving, struct diag *diag)
{
	AUTO_KEYSET struct keyset listed = { 0 };
	struct selection selection = pass->selection;

	make_wrapper(pass, driving);
	driving->narrowed = !selection_is_whole(&selection);
	if (driver->list)
		TRY(driver->list(driving, diag));
	if (driver->list && driving->narrowed) {
		int count = select_listed(pass, driving, &listed);
		if (count <= 0)
			return count;
		selection = (struct selection){ .only = &listed };
	}
	TRY(driver->wire(driving, diag));

	ARRAY_FOREACH(change, &driving->env)
		string_list_add(&pass->env, *change);
	TRY(wrappers_instruct(driver, driving, &selection, way_of(pass), &pass->env, diag));
	ARRAY_FOREACH(change, &driving->test_env)
		string_list_add(&pass->env, *change);
	return 1;
}

static int refuse_options(const struct pass *pass, const struct driver *driver, struct diag *diag)
{
	if (driver && pass->suite->options.repeats > 1)
		return diag_fail(diag, -EINVAL,
				 "use --retry, which runs the driver again for the tests in doubt",
				 "--repeat would run a test twice where %s expects it once", driver->name);
	if (!driver && pass->selection.n_shards > 1)
		return diag_fail(diag, -EINVAL, "split the tests with the command's own options",
				 "--shard cannot split the tests of '%s'", pass->suite->driver[0]);
	return 0;
}

/* A driver is wired through its variables, so those of an env before it become our own. Any other command
 * stays whole, and launch is then left empty. */
static int recognise(struct pass *pass, struct driving *driving, struct launch *launch,
		     const struct driver **ret, struct diag *diag)
{
	static char *no_variables[] = { NULL };
	char **own_variables = environ;

	TRY(launch_read(pass->suite->driver, driving->timeout_scale, &pass->arena, launch));
	if (launch->clears_variables)
		environ = no_variables;
	pass_set_variables(pass, &launch->variables);
	string_list_extend(&driving->argv, launch->driver);
	TRY(driver_recognise(driving, ret, diag));
	if (*ret)
		return 0;

	environ = own_variables;
	launch->words.count = launch->variables.count = driving->argv.count = 0;
	string_list_extend(&driving->argv, pass->suite->driver);
	return 0;
}

int pass_run_driver(struct pass *pass, struct diag *diag)
{
	const struct suite *suite = pass->suite;
	const struct driver *driver;
	AUTO_SCRATCH char *scratch = NULL;
	AUTO(launch_free) struct launch launch = { 0 };
	AUTO(driving_free)
	struct driving driving = { .cwd = suite->cwd,
				   .out = pass->out,
				   .err = pass->err,
				   .is_extra = pass->worktree || pass->attempt > 0 };

	driving.timeout_scale = pass_timeout_scale(pass, suite->config->settings.measuring.counter);
	TRY(recognise(pass, &driving, &launch, &driver, diag));
	pass->wraps_tests = driver != NULL;
	TRY(refuse_options(pass, driver, diag));
	export_options(pass);
	if (pass->worktree)
		TRY(move_to_worktree(pass, driver, &driving, &launch, diag));
	TRY(file_make_scratch(&scratch, diag));
	driving.scratch = scratch;
	if (driver) {
		int wired = wire(pass, driver, &driving, diag);
		if (wired <= 0)
			return wired;
	} else {
		words_add(&pass->env, &pass->arena, "PERFWARD_CALLS=%s", scratch);
	}

	if (!text_equal(driving.cwd, suite->cwd) && getenv("PWD"))
		words_add(&pass->env, &pass->arena, "PWD=%s", driving.cwd);
	string_list_extend(&launch.words, driving.argv.items);
	struct spawn spawn = { .argv = launch.words.items,
			       .env = pass->env.items,
			       .cwd = driving.cwd,
			       .in = SPAWN_OURS,
			       .out = pass->out,
			       .err = pass->err };
	clock_gettime(CLOCK_REALTIME_COARSE, &driving.started); /* the clock that files are stamped by */
	int status = interrupt_run(&spawn, diag);
	driving.passed = status == 0;

	/* The tests that ended before a Ctrl-C are kept. */
	struct diag ignored;
	int collected = driver ? wrappers_collect(driver, &driving, pass->revision,
						  suite->project->store_path, status < 0 ? &ignored : diag)
			       : 0;
	TRY(status);
	TRY(collected);
	return status != 0;
}
