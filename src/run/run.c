/* run.c: the repeats of a run, and what becomes of them. */
#include "run/run.h"

#include "model/series.h"
#include "run/extras.h"
#include "run/launcher.h"
#include "run/machine.h"
#include "run/naming.h"
#include "run/outputs.h"
#include "run/remote.h"
#include "store/store.h"
#include "util/clock.h"
#include "util/text.h"

/* What the repeats have given so far. */
struct harvest {
	int finished; /* repeats that ended as expected */
	struct tally tally;
	string_list perf_files;
};

static void harvest_free(struct harvest *harvest)
{
	tally_free(&harvest->tally);
	array_free(&harvest->perf_files);
}

static int describe_run(const struct project *project, const struct run_options *options,
			const char *const *command, struct run_outcome *outcome, struct diag *diag)
{
	AUTO_FREE char *line = text_shell_join(command);
	struct run *run = &outcome->run;

	*run = (struct run){
		.id = run_new_id(),
		.env = options->env ?: DEFAULT_ENV,
		.test = naming_choose(project, options, command, &outcome->arena),
		.way = options->way ?: DEFAULT_WAY,
		.time_ms = clock_unix_ms(),
		.command = line ? arena_strdup(&outcome->arena, line) : NULL,
		.attempt = options->attempt,
	};
	TRY(name_check("env", run->env, diag));
	TRY(name_check("test", run->test, diag));
	return name_check("way", run->way, diag);
}

static void note_end(const struct job *job, const struct launch_end *end, struct run_outcome *outcome)
{
	const char *program = job->argv.items[0];

	outcome->ended = true;
	outcome->status = end->status;
	outcome->signal = end->signal;
	if (end->exec_error) {
		struct diag diag;
		outcome->status = exec_explain(program, end->exec_error, &diag);
		diag_print(&diag);
	} else if (end->timed_out) {
		outcome->status = RUN_TIMED_OUT;
		outcome->signal = 0;
		diag_warn(NULL, "'%s' timed out after %g s, and was ended with all that it started", program,
			  job->options->timeout_s);
	}
	outcome->passed = !end->exec_error && !end->timed_out && outcome->status == job->options->expect_exit;
}

static int gather(struct job *job, const struct repeat *repeat, struct harvest *harvest,
		  struct run_outcome *outcome, struct diag *diag)
{
	struct run *run = &outcome->run;

	run->status = outcome->status;
	run->failed = !outcome->passed;
	run->counter = job->kind->name;
	if (repeat->version && !run->machine.tools)
		run->machine.tools = arena_strdup(&outcome->arena, repeat->version);
	if (repeat->file && job->options->keep_csv) {
		const char *file = arena_strdup(&job->arena, repeat->file);
		string_list_add(&harvest->perf_files, file);
	}

	/* A test that fails has its own message, and ours would only be consequences of it. */
	harvest->tally.quiet = run->failed && !job->kind->slows;
	harvest->tally.quiet |= repeat->end.exec_error || repeat->end.timed_out;
	TRY(repeat_tally(job, repeat, &harvest->tally, diag));
	if (!run->failed)
		return extras_collect(job, &harvest->tally, diag);
	harvest->tally.quiet = true;
	return extras_add_unmeasured(job, &harvest->tally, diag);
}

/* Returns 1 if another repeat should follow. */
static int take_repeat(struct job *job, struct harvest *harvest, struct run_outcome *outcome,
		       struct diag *diag)
{
	AUTO(repeat_free) struct repeat repeat = { 0 };
	bool is_last = harvest->finished + 1 >= job->options->repeats;

	TRY(job->remote ? remote_measure(job, &repeat, diag) : repeat_measure(job, is_last, &repeat, diag));
	note_end(job, &repeat.end, outcome);

	/* The repeat that was interrupted is not a whole one, even if the command made light of it. */
	bool interrupted = relay_drain(&job->relay) || (outcome->signal == SIGINT && !outcome->passed);
	if (!interrupted || harvest->finished == 0)
		job_defer(job, gather(job, &repeat, harvest, outcome, diag), diag);
	if (!outcome->passed)
		return 0;

	harvest->finished += !interrupted;
	if (!is_last && relay_drain(&job->relay)) {
		outcome->passed = false;
		outcome->signal = job->relay.interrupt;
		outcome->status = 128 + outcome->signal;
		outcome->run.failed = harvest->finished == 0;
		return 0;
	}
	return !is_last;
}

static int store_run(const struct job *job, struct run_outcome *outcome, struct diag *diag)
{
	AUTO_STORE struct store *store = NULL;
	struct run *run = &outcome->run;

	run->revision = job->project->revision;
	if (job->remote)
		remote_describe(job->remote, &run->machine, &outcome->arena);
	else
		machine_describe(&run->machine, &outcome->arena);
	if (job->options->no_store)
		return 0;
	TRY(store_open(job->project->store_path, STORE_WRITE, &store, diag));
	if (job->kind == &counter_perf && !job->remote && !run->machine.tools)
		run->machine.tools = machine_perf_version(job->options->perf, store, &outcome->arena);
	return store_add(store, run, STORE_AS_NEWEST, diag);
}

/* Each destination is tried, whatever became of the others. */
static void deliver(struct job *job, const struct harvest *harvest, struct run_outcome *outcome)
{
	const struct run_options *options = job->options;
	const struct run *run = &outcome->run;
	struct diag diag;

	if (job->project)
		job_defer(job, store_run(job, outcome, &diag), &diag);
	if (options->keep_csv)
		job_defer(job, outputs_keep_csv(options, run->test, &harvest->perf_files, &diag), &diag);
	if (run->failed)
		return;
	if (options->output || options->append)
		job_defer(job, outputs_save(options, job->argv.items[0], run, &diag), &diag);
	if (options->summary)
		outputs_summarise(run, stderr);
}

int run_measure(struct project *project, const struct run_options *options, const char *const *command,
		struct run_outcome *outcome, struct diag *diag)
{
	AUTO(harvest_free)
	struct harvest harvest = { .tally.phase = options->compile ? PHASE_COMPILE : PHASE_RUN };

	TRY(describe_run(project, options, command, outcome, diag));
	struct run_options applied = *options;
	AUTO_ARRAY string_list argv = { 0 };
	TRY(launcher_apply(&outcome->run, command, &applied, &argv, &outcome->arena, diag));
	AUTO(job_close) struct job job;
	TRY(job_open(&job, project, &applied, argv.items, diag));

	int result;
	while ((result = take_repeat(&job, &harvest, outcome, diag)) > 0)
		continue;
	if (!outcome->ended)
		return result;
	job_defer(&job, result, diag);

	relay_close(&job.relay);
	tally_finish(&harvest.tally, &outcome->arena, &outcome->run);
	deliver(&job, &harvest, outcome);
	if (job.late_error < 0)
		*diag = job.late_diag;
	return job.late_error;
}

void run_outcome_free(struct run_outcome *outcome)
{
	arena_free(&outcome->arena);
}
