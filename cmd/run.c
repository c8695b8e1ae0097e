/* run.c: perfward run. */
#include "check_options.h"
#include "config_options.h"
#include "run/windows.h"
#include "run_options.h"
#include "target_options.h"
#include "util/cleanup.h"

struct run_arguments {
	struct run_options run;
	bool check;
	struct check_options judging;
	struct project_options project;
	struct config_options config;
};

static const struct option_spec options[] = {
	{ "check", 0, NULL, "then judge this test, and report a failure on stderr",
	  OPTION_FIELD(struct run_arguments, check) },
	{ 0 },
};

static int judge(struct project *project, const struct run_arguments *arguments, const struct run *run,
		 struct diag *diag)
{
	AUTO(judgement_free) struct judgement judgement = { 0 };
	const struct check_selection selection = {
		.tests = WORDS(run->test),
		.env = run->env,
		.way = run->way,
		.phase = arguments->run.compile ? PHASE_COMPILE : PHASE_RUN,
		.literal = true,
	};

	TRY(check_judge(project, &arguments->judging, &selection, &judgement, diag));
	int verdict = check_conclude(&judgement, diag);
	if (verdict == EXIT_VERDICT)
		TRY(check_publish(&judgement, &(struct check_outputs){ 0 }, stderr, diag));
	return verdict;
}

static int run_main(void *untyped, const char *const *command, struct diag *diag)
{
	struct run_arguments *arguments = untyped;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO(run_outcome_free) struct run_outcome outcome = { 0 };
	struct diag homeless;

	if (run_is_no_test(&arguments->run, command))
		return run_become(command, diag);

	/* Having nowhere to store is no reason to keep a test from running. */
	int opened = project_open(&project, &arguments->project, &homeless);
	if (opened >= 0) {
		TRY(config_load(&config, &arguments->config, project.root, diag));
		run_apply_settings(&arguments->run, &config.settings);
		if (arguments->check) {
			arguments->run.keeps_pipes = arguments->judging.allow_files.count > 0;
			TRY(check_validate(&project, &arguments->judging, NULL, diag));
			TRY(run_serve_windows(&arguments->run, &arguments->judging.windows, diag));
		}
	}

	int result = run_measure(opened >= 0 ? &project : NULL, &arguments->run, command, &outcome, diag);
	if (!outcome.ended)
		return result;
	if (opened < 0) {
		*diag = homeless;
		result = opened;
	}
	/* A command that should have failed and did not has no failure of its own to show. */
	if (result >= 0 && arguments->check && (outcome.passed || outcome.status == 0))
		result = judge(&project, arguments, &outcome.run, diag);
	return run_conclude(&outcome, result, diag);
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
		{ run_option_specs, offsetof(struct run_arguments, run) },
		{ target_option_specs, offsetof(struct run_arguments, run.target) },
		{ options, 0 },
		{ check_option_specs, offsetof(struct run_arguments, judging) },
		{ store_option_specs, offsetof(struct run_arguments, project) },
		{ commit_option_specs, offsetof(struct run_arguments, project) },
		{ config_option_specs, offsetof(struct run_arguments, config) },
	},
	.arguments_size = sizeof(struct run_arguments),
	.least_operands = 1,
	.most_operands = OPERANDS_ANY,
	.takes_command = true,
	.main = run_main,
};
