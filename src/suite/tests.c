/* tests.c: one pass over the tests of perfward.ini, several at once.
 *
 * The ways of one test take turns, as they usually write the same files. */
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "process/interrupt.h"
#include "store/store.h"
#include "suite/steps.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/term.h"
#include "util/text.h"

enum {
	STATUS_TIMED_OUT = 124,
	STATUS_OURS = 125,
	STATUS_NOT_FOUND = 127
};

struct job {
	const struct config_test *test;
	const char *way;
};

struct worker {
	const struct job *job; /* NULL when idle */
	struct steps steps;
	size_t step;
	int log; /* what the step prints */
	int64_t started_ms;
};

struct pool {
	struct pass *pass;
	ARRAY(struct job) jobs;
	size_t next_job;
	struct worker *workers;
	pid_t *children; /* beside workers; 0 where none runs */
	size_t n_workers;
	size_t n_done;
	size_t n_failed;
	size_t n_unstored;
	struct progress progress;
};

static int select_jobs(struct pool *pool)
{
	size_t turn = 0;
	ARRAY_FOREACH(test, &pool->pass->suite->config->tests) {
		ARRAY_FOREACH(way, &test->ways) {
			int selected = selection_takes(&pool->pass->selection, test->name, *way, &turn);
			TRY(selected);
			if (selected)
				ARRAY_PUSH(&pool->jobs, ((struct job){ test, *way }));
		}
	}
	return 0;
}

/* A test that never got to a measurement must not keep the value of an earlier one, or look merely absent. */
static int store_failure(const struct pass *pass, const struct job *job, int status, struct diag *diag)
{
	const struct reading reading = {
		.metric = job->test->compile ? PHASE_COMPILE "/wall-time" : PHASE_RUN "/wall-time",
		.state = READING_UNMEASURED,
		.why = "the test could not be set up",
	};
	const struct run run = {
		.id = run_new_id(),
		.revision = *pass->revision,
		.env = pass->suite->options.env,
		.test = job->test->name,
		.way = job->way,
		.time_ms = clock_unix_ms(),
		.command = job->test->setup,
		.status = status,
		.failed = true,
		.attempt = pass->attempt,
		.readings = &reading,
		.n_readings = 1,
	};

	AUTO_STORE struct store *store = NULL;
	TRY(store_open(pass->suite->project->store_path, STORE_WRITE, &store, diag));
	return store_add(store, &run, STORE_AS_NEWEST, diag);
}

static int error_fd(const struct pass *pass)
{
	return pass->err.kind == SPAWN_FD ? pass->err.fd : STDERR_FILENO;
}

static void copy_log(struct pool *pool, const struct worker *worker)
{
	char block[8192];
	progress_clear(&pool->progress);
	lseek(worker->log, 0, SEEK_SET);
	for (ssize_t size; (size = read(worker->log, block, sizeof(block))) > 0;)
		file_write_all(error_fd(pool->pass), block, size);
}

static int fail_job(struct pool *pool, struct worker *worker, int status, struct diag *diag)
{
	const struct step *step = &worker->steps.items[worker->step];
	char name[256];
	char way[64];

	copy_log(pool, worker);
	text_escape(name, sizeof(name), worker->job->test->name);
	text_escape(way, sizeof(way), worker->job->way);
	if (step->has_timeout && status == STATUS_TIMED_OUT)
		dprintf(error_fd(pool->pass), "FAILED %s (%s): %s timed out\n", name, way, step->what);
	else
		dprintf(error_fd(pool->pass), "FAILED %s (%s): %s gave status %d, not %d\n", name, way,
			step->what, status, step->expected_status);
	pool->n_failed++;
	worker->step = worker->steps.count;
	return step->measured && status != STATUS_NOT_FOUND
		       ? 0
		       : store_failure(pool->pass, worker->job, status, diag);
}

/* Moves the worker on to the next way of its test, else the next test, else leaves it idle. */
static int take_job(struct pool *pool, struct worker *worker, struct diag *diag)
{
	const struct job *end = pool->jobs.items + pool->jobs.count;
	const struct job *last = worker->job;

	steps_free(&worker->steps);
	worker->step = 0;
	pool->n_done += last != NULL;
	if (last && last + 1 < end && last[1].test == last->test) {
		worker->job++;
	} else {
		worker->job = pool->next_job < pool->jobs.count ? &pool->jobs.items[pool->next_job] : NULL;
		while (pool->next_job < pool->jobs.count &&
		       pool->jobs.items[pool->next_job].test == worker->job->test)
			pool->next_job++;
	}
	return worker->job ? steps_plan(pool->pass, worker->job->test, worker->job->way, &worker->steps, diag)
			   : 0;
}

/* Starts the worker's next command, if there is any left. */
static int keep_busy(struct pool *pool, size_t index, struct diag *diag)
{
	struct worker *worker = &pool->workers[index];

	for (;;) {
		if (worker->step == worker->steps.count)
			TRY(take_job(pool, worker, diag));
		if (!worker->job)
			return 0;

		closep(&worker->log);
		TRY(worker->log = spawn_memory_file(NULL, 0, diag));
		struct spawn spawn = { .argv = worker->steps.items[worker->step].argv.items,
				       .env = worker->steps.env.items,
				       .cwd = worker->steps.folder,
				       .out = SPAWN_TO(worker->log),
				       .err = SPAWN_TO(worker->log) };
		progress_show(&pool->progress, pool->n_done, pool->jobs.count, worker->job->test->name);
		worker->started_ms = clock_unix_ms();
		int result = spawn_start(&spawn, &pool->children[index], diag);
		if (result != -ENOENT && result != -ENOTDIR)
			return result;
		dprintf(worker->log, "there is no folder '%s'\n", worker->steps.folder);
		TRY(fail_job(pool, worker, STATUS_NOT_FOUND, diag));
	}
}

static bool is_busy(const struct pool *pool)
{
	for (size_t i = 0; i < pool->n_workers; i++)
		if (pool->children[i] > 0)
			return true;
	return false;
}

struct sighting {
	const struct worker *worker;
	bool seen;
};

static int look_for_run(void *context, const struct run *run, struct diag *diag)
{
	struct sighting *sighting = context;
	const struct worker *worker = sighting->worker;
	(void)diag;
	sighting->seen |= run->status == STATUS_OURS && run->time_ms >= worker->started_ms &&
			  text_equal(run->test, worker->job->test->name) &&
			  text_equal(run->way, worker->job->way);
	return 0;
}

/* Whether the step's status tells of a trouble of perfward's. A test can end with it too, but is then stored.
 */
static bool is_our_failure(const struct pass *pass, const struct worker *worker, int status)
{
	struct diag ignored;
	struct sighting sighting = { worker };
	AUTO_STORE struct store *store = NULL;

	if (status != STATUS_OURS || !worker->steps.items[worker->step].measured)
		return false;
	if (store_open(pass->suite->project->store_path, STORE_READ, &store, &ignored) >= 0)
		store_each_run(store, &(struct run_filter){ .commit = pass->revision->commit },
			       &(struct run_sink){ look_for_run, &sighting }, &ignored);
	return !sighting.seen;
}

static int work(struct pool *pool, struct diag *diag)
{
	for (size_t i = 0; i < pool->n_workers; i++)
		TRY(keep_busy(pool, i, diag));

	while (is_busy(pool)) {
		size_t index;
		int status = interrupt_wait(pool->children, pool->n_workers, &index, diag);
		pool->children[index] = 0;
		TRY(status);
		TRY(interrupt_check(diag));

		struct worker *worker = &pool->workers[index];
		bool unstored = is_our_failure(pool->pass, worker, status);
		pool->n_unstored += unstored;
		if (unstored || status != worker->steps.items[worker->step].expected_status) {
			TRY(fail_job(pool, worker, status, diag));
		} else {
			if (pool->pass->suite->options.verbose)
				copy_log(pool, worker);
			worker->step++;
		}
		TRY(keep_busy(pool, index, diag));
	}
	return 0;
}

static void pool_free(struct pool *pool)
{
	struct diag ignored;
	for (size_t i = 0; i < pool->n_workers; i++)
		if (pool->children[i] > 0)
			kill(pool->children[i], SIGTERM);
	for (size_t i = 0; i < pool->n_workers; i++) {
		if (pool->children[i] > 0)
			spawn_wait(pool->children[i], &ignored);
		steps_free(&pool->workers[i].steps);
		closep(&pool->workers[i].log);
	}
	array_free(&pool->jobs);
	progress_clear(&pool->progress);
}

int pass_run_tests(struct pass *pass, struct diag *diag)
{
	AUTO(pool_free) struct pool pool = { .pass = pass };
	TRY(select_jobs(&pool));
	if (pool.jobs.count == 0)
		return 0;

	size_t n_workers = MIN((size_t)pass->suite->options.jobs, pool.jobs.count);
	pool.workers = arena_alloc(&pass->arena, n_workers, sizeof(*pool.workers));
	pool.children = arena_alloc(&pass->arena, n_workers, sizeof(*pool.children));
	for (; pool.n_workers < n_workers; pool.n_workers++)
		pool.workers[pool.n_workers].log = -1;

	TRY(work(&pool, diag));
	progress_clear(&pool.progress);
	dprintf(error_fd(pass), "Ran %zu test%s: %zu passed, %zu failed\n", pool.n_done,
		text_plural(pool.n_done), pool.n_done - pool.n_failed, pool.n_failed);
	if (pool.n_unstored > 0 && !pass->worktree)
		return diag_fail(diag, -EIO, NULL, "%zu test%s could not be measured, for the reasons above",
				 pool.n_unstored, text_plural(pool.n_unstored));
	return pool.n_failed > 0;
}
