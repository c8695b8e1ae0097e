/* time.c: `perfward time`, which times two commands in pairs and judges the result. The two sides are labels
 * in a store of its own that lasts as long as the call, so it judges exactly as compare does. */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "check_options.h"
#include "judge/policy.h"
#include "process/interrupt.h"
#include "recording.h"
#include "timing/timing.h"
#include "util/file.h"
#include "util/text.h"

#define INPUT_MAX_BYTES ((size_t)1 << 30)

enum {
	INPUT_PATIENCE_MS = 2000
};

static const char *const labels[N_TIMED_SIDES] = { "before", "after" };

struct arguments {
	const char *lines[N_TIMED_SIDES];
	bool instructions;
	struct plan plan;
	struct check_options check;
	struct check_outputs outputs;
};

#define FIELD(name) OPTION_FIELD(struct arguments, name)

static const struct option_spec options[] = {
	{ "before", 0, "COMMAND", "the shell command to compare with", FIELD(lines[SIDE_BEFORE]) },
	{ "after", 0, "COMMAND", "and the one to judge", FIELD(lines[SIDE_AFTER]) },
	{ "instructions", 0, NULL, "also count the instructions of each, in one more run",
	  FIELD(instructions) },
	{ 0 },
};

/* Reads what can be read only once; *ret stays NULL if there is no such input. A pipe on which nothing
 * arrives was most likely just inherited. */
static int read_input(const char *path, char **ret, size_t *ret_size, struct diag *diag)
{
	struct stat status;
	if (path)
		return stat(path, &status) == 0 && S_ISREG(status.st_mode)
			       ? 0
			       : file_read(path, INPUT_MAX_BYTES, ret, ret_size, diag);
	if (fstat(STDIN_FILENO, &status) < 0 || S_ISCHR(status.st_mode))
		return 0;
	if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, INPUT_PATIENCE_MS) > 0)
		return file_read_fd(STDIN_FILENO, "standard input", INPUT_MAX_BYTES, ret, ret_size, diag);
	diag_warn("to wait for it, give --stdin /dev/stdin",
		  "nothing has arrived on standard input, so the commands get none");
	return 0;
}

/* Makes the scratch folder, with the store and with the input that every run is to get. Reading that input
 * may wait for ever, so Ctrl-C is put off only after it. */
static int make_scratch(struct project *project, struct plan *plan, char **ret_path, struct diag *diag)
{
	AUTO_OUTPUT struct output output = { 0 };
	AUTO_FREE char *input = NULL;
	size_t size = 0;

	TRY(read_input(plan->stdin_path, &input, &size, diag));
	interrupt_defer();
	TRY(file_make_scratch(ret_path, diag));
	project->store_path = arena_printf(&project->arena, "%s/store.db", *ret_path);
	if (!input)
		return 0;

	plan->stdin_path = arena_printf(&project->arena, "%s/input", *ret_path);
	TRY(output_open(&output, plan->stdin_path, diag));
	fwrite(input, 1, size, output.stream);
	return output_commit(&output, diag);
}

static int count_instructions(struct project *project, const struct arguments *arguments, const char *line,
			      struct diag *diag)
{
	AUTO_CHECKOUT struct checkout checkout = { 0 };
	AUTO_RECORDING struct recording recording = { .project = project };
	AUTO_PLAN struct plan plan = { .counter = text_getenv("PERFWARD_COUNTER") };
	const struct suite_context context = { &(struct config){ 0 }, .output = SUITE_OUTPUT_ON_FAILURE };

	plan_inherit(&plan, &arguments->plan, PLAN_ANY);
	string_list_add(&plan.events, "instructions:u");
	TRY(spawn_add_command(line, NULL, &project->arena, &plan.driver, diag));
	TRY(checkout_open(&checkout, project, NULL, diag));
	return recording_measure(&recording, &checkout, &plan, context, diag);
}

static int measure(struct project *project, const struct arguments *arguments, struct diag *diag)
{
	const struct plan *plan = &arguments->plan;
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_RECORDING struct recording recording = { .project = project };
	const struct timing_request request = {
		plan, plan->budget_s, &policy.windows, labels[SIDE_BEFORE], { recording_take, &recording }
	};
	int output = check_prints_document(&arguments->outputs) ? STDERR_FILENO : STDOUT_FILENO;

	TRY(policy_load(&policy, &arguments->check, project->root, diag));
	TRY(timing_commands(&request, arguments->lines, &(struct revision){ labels[SIDE_AFTER] }, output,
			    diag));

	/* A label exists only once it has a run. */
	const struct run empty = {
		run_new_id(), { labels[SIDE_BEFORE] }, plan->env, plan->name, DEFAULT_WAY
	};
	TRY(recording_take(&recording, &empty, diag));
	TRY(recording_flush(&recording, diag));

	for (enum side side = 0; arguments->instructions && side < N_TIMED_SIDES; side++) {
		project->revision.commit = labels[side];
		TRY(count_instructions(project, arguments, arguments->lines[side], diag));
	}
	return 0;
}

static int time_main(void *untyped, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = untyped;
	struct plan *plan = &arguments->plan;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_SCRATCH char *scratch = NULL;
	AUTO_JUDGEMENT struct judgement judgement = { 0 };

	(void)operands;
	if (!arguments->lines[SIDE_BEFORE] || !arguments->lines[SIDE_AFTER])
		return diag_fail(diag, -EINVAL, "write it as --before './old input' --after './new input'",
				 "time needs both --before and --after");
	plan->name = plan->name ?: "time";
	plan->env = DEFAULT_ENV;
	TRY(name_check("test", plan->name, diag));

	TRY(project_open(&project, &(struct project_options){ 0 }, diag));
	project.git = NULL;
	project.revision.commit = labels[SIDE_AFTER];
	TRY(check_validate(&project, &arguments->check, &arguments->outputs, diag));
	TRY(check_hold_allow_files(&arguments->check, &project.arena, diag));

	TRY(make_scratch(&project, plan, &scratch, diag));
	TRY(measure(&project, arguments, diag));
	TRY(compare_judge(
		&project, &(struct compare_sides){ labels[SIDE_BEFORE], labels[SIDE_AFTER], "commit" },
		&arguments->check, &(struct check_selection){ .env = plan->env }, &judgement, diag));
	TRY(check_publish(&judgement, &arguments->outputs, stdout, diag));
	return check_conclude(&judgement, diag);
}

const struct verb verb_time = {
	.name = "time",
	.summary = "tell whether one command is slower than another",
	.description = "Times the two commands in pairs until the answer is clear, and judges their CPU\n"
		       "time and wall time. Each run gets the same input, and the output is shown once.\n"
		       "Where they can, the two run at the same moment on one core; if that could do\n"
		       "harm, give --in-turns. Nothing is stored.\n"
		       "\n"
		       "Exits with 0 for a pass, 1 when a verdict or the command after fails, and 125\n"
		       "when it cannot judge, as when the command before fails.\n",
	.examples = "perfward time --before 'old/app in.json' --after 'new/app in.json'\n"
		    "perfward time --before 'gzip -6' --after 'gzip -7' --window +1% <data\n"
		    "perfward time --before old/app --after new/app --budget 120 --strict\n",
	.groups = {
		{ options, 0 },
		{ verdict_option_specs, offsetof(struct arguments, check) },
		{ output_option_specs, offsetof(struct arguments, outputs) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
	},
	.plan_use = PLAN_TIME,
	.plan_offset = offsetof(struct arguments, plan),
	.arguments_size = sizeof(struct arguments),
	.main = time_main,
};
