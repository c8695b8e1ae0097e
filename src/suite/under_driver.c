/* under_driver.c: running a suite's command. A test driver that we know is wired so that it starts each test
 * through a wrapper. Any other command runs as it is, and is left to call `perfward run` itself.
 *
 * A wrapper cannot know whether its test passed, failed or was skipped, so the runs wait in the spool until
 * the driver has ended and its logs have told. */
#include <string.h>
#include <time.h>

#include "driver/driver.h"
#include "driver/prefix.h"
#include "model/conditions.h"
#include "process/interrupt.h"
#include "run/run.h"
#include "suite/measuring.h"
#include "suite/spool.h"
#include "util/file.h"
#include "util/text.h"
#include "util/variables.h"

/* A harness may start its program once for each case. */
enum {
	CASES_TIMEOUT_SCALE = 30
};

struct driven_suite {
	struct measuring *measuring;
	const struct driver *driver; /* NULL for a command that we do not know */
	struct driver_call call;
	double wrapper_timeout_scale;
	struct prefix prefix;
	char *spool;
	bool has_failed_run, has_skipped;
};

static void driven_suite_free(struct driven_suite *suite)
{
	driver_call_free(&suite->call);
	prefix_free(&suite->prefix);
	file_remove_scratch(&suite->spool);
}

static int wire_one_command(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	driver_wrap_whole(call, 0, NULL);
	return 0;
}

/* For a plan that has a name: the command is itself the one test. */
static const struct driver one_command = { .wire = wire_one_command };

/* A driver is wired through its variables, so those that an env before it sets become the call's. Any other
 * command stays whole, with an empty prefix. */
static int recognise(struct driven_suite *suite, struct diag *diag)
{
	const struct measuring *measuring = suite->measuring;
	const char *const *command = measuring->plan.driver.items;
	struct driver_call *call = &suite->call;
	struct prefix *prefix = &suite->prefix;

	prefix_read(command, call->timeout_scale, &call->arena, prefix);
	variables_copy(&call->variables, prefix->clears_variables ? WORDS(NULL) : measuring->variables.items);
	variables_change(&call->variables, prefix->variables.items);
	string_list_extend(&call->argv, prefix->driver);
	if (!measuring->plan.name)
		TRY(driver_recognise(call, &suite->driver, diag));
	if (suite->driver)
		return 0;

	prefix->words.count = prefix->variables.count = call->argv.count = call->variables.count = 0;
	variables_copy(&call->variables, measuring->variables.items);
	string_list_extend(&call->argv, command);
	call->build_dir = call->cwd;
	suite->driver = measuring->plan.name ? &one_command : NULL;
	return 0;
}

static int refuse_plan(const struct driven_suite *suite, struct diag *diag)
{
	const struct plan *asked = suite->measuring->asked;

	if (suite->driver && suite->driver->name && asked->repeats > 1)
		return diag_fail(
			diag, -EINVAL, "use --retry, which runs the driver again for the tests in doubt",
			"--repeat would run a test twice where %s expects it once", suite->driver->name);
	if (!suite->driver && asked->shard && !text_equal(asked->shard, "1/1"))
		return diag_fail(diag, -EINVAL, "split the tests with the command's own options",
				 "--shard cannot split the tests of '%s'", suite->call.argv.items[0]);
	return 0;
}

/* The nearest folder from build_dir up that has the driver's top_file, else build_dir. */
static const char *find_build_top(const struct driver *driver, struct driver_call *call)
{
	const char *folder = call->build_dir;
	const char *end = folder + strlen(folder);

	for (; driver && driver->build && end && end > folder; end = memrchr(folder, '/', end - folder)) {
		const char *above = arena_strndup(&call->arena, folder, end - folder);
		if (driver_has_file(above, driver->top_file))
			return above;
	}
	return folder;
}

/* Adds to a plan what its runs need to know about their conditions. A command that we do not know is all
 * that there is to go by. */
static void describe(struct driven_suite *suite, struct plan *plan)
{
	struct driver_call *call = &suite->call;
	struct build_facts facts = { 0 };

	if (suite->driver && suite->driver->describe) {
		facts.folder = find_build_top(suite->driver, call);
		suite->driver->describe(call, &facts);
		suite->measuring->result->defaults =
			kept_defaults_of(facts.folder, suite->driver->kept_defaults);
	} else if (!suite->driver) {
		AUTO_FREE char *line = text_shell_join(call->argv.items);
		string_list_add(&facts.commands, arena_strdup(&call->arena, line));
		facts.source = call->cwd;
	}
	plan_inherit(plan, &suite->measuring->described, PLAN_DESCRIBES);
	measuring_describe_build(suite->measuring, &facts, plan);
	array_free(&facts.commands);
	array_free(&facts.options);
}

/* Tells the `perfward run` calls that the command makes by itself what to do. They read perfward.ini
 * themselves, and some drivers pass on variables but hide the spool, so the plan goes both ways. */
static void instruct_calls(struct driven_suite *suite)
{
	struct measuring *measuring = suite->measuring;
	const struct config *config = measuring->context->config;
	struct driver_call *call = &suite->call;
	AUTO_PLAN struct plan plan = { .way = measuring->plan.way, .env = measuring->plan.env };

	plan_inherit(&plan, measuring->asked, PLAN_RUN);
	string_list_extend(&call->changes, measuring->changes.items);
	plan_export(&plan, &call->changes, &call->arena);
	words_add(&call->changes, &call->arena, "PERFWARD_ATTEMPT=%d", plan.attempt);
	words_add(&call->changes, &call->arena, SPOOL_VARIABLE "=%s", measuring->calls_spool);
	if (config->folder)
		words_add(&call->changes, &call->arena, "PERFWARD_CONFIG=%s/%s", config->folder,
			  basename(config->path));
}

/* The same through the spool, for a command that we do not know, once it is pointed at its checkout. */
static int instruct_unwrapped(struct driven_suite *suite, struct diag *diag)
{
	struct measuring *measuring = suite->measuring;
	AUTO_PLAN struct plan plan = { .way = measuring->plan.way, .env = measuring->plan.env };

	plan_inherit(&plan, measuring->asked, PLAN_RUN);
	describe(suite, &plan);
	TRY(measuring_instruct_calls(measuring, &plan, diag));
	return 1;
}

/* The tests run all the same if this fails, since their build may have been made on another machine. */
static int refresh(struct driven_suite *suite, struct diag *diag)
{
	struct measuring *measuring = suite->measuring;
	const struct driver *driver = suite->driver;
	if (!driver || !driver->refresh || measuring->plan.build || measuring->checkout->built)
		return 0;

	int result = driver->refresh(&suite->call, find_build_top(driver, &suite->call), diag);
	if (result < 0)
		measuring->result->stale_build = *diag;
	return result == -EINTR ? result : 0;
}

/* Points the command at a scratch checkout, and builds there unless the plan's own build has. */
static int move_to_checkout(struct driven_suite *suite, struct diag *diag)
{
	const struct driver *driver = suite->driver;
	struct driver_call *call = &suite->call;
	struct checkout *checkout = call->checkout;
	const char *own = find_build_top(driver, call);
	const char *below_top = call->build_dir + strlen(own);

	call->cwd = checkout_path(checkout, call->cwd);
	call->build_dir = checkout_path(checkout, own);
	bool outside = call->build_dir == own;
	if (outside)
		call->build_dir = arena_printf(&call->arena, "%s/build", checkout->worktree.scratch);

	TRY(file_make_dirs(call->cwd, diag));
	if (driver && driver->build && !checkout->built) {
		/* The plan's build may be for another folder, as the one that init writes is. */
		bool left_out = driver_has_file(own, driver->top_file) &&
				!driver_has_file(call->build_dir, driver->top_file);
		if (!suite->measuring->plan.build || outside || left_out)
			TRY(driver->build(call, own, diag));
	}
	call->build_dir = arena_printf(&call->arena, "%s%s", call->build_dir, below_top);

	/* Only now, since a path may lead to what the build has made. */
	checkout_move_words(checkout, &call->argv);
	checkout_move_words(checkout, &suite->prefix.variables);
	if (suite->prefix.variables.count > 0)
		variables_change(&call->variables, suite->prefix.variables.items);
	checkout_move_search_paths(checkout, &call->variables);
	return 0;
}

/* Marks the listed tests that the plan selects, and narrows the plan to those by name, since a wrapper does
 * not know its test's place in the list. Cases are chosen by the wrappers. Returns whether any test is
 * marked. */
static int select_listed(struct driven_suite *suite, struct plan *plan, struct diag *diag)
{
	struct measuring *measuring = suite->measuring;
	struct driver_call *call = &suite->call;
	AUTO_SELECTION struct selection selection = { 0 };
	TRY(selection_open(&selection, &measuring->plan, diag));

	AUTO_ARRAY string_list keys = { 0 };
	ARRAY_FOREACH(test, &call->tests) {
		test->selected = selection_takes(&selection, test->name, plan->way, true);
		if (test->selected)
			string_list_add(&keys, selection_key(test->name, plan->way, &call->arena));
	}
	if (keys.count == 0 || plan->cases) {
		measuring->has_left_out |= selection.n_dealt > 0;
		return keys.count > 0;
	}
	plan->only.count = 0;
	string_list_extend(&plan->only, keys.items);
	measuring->has_chosen = true;
	measuring->has_left_out |= selection.n_dealt > keys.count;
	return 1;
}

/* The wrappers undo each change that was made for the driver, so that no test sees one. */
static void plan_to_undo_changes(struct driver_call *call, struct plan *plan)
{
	ARRAY_FOREACH(change, &call->changes) {
		const char *name = arena_strndup(&call->arena, *change, strcspn(*change, "="));
		const char *old = variables_get(call->variables.items, name);
		words_add(&plan->variables, &call->arena, "%s%s%s", name, old ? "=" : "", old ?: "");
	}
}

/* A wrapper times each execution by itself, but the driver's timeout must cover an extra one too. */
static int scale_timeouts(struct driven_suite *suite, struct diag *diag)
{
	const struct plan *plan = &suite->measuring->plan;
	int has_extra = run_needs_extra_execution(plan, diag);

	TRY(has_extra);
	TRY(measuring_timeout_scale(plan, &suite->wrapper_timeout_scale, diag));
	suite->call.timeout_scale = suite->wrapper_timeout_scale + (has_extra ? run_valgrind_scale(plan) : 0);
	suite->call.timeout_scale *= plan->cases ? CASES_TIMEOUT_SCALE : 1;
	return 0;
}

/* Returns 1, or 0 if the plan leaves the driver nothing to run. */
static int wire(struct driven_suite *suite, struct diag *diag)
{
	const struct measuring *measuring = suite->measuring;
	const struct driver *driver = suite->driver;
	struct driver_call *call = &suite->call;
	AUTO_PLAN struct plan plan = { .driver_name = driver->name };

	plan_inherit(&plan, &measuring->plan, PLAN_ANY);
	if (driver->name) {
		/* The driver times its tests itself, and expects each to run once. */
		plan.repeats = 1;
		plan.timeout_s = 0;
	}
	if (driver->own_variables)
		string_list_extend(&plan.keep_env, driver->own_variables);
	if (driver->steady_variables && plan.steady)
		string_list_extend(&plan.keep_env, driver->steady_variables);
	plan.timeout_s *= suite->wrapper_timeout_scale;
	plan.cwd = checkout_path(call->checkout, plan.cwd);
	plan.stdin_path = checkout_path(call->checkout, plan.stdin_path);
	checkout_move_inside(call->checkout, &plan.stat_sizes);
	checkout_move_inside(call->checkout, &plan.stat_commands);

	TRY(file_make_scratch(&suite->spool, diag));
	call->spool = suite->spool;
	call->rehearsal = plan.rehearsal;
	call->is_profiled = plan.profiled_test;
	string_list_extend(&call->wrapper, WORDS(measuring->perfward, "wrap", "--gate", call->spool));
	call->narrowed = !selection_is_whole(&plan, true);
	call->narrows_cases = call->narrowed && plan.cases && plan.only.count == 0;
	if (driver->list)
		TRY(driver->list(call, diag));
	if (driver->list && call->narrowed) {
		int selected = select_listed(suite, &plan, diag);
		if (selected <= 0)
			return selected;
	}
	ARRAY_FOREACH(test, &call->tests) {
		if (test->runs_alone && plan.rehearsal)
			string_list_add(&plan.tests_in_turns, test->name);
		if (call->narrows_cases && (test->any_status || test->prepares_others))
			string_list_add(&plan.tests_with_all_cases, test->name);
	}
	describe(suite, &plan);
	TRY(driver->wire(call, diag));
	plan_to_undo_changes(call, &plan);
	TRY(spool_write_plan(call->spool, &plan, diag));
	return 1;
}

/* A case has an outcome of its own. One that fails in a suite that passes was meant to, and is left out. */
static enum outcome find_outcome(const struct driven_suite *suite, const struct run *run)
{
	if (conditions_have(run->machine.conditions, TAG_CASE))
		return run->failed && suite->call.passed ? OUTCOME_SKIPPED : OUTCOME_UNKNOWN;

	enum outcome outcome = outcomes_find(&suite->call.outcomes, run->test);
	return outcome == OUTCOME_UNKNOWN && suite->driver->outcome
		       ? suite->driver->outcome(&suite->call, run)
		       : outcome;
}

static int take_with_outcome(void *context, const struct run *held, struct diag *diag)
{
	struct driven_suite *suite = context;
	suite->measuring->has_chosen = true;
	enum outcome outcome = find_outcome(suite, held);
	struct keyset *in_doubt = suite->measuring->context->skipped_in_doubt;
	if (outcome == OUTCOME_SKIPPED && in_doubt && conditions_have(held->machine.conditions, TAG_DROPPED))
		keyset_add(in_doubt, held->test, NULL);
	if (outcome == OUTCOME_SKIPPED)
		return 0;

	struct run run = *held;
	if (suite->has_skipped && suite->call.checkout->is_own)
		run.machine.conditions =
			conditions_with(run.machine.conditions, TAG_SKIPS, "", &suite->call.arena);
	if (outcome != OUTCOME_UNKNOWN)
		run.failed = outcome == OUTCOME_FAILED;
	suite->has_failed_run |= run.failed;
	return measuring_take(suite->measuring, &run, diag);
}

static int collect(struct driven_suite *suite, struct diag *diag)
{
	struct measuring *measuring = suite->measuring;

	if (suite->driver && suite->driver->finish)
		suite->driver->finish(&suite->call);
	measuring->hint = suite->call.hint;
	arena_keep(&measuring->arena, &measuring->hint);
	ARRAY_FOREACH(outcome, &suite->call.outcomes.items)
		suite->has_skipped |= *outcome == OUTCOME_SKIPPED;
	measuring->has_left_out |= suite->driver && spool_has_left_out(suite->spool);
	measuring->has_chosen |= suite->driver && spool_has_chosen(suite->spool);
	if (suite->driver)
		TRY(measuring_collect(measuring, suite->spool, &(struct run_sink){ take_with_outcome, suite },
				      diag));
	return measuring_collect(measuring, measuring->calls_spool, NULL, diag);
}

static int run(struct driven_suite *suite, struct diag *diag)
{
	struct measuring *measuring = suite->measuring;
	struct driver_call *call = &suite->call;

	if (!text_equal(call->cwd, measuring->cwd) && variables_get(call->variables.items, "PWD"))
		variables_change(&call->variables, WORDS(arena_printf(&call->arena, "PWD=%s", call->cwd)));
	string_list_extend(&suite->prefix.words, call->argv.items);
	const struct spawn spawn = { suite->prefix.words.items,
				     call->variables.items,
				     call->changes.items,
				     call->cwd,
				     .in = suite->driver == &one_command || measuring->plan.rehearsal
						   ? (struct spawn_stream){ SPAWN_NULL }
						   : SPAWN_OURS,
				     .out = call->out,
				     .err = call->err };
	size_t n_tests = 0;
	ARRAY_FOREACH(test, &call->tests)
		n_tests += test->selected || !call->narrowed;
	spool_show_progress(suite->spool ?: measuring->calls_spool, n_tests);
	clock_gettime(CLOCK_REALTIME_COARSE, &call->started); /* the clock that files are stamped by */
	int status = interrupt_run(&spawn, diag);
	call->passed = status == 0;

	/* The tests that ended before a Ctrl-C are kept. */
	struct diag ignored;
	int collected = collect(suite, status < 0 ? &ignored : diag);
	TRY(status);
	measuring->result->failed |= suite->driver == &one_command ? suite->has_failed_run : status != 0;
	return collected;
}

int measuring_run_driver(struct measuring *measuring, struct diag *diag)
{
	AUTO(driven_suite_free)
	struct driven_suite suite = {
		.measuring = measuring,
		.call = {
			.checkout = measuring->checkout,
			.cwd = measuring->asked->driver.count ? measuring->cwd : measuring->context->config->folder,
			.out = measuring->out,
			.err = measuring->err,
			.is_extra = !measuring->checkout->is_own || measuring->plan.attempt > 0 || measuring->plan.attribution,
		},
	};

	TRY(scale_timeouts(&suite, diag));
	TRY(recognise(&suite, diag));
	measuring->result->unwrapped = !suite.driver;
	TRY(refuse_plan(&suite, diag));
	instruct_calls(&suite);
	TRY(measuring->checkout->is_own ? refresh(&suite, diag) : move_to_checkout(&suite, diag));
	int wired = suite.driver ? wire(&suite, diag) : instruct_unwrapped(&suite, diag);
	return wired <= 0 ? wired : run(&suite, diag);
}
