/* doctor.c: the options and help of perfward doctor. The problems that it finds are its result, so it exits
 * with 0 whatever they are. */
#include "doctor/doctor.h"
#include "process/interrupt.h"
#include "util/cleanup.h"
#include "verb.h"

struct arguments {
	const char *format;
	bool quick;
	struct project_options project;
};

static const struct option_spec options[] = {
	{ "format", 0, "FORMAT", "the form of the report", OPTION_FIELD(struct arguments, format),
	  .choices = "text|json" },
	{ "quick", 0, NULL, "do not try the counters out", OPTION_FIELD(struct arguments, quick) },
	{ 0 },
};

static int doctor_main(void *context, const char *const *operands, struct diag *diag)
{
	const struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };
	AUTO(diagnosis_free) struct diagnosis diagnosis = { 0 };
	(void)operands;

	TRY(project_open(&project, &arguments->project, diag));
	doctor_examine(&diagnosis, &project);
	interrupt_defer();
	int result = doctor_examine_counters(&diagnosis, !arguments->quick, diag);
	interrupt_resume();
	TRY(result);
	doctor_write(&diagnosis, arguments->format, stdout);
	return 0;
}

const struct verb verb_doctor = {
	.name = "doctor",
	.summary = "say what this machine can count, and why not more",
	.description = "Looks at the PMU, your rights, the container, the tools, the store and the clone,\n"
		       "and gives the remedy for each problem. Then it measures each counter's noise and\n"
		       "overhead, which takes a few seconds. It changes nothing, and exits with 0.\n",
	.examples = "perfward doctor\n"
		    "perfward doctor --quick --format json\n",
	.groups = {
		{ options, 0 },
		{ store_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.main = doctor_main,
};
