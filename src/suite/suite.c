/* suite.c: the course of measuring a suite: the build, then the driver, then the tests of perfward.ini. It
 * also decides what becomes of their output, and makes sure that measuring nothing is never a success. */
#include "suite/suite.h"

#include <string.h>
#include <sys/param.h>

#include "model/conditions.h"
#include "run/run.h"
#include "suite/measuring.h"
#include "suite/spool.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/stage.h"
#include "util/text.h"

enum {
	PROFILER_TIMEOUT_SCALE = 100,
	LOG_TAIL_BYTES = 4000
};

static bool has_driver(const struct plan *plan, const struct config *config)
{
	return plan->driver.count > 0 || config->settings.plan.driver.count > 0;
}

/* A command on the command line takes the place of all that perfward.ini would run. */
static bool has_ini_tests(const struct plan *plan, const struct config *config)
{
	return plan->driver.count == 0 && config->tests.count > 0;
}

int suite_validate(const struct plan *plan, const struct config *config, struct diag *diag)
{
	bool is_empty = !has_driver(plan, config) && !has_ini_tests(plan, config);
	if (is_empty && config->folder)
		return diag_fail(
			diag, -EINVAL, "give it a 'driver' or a [test NAME], or name a command after '--'",
			"there is nothing to run: no command was given, and %s has no driver and no test",
			config->path);
	if (is_empty)
		return diag_fail(
			diag, -EINVAL,
			"name the test command, as in 'perfward gate -- meson test -C build', or run 'perfward init'",
			"there is nothing to run: no command was given, and there is no " CONFIG_FILE_NAME);
	if (has_driver(plan, config) && plan->ways.count > 1)
		return diag_fail(diag, -EINVAL, "run gate once for each way",
				 "a driver's tests have one --way");

	AUTO_SELECTION struct selection selection = { 0 };
	return selection_open(&selection, plan, diag);
}

bool suite_is_whole(const struct plan *plan, const struct config *config)
{
	return selection_is_whole(plan, !has_ini_tests(plan, config));
}

int measuring_take(void *context, const struct run *run, struct diag *diag)
{
	struct measuring *measuring = context;
	const struct run_sink *sink = &measuring->context->sink;
	struct run placed = *run;

	placed.revision = measuring->checkout->revision;
	const char *strayed = conditions_get(run->machine.conditions, TAG_STRAYED, &measuring->arena);
	if (strayed && !measuring->has_strayed)
		diag_warn("name the files of the project by relative paths",
			  "in a scratch checkout, '%s' used '%s' from your own, so its run counts as failed",
			  run->test, strayed);
	measuring->has_strayed |= strayed != NULL;
	measuring->result->failed |= strayed != NULL;
	placed.failed |= strayed != NULL;
	measuring->n_runs++;
	keyset_add(&measuring->measured, selection_key(run->test, run->way, &measuring->arena), NULL);
	return sink->take ? sink->take(sink->context, &placed, diag) : 0;
}

int measuring_collect(struct measuring *measuring, const char *spool, const struct run_sink *filter,
		      struct diag *diag)
{
	const struct suite_context *context = measuring->context;

	TRY(spool_take_runs(spool, filter ?: &(struct run_sink){ measuring_take, measuring }, diag));
	if (context->flush)
		TRY(context->flush(context->sink.context, diag));
	return spool_take_troubles(spool, diag);
}

int measuring_timeout_scale(const struct plan *plan, double *ret, struct diag *diag)
{
	const struct counter_kind *counter;
	TRY(run_choose_counter(plan, &counter, diag));
	*ret = plan->profiled_test || plan->attribution ? PROFILER_TIMEOUT_SCALE
	       : !counter->slows || plan->rehearsal     ? 1
							: run_valgrind_scale(plan);
	return 0;
}

int measuring_instruct_calls(struct measuring *measuring, const struct plan *plan, struct diag *diag)
{
	const struct plan *asked = measuring->asked;
	AUTO_PLAN struct plan inherited = {
		.store = measuring->checkout->project->store_path,
		.commit = measuring->checkout->revision.commit,
		.profiled_test = asked->profiled_test,
		.profiled_phase = asked->profiled_phase,
		.rehearsal = asked->rehearsal,
		.attribution = asked->attribution,
	};
	if (plan)
		plan_inherit(&inherited, plan, PLAN_RUN | PLAN_DESCRIBES);
	else
		plan_inherit(&inherited, &measuring->described, PLAN_DESCRIBES);
	if (asked->profiled_test)
		string_list_extend(&inherited.profiler, asked->profiler.items);
	ARRAY_FOREACH(name, &asked->attributed_tests)
		string_list_add(&inherited.attributed_tests, *name);
	return spool_write_plan(measuring->calls_spool, &inherited, diag);
}

/* What is measured for explain or in a rehearsal must not reach the user's store by any route. The path of
 * the other store is padded with slashes to the same length, so that the tests count the same. */
static const char *choose_store(struct measuring *measuring)
{
	const char *users = measuring->checkout->project->store_path;
	if (!plan_is_unstored(&measuring->plan))
		return users;

	const char *folder = measuring->plan.rehearsal ?: measuring->calls_spool;
	char *path = arena_printf(&measuring->arena, "%-*s/db",
				  (int)MAX(strlen(users), strlen("/db")) - (int)strlen("/db"), folder);
	memset(path + strlen(folder), '/', strlen(path) - strlen(folder) - strlen("db"));
	return path;
}

/* Each variable is set even when it is empty, because the size of a test's environment moves its count. */
static void tell_where_runs_belong(struct measuring *measuring)
{
	const struct revision *revision = &measuring->checkout->revision;
	string_list *changes = &measuring->changes;
	struct arena *arena = &measuring->arena;

	words_add(changes, arena, "PERFWARD_DB=%s", choose_store(measuring));
	words_add(changes, arena, "PERFWARD_COMMIT=%s", revision->commit);
	words_add(changes, arena, "PERFWARD_TREE=%s", revision->tree ?: "");
	words_add(changes, arena, "PERFWARD_CHANGES=%s", revision->changes ?: "");
	words_add(changes, arena, "PERFWARD_ENV=%s", measuring->plan.env);
}

static int drop_run(void *context, const struct run *run, struct diag *diag)
{
	(void)context, (void)run, (void)diag;
	return 0;
}

static int build(struct measuring *measuring, struct diag *diag)
{
	AUTO_ARRAY string_list changes = { 0 };
	string_list_extend(&changes, measuring->changes.items);
	words_add(&changes, &measuring->arena, SPOOL_VARIABLE "=%s", measuring->calls_spool);

	const char *folder = measuring->asked->build ? measuring->cwd : measuring->context->config->folder;
	const struct spawn step = { WORDS("/bin/sh", "-c", measuring->plan.build),
				    measuring->variables.items,
				    changes.items,
				    checkout_path(measuring->checkout, folder),
				    .out = measuring->out,
				    .err = measuring->err };
	if (step.cwd && access(step.cwd, F_OK) < 0)
		return diag_fail(diag, -ENOEXEC, NULL, "this commit has no folder '%s' to build in",
				 text_from_folder(folder, measuring->checkout->project->root) ?: folder);
	TRY(checkout_build(&step, "the build", diag));

	/* What the build measures cannot be repeated, and so cannot be timed in pairs. */
	const struct run_sink dropping = { drop_run };
	return measuring_collect(measuring, measuring->calls_spool,
				 measuring->plan.rehearsal ? &dropping : NULL, diag);
}

static int refuse_nothing_measured(const struct measuring *measuring, bool is_whole, struct diag *diag)
{
	const char *const *driver = measuring->plan.driver.items;
	const char *hint = NULL;

	if (driver && measuring->result->failed)
		return diag_fail(diag, -ENODATA, NULL, "'%s' failed, and no test was measured", driver[0]);
	if (measuring->result->unwrapped)
		hint = "gate wraps the tests of the drivers that 'perfward gate --help' lists, outside a shell line; under "
		       "any other command, start each test as in 'perfward run -n NAME -- ./PROGRAM'";
	else if (driver)
		hint = measuring->hint
			       ?: "the driver ran no test, skipped them all, or starts them through a hook of the project's own";
	return diag_fail(diag, -ENODATA, hint, "no test was measured%s%s",
			 measuring->measured.keys.count ? " under the driver" : "",
			 is_whole ? ""
				  : ": perhaps --test, --way or --shard leaves none that is not skipped");
}

/* A retry, or explain, may want nothing but tests of perfward.ini. Its driver then has no part to play. */
static bool wants_driver(struct measuring *measuring)
{
	const struct plan *asked = measuring->asked;
	const struct config *config = measuring->context->config;
	bool is_driven = measuring->plan.driver.count > 0;
	if (!is_driven || asked->only.count == 0 || !has_ini_tests(asked, config))
		return is_driven;

	AUTO_KEYSET struct keyset defined = { 0 };
	ARRAY_FOREACH(test, &config->tests)
		ARRAY_FOREACH(way, &test->ways)
			keyset_add(&defined, selection_key(test->name, *way, &measuring->arena), NULL);
	ARRAY_FOREACH(key, &asked->only)
		if (!keyset_find(&defined, *key, NULL))
			return true;
	return false;
}

static bool is_live(const struct suite_context *context)
{
	return context->output == SUITE_OUTPUT_LIVE || context->verbose;
}

static int run_all(struct measuring *measuring, struct diag *diag)
{
	struct checkout *checkout = measuring->checkout;

	TRY(file_make_scratch(&measuring->calls_spool, diag));
	checkout_variables(checkout, &measuring->variables);
	TRY(measuring_describe_suite(measuring, diag));
	TRY(measuring_instruct_calls(measuring, NULL, diag));
	tell_where_runs_belong(measuring);

	/* What a build or a driver prints as it comes is its own sign of progress. */
	stage_set_muted(is_live(measuring->context));
	if (measuring->plan.build && !checkout->built)
		TRY(build(measuring, diag));
	checkout_move_search_paths(checkout, &measuring->variables);
	measuring_describe_variables(measuring);

	bool is_driven = wants_driver(measuring);
	if (is_driven)
		TRY(measuring_run_driver(measuring, diag));
	stage_set_muted(false);
	checkout->built = true;
	bool driver_measured_nothing = is_driven && measuring->measured.keys.count == 0;
	if (measuring->asked->driver.count == 0)
		TRY(measuring_run_ini_tests(measuring, diag));

	measuring->result->is_empty_shard = measuring->has_left_out && !measuring->has_chosen &&
					    !measuring->result->failed && measuring->measured.keys.count == 0;
	if (measuring->result->is_empty_shard)
		return 0;

	/* A driver that measures nothing must not hide behind the tests of perfward.ini. */
	bool is_whole = selection_is_whole(measuring->asked, is_driven);
	if (measuring->measured.keys.count == 0 || (driver_measured_nothing && is_whole))
		return refuse_nothing_measured(measuring, is_whole, diag);
	return 0;
}

/* Runs with the output held back, and shows its end if the context asks for that. */
static int run_quietly(struct measuring *measuring, struct diag *diag)
{
	enum suite_output output = measuring->context->output;
	AUTO_CLOSE int log = spawn_memory_file(NULL, 0, diag);
	TRY(log);
	measuring->out = measuring->err = SPAWN_TO(log);

	int result = run_all(measuring, diag);
	bool has_error = result < 0 && result != -ENODATA;
	bool shows = has_error ? output != SUITE_OUTPUT_NEVER
			       : measuring->result->failed && output == SUITE_OUTPUT_ON_FAILURE;
	if (shows && result != -EINTR) {
		char tail[LOG_TAIL_BYTES];
		off_t end = lseek(log, 0, SEEK_END);
		ssize_t size =
			pread(log, tail, sizeof(tail), end > LOG_TAIL_BYTES ? end - LOG_TAIL_BYTES : 0);
		stage_hide();
		fwrite(tail, 1, size > 0 ? size : 0, stderr);
	}
	return result;
}

static void measuring_free(struct measuring *measuring)
{
	stage_set_muted(false);
	file_remove_scratch(&measuring->calls_spool);
	plan_free(&measuring->plan);
	plan_free(&measuring->described);
	surroundings_free(&measuring->surroundings);
	config_free(&measuring->of_commit);
	array_free(&measuring->variables);
	array_free(&measuring->changes);
	keyset_free(&measuring->measured);
	arena_free(&measuring->arena);
}

/* A change may edit the very commands that are measured, so another commit is built and run by its own. */
static int read_config_of_commit(struct measuring *measuring, struct diag *diag)
{
	const struct config *users = measuring->context->config;
	const char *folder = measuring->checkout->is_copy ? users->folder
							  : checkout_path(measuring->checkout, users->folder);
	measuring->is_of_commit = folder != users->folder;
	if (!measuring->is_of_commit)
		return 0;
	const struct config_options file = { arena_printf(&measuring->arena, "%s/%s", folder,
							  basename(users->path)) };
	if (access(file.path, F_OK) < 0)
		return 0;

	if (config_load(&measuring->of_commit, &file, NULL, diag) < 0)
		return -ENOEXEC;
	measuring->of_commit.folder = users->folder;
	measuring->defining = &measuring->of_commit;
	const struct plan *settings = &measuring->of_commit.settings.plan;
	plan_inherit(&measuring->plan, &(struct plan){ .build = settings->build, .driver = settings->driver },
		     PLAN_ANY);
	return 0;
}

int suite_measure(struct checkout *checkout, const struct plan *plan, const struct suite_context *context,
		  struct suite_result *ret, struct diag *diag)
{
	AUTO_FREE char *self = NULL;
	AUTO_FREE char *cwd =
		plan->folder ? text_printf("%s%s", checkout->project->root, plan->folder) : getcwd(NULL, 0);
	if (!cwd)
		return diag_errno(diag, NULL, "cannot find the working directory");
	TRY(suite_validate(plan, context->config, diag));
	TRY(file_own_path(&self, diag));

	*ret = (struct suite_result){ 0 };
	AUTO(measuring_free)
	struct measuring measuring = {
		.checkout = checkout,
		.context = context,
		.asked = plan,
		.plan.way = plan->ways.count ? plan->ways.items[0] : NULL,
		.result = ret,
		.perfward = context->perfward ?: self,
		.cwd = cwd,
		.out = context->spare_stdout ? SPAWN_TO(STDERR_FILENO) : SPAWN_OURS,
		.err = SPAWN_OURS,
	};
	plan_inherit(&measuring.plan, plan, PLAN_ANY);
	TRY(read_config_of_commit(&measuring, diag));
	config_complete(context->config, &measuring.plan);

	return is_live(context) ? run_all(&measuring, diag) : run_quietly(&measuring, diag);
}
