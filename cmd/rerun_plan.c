/* rerun_plan.c: the plan for running a test again as it was run before: from perfward.ini, under a driver or
 * by `perfward run`, in the order that docs/explain.md gives. The user's flags come first, then what the
 * wanted metric needs, then the test's recipe. Runs for bisect are stored, and those under a profiler are
 * dropped. */
#include <string.h>

#include "baseline/unsteady.h"
#include "counter/encoding.h"
#include "model/conditions.h"
#include "model/costs.h"
#include "model/paired.h"
#include "plan/recipe.h"
#include "plan/selection.h"
#include "recording.h"
#include "rerun.h"
#include "util/shell.h"
#include "util/text.h"

#define OUTSIDE_FORMAT "'%s' lies outside the checkout, so it is the same program at every commit"

/* How well a run stands for the test: the usual way and phase come first. */
static int rank(const char *way, bool compile)
{
	return 2 * text_equal(way, DEFAULT_WAY) + !compile;
}

struct run_choice {
	struct rerunner *rerunner;
	bool compile_only;
};

/* The newest run may be of a scratch checkout, which is gone by now. */
static const char *command_in_checkout(struct rerunner *rerunner, const struct run *run)
{
	const char *root = conditions_get(run->machine.conditions, TAG_ROOT, &rerunner->arena);
	return root && run->command
		       ? arena_replace(&rerunner->arena, run->command, root, rerunner->project.root)
		       : run->command;
}

static int consider_run(void *context, const struct run *run, struct diag *diag)
{
	const struct run_choice *choice = context;
	struct chosen_test *chosen = &choice->rerunner->chosen;
	struct run *best = &choice->rerunner->recorded;
	(void)diag;
	choice->rerunner->has_cases |= case_of_test(run->test, chosen->series.test) &&
				       conditions_have(run->machine.conditions, TAG_CASE);
	if (run->failed || run->n_readings == 0 || text_equal(run->counter, PAIRED_COUNTER) ||
	    !text_equal(run->test, chosen->series.test) ||
	    !scopes_match(conditions_scope(run->machine.conditions, &choice->rerunner->arena), chosen->scope))
		return 0;

	chosen->has_company |= conditions_have(run->machine.conditions, TAG_COMPANY) ||
			       conditions_have(run->machine.conditions, TAG_ASIDE);
	bool compile = text_after_prefix(run->readings[0].metric, PHASE_COMPILE "/");
	int gain = best->test ? rank(run->way, compile) - rank(best->way, chosen->compile) : 1;
	bool is_newer = run->time_ms >= best->time_ms && (run->command || !best->command) &&
			!conditions_have(run->machine.conditions, TAG_ASIDE);
	if ((choice->compile_only && !compile) || gain < 0 || (gain == 0 && !is_newer))
		return 0;

	*best = (struct run){ .test = chosen->series.test,
			      .env = run->env,
			      .way = run->way,
			      .time_ms = run->time_ms,
			      .command = command_in_checkout(choice->rerunner, run),
			      .status = run->status,
			      .counter = run->counter,
			      .machine.conditions = run->machine.conditions };
	chosen->compile = compile;
	choice->rerunner->has_regions = text_ends_with(run->readings[0].metric, REGION_SUFFIX);
	for (const char ***text = (const char **[]){ &best->env, &best->way, &best->counter, &best->command,
						     &best->machine.conditions, NULL };
	     *text; text++)
		arena_keep(&choice->rerunner->arena, *text);
	return 0;
}

/* The full names of the cases that have one name of their own. */
struct case_search {
	const char *own_name;
	struct keyset found;
};

static void case_search_free(struct case_search *search)
{
	keyset_free(&search->found);
}

static int consider_case(void *context, const struct run *run, struct diag *diag)
{
	struct case_search *search = context;
	const char *rest = run->test + test_next_name(run->test, 0);
	(void)diag;
	if (text_equal(text_after_prefix(rest, CASE_SEPARATOR), search->own_name) &&
	    conditions_have(run->machine.conditions, TAG_CASE))
		keyset_add(&search->found, run->test, NULL);
	return 0;
}

/* Takes a name that no test has for a harness's own name of a case. Returns 1 if there is such a case. */
static int find_case(struct rerunner *rerunner, struct store *store, struct diag *diag)
{
	struct series *series = &rerunner->chosen.series;
	AUTO(case_search_free) struct case_search search = { series->test };
	struct run_filter filter = { .pattern = *series };

	filter.pattern.test = "*" CASE_SEPARATOR "*";
	TRY(store_each_run(store, &filter, &(struct run_sink){ consider_case, &search }, diag));
	if (search.found.keys.count > 1)
		return diag_fail(diag, -EINVAL, "give its full name", "'%s' can be '%.300s' or '%.300s'",
				 series->test, search.found.keys.items[0].bytes,
				 search.found.keys.items[1].bytes);
	if (search.found.keys.count == 1)
		series->test = arena_strdup(&rerunner->arena, search.found.keys.items->bytes);
	return search.found.keys.count == 1;
}

static int find_recorded(struct store *store, struct run_choice *choice, struct diag *diag)
{
	struct rerunner *rerunner = choice->rerunner;
	const struct series *series = &rerunner->chosen.series;
	const struct run_sink sink = { consider_run, choice };

	TRY(store_each_run(store, &(struct run_filter){ .pattern = *series }, &sink, diag));
	if (rerunner->recorded.test || rerunner->has_cases ||
	    config_find_test(&rerunner->config, series->test))
		return 0;
	int found = find_case(rerunner, store, diag);
	return found > 0 ? store_each_run(store, &(struct run_filter){ .pattern = *series }, &sink, diag)
			 : found;
}

/* A test may have the separator in its name, so only what is known of it can tell. */
static const char *find_owner(struct rerunner *rerunner)
{
	const char *test = rerunner->chosen.series.test;
	bool is_case = rerunner->recorded.test
			       ? conditions_have(rerunner->recorded.machine.conditions, TAG_CASE)
			       : !config_find_test(&rerunner->config, test);
	return (is_case ? case_owner(test, &rerunner->arena) : NULL) ?: test;
}

static int read_store(struct rerunner *rerunner, struct diag *diag)
{
	struct chosen_test *chosen = &rerunner->chosen;
	struct series *series = &chosen->series;
	struct run_choice choice = { rerunner, chosen->compile };
	AUTO_STORE struct store *store = NULL;

	TRY(store_open(rerunner->project.store_path, STORE_READ, &store, diag));
	TRY(find_recorded(store, &choice, diag));
	rerunner->owner = find_owner(rerunner);
	chosen->is_case = rerunner->owner != series->test;
	const struct config_test *defined = config_find_test(&rerunner->config, rerunner->owner);
	series->env = series->env ?: rerunner->recorded.env;
	series->way = series->way ?: rerunner->recorded.way;
	if (!series->way)
		series->way = !defined || string_list_contains(&defined->ways, DEFAULT_WAY)
				      ? DEFAULT_WAY
				      : defined->ways.items[0];
	if (defined)
		chosen->compile = choice.compile_only || (defined->compile && !defined->run);
	if (defined && !string_list_contains(&defined->ways, series->way))
		return diag_fail(diag, -EINVAL, NULL, "test '%s' of %s has no way '%s'", series->test,
				 rerunner->config.path, series->way);

	struct recipe_key key = { rerunner->owner, series->way };
	int found = recipe_load(store, key, &rerunner->arena, &rerunner->of_gate, diag);
	TRY(found);
	rerunner->has_gate_recipe = found;
	key.phase = chosen_test_phase(chosen);
	TRY(found = recipe_load(store, key, &rerunner->arena, &rerunner->of_run, diag));
	rerunner->has_run_recipe = found;
	return 0;
}

/* A run that was pulled has no recipe, but its conditions tell whether it was steady, and whether --full
 * implied that. */
static void settle_steadiness(struct rerunner *rerunner)
{
	const struct plan *recipe = rerunner->has_gate_recipe ? &rerunner->of_gate : &rerunner->of_run;
	struct plan *plan = &rerunner->asked;

	plan_inherit(plan, &rerunner->arguments->plan, PLAN_ANY);
	struct plan before = { .steady = recipe->steady, .steady_except = recipe->steady_except };
	if (!rerunner->has_gate_recipe && !rerunner->has_run_recipe && !plan->steady) {
		const char *conditions = rerunner->recorded.machine.conditions;
		bool was_steady = conditions_are_steady(conditions, &before.steady_except, &rerunner->arena);
		before.full = text_equal(conditions_get(conditions, CONDITION_CLEAN_ENV, &rerunner->arena),
					 CLEAN_ENV_OF_FULL);
		before.steady = was_steady && !before.full;
		if (conditions && !was_steady)
			string_list_add(&plan->delicate_tests, rerunner->owner);
	}
	plan_inherit(plan, &before, PLAN_RECIPE);
}

/* A recipe may be newer than the runs that have the metric, and imported runs have none. So the plan is made
 * to give the metric, under the counter of the test's newest run where that can. */
static void ask_for_metric(struct rerunner *rerunner, const char *metric, struct plan *plan)
{
	const char *counter = counter_named(rerunner->recorded.counter) ? rerunner->recorded.counter : NULL;
	char *name = arena_strdup(&rerunner->arena, metric_name(metric));
	struct perf_event_attr attr;

	if (text_ends_with(name, REGION_SUFFIX)) {
		plan->region = true;
		*strrchr(name, '@') = '\0';
	}
	if (metric_is_cost(name)) {
		plan->costs = true; /* which every counter can give */
	} else if (counter_of_metric(name)) {
		counter = counter_of_metric(name)->name;
		if (!metric_counts_instructions(name))
			string_list_add(&plan->events, name);
	} else if (encoding_parse(name, &attr) || strchr(name, '/')) {
		counter = counter_slows(counter) ? "auto" : counter;
		bool is_listed = false;
		ARRAY_FOREACH(list, &plan->events)
			is_listed |= strstr(*list, name) != NULL;
		if (!is_listed && rerunner->arguments->plan.events.count == 0)
			string_list_add(&plan->events, name);
	} else {
		plan->stats |= *name && !rerunner->has_gate_recipe && !rerunner->has_run_recipe;
	}
	plan->counter = rerunner->arguments->plan.counter ?: counter ?: plan->counter;
}

/* A program that was built outside the checkout would give today's value for every commit. One with a file of
 * the checkout among its arguments may be an interpreter, though, and one that PATH has is taken for a tool.
 */
static int check_follows_commit(const struct rerunner *rerunner, const char *const *words, struct diag *diag)
{
	static const char hint[] =
		"give --build COMMAND to make it anew, or '--build true' if it is only a tool";
	const char *root = rerunner->project.root;
	const char *program = words[0];
	AUTO_FREE char *tool = NULL;

	if (*program != '/' || text_below_folder(program, root) || spawn_find(basename(program), &tool) == 0)
		return 0;
	bool reads_checkout = false;
	for (const char *const *word = words + 1; *word; word++)
		reads_checkout |= strstr(*word, root) || (**word != '/' && access(*word, F_OK) == 0);
	if (!reads_checkout)
		return diag_fail(diag, -EINVAL, hint, OUTSIDE_FORMAT, program);
	if (!rerunner->announced)
		diag_warn(hint, OUTSIDE_FORMAT, program);
	return 0;
}

static bool has_build(const struct rerunner *rerunner, const struct plan *plan)
{
	return plan->build || rerunner->config.settings.plan.build;
}

/* The command runs in the folder where it was recorded, while --build runs where the user is now. */
static int plan_recorded(struct rerunner *rerunner, struct plan *plan, struct diag *diag)
{
	const struct run *run = &rerunner->recorded;

	if (!rerunner->announced) {
		fputs("Using the recorded command: ", stderr);
		text_write_safe(stderr, run->command);
		fputc('\n', stderr);
	}
	plan_inherit(plan, &rerunner->of_run, PLAN_RECIPE);
	const char *folder = TAKE(plan->folder);
	for (const char ***path = (const char **[]){ &plan->cwd, &plan->stdin_path, NULL }; folder && *path;
	     path++)
		if (**path && ***path != '/')
			**path = arena_printf(&rerunner->arena, "%s%s/%s", rerunner->project.root, folder,
					      **path);
	if (folder && !plan->cwd)
		plan->cwd = arena_printf(&rerunner->arena, "%s%s", rerunner->project.root, folder);

	plan->name = rerunner->owner;
	plan->compile = rerunner->chosen.compile;
	plan->expect_exit = run->status;
	plan->build = plan->build ?: rerunner->of_gate.build;
	TRY(shell_add_words(run->command, &rerunner->arena, &plan->driver, diag));
	if (!has_build(rerunner, plan))
		TRY(check_follows_commit(rerunner, plan->driver.items, diag));
	rerunner->announced = true;
	return 0;
}

static void plan_in_suite(const struct rerunner *rerunner, struct plan *plan)
{
	string_list_extend(&plan->driver, rerunner->driver);
	plan_inherit(plan, &rerunner->of_gate, PLAN_RECIPE);
	plan->compile = false; /* a test of a suite has its own phases */

	/* gate's folder is where its driver and its --build ran. */
	bool is_recalled = rerunner->of_gate.driver.count || plan->build == rerunner->of_gate.build;
	if (*rerunner->driver || !is_recalled)
		plan->folder = NULL;
	if (!*rerunner->driver && config_find_test(&rerunner->config, rerunner->owner))
		plan->driver.count = 0;
}

/* A renamed test of perfward.ini is lent to an older commit under today's name, but a case cannot be. */
static const char *name_at(const struct rerunner *rerunner, const struct rerun *rerun)
{
	const struct chosen_test *chosen = &rerunner->chosen;
	bool has_former_name = chosen->former_name && rerunner->chosen.is_case &&
			       (rerun->profiler || rerun->attributed) && rerun->at &&
			       text_equal(rerun->at->commit, chosen->baseline);
	return has_former_name ? chosen->former_name : chosen->series.test;
}

/* Whether a run passed and did not leave the metric unmeasured. The context is the metric's name. */
static bool keeps_value(void *context, const struct run *run)
{
	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++)
		if (text_equal(reading->metric, context) && reading->n_samples == 0)
			return false;
	return !run->failed;
}

struct attributed_choice {
	const struct attributed_rerun *request;
	const char *test, *root;
	bool compile;
};

static int choose_attributed(void *context, const struct run *run, struct diag *diag)
{
	const struct attributed_choice *choice = context;
	bool is_chosen = !run->failed && run->n_readings > 0 && text_equal(run->test, choice->test) &&
			 run_is_of_compilation(run) == choice->compile;
	return is_chosen ? choice->request->take(choice->request->context, run, choice->root, diag) : 0;
}

static int attribute(struct rerunner *rerunner, const struct rerun *rerun, struct checkout *checkout,
		     struct plan *plan, struct suite_context context, struct diag *diag)
{
	const struct chosen_test *chosen = &rerunner->chosen;
	struct attributed_choice choice = { rerun->attributed, name_at(rerunner, rerun),
					    checkout_path(checkout, rerunner->project.root),
					    chosen->compile };
	struct suite_result result;

	plan->attribution = rerun->attributed->folder;
	plan->costs |= rerun->attributed->needs_costs;
	plan->profiled_phase = chosen_test_phase(chosen);
	string_list_add(&plan->attributed_tests, choice.test);
	if (rerun->attributed->keeps_company)
		plan->only.items[0] = selection_key(case_owner(choice.test, &rerunner->arena),
						    chosen->series.way, &rerunner->arena);
	context.sink = (struct run_sink){ choose_attributed, &choice };
	TRY(suite_measure(checkout, plan, &context, &result, diag));
	return result.failed;
}

/* Returns 0, or 1 if the test failed. */
static int measure(struct rerunner *rerunner, const struct rerun *rerun, struct plan *plan, struct diag *diag)
{
	AUTO_CHECKOUT struct checkout checkout = { 0 };
	AUTO_RECORDING struct recording recording = {
		.project = &rerunner->project, .is_aside = rerunner->chosen.has_company && !rerun->joins_value
	};
	const struct suite_context context = {
		.config = &rerunner->config,
		.output = rerun->silent ? SUITE_OUTPUT_NEVER : SUITE_OUTPUT_ON_FAILURE,
		.verbose = rerunner->arguments->verbose,
		.spare_stdout = true,
	};

	TRY(checkout_open(&checkout, &rerunner->project, rerun->at, diag));
	if (rerun->paired)
		return rerunner_time(rerunner, rerun, plan,
				     (struct timed_checkouts){ { NULL, &checkout }, context }, diag);
	if (rerun->attributed)
		return attribute(rerunner, rerun, &checkout, plan, context, diag);
	if (rerun->profiler) {
		struct suite_result result;
		string_list_extend(&plan->profiler, rerun->profiler);
		plan->profiled_test = name_at(rerunner, rerun);
		plan->profiled_phase = chosen_test_phase(&rerunner->chosen);
		TRY(suite_measure(&checkout, plan, &context, &result, diag));
		return result.failed;
	}

	if (rerun->only_adds_samples) {
		recording.accepts = keeps_value;
		recording.accepts_context = arena_strdup(&rerunner->arena, rerun->metric);
	}
	int failed = 0;
	for (int i = 0; i < (rerun->times ?: 1) && failed == 0; i++) {
		plan->attempt = rerun->attempt + i;
		if (rerun->paced && plan->attempt > 0)
			noise_wait_for_new_seed();
		failed = recording_measure(&recording, &checkout, plan, context, diag);
	}
	return failed;
}

static int try_running(struct rerunner *rerunner, const struct rerun *rerun, bool recorded, struct diag *diag)
{
	const struct series *series = &rerunner->chosen.series;
	AUTO_PLAN struct plan plan = { .env = series->env };

	/* Whatever the recipe says, a case needs --cases, and a test as a whole can be measured only without.
	 */
	if (rerunner->chosen.is_case || rerunner->has_cases)
		TRY(plan_set(&plan, "cases", rerunner->chosen.is_case ? "1" : "0", diag));
	plan_inherit(&plan, &rerunner->asked, PLAN_ANY);
	string_list_add(&plan.ways, series->way);
	string_list_add(&plan.only, selection_key(name_at(rerunner, rerun), series->way, &rerunner->arena));
	if (recorded)
		TRY(plan_recorded(rerunner, &plan, diag));
	else
		plan_in_suite(rerunner, &plan);
	if (rerun->attributed)
		plan.region |= rerunner->has_regions;
	else if (!rerun->profiler && !rerun->paired)
		ask_for_metric(rerunner, rerun->metric ?: "", &plan);

	int failed = measure(rerunner, rerun, &plan, diag);
	rerunner->has_worked |= failed == 0 && rerun->at;
	if (failed <= 0)
		return failed;
	if (recorded && rerun->at && !rerunner->has_worked && !has_build(rerunner, &plan))
		return diag_fail(diag, -EINVAL, "give --build COMMAND, or 'build' in " CONFIG_FILE_NAME,
				 "the command fails in a fresh checkout, and there is no way to build one");
	if (rerunner->chosen.has_company && !(rerun->attributed && rerun->attributed->keeps_company))
		return diag_fail(diag, -ENOEXEC, "if it needs other cases, name its whole test instead",
				 "the case fails when it runs alone");
	return diag_fail(diag, -ENOEXEC, NULL, "the test fails");
}

static int run_again(void *context, const struct rerun *rerun, struct diag *diag)
{
	struct rerunner *rerunner = context;
	const char *test = rerunner->chosen.series.test;
	bool is_certain = *rerunner->driver || rerunner->of_gate.driver.count ||
			  config_find_test(&rerunner->config, rerunner->owner);
	bool may_be_recorded = !is_certain && rerunner->recorded.command;

	if (is_certain || rerunner->config.settings.plan.driver.count) {
		int result = try_running(rerunner, rerun, false, diag);
		if (result != -ENODATA)
			return result;
		if (!may_be_recorded || rerunner->has_gate_recipe)
			return diag_fail(diag, -ENOEXEC, "name the test and its way as check shows them",
					 "there is no such test");
	}
	if (!may_be_recorded)
		return diag_fail(diag, -ENOENT,
				 "define it in " CONFIG_FILE_NAME
				 ", or name the command that runs it after '--'",
				 "nothing tells how to run test '%s'", test);
	return try_running(rerunner, rerun, true, diag);
}

int rerunner_find_test(struct rerunner *rerunner, const char *test, const char *metric, struct diag *diag)
{
	const struct plan *given = &rerunner->arguments->plan;
	const struct config *config = &rerunner->config;

	rerunner->chosen = (struct chosen_test){
		.series = { .env = given->env, .test = test, .way = given->way },
		.compile = given->compile || (metric && text_after_prefix(metric, PHASE_COMPILE "/")),
		.scope.project = config_project(config, rerunner->project.root),
		.rerun = run_again,
		.context = rerunner,
	};
	TRY(name_check("test", test, diag));
	TRY(read_store(rerunner, diag));
	settle_steadiness(rerunner);
	if (*rerunner->driver || rerunner->recorded.test || rerunner->has_gate_recipe ||
	    config->settings.plan.driver.count || config_find_test(config, rerunner->owner))
		return 0;
	return diag_fail(
		diag, -ENOENT,
		"'perfward check -v' lists the tests; for one of a driver, name the driver after '--'",
		"there is no test '%s'%s%s in the store or in " CONFIG_FILE_NAME, test,
		given->way ? " in the way " : "", given->way ?: "");
}
