/* wrap.c: perfward wrap, which gate has a driver put before each test. */
#include "run_options.h"
#include "suite/wrapper.h"
#include "util/cleanup.h"

struct arguments {
	const char *gate;
	struct run_options run;
	struct project_options project;
};

static const struct option_spec options[] = {
	{ "gate", 0, "DIR", "the folder in which gate left its instructions",
	  OPTION_FIELD(struct arguments, gate) },
	{ 0 },
};

static int wrap_main(void *context, const char *const *command, struct diag *diag)
{
	struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };
	AUTO(wrapped_test_free) struct wrapped_test test = { 0 };
	AUTO(run_outcome_free) struct run_outcome outcome = { 0 };

	if (!arguments->gate)
		return diag_fail(diag, -EINVAL, "use 'perfward run' for one command",
				 "wrap is for gate to call");

	/* The project first: it is described by variables that the test is not to see. */
	int result = project_open(&project, &arguments->project, diag);
	if (result >= 0)
		result = project_revision(&project, diag);
	int identified = wrapper_identify(arguments->gate, arguments->run.name, command, &test, diag);
	result = identified < 0 ? identified : result;
	if (test.left_out)
		return 0;

	arguments->run.name = test.name;
	arguments->run.repeats = 1;
	arguments->run.no_store = true;
	if (result >= 0 && test.name)
		result = run_measure(&project, &arguments->run, test.command.items, &outcome, diag);
	if (result >= 0 && outcome.ended)
		result = wrapper_hold(arguments->gate, &outcome.run, diag);
	if (result < 0)
		wrapper_report(arguments->gate, test.name ?: command[0], diag);
	return outcome.ended ? run_conclude(&outcome, 0, diag)
			     : run_become(test.command.items ?: command, diag);
}

const struct verb verb_wrap = {
	.name = "wrap",
	.operands = "-- COMMAND…",
	.summary = "measure one test of a driver (gate calls this)",
	.description = "Like run, but the status is always the command's own: trouble goes to gate.\n",
	.examples = "perfward wrap --gate DIR --name parse -- ./test-parse\n",
	.groups = {
		{ options, 0 },
		{ run_option_specs, offsetof(struct arguments, run) },
		{ commit_option_specs, offsetof(struct arguments, project) },
		{ store_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.least_operands = 1,
	.most_operands = OPERANDS_ANY,
	.takes_command = true,
	.main = wrap_main,
};
