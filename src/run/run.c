/* run.c: the course of one run. It repeats the command as the plan says, gathers each repeat's counts and
 * statistics into readings, and hands the finished run to the sink and to any files that were asked for. */
#include "run/run.h"

#include "model/conditions.h"
#include "run/repeat.h"
#include "run/terms.h"
#include "util/clock.h"
#include "util/text.h"

static void describe_run(struct job *job)
{
	const struct plan *plan = job->plan;
	AUTO_FREE char *line = text_shell_join(job->request->command);

	job->run = (struct run){
		.id = run_new_id(),
		.env = plan->env,
		.test = plan->name,
		.way = plan->way,
		.time_ms = clock_unix_ms(),
		.command = arena_strdup(&job->arena, line),
		.attempt = plan->attempt,
	};
}

static int gather(struct job *job, struct repeat *repeat, struct diag *diag)
{
	struct run *run = &job->run;

	run->status = job->end->status;
	run->failed = !job->end->passed;
	run->counter = job->kind->name;
	if (repeat->version && !run->machine.conditions)
		run->machine.conditions = arena_strdup(&job->arena, repeat->version);
	if (repeat->file && job->plan->keep_csv)
		string_list_add(&job->perf_files, arena_strdup(&job->arena, repeat->file));
	job_note_costs(job, repeat);
	job->attributed_case = repeat->cases.has_begun ? 0 : ATTRIBUTION_WHOLE;

	/* A test that fails has its own message, and ours would only be consequences of it. */
	job->readings.quiet =
		(run->failed && !job->kind->slows) || repeat->end.exec_error || repeat->end.timed_out;
	if (job_has_own_counts(job, repeat))
		TRY(repeat_add_readings(job, repeat, diag));
	job_keep_cases(job, repeat);
	if (!run->failed)
		return job_collect_statistics(job, diag);
	job->readings.quiet = true;
	return job_add_unmeasured_statistics(job, diag);
}

/* Returns 1 if another repeat should follow. */
static int take_repeat(struct job *job, struct diag *diag)
{
	AUTO(repeat_free) struct repeat repeat = { 0 };
	struct run_end *end = job->end;
	bool is_last = job->n_finished + 1 >= job->plan->repeats;

	repeat.counts = arena_alloc(&repeat.arena, job->n_counts, sizeof(*repeat.counts));
	TRY(job->on_target ? on_target_measure(job, &repeat, diag)
			   : repeat_measure(job, is_last, &repeat, diag));
	job_explain_groups(job, repeat.counts);

	/* The repeat that was interrupted is not a whole one, even if the command made light of it. */
	bool interrupted = relay_drain(&job->relay) || (end->signal == SIGINT && !end->passed);
	if (!interrupted || job->n_finished == 0)
		job_defer(job, gather(job, &repeat, diag), diag);
	if (!end->passed)
		return 0;

	job->n_finished += !interrupted;
	if (!is_last && relay_drain(&job->relay)) {
		job_note_interrupt(job);
		job->run.failed = job->n_finished == 0;
		return 0;
	}
	return !is_last;
}

static int take_repeats(struct job *job, struct diag *diag)
{
	const struct run_sink *sink = &job->request->sink;
	int result;

	while ((result = take_repeat(job, diag)) > 0)
		continue;
	if (!job->end->ended)
		return result;
	job_defer(job, result, diag);
	job_defer(job, job_finish_costs(job, diag), diag);

	relay_close(&job->relay);
	readings_finish(&job->readings, &job->run);
	if (job->on_target) {
		on_target_describe(job->on_target, &job->run.machine, &job->arena);
	} else {
		machine_describe(&job->run.machine, &job->arena);
		job_describe_conditions(job);
		job_describe_costs(job);
		job->run.machine.conditions = conditions_with(
			job->run.machine.conditions, TAG_ATTRIBUTION,
			terms_of_execution(job->attribution, job->attributed_case, 1, &job->arena),
			&job->arena);
	}

	/* Each destination is tried, whatever became of the others. */
	if (sink->take && !job->lacks_revision)
		job_defer(job, job_give_runs(job, diag), diag);
	job_write_outputs(job);
	if (job->late_error < 0)
		*diag = job->late_diag;
	return job->late_error;
}

int run_measure(const struct run_request *request, struct run_end *end, struct diag *diag)
{
	const struct plan *plan = request->plan;
	TRY(name_check("env", plan->env, diag));
	TRY(name_check("test", plan->name, diag));
	TRY(name_check("way", plan->way, diag));

	/* A rehearsal must go as the real run does, and what calls us may read the file of -o. */
	AUTO_PLAN struct plan uncounted = { 0 };
	if (plan->rehearsal)
		uncounted = (struct plan){ .timeout_s = plan->timeout_s,
					   .output = plan->output,
					   .append = plan->append };
	if (plan_is_uncounted(plan)) {
		plan_inherit(&uncounted, plan, PLAN_UNCOUNTED | (plan->rehearsal ? PLAN_DESCRIBES : 0));
		plan = &uncounted;
	}
	struct plan attributed = *plan;
	if (plan->attribution) {
		attributed.repeats = 1;
		attributed.keep_csv = NULL;
		plan = &attributed;
	}
	AUTO(job_close) struct job job;
	TRY(job_open(&job, request, plan, end, diag));
	describe_run(&job);
	if (plan->rehearsal)
		job_defer(&job, job_write_script(&job, diag), diag);

	struct last_act before = memory_set_last_act((struct last_act){ job_pass_on_failure, &job });
	int result = take_repeats(&job, diag);
	memory_set_last_act(before);
	return result;
}
