/* profile.c: the options and help of perfward profile. It prints the name of each file that was made, also
 * after an error, and ends with the status of the command, if there is one. */
#include "profile/profile.h"

#include "target_options.h"
#include "util/text.h"

static const struct option_spec specs[] = {
	{ "stat", 's', "[LABEL=]SET", "count with perf stat; can be repeated",
	  OPTION_FIELD(struct profile_options, stats) },
	{ "record", 'r', "[LABEL=]SET", "sample with perf record; can be repeated",
	  OPTION_FIELD(struct profile_options, records) },
	{ "report", 0, "[LABEL=]OPTIONS", "options for perf report, for one set or for all",
	  OPTION_FIELD(struct profile_options, reports) },
	{ "output", 'o', "DIR", "the folder for the files; by default perfward-profile",
	  OPTION_FIELD(struct profile_options, dir) },
	{ 0 },
};

static int profile_main(void *arguments, const char *const *operands, struct diag *diag)
{
	struct profile_options *options = arguments;
	struct target_scope *scope = &options->scope;
	AUTO(profile_result_free) struct profile_result result = { 0 };

	scope->command = *operands ? operands : NULL;
	if (!scope->command && !scope->pids && !scope->cpus && !scope->all && scope->time_s == 0)
		return diag_fail(diag, -EINVAL, "give a command, --pid, --cpu or --all",
				 "there is nothing to profile");
	if (!scope->command && scope->time_s == 0 && isatty(STDERR_FILENO))
		fputs("Collecting; Ctrl-C stops.\n", stderr);

	int error = profile_collect(options, &result, diag);
	ARRAY_FOREACH(path, &result.files) {
		text_write_safe(stdout, *path);
		putchar('\n');
	}
	return error < 0 ? error : result.outcome.status;
}

const struct verb verb_profile = {
	.name = "profile",
	.operands = "[-- COMMAND…]",
	.summary = "collect perf's counts, samples, reports and flame graphs",
	.description =
		"Runs one perf for each SET, all at once: around a command, or on processes or the\n"
		"whole system until --time is up or Ctrl-C. A SET is perf's own options, and may\n"
		"start with a list of events. Without any, it records call graphs.\n"
		"Prints the files that it made, overwrites none, and ends with the command's status.\n",
	.examples = "perfward profile -- ./parse big.json\n"
		    "perfward profile --stat faults=page-faults,task-clock \\\n"
		    "    --record 'hot=cpu-clock -g' --report 'hot=--no-children' -- ./parse big.json\n"
		    "perfward profile --target ssh://board --as-root --all --time 10\n",
	.groups = { { specs, 0 },
		    { target_scope_option_specs, offsetof(struct profile_options, scope) },
		    { target_perf_option_specs, offsetof(struct profile_options, target) },
		    { target_option_specs, offsetof(struct profile_options, target) } },
	.arguments_size = sizeof(struct profile_options),
	.takes_command = true,
	.main = profile_main,
};
