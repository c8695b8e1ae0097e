/* ini_tests.c: running the tests of perfward.ini, several at once. A test has up to three stages: its set-up,
 * its compilation and its run, of which the last two go through a wrapper. The ways of one test take turns,
 * because they usually write the same files. */
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "model/conditions.h"
#include "process/exec.h"
#include "process/interrupt.h"
#include "run/run.h"
#include "suite/measuring.h"
#include "suite/spool.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/term.h"
#include "util/text.h"
#include "util/variables.h"

enum stage {
	STAGE_SETUP,
	STAGE_COMPILE,
	STAGE_RUN,
	N_STAGES
};
static const char *const stage_names[] = { "set-up", "compile", "run" };

struct test_in_way {
	const struct config *config; /* that defines it */
	const struct config_test *test;
	const char *way;
};

struct worker {
	const struct test_in_way *task; /* NULL when it is idle */
	enum stage stage;
	char *spool;
	int log; /* holds what the stage prints */
	int expected_status;
	bool has_timeout;
};

struct pool {
	struct measuring *measuring;
	ARRAY(struct test_in_way) tasks;
	size_t next_task;
	struct worker *workers;
	pid_t *children; /* one for each worker; 0 where none runs */
	size_t n_workers;
	bool has_cases; /* some test may, so the wrappers have the last word on what is selected */
	size_t n_done, n_failed, n_unmeasured;
	struct progress progress;
};

static int add_tasks(struct pool *pool, const struct config *config, const struct config_test *test,
		     struct selection *selection, struct diag *diag)
{
	struct measuring *measuring = pool->measuring;
	ARRAY_FOREACH(way, &test->ways) {
		if (!selection_takes(selection, test->name, *way, true))
			continue;
		if (keyset_find(&measuring->measured, selection_key(test->name, *way, &measuring->arena),
				NULL))
			return diag_fail(
				diag, -EEXIST, "give the section another name",
				"%s:%d: test '%s' has been measured already, under the driver or in the build",
				config->path, test->line, test->name);
		ARRAY_PUSH(&pool->tasks, ((struct test_in_way){ config, test, *way }));
	}
	return 0;
}

/* Whether the commit has one of the user's tests under a name that the user's file no longer has. */
static bool has_under_another_name(const struct config *of_commit, const struct config *users,
				   const struct config_test *test)
{
	ARRAY_FOREACH(rename, &users->renames)
		if (text_equal(rename->to, test->name) && config_find_test(of_commit, rename->from))
			return true;
	ARRAY_FOREACH(other, &of_commit->tests)
		if (text_equal(other->run, test->run) && text_equal(other->compile, test->compile) &&
		    !config_find_test(users, other->name))
			return true;
	return false;
}

/* A test that the commit does not define is borrowed from the user's file. One that was renamed is not,
 * unless it is the very test that is asked for, since it would then be there twice. */
static int select_tasks(struct pool *pool, struct diag *diag)
{
	struct measuring *measuring = pool->measuring;
	const struct config *users = measuring->context->config, *of_commit = measuring->defining;
	AUTO_SELECTION struct selection selection = { 0 };
	struct plan asked = *measuring->asked;

	asked.cases = measuring->plan.cases;
	ARRAY_FOREACH(test, &users->tests)
		asked.cases |= test->plan.cases;
	pool->has_cases = asked.cases;
	TRY(selection_open(&selection, &asked, diag));
	if (of_commit)
		ARRAY_FOREACH(test, &of_commit->tests)
			TRY(add_tasks(pool, of_commit, test, &selection, diag));
	ARRAY_FOREACH(test, &users->tests) {
		if (of_commit &&
		    (config_find_test(of_commit, test->name) ||
		     (selection.only.keys.count == 0 && has_under_another_name(of_commit, users, test))))
			continue;
		if (of_commit && measuring->asked->own_tests_only)
			measuring->result->lacks_tests = true;
		else
			TRY(add_tasks(pool, users, test, &selection, diag));
	}
	measuring->has_chosen |= pool->tasks.count > 0 && !pool->has_cases;
	measuring->has_left_out |= selection.n_dealt > pool->tasks.count;
	return 0;
}

/* The stage's shell line, or NULL if the test has no such stage. One with statistics alone runs "true". */
static const char *line_of(const struct config_test *test, enum stage stage)
{
	const char *const lines[] = { test->setup, test->compile,
				      test->run
					      ?: test->compile ? NULL
							       : "true" };
	return lines[stage];
}

/* Both sides must be counted in the same way, so the keys that [settings] has too come from the user's file.
 * A test whose cases cannot be measured says so in its section, and --cases does not override that. */
static void inherit_section(const struct measuring *measuring, const struct test_in_way *task,
			    struct plan *plan)
{
	const struct config_test *users =
		config_find_test(measuring->context->config, task->test->name) ?: task->test;
	struct plan section = task->test->plan;

	plan_replace(&section, &users->plan, PLAN_SETTINGS | PLAN_TEST);
	plan_inherit(plan, &section, PLAN_ANY);
	if (plan_switches_off(&section, "cases"))
		plan_set(plan, "cases", "0", &(struct diag){ 0 });
}

/* Leaves the plan for the worker's stage in its spool. own holds the variables that perfward.ini sets. */
static int instruct_wrapper(struct measuring *measuring, struct worker *worker, bool has_cases,
			    const string_list *own, struct arena *arena, struct diag *diag)
{
	const struct config_test *test = worker->task->test;
	bool compile = worker->stage == STAGE_COMPILE;
	AUTO_PLAN struct plan plan = {
		.name = test->name, .way = worker->task->way, .compile = compile, .stats = true
	};
	double scale;

	plan_inherit(&plan, measuring->asked, PLAN_RUN | PLAN_UNCOUNTED);
	for (enum stage stage = STAGE_SETUP; stage < worker->stage; stage++)
		if (line_of(test, stage))
			string_list_add(&plan.preparations, line_of(test, stage));
	string_list_extend(&plan.tests, measuring->asked->tests.items ?: WORDS(NULL));
	string_list_extend(&plan.only, measuring->asked->only.items ?: WORDS(NULL));
	plan.shard = has_cases ? measuring->asked->shard : NULL;
	plan.has_setup = plan.preparations.count > 0;
	plan.timeout_scale = measuring->asked->timeout_scale;
	inherit_section(measuring, worker->task, &plan);
	config_complete(measuring->context->config, &plan);
	plan_inherit(&plan, &measuring->described, PLAN_DESCRIBES);
	measuring_describe_test(measuring, test, config_find_way(worker->task->config, worker->task->way),
				own, &plan);
	if (measuring->is_of_commit && worker->task->config != measuring->defining)
		conditions_add(&plan.conditions, arena, TAG_BORROWED, "");
	if (compile && test->run) {
		/* These belong to the test's last command. */
		plan.stats = plan.rts = plan.region = false;
		plan.stdin_path = NULL;
		plan.expect_exit = 0;
		plan.stat_values.count = plan.stat_sizes.count = plan.stat_commands.count = 0;
	}
	TRY(measuring_timeout_scale(&plan, &scale, diag));
	plan.timeout_s *= scale;

	/* The file's own variables must get through --clean-env. */
	ARRAY_FOREACH(variable, own)
		words_add(&plan.keep_env, arena, "%.*s", (int)strcspn(*variable, "="), *variable);
	worker->expected_status = plan.expect_exit;
	worker->has_timeout = plan.timeout_s > 0;
	return spool_write_plan(worker->spool, &plan, diag);
}

/* Returns 1, or 0 if the test's folder does not exist. */
static int start_stage(struct pool *pool, size_t index, struct diag *diag)
{
	struct measuring *measuring = pool->measuring;
	struct worker *worker = &pool->workers[index];
	const struct config *config = worker->task->config;
	const struct config_test *test = worker->task->test;
	const struct config_way *way = config_find_way(config, worker->task->way);
	const char *line = line_of(test, worker->stage);
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_ARRAY string_list own = { 0 };
	AUTO_ARRAY string_list changes = { 0 };
	AUTO_ARRAY string_list argv = { 0 };

	const char *folder = test->folder ?: config->folder;
	if (*folder != '/')
		folder = arena_printf(&arena, "%s/%s", config->folder, folder);
	folder = checkout_path(measuring->checkout, folder);

	words_add(&own, &arena, "FLAGS=%s", way->flags ?: "");
	words_add(&own, &arena, "WAY=%s", way->name);
	ARRAY_FOREACH(variable, &way->variables)
		string_list_add(&own, *variable);
	ARRAY_FOREACH(variable, &test->variables)
		string_list_add(&own, *variable);
	string_list_extend(&changes, measuring->changes.items);
	string_list_extend(&changes, own.items);
	/* A command that no shell starts would follow our own PWD out of a worktree. */
	if (variables_get(measuring->variables.items, "PWD"))
		words_add(&changes, &arena, "PWD=%s", folder);

	worker->expected_status = 0;
	worker->has_timeout = false;
	if (worker->stage == STAGE_SETUP) {
		words_add(&changes, &arena, SPOOL_VARIABLE "=%s", measuring->calls_spool);
		string_list_extend(&argv, WORDS("/bin/sh", "-c", line));
	} else {
		TRY(instruct_wrapper(measuring, worker, pool->has_cases, &own, &arena, diag));
		string_list_extend(&argv, WORDS(measuring->perfward, "wrap", "--gate", worker->spool, "--"));
		TRY(spawn_add_command(line, measuring->variables.items, &arena, &argv, diag));
	}

	closep(&worker->log);
	TRY(worker->log = spawn_memory_file(NULL, 0, diag));
	const struct spawn spawn = { argv.items, measuring->variables.items,   changes.items,
				     folder,     .out = SPAWN_TO(worker->log), .err = SPAWN_TO(worker->log) };
	int result = spawn_start(&spawn, &pool->children[index], diag);
	if (result != -ENOENT && result != -ENOTDIR)
		return result < 0 ? result : 1;
	dprintf(worker->log, "there is no folder '%s'\n", folder);
	return 0;
}

static int error_fd(const struct pool *pool)
{
	return pool->measuring->err.kind == SPAWN_FD ? pool->measuring->err.fd : STDERR_FILENO;
}

static void copy_log(struct pool *pool, const struct worker *worker)
{
	char block[8192];
	progress_clear(&pool->progress);
	lseek(worker->log, 0, SEEK_SET);
	for (ssize_t size; (size = read(worker->log, block, sizeof(block))) > 0;)
		file_write_all(error_fd(pool), block, size);
}

/* A test that never got to a measurement must not keep the value of an earlier one, or look merely absent. */
static int give_failed_run(struct measuring *measuring, const struct worker *worker, int status,
			   struct diag *diag)
{
	const struct config_test *test = worker->task->test;
	const struct reading reading = {
		.metric = test->compile && worker->stage != STAGE_RUN ? PHASE_COMPILE "/wall-time"
								      : PHASE_RUN "/wall-time",
		.state = READING_UNMEASURED,
		.why = "the test could not be set up",
	};
	const struct run run = {
		.id = run_new_id(),
		.env = measuring->plan.env,
		.test = test->name,
		.way = worker->task->way,
		.time_ms = clock_unix_ms(),
		.command = test->setup,
		.status = status,
		.failed = true,
		.attempt = measuring->plan.attempt,
		.machine.conditions =
			conditions_join(NULL, &measuring->described.conditions, &measuring->arena),
		.readings = &reading,
		.n_readings = 1,
	};
	TRY(spool_add_run(worker->spool, &run, diag));
	return measuring_collect(measuring, worker->spool, NULL, diag);
}

static int end_stage(struct pool *pool, struct worker *worker, int status, struct diag *diag)
{
	struct measuring *measuring = pool->measuring;
	size_t n_before = measuring->n_runs;
	int collected = measuring_collect(measuring, worker->spool, NULL, diag);
	if (collected != -ENOEXEC)
		TRY(collected);

	bool has_run = measuring->n_runs > n_before;
	bool passed = collected == 0 && status == worker->expected_status &&
		      (has_run || worker->stage == STAGE_SETUP || pool->has_cases);
	measuring->has_left_out |= spool_has_left_out(worker->spool);
	measuring->has_chosen |= spool_has_chosen(worker->spool);
	if (!passed || measuring->context->verbose)
		copy_log(pool, worker);
	if (passed) {
		worker->stage++;
		return 0;
	}

	char name[256];
	char way[64];
	dprintf(error_fd(pool), "FAILED %s (%s): %s ",
		text_escape(name, sizeof(name), worker->task->test->name),
		text_escape(way, sizeof(way), worker->task->way), stage_names[worker->stage]);
	if (collected < 0)
		dprintf(error_fd(pool), "could not be measured\n");
	else if (worker->has_timeout && status == RUN_TIMED_OUT)
		dprintf(error_fd(pool), "timed out\n");
	else
		dprintf(error_fd(pool), "gave status %d, not %d\n", status, worker->expected_status);
	pool->n_failed++;
	pool->n_unmeasured += collected < 0;
	if (!has_run)
		TRY(give_failed_run(measuring, worker, status, diag));
	worker->stage = N_STAGES;
	return 0;
}

/* Moves the worker on to the next way of its test, else to the next test, else leaves it idle. */
static void take_task(struct pool *pool, struct worker *worker)
{
	const struct test_in_way *end = pool->tasks.items + pool->tasks.count;
	const struct test_in_way *last = worker->task;

	worker->stage = STAGE_SETUP;
	pool->n_done += last != NULL;
	if (last && last + 1 < end && last[1].test == last->test) {
		worker->task++;
		return;
	}
	worker->task = pool->next_task < pool->tasks.count ? &pool->tasks.items[pool->next_task] : NULL;
	while (pool->next_task < pool->tasks.count &&
	       pool->tasks.items[pool->next_task].test == worker->task->test)
		pool->next_task++;
}

/* Starts the worker's next command, if there is any left. */
static int keep_busy(struct pool *pool, size_t index, struct diag *diag)
{
	struct worker *worker = &pool->workers[index];

	for (;;) {
		if (worker->stage == N_STAGES)
			take_task(pool, worker);
		if (!worker->task)
			return 0;
		if (!line_of(worker->task->test, worker->stage)) {
			worker->stage++;
			continue;
		}
		progress_show(&pool->progress, pool->n_done, pool->tasks.count, worker->task->test->name);
		int started = start_stage(pool, index, diag);
		if (started != 0)
			return started;
		TRY(end_stage(pool, worker, EXEC_NOT_FOUND, diag));
	}
}

static int work(struct pool *pool, struct diag *diag)
{
	for (size_t i = 0; i < pool->n_workers; i++) {
		TRY(file_make_scratch(&pool->workers[i].spool, diag));
		TRY(keep_busy(pool, i, diag));
	}
	while (pool->n_done < pool->tasks.count) {
		size_t index;
		int status = interrupt_wait(pool->children, pool->n_workers, &index, diag);
		pool->children[index] = 0;
		TRY(status);
		TRY(interrupt_check(diag));
		TRY(end_stage(pool, &pool->workers[index], status, diag));
		TRY(keep_busy(pool, index, diag));
	}
	return 0;
}

/* After Ctrl-C or an error, this ends what still runs, and keeps the repeats that had finished. */
static void pool_free(struct pool *pool)
{
	struct diag ignored;
	for (size_t i = 0; i < pool->n_workers; i++)
		if (pool->children[i] > 0)
			kill(pool->children[i], SIGTERM);
	for (size_t i = 0; i < pool->n_workers; i++) {
		struct worker *worker = &pool->workers[i];
		if (pool->children[i] > 0)
			spawn_wait(pool->children[i], &ignored);
		if (worker->spool)
			measuring_collect(pool->measuring, worker->spool, NULL, &ignored);
		file_remove_scratch(&worker->spool);
		closep(&worker->log);
	}
	array_free(&pool->tasks);
	progress_clear(&pool->progress);
}

int measuring_run_ini_tests(struct measuring *measuring, struct diag *diag)
{
	AUTO(pool_free) struct pool pool = { .measuring = measuring };
	TRY(select_tasks(&pool, diag));
	if (pool.tasks.count == 0)
		return 0;

	pool.n_workers = MIN((size_t)(measuring->plan.jobs ?: 1), pool.tasks.count);
	pool.workers = arena_alloc(&measuring->arena, pool.n_workers, sizeof(*pool.workers));
	pool.children = arena_alloc(&measuring->arena, pool.n_workers, sizeof(*pool.children));
	for (size_t i = 0; i < pool.n_workers; i++)
		pool.workers[i] = (struct worker){ .stage = N_STAGES, .log = -1 };

	TRY(measuring_instruct_calls(measuring, NULL, diag));
	TRY(work(&pool, diag));
	TRY(measuring_collect(measuring, measuring->calls_spool, NULL, diag));
	progress_clear(&pool.progress);
	dprintf(error_fd(&pool), "Ran %zu test%s: %zu passed, %zu failed\n", pool.n_done,
		text_plural(pool.n_done), pool.n_done - pool.n_failed, pool.n_failed);
	measuring->result->failed |= pool.n_failed > 0;
	if (pool.n_unmeasured > 0 && measuring->checkout->is_own)
		return diag_fail(diag, -ENOEXEC, NULL,
				 "%zu test%s could not be measured, for the reasons above", pool.n_unmeasured,
				 text_plural(pool.n_unmeasured));
	return 0;
}
