/* gate.c: `perfward gate`, which puts the other jobs in a row. It measures a suite in the user's checkout,
 * measures the other commit if there is one, judges what it measured, confirms any failure, and reports. */
#include "gate.h"

#include "process/interrupt.h"
#include "sharing.h"

struct arguments {
	struct plan plan;
	const char *against;
	const char *at;
	struct check_options check;
	struct check_outputs outputs;
	struct project_options project;
	struct sharing sharing;
};

#define FIELD(name) OPTION_FIELD(struct arguments, name)

static const struct option_spec options[] = {
	{ "against", 0, "REV", "build and measure REV in a scratch worktree, and judge against it",
	  FIELD(against) },
	{ "at", 0, "REV", "only build and measure REV in a scratch worktree; judge nothing", FIELD(at) },
	{ 0 },
};

static void gate_free(struct gate *gate)
{
	recording_free(&gate->recording);
	checkout_close(&gate->checkout);
}

/* Only the gate's own runs are judged. Where they share an env, or the one way that was asked for, the series
 * of other envs and ways are not missed either. */
static int judge(struct gate *gate, const struct arguments *arguments, struct judgement *judgement,
		 struct diag *diag)
{
	const struct check_selection selection = {
		.tests = gate->plan->tests.items,
		.env = gate->recording.env,
		.way = gate->plan->ways.count == 1 ? gate->recording.way : NULL,
		.measured_only = !suite_is_whole(gate->plan, gate->context.config),
		.runs = &gate->recording.ids,
	};
	judgement_free(judgement);
	TRY(sharing_deepen(&arguments->sharing, gate->project, &arguments->check, &selection, diag));
	return check_judge(gate->project, &arguments->check, &selection, judgement, diag);
}

static int judge_and_confirm(struct gate *gate, const struct arguments *arguments, struct diag *diag)
{
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	AUTO_PLAN struct plan completed = { 0 };
	size_t n_runs = gate->recording.ids.keys.count;

	plan_inherit(&completed, gate->plan, PLAN_ANY);
	config_complete(gate->context.config, NULL, &completed);
	TRY(judge(gate, arguments, &judgement, diag));
	int failed = gate_retry(gate, &judgement, completed.retry, diag);
	TRY(failed);
	if (gate->recording.ids.keys.count > n_runs)
		TRY(judge(gate, arguments, &judgement, diag));
	TRY(check_publish(&judgement, &arguments->outputs, stdout, diag));
	return check_conclude(&judgement, diag) ?: failed;
}

static int gate_main(void *untyped, const char *const *driver, struct diag *diag)
{
	struct arguments *arguments = untyped;
	struct plan *plan = &arguments->plan;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	struct revision other = { 0 };
	AUTO(gate_free)
	struct gate gate = {
		.project = &project,
		.plan = plan,
		.context = { .config = &config,
			     .output = arguments->at ? SUITE_OUTPUT_ON_ERROR : SUITE_OUTPUT_LIVE,
			     .verbose = arguments->outputs.verbose,
			     .spare_stdout = check_prints_document(&arguments->outputs) },
		.recording = { .project = &project, .recipe = plan },
	};

	if (arguments->at && arguments->against)
		return diag_fail(diag, -EINVAL, NULL, "--at and --against cannot be used together");
	TRY(project_open(&project, &arguments->project, diag));
	TRY(config_load(&config, &arguments->check.config, project.root, diag));
	string_list_extend(&plan->driver, driver);
	plan->folder = project_folder(&project);
	TRY(suite_validate(plan, &config, diag));
	if (*driver && config.tests.count > 0)
		diag_warn("without a command, gate runs the file's driver and its tests",
			  "the command takes the place of the [test] sections of %s, which are not run",
			  config.path);

	TRY(project_revision(&project, diag));
	const char *rev = arguments->at ?: arguments->against ?: arguments->check.baseline;
	TRY(sharing_pull(&arguments->sharing, &project, &arguments->check.config, rev, diag));
	if (arguments->at || arguments->against)
		TRY(project_resolve(&project, rev, &other, diag));
	arguments->check.baseline = other.commit ?: arguments->check.baseline;
	if (!arguments->at)
		TRY(check_validate(&project, &arguments->check, &arguments->outputs, diag));

	TRY(checkout_open(&gate.checkout, &project, arguments->at ? &other : NULL, diag));
	int failed = recording_measure(&gate.recording, &gate.checkout, plan, gate.context, diag);
	TRY(failed);
	if (arguments->at)
		return sharing_push(&arguments->sharing, &project, failed, diag);
	if (arguments->against && !failed)
		TRY(gate_measure_against(&gate, &other, diag));

	int verdict = judge_and_confirm(&gate, arguments, diag);
	TRY(interrupt_check(diag));
	if (failed && verdict < 0)
		diag_print(diag);
	if (failed)
		diag_warn(NULL, "the gate fails because a test did");
	return sharing_push(&arguments->sharing, &project, failed ? EXIT_VERDICT : verdict, diag);
}

const struct verb verb_gate = {
	.name = "gate",
	.operands = "[-- DRIVER…]",
	.summary = "run a test suite with every test measured, then check",
	.description = "Wraps the tests of meson test, ctest, automake's make check and cargo test.\n"
		       "Under any other command it collects the 'perfward run' calls made inside. With\n"
		       "no command it runs the driver and the tests of perfward.ini.\n"
		       "\n"
		       "Exits with 0 for a pass, 1 when a test or a verdict fails, and 125 when it\n"
		       "cannot judge, as when no test was measured or --pull failed.\n",
	.examples = "perfward gate -- meson test -C build\n"
		    "perfward gate --against origin/main -- cargo test --release\n"
		    "perfward gate -j 4 --shard 2/8 --retry 2 --pull --push\n",
	.groups = {
		{ options, 0 },
		{ check_option_specs, offsetof(struct arguments, check) },
		{ pull_option_specs, offsetof(struct arguments, sharing) },
		{ push_option_specs, offsetof(struct arguments, sharing) },
		{ ghc_option_specs, offsetof(struct arguments, sharing.to) },
		{ output_option_specs, offsetof(struct arguments, outputs) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
		{ project_option_specs, offsetof(struct arguments, project) },
	},
	.plan_use = PLAN_GATE,
	.plan_offset = offsetof(struct arguments, plan),
	.arguments_size = sizeof(struct arguments),
	.takes_command = true,
	.defers_interrupts = true,
	.main = gate_main,
};
