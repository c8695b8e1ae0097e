#include "suite/single.h"

#include <string.h>

#include "counter/encoding.h"
#include "process/spawn.h"
#include "suite/pass.h"
#include "util/file.h"
#include "util/json.h"
#include "util/shell.h"
#include "util/text.h"

#define OUTSIDE_FORMAT "'%s' lies outside the checkout, so it is the same program at every commit"

enum {
	PROFILER_TIMEOUT_SCALE = 100
};

/* How well a run stands for the test: the usual way and phase come first. */
static int rank(const char *way, bool compile)
{
	return 2 * text_equal(way, DEFAULT_WAY) + !compile;
}

static int consider_run(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct single *single = context;
	struct run *best = &single->recorded;
	if (run->failed || run->n_readings == 0 || !text_equal(run->test, single->subject.series.test))
		return 0;

	bool compile = text_after_prefix(run->readings[0].metric, PHASE_COMPILE "/");
	int gain = best->test ? rank(run->way, compile) - rank(best->way, single->subject.compile) : 1;
	bool is_newer = run->time_ms >= best->time_ms && (run->command || !best->command);
	if ((single->options.compile && !compile) || gain < 0 || (gain == 0 && !is_newer))
		return 0;

	*best = (struct run){ .test = single->subject.series.test,
			      .env = run->env,
			      .way = run->way,
			      .time_ms = run->time_ms,
			      .command = run->command,
			      .status = run->status,
			      .counter = run->counter };
	single->subject.compile = compile;
	arena_keep(&single->arena, &best->env);
	arena_keep(&single->arena, &best->way);
	arena_keep(&single->arena, &best->counter);
	arena_keep(&single->arena, &best->command);
	return 0;
}

static int find_test(struct single *single, struct diag *diag)
{
	struct series *series = &single->subject.series;
	const struct config_test *defined = config_find_test(single->config, series->test);
	AUTO_STORE struct store *store = NULL;

	TRY(store_open(single->project->store_path, STORE_READ, &store, diag));
	TRY(store_each_run(store, &(struct run_filter){ .pattern = *series },
			   &(struct run_sink){ consider_run, single }, diag));
	series->env = series->env ?: single->recorded.env;
	series->way = series->way ?: single->recorded.way;
	if (!series->way)
		series->way = !defined || string_list_contains(&defined->ways, DEFAULT_WAY)
				      ? DEFAULT_WAY
				      : defined->ways.items[0];
	if (defined)
		single->subject.compile = single->options.compile || (defined->compile && !defined->run);
	if (defined && !string_list_contains(&defined->ways, series->way))
		return diag_fail(diag, -EINVAL, NULL, "test '%s' of %s has no way '%s'", series->test,
				 single->config->path, series->way);
	return recipe_recall(store, series, &single->arena, &single->recipe, diag);
}

/* One try at running the test. */
struct plan {
	struct suite_options options;
	string_list driver;
	const char *folder; /* NULL for the working directory */
	struct config config;
	struct keyset only;
	struct arena arena;
};

static void plan_free(struct plan *plan)
{
	array_free(&plan->options.ways);
	array_free(&plan->options.events);
	array_free(&plan->driver);
	keyset_free(&plan->only);
	arena_free(&plan->arena);
}

/* Asks for what makes the metric, under the counter that made it before. */
static void plan_metric(const struct single *single, const char *metric, struct plan *plan)
{
	struct suite_options *options = &plan->options;
	struct perf_event_attr attr;
	const char *name = metric_name(metric);

	options->region = text_ends_with(name, REGION_SUFFIX);
	name = arena_strndup(&plan->arena, name,
			     strlen(name) - (options->region ? strlen(REGION_SUFFIX) : 0));
	if (text_equal(name, "instructions:exact") || text_equal(name, "instructions:cachegrind")) {
		options->counter = options->counter ?: strchr(name, ':') + 1;
		return;
	}
	bool is_event = encoding_parse(name, &attr) || strchr(name, '/');
	options->stats_file |= !is_event && !single->recipe.folder;
	if (is_event && text_equal(options->counter, "exact"))
		options->counter = "auto";
	if (is_event && options->events.count == 0)
		string_list_add(&options->events, name);
}

static int plan_options(const struct single *single, const struct rerun *rerun, struct plan *plan,
			struct diag *diag)
{
	const struct suite_options *given = &single->options.suite;
	const struct series *series = &single->subject.series;

	plan->config = *single->config;
	plan->options = (struct suite_options){
		.env = series->env,
		.build = given->build ?: single->recipe.build,
		.counter = given->counter,
		.clean_env = given->clean_env || single->recipe.clean_env,
		.keep_env = given->keep_env,
		.stats_file = single->recipe.stats_file,
		.verbose = given->verbose,
		.timeout_scale = rerun->launcher ? PROFILER_TIMEOUT_SCALE : 0,
	};
	string_list_add(&plan->options.ways, series->way);
	TRY(selection_add_key(&plan->only, series->test, series->way));
	ARRAY_FOREACH(list, &given->events)
		string_list_add(&plan->options.events, *list);

	const struct counter_kind *known;
	struct event_list none = { 0 };
	if (rerun->launcher)
		plan->options.counter = "cachegrind"; /* never used, but makes drivers scale their timeouts */
	else if (!given->counter && single->recorded.counter &&
		 counter_choose(single->recorded.counter, &(struct counter_request){ .events = &none },
				&known, diag) >= 0)
		plan->options.counter = single->recorded.counter;
	if (rerun->metric)
		plan_metric(single, rerun->metric, plan);
	return 0;
}

/* A program that was built outside the checkout would give today's value for every commit. One with a file of
 * the checkout among its arguments may be an interpreter, though, and one that PATH has is taken for a tool.
 */
static int check_follows_commit(const struct single *single, const char *const *words, struct diag *diag)
{
	static const char hint[] =
		"give --build COMMAND to make it anew, or '--build true' if it is only a tool";
	const char *root = single->project->root;
	const char *program = words[0];
	const char *inside = text_after_prefix(program, root);
	AUTO_FREE char *tool = NULL;

	if (*program != '/' || (inside && *inside == '/') || spawn_find(basename(program), &tool) == 0)
		return 0;
	bool reads_checkout = false;
	for (const char *const *word = words + 1; *word; word++)
		reads_checkout |= strstr(*word, root) || (**word != '/' && access(*word, F_OK) == 0);
	if (!reads_checkout)
		return diag_fail(diag, -EINVAL, hint, OUTSIDE_FORMAT, program);
	if (!single->announced)
		diag_warn(hint, OUTSIDE_FORMAT, program);
	return 0;
}

/* The driver is then `perfward run` itself, by a path that is not taken for one in the checkout. */
static int plan_recorded(struct single *single, struct plan *plan, struct diag *diag)
{
	const struct run *run = &single->recorded;
	string_list *words = &plan->driver;

	if (!single->announced) {
		fputs("Using the recorded command: ", stderr);
		text_write_safe(stderr, run->command);
		fputc('\n', stderr);
	}
	string_list_extend(words, WORDS("/proc/self/exe", "run", "--stdin=/dev/null", "-n", run->test));
	words_add(words, &plan->arena, "--expect-exit=%d", run->status);
	if (single->subject.compile)
		string_list_add(words, "--compile");
	if (plan->options.region)
		string_list_add(words, "--region");
	if (plan->options.stats_file)
		string_list_add(words, "--stats");
	ARRAY_FOREACH(name, &plan->options.keep_env)
		words_add(words, &plan->arena, "--keep-env=%s", *name);
	string_list_add(words, "--");

	size_t first = words->count;
	TRY(shell_add_words(run->command, &plan->arena, words, diag));
	if (words->count > first && !plan->options.build && !single->config->settings.build)
		TRY(check_follows_commit(single, words->items + first, diag));
	single->announced = true;
	return 0;
}

static void plan_command(struct single *single, struct plan *plan)
{
	const struct recipe *recipe = &single->recipe;

	if (*single->driver) {
		string_list_extend(&plan->driver, single->driver);
		return;
	}
	bool is_recalled = recipe->driver.count > 0 || (recipe->build && !single->options.suite.build);
	if (is_recalled &&
	    !(plan->folder = arena_printf(&plan->arena, "%s%s", single->project->root, recipe->folder)))
		memory_exhausted();
	if (config_find_test(single->config, single->subject.series.test)) {
		plan->config.settings.driver = NULL;
		return;
	}
	if (recipe->driver.count)
		string_list_extend(&plan->driver, recipe->driver.items);
}

static void set_launcher(const struct subject *subject, const char *const *launcher)
{
	json_t *words = json_array();
	for (; *launcher; launcher++)
		json_array_append_new(words, json_of_text(*launcher));
	AUTO_JSON json_t *plan = json_pack("{s:o, s:b, s:o}", "test", json_of_text(subject->series.test),
					   "compile", subject->compile, "words", words);
	AUTO_FREE char *text = plan ? json_to_text(plan, JSON_COMPACT) : NULL;
	if (!(text && setenv(LAUNCHER_VARIABLE, text, true) == 0))
		memory_exhausted();
}

static int carry_out(const struct single *single, const struct rerun *rerun, struct plan *plan,
		     struct diag *diag)
{
	static const char *const no_driver[] = { NULL };
	AUTO(suite_close) struct suite suite = { 0 };

	TRY(suite_open(&suite, single->project, &plan->config, &plan->options,
		       plan->driver.items ?: no_driver, diag));
	suite.slowed = true;
	if (plan->folder) {
		free(suite.cwd);
		suite.cwd = text_copy(plan->folder);
	}
	struct suite_round round = { .at = rerun->at,
				     .only = &plan->only,
				     .attempt = rerun->attempt,
				     .times = rerun->times,
				     .output = rerun->silent ? SUITE_OUTPUT_NEVER : SUITE_OUTPUT_ON_FAILURE };
	return suite_measure(&suite, &round, diag);
}

static int try_running(struct single *single, const struct rerun *rerun, bool recorded, struct diag *diag)
{
	AUTO(plan_free) struct plan plan = { 0 };
	TRY(plan_options(single, rerun, &plan, diag));
	if (recorded)
		TRY(plan_recorded(single, &plan, diag));
	else
		plan_command(single, &plan);

	int failed = carry_out(single, rerun, &plan, diag);
	single->has_worked |= failed == 0 && rerun->at;
	if (failed <= 0)
		return failed;
	if (recorded && rerun->at && !single->has_worked && !plan.options.build &&
	    !single->config->settings.build)
		return diag_fail(diag, -EINVAL,
				 "give --build COMMAND, or 'build' in " CONFIG_FILE_NAME
				 ", and start in the folder where the test was run",
				 "the command fails in a fresh checkout, and there is no way to build one");
	return diag_fail(diag, -ENOEXEC, NULL, "the test fails");
}

static int run_again(struct single *single, const struct rerun *rerun, struct diag *diag)
{
	const char *test = single->subject.series.test;
	bool is_certain =
		*single->driver || single->recipe.driver.count || config_find_test(single->config, test);
	bool may_be_recorded = !is_certain && single->recorded.command;

	if (is_certain || single->config->settings.driver) {
		int result = try_running(single, rerun, false, diag);
		if (result != -ENODATA)
			return result;
		if (!may_be_recorded || single->recipe.folder)
			return diag_fail(diag, -ENOEXEC, "name the test and its way as check shows them",
					 "there is no such test");
	}
	if (!may_be_recorded)
		return diag_fail(diag, -ENOENT,
				 "define it in " CONFIG_FILE_NAME
				 ", or name the command that runs it after '--'",
				 "nothing tells how to run test '%s'", test);
	return try_running(single, rerun, true, diag);
}

/* The runs that a profiled suite makes go to a store of their own, which is thrown away. */
static int rerun_test(void *context, const struct rerun *rerun, struct diag *diag)
{
	struct single *single = context;
	if (!rerun->launcher)
		return run_again(single, rerun, diag);

	AUTO_SCRATCH char *scratch = NULL;
	TRY(file_make_scratch(&scratch, diag));
	AUTO_FREE char *throwaway = text_printf("%s/store.db", scratch);
	set_launcher(&single->subject, rerun->launcher);

	const char *store_path = single->project->store_path;
	single->project->store_path = throwaway;
	int result = run_again(single, rerun, diag);
	single->project->store_path = store_path;
	unsetenv(LAUNCHER_VARIABLE);
	return result;
}

int single_open(struct single *single, struct project *project, const struct config *config,
		const struct single_options *options, const char *test, const char *const *driver,
		struct diag *diag)
{
	*single = (struct single){
		.subject = { .series = { .env = options->suite.env, .test = test, .way = options->way },
			     .compile = options->compile,
			     .rerun = rerun_test,
			     .context = single },
		.project = project,
		.config = config,
		.options = *options,
		.driver = driver,
	};
	TRY(name_check("test", test, diag));
	TRY(find_test(single, diag));
	if (*driver || single->recorded.test || single->recipe.folder || config->settings.driver ||
	    config_find_test(config, test))
		return 0;
	return diag_fail(
		diag, -ENOENT,
		"'perfward check -v' lists the tests; for one of a driver, name the driver after '--'",
		"there is no test '%s'%s%s in the store or in " CONFIG_FILE_NAME, test,
		options->way ? " in the way " : "", options->way ?: "");
}

void single_close(struct single *single)
{
	array_free(&single->recipe.driver);
	arena_free(&single->arena);
}
