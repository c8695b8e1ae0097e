/* workers.c: the plan for a test's workers, and the way back of their runs. Each repeat of the test starts
 * new workers, so the runs of one name are joined into one with a sample from each. */
#include "suite/workers.h"

#include <string.h>

#include "harness/harness.h"
#include "model/series.h"
#include "suite/spool.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

struct gathering {
	const char *test;
	struct keyset names;
	ARRAY(struct run) runs; /* by the index of the name */
	struct arena arena;
};

static void gathering_free(struct gathering *gathering)
{
	keyset_free(&gathering->names);
	array_free(&gathering->runs);
	arena_free(&gathering->arena);
}

static void add_samples(struct reading *sum, const struct reading *more, struct arena *arena)
{
	if (sum->n_samples == 0 || more->n_samples == 0)
		return;

	quantity *samples = arena_alloc(arena, sum->n_samples + more->n_samples, sizeof(*samples));
	memcpy(mempcpy(samples, sum->samples, sum->n_samples * sizeof(*samples)), more->samples,
	       more->n_samples * sizeof(*samples));
	sum->samples = samples;
	sum->n_samples += more->n_samples;
}

/* A run of the test itself comes from a worker that ended before its hook was loaded. */
static int gather(void *context, const struct run *run, struct diag *diag)
{
	struct gathering *gathering = context;
	size_t index;

	(void)diag;
	if (!case_of_test(run->test, gathering->test))
		return 0;
	if (keyset_add(&gathering->names, run->test, &index)) {
		ARRAY_PUSH(&gathering->runs, run_copy(run, &gathering->arena));
		return 0;
	}

	struct run *first = &gathering->runs.items[index];
	first->status = run->failed ? run->status : first->status;
	first->failed |= run->failed;
	for (size_t i = 0; i < first->n_readings && i < run->n_readings; i++)
		if (text_equal(first->readings[i].metric, run->readings[i].metric))
			add_samples((struct reading *)&first->readings[i], &run->readings[i],
				    &gathering->arena);
	return 0;
}

static int pass_runs_on(const struct run_request *request, const char *spool, struct diag *diag)
{
	AUTO(gathering_free) struct gathering gathering = { request->plan->name };

	TRY(spool_take_runs(spool, &(struct run_sink){ gather, &gathering }, diag));
	ARRAY_FOREACH(run, &gathering.runs) {
		if (request->project)
			run->revision = request->project->revision;
		if (request->sink.take)
			TRY(request->sink.take(request->sink.context, run, diag));
	}
	return spool_take_troubles(spool, diag);
}

/* A worker inherits its folder, streams and variables from the test, and cannot be run a second time. */
static int instruct_workers(const struct run_request *request, const char *spool, struct diag *diag)
{
	struct plan plan = plan_for_part(request->plan);
	int needs_extra = run_needs_extra_execution(&plan, diag);

	TRY(needs_extra);
	plan.costs &= !needs_extra;
	plan.cwd = plan.stdin_path = plan.stdout_path = plan.stderr_path = plan.driver_name = NULL;
	plan.variables.count = plan.keep_env.count = 0;
	plan.repeats = 1;
	plan.full = false; /* only the test itself is measured as a whole too */
	plan.timeout_s = 0;
	plan.root = plan.root ?: request->project ? request->project->root : NULL;

	AUTO_ARRAY string_list command = { 0 };
	string_list_extend(&command, request->command);
	plan.driver = command;
	return spool_write_plan(spool, &plan, diag);
}

static bool may_start_workers(const struct run_request *request)
{
	if (!request->plan->cases || request->plan->rehearsal || request->target)
		return false;

	AUTO(harness_call_close) struct harness_call call;
	harness_call_open(&call, request->plan, request->command);
	return harness_of_workers(&call);
}

static int measure_fitted(const struct run_request *request, struct run_end *end, struct cases_report *report,
			  struct diag *diag)
{
	AUTO_SCRATCH char *spool = NULL;
	AUTO_FREE char *self = NULL;

	if (!may_start_workers(request))
		return cases_measure(request, end, report, diag);
	TRY(file_own_path(&self, diag));
	TRY(file_make_scratch(&spool, diag));
	TRY(instruct_workers(request, spool, diag));

	/* The exact counter's tool knows a worker's wrapper by these first arguments, and lets it go. */
	AUTO_FREE char *line = text_shell_join(WORDS(self, "wrap", "--worker", "--gate", spool, "--"));
	AUTO_FREE char *offer = text_printf(WORKER_VARIABLE "=%s", line);
	struct run_request offering = *request;
	offering.changes = WORDS(offer);
	TRY(cases_measure(&offering, end, report, diag));
	report->has_left_out |= spool_has_left_out(spool);
	report->has_chosen |= spool_has_chosen(spool);
	return pass_runs_on(request, spool, diag);
}

int workers_measure(const struct run_request *request, struct run_end *end, struct cases_report *report,
		    struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct run_request fitted = *request;
	struct plan plan = *request->plan;
	const char *lacking = run_fit_to_counter(&plan, request->target, &arena);

	/* gate speaks for the counter of this machine itself. */
	if (lacking && (request->target || plan.ambient.count == 0))
		diag_set(&report->warning, NULL, "%s", lacking);
	run_fit_to_test(&plan);
	fitted.plan = &plan;
	return measure_fitted(&fitted, end, report, diag);
}

void workers_join(struct run_request *request, struct plan *plan)
{
	request->words = request->command;
	request->command = plan->driver.items;

	/* The test's wrapper has cleaned the variables, and what the test has added since is meant for us. */
	string_list_add(&plan->keep_env, "*");
}
