/* doctor.c: the options and help of perfward doctor. The problems that it finds are its result, so it exits
 * with 0 whatever they are. */
#include "doctor/doctor.h"

#include "counter/counter.h"
#include "process/interrupt.h"
#include "util/cleanup.h"
#include "verb.h"

struct arguments {
	const char *format;
	bool quick;
	struct command_options command;
	struct project_options project;
};

static const struct option_spec options[] = {
	{ "format", 0, "FORMAT", "the form of the report", OPTION_FIELD(struct arguments, format),
	  .choices = "text|json" },
	{ "quick", 0, NULL, "do not try the counters out", OPTION_FIELD(struct arguments, quick) },
	{ "repeat", 'r', "N", "run the command N times (10)", OPTION_FIELD(struct arguments, command.runs),
	  .least = 2, .most = 1000 },
	{ "counter", 0, "COUNTER", "what counts the command (auto)",
	  OPTION_FIELD(struct arguments, command.counter), .env = "PERFWARD_COUNTER",
	  .choices = COUNTER_CHOICES },
	{ "costs", 0, NULL, "also judge its system calls, copied bytes and use of the heap",
	  OPTION_FIELD(struct arguments, command.costs), .env = "PERFWARD_COSTS" },
	{ "stdin", 0, "FILE", "the command's input", OPTION_FIELD(struct arguments, command.stdin_path) },
	{ "expect-exit", 0, "N", "the status that the command should end with (0)",
	  OPTION_FIELD(struct arguments, command.expect_exit), .most = 255 },
	{ 0 },
};

static int doctor_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };
	AUTO(diagnosis_free) struct diagnosis diagnosis = { 0 };

	arguments->command.command = operands;
	if (!*operands) {
		TRY(project_open(&project, &arguments->project, diag));
		doctor_examine(&diagnosis, &project);
	}
	interrupt_defer();
	int result = *operands ? doctor_examine_command(&diagnosis, &arguments->command, diag)
			       : doctor_examine_counters(&diagnosis, !arguments->quick, diag);
	interrupt_resume();
	TRY(result);
	doctor_write(&diagnosis, arguments->format, stdout);
	return 0;
}

const struct verb verb_doctor = {
	.name = "doctor",
	.operands = "[-- COMMAND…]",
	.summary = "say what this machine can count, or whether a command is steady",
	.description = "Looks at the PMU, your rights, the container, the tools, the store and the clone,\n"
		       "and gives the remedy for each problem. Then it measures each counter's noise and\n"
		       "overhead, which takes a few seconds. It changes nothing, and exits with 0.\n"
		       "\n"
		       "Given a command, it runs that several times instead, and says whether its count\n"
		       "of instructions, and with --costs each cost, stays inside its default window.\n"
		       "If not, it gives the likely cause, and tries whether --steady cures it. A command\n"
		       "that fails gives 125.\n",
	.examples = "perfward doctor\n"
		    "perfward doctor --quick --format json\n"
		    "perfward doctor -- lua tests/sort.lua\n",
	.groups = {
		{ options, 0 },
		{ store_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.takes_command = true,
	.main = doctor_main,
};
