/* job.c: opening and closing the state of one run. Once the command may have started, a failure of perfward's
 * own is only noted here, because the command must run to its end and its own failure comes first. */
#include "run/job.h"

#include <fcntl.h>

#include "counter/encoding.h"
#include "run/repeat.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/text.h"

enum {
	DEFAULT_TIMEOUT_SCALE = 10
};

static int list_events(const struct plan *plan, struct event_list *events, struct counter_request *ret,
		       struct diag *diag)
{
	*ret = (struct counter_request){
		.events = events,
		.regions = plan->region,
		.cases = plan->cases,
		.attribution = plan->attribution,
		.perf = plan->perf,
		.started_ns = plan->started_ns ? strtoll(plan->started_ns, NULL, 10)
					       : clock_read_ns(CLOCK_REALTIME),
		.prefers_perf = plan->keep_csv || plan->perf || plan->ghc_events,
	};
	TRY(steady_parts_of(plan, &ret->steady, diag));
	ARRAY_FOREACH(list, &plan->events)
		TRY(event_list_add(events, *list, false, diag));
	run_costs_take_request(plan->costs, events, ret);
	if (plan->attribution)
		event_list_free(events);
	if (events->events.count == 0)
		TRY(event_list_add(events, EVENTS_DEFAULT, true, diag));
	return plan->ghc_events ? event_list_add(events, EVENTS_OF_GHC_PERF, true, diag) : 0;
}

/* Only the exact counter can attribute what it counts. */
static const char *counter_of_plan(const struct plan *plan)
{
	return plan->attribution ? counter_exact.name : plan->counter;
}

int run_choose_counter(const struct plan *plan, const struct counter_kind **ret, struct diag *diag)
{
	AUTO_EVENTS struct event_list events = { 0 };
	struct counter_request request;
	TRY(list_events(plan, &events, &request, diag));
	return counter_choose(counter_of_plan(plan), &request, ret, diag);
}

double run_valgrind_scale(const struct plan *plan)
{
	return plan->timeout_scale > 0 ? plan->timeout_scale : DEFAULT_TIMEOUT_SCALE;
}

int run_needs_extra_execution(const struct plan *plan, struct diag *diag)
{
	AUTO_EVENTS struct event_list events = { 0 };
	struct counter_request request;
	const struct counter_kind *kind;

	TRY(list_events(plan, &events, &request, diag));
	TRY(counter_choose(counter_of_plan(plan), &request, &kind, diag));
	return !plan_is_uncounted(plan) && counter_lacks_costs(kind, &request);
}

static int choose_counter(struct job *job, struct diag *diag)
{
	struct perf_event_attr attr;

	if (plan_is_uncounted(job->plan) || job->request->is_plain)
		job->kind = &counter_none;
	else
		TRY(counter_choose(counter_of_plan(job->plan), &job->counting, &job->kind, diag));
	if (!job->kind->metrics)
		return 0;

	/* A counter with metrics of its own ignores the events, so a misspelt one would go unnoticed. */
	ARRAY_FOREACH(event, &job->events.events)
		if (!counter_covers_event(job->kind, event->name) && !encoding_parse(event->name, &attr))
			return diag_fail(diag, -EINVAL, PERF_LIST_HINT,
					 "event '%s' does not exist, or takes the perf counter", event->name);
	for (job->n_counts = 0; job->kind->metrics[job->n_counts].name;)
		job->n_counts++;
	return 0;
}

int job_open(struct job *job, const struct run_request *request, const struct plan *plan, struct run_end *end,
	     struct diag *diag)
{
	*job = (struct job){
		.request = request,
		.plan = plan,
		.end = end,
		.readings.phase = plan_phase(plan),
		.pairs_fd = -1,
		.rts_fd = -1,
		.cwd_fd = -1,
		.streams = { -1, -1, -1 },
		.is_fed_by_pipe = full_is_fed_by_pipe(plan),
		.relay.fd = -1,
	};
	/* First of all, for the lowest numbers: a POSIX shell can name only the descriptors up to 9. */
	if (plan->region || plan->cases)
		TRY(region_channel_open(&job->channel, diag));
	if (request->project && project_revision_start(request->project, diag) < 0) {
		job_defer(job, -EIO, diag);
		job->lacks_revision = true;
	}

	TRY(list_events(plan, &job->events, &job->counting, diag));
	job->counting.control_fd = job->channel.control[0];
	job->counting.ack_fd = job->channel.ack[0];
	job->n_counts = job->events.events.count;
	if (request->target)
		return on_target_open(job, diag);
	TRY(choose_counter(job, diag));
	if (plan->cwd) {
		job->cwd_fd = open(plan->cwd, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (job->cwd_fd < 0 || faccessat(job->cwd_fd, ".", X_OK, 0) < 0)
			return diag_errno(diag, NULL, "--cwd: cannot enter '%s'", plan->cwd);
	}
	TRY(job_prepare_statistics(job, diag));
	job_prepare_costs(job);
	return job_build_command(job, diag);
}

void job_close(struct job *job)
{
	on_target_close(job->on_target);
	repeat_retire(job);
	relay_close(&job->relay);
	region_channel_close(&job->channel);
	closep(&job->pairs_fd);
	closep(&job->rts_fd);
	closep(&job->cwd_fd);
	event_list_free(&job->events);
	array_free(&job->uncountable);
	readings_free(&job->readings);
	run_cases_free(&job->cases);
	run_costs_free(&job->costs);
	array_free(&job->perf_files);
	keyset_free(&job->files);
	array_free(&job->argv);
	array_free(&job->envp);
	arena_free(&job->arena);
}

void job_defer(struct job *job, int result, const struct diag *diag)
{
	if (result >= 0 || job->late_error < 0)
		return;
	job->late_error = result;
	job->late_diag = *diag;
}

void job_settle_revision(struct job *job)
{
	struct project *project = job->request->project;
	struct diag diag;

	if (!project || job->lacks_revision)
		return;
	int result = project_revision(project, &diag);
	job_defer(job, result, &diag);
	job->lacks_revision = result < 0;
	job->run.revision = project->revision;
}

void job_note_end(struct job *job, const struct launch_end *end)
{
	const char *program = job->argv.items[0];
	struct run_end *ours = job->end;

	*ours = (struct run_end){ .ended = true, .status = end->status, .signal = end->signal };
	if (end->exec_error) {
		struct diag diag;
		ours->status = exec_explain(program, end->exec_error, &diag);
		diag_print(&diag);
	} else if (end->timed_out) {
		ours->status = RUN_TIMED_OUT;
		ours->signal = 0;
		diag_warn(NULL, "'%s' timed out after %g s, and was ended with all that it started", program,
			  job->plan->timeout_s);
	} else {
		ours->passed = ours->status == job->plan->expect_exit;
	}
}

void job_note_interrupt(struct job *job)
{
	job->end->passed = false;
	job->end->signal = job->relay.interrupt;
	job->end->status = 128 + job->relay.interrupt;
}

int job_capture(struct job *job, const char *line, struct capture *capture, struct diag *diag)
{
	const struct spawn spawn = { .argv = WORDS("/bin/sh", "-c", line), .cwd = job->plan->cwd };

	TRY(capture_start(capture, &spawn, NULL, 0, diag));
	relay_await(&job->relay, capture->pid);
	TRY(capture_finish(capture, diag));
	if (capture->status != 0)
		return diag_fail(diag, -EIO, NULL, "'%s' ended with status %d%s%.200s", line, capture->status,
				 *capture->err ? ": " : "", capture->err);
	return 0;
}

void job_pass_on_failure(void *job)
{
	const struct run_end *end = ((struct job *)job)->end;
	if (!end->passed && end->signal)
		relay_raise(end->signal);
	if (!end->passed && end->status)
		_exit(end->status);
}
