/* run.c: `perfward run`, which measures one command and stores the run with its recipe. Under a gate it also
 * hands the run to that gate. With --check it then judges the run. Whatever goes wrong with git or the store,
 * the command still runs. */
#include "check_options.h"
#include "recording.h"
#include "suite/spool.h"
#include "suite/workers.h"
#include "suite/wrapper.h"
#include "target_options.h"
#include "wrapping.h"

struct arguments {
	struct plan plan;
	struct target_options target;
	bool check;
	struct check_options judging;
	struct project_options project;
};

static const struct option_spec options[] = {
	{ "check", 0, NULL, "then judge this test, and report a failure on stderr",
	  OPTION_FIELD(struct arguments, check) },
	{ 0 },
};

static const struct target_options *target_of(const struct arguments *arguments)
{
	return target_is_elsewhere(&arguments->target) || arguments->target.as_root ? &arguments->target
										    : NULL;
}

struct destinations {
	struct recording *recording;
	const char *spool; /* of the gate above; may be NULL */
	bool is_for_gate_alone;
};

/* The run is stored at once even under a gate, since the script that called us may read the store.
 * The cases of one process come in a row, and share a transaction. */
static int deliver(void *context, const struct run *run, struct diag *diag)
{
	struct destinations *to = context;
	bool is_spooled = to->spool && spool_add_run((void *)to->spool, run, diag) >= 0;
	if (is_spooled && to->is_for_gate_alone)
		return 0;
	TRY(recording_take(to->recording, run, diag));
	return conditions_have(run->machine.conditions, TAG_COMPANY) ? 0
								     : recording_flush(to->recording, diag);
}

static int judge(struct project *project, const struct arguments *arguments,
		 const struct recording *recording, struct diag *diag)
{
	const struct plan *plan = &arguments->plan;
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	const struct check_selection selection = {
		.tests = WORDS(plan->name),
		.env = plan->env,
		.way = plan->way,
		.phase = plan_phase(plan),
		.literal = true,
		.runs = plan->attempt == 0 ? &recording->ids
					   : NULL, /* a retry is pooled with the runs before it */
	};

	TRY(check_judge(project, &arguments->judging, &selection, &judgement, diag));
	int verdict = check_conclude(&judgement, diag);
	if (verdict == EXIT_VERDICT)
		TRY(check_publish(&judgement, &(struct check_outputs){ 0 }, stderr, diag));
	return verdict;
}

static int measure(struct arguments *arguments, struct project *project, const struct config *config,
		   const char *const *command, struct diag *diag)
{
	struct plan *plan = &arguments->plan;
	AUTO_PLAN struct plan recipe = { .folder = project_folder(project) };
	AUTO_RECORDING struct recording recording = { 0 };
	struct destinations to = { &recording, wrapper_join_gate(project, plan, &project->arena) };
	struct run_request request = { plan, command, { deliver, &to }, project, target_of(arguments) };
	struct run_end end = { 0 };

	plan_inherit(&recipe, plan, PLAN_RECIPE);
	config_complete(config, plan);
	if (!to.spool)
		conditions_add(&plan->conditions, &project->arena, TAG_PROJECT,
			       config_project(config, project->root));
	if (arguments->check) {
		request.keeps_pipes = arguments->judging.allow_files.count > 0;
		TRY(check_validate(project, &arguments->judging, NULL, diag));
		if (!request.target)
			TRY(run_serve_windows(plan, &arguments->judging.windows, diag));
	}

	enum name_source source = naming_choose(plan, project, command, &project->arena);
	if (to.spool && wrapper_claim_name(to.spool, plan, source, command, &project->arena, diag) < 0) {
		spool_add_error(to.spool, plan->name, diag);
		request.sink.take = NULL;
	}
	recording = (struct recording){ project, request.target ? NULL : &recipe, plan_phase(plan),
					plan->perf, request.target != NULL };
	/* gate looks at a retry before it stores it. */
	to.is_for_gate_alone = plan_is_unstored(plan) || (plan->attempt > 0 && !arguments->check);

	struct cases_report report = { 0 };
	int result = workers_measure(&request, &end, &report, diag);
	if (result >= 0)
		result = recording_flush(&recording, diag);
	else
		recording_flush(&recording, &(struct diag){ 0 });
	if (*report.warning.cause)
		diag_warn(*report.warning.hint ? report.warning.hint : NULL, "%s", report.warning.cause);
	if (!end.ended)
		return result;
	/* A command that should have failed and did not has no failure of its own to show. */
	if (result >= 0 && arguments->check && recording.ids.keys.count > 0 &&
	    (end.passed || end.status == 0))
		result = judge(project, arguments, &recording, diag);
	return wrapping_conclude(&end, result, diag);
}

/* Having nowhere to store is no reason to keep a test from running. diag says why there is no project. */
static int run_without_project(struct arguments *arguments, const char *const *command, int error,
			       struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct diag homeless = *diag;
	struct run_request request = { &arguments->plan, command, .target = target_of(arguments) };
	struct run_end end = { 0 };

	config_complete(&(struct config){ 0 }, &arguments->plan);
	naming_choose(&arguments->plan, NULL, command, &arena);
	int result = run_measure(&request, &end, diag);
	if (!end.ended)
		return result;
	*diag = homeless;
	return wrapping_conclude(&end, error, diag);
}

static int run_main(void *untyped, const char *const *command, struct diag *diag)
{
	struct arguments *arguments = untyped;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };

	if (naming_is_no_test(&arguments->plan, command))
		return wrapping_become(command, NULL, diag);
	int opened = project_open(&project, &arguments->project, diag);
	if (opened < 0)
		return run_without_project(arguments, command, opened, diag);
	TRY(config_load(&config, &arguments->judging.config, project.root, diag));
	return measure(arguments, &project, &config, command, diag);
}

const struct verb verb_run = {
	.name = "run",
	.operands = "-- COMMAND…",
	.summary = "measure one command and store the result",
	.description = "The command runs as it would without perfward, and its status or fatal signal is\n"
		       "ours. The exceptions: 124 after --timeout; 125 for perfward's own failure; 126\n"
		       "and 127 as in a shell; with --check, 1 if the command passed and a window failed.\n",
	.examples = "perfward run -n parse -- ./parser big.json\n"
		    "perfward run -r 10 -s -e task-clock,page-faults -- gzip -kf data\n"
		    "perfward run --check --window 2% --stat-size size=app -- make app\n"
		    "make CC='perfward run --compile -- cc'\n",
	.groups = {
		{ target_option_specs, offsetof(struct arguments, target) },
		{ options, 0 },
		{ check_option_specs, offsetof(struct arguments, judging) },
		{ project_option_specs, offsetof(struct arguments, project) },
		{ config_option_specs, offsetof(struct arguments, judging.config) },
	},
	.plan_use = PLAN_RUN,
	.plan_offset = offsetof(struct arguments, plan),
	.arguments_size = sizeof(struct arguments),
	.least_operands = 1,
	.takes_command = true,
	.main = run_main,
};
