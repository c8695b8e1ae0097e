/* explain.c: `perfward explain`, which lists the functions whose cost changed. It compares either a test at
 * two commits, which rerun.h knows how to run, or any two commands. */
#include "explain/explain.h"

#include "explain/attributed.h"
#include "rerun.h"

struct arguments {
	struct explain_options explain;
	struct rerun_arguments rerun;
};

#define FIELD(name) OPTION_FIELD(struct explain_options, name)

static const struct option_spec options[] = {
	{ "baseline", 0, "REV", "the commit to compare with; by default check's baseline, else the parent",
	  FIELD(baseline) },
	{ "at", 0, "REV", "explain this commit, not the revision checked out", FIELD(at) },
	{ "before", 0, "COMMAND", "build nothing, and compare with this shell command", FIELD(before) },
	{ "after", 0, "COMMAND", "and the one to explain", FIELD(after) },
	{ "metric", 'm', "METRIC", EXPLAINED_METRICS "; by default what check fails", FIELD(metric) },
	{ "profiler", 0, "PROFILER",
	  "what finds the costs: exact counts by Valgrind (auto), or samples by perf", FIELD(profiler),
	  .choices = EXPLAIN_PROFILERS },
	{ "top", 0, "N", "list N functions, and sum up the others (20)", FIELD(top), .least = 1 },
	{ "format", 0, "FORMAT", "the form of the report", FIELD(format), .choices = EXPLAIN_FORMATS },
	{ "output", 'o', "FILE", "write the report to a file", FIELD(output) },
	{ "flame", 0, "FILE", "also write a differential flame graph, as SVG", FIELD(flame) },
	{ "callgrind", 0, "DIR", "also write both profiles there, for KCachegrind", FIELD(callgrind) },
	{ 0 },
};

static int explain_main(void *untyped, const char *const *operands, struct diag *diag)
{
	static const char hint[] = "see 'perfward explain --help'";
	const struct arguments *arguments = untyped;
	const struct explain_options *explain = &arguments->explain;

	if (*operands && !explain->before && !explain->after) {
		AUTO(rerunner_close) struct rerunner rerunner = { 0 };
		TRY(rerunner_open(&rerunner, &arguments->rerun, operands, NULL, diag));
		return explain_test(&rerunner.project, &rerunner.chosen, explain, diag);
	}
	if (!explain->before || !explain->after)
		return diag_fail(diag, -EINVAL, hint,
				 "explain takes either a test, or both --before and --after");
	if ((*operands && operands[1]) || explain->baseline || explain->at || arguments->rerun.plan.build)
		return diag_fail(
			diag, -EINVAL, hint,
			"--before and --after run as they are, with no driver, --baseline, --at or --build");
	return explain_commands(*operands, &arguments->rerun.plan, explain, diag);
}

const struct verb verb_explain = {
	.name = "explain",
	.operands = "[TEST [-- DRIVER…]]",
	.summary = "list the functions whose cost changed",
	.description = "Builds the baseline in a scratch worktree, and runs the test there and here under the\n"
		       "exact counter. It names the functions to blame, and lists those that spend the\n"
		       "change, with their callers and lines. The rows add up to what gate counts.\n"
		       "Nothing is stored. The env and the options of measuring default to those with\n"
		       "which the test was last run.\n",
	.examples = "perfward explain parse\n"
		    "perfward explain parse --baseline v1.2 --build make --flame parse.svg\n"
		    "perfward explain parse --metric allocations --callgrind profiles\n"
		    "perfward explain parse -- meson test -C build\n"
		    "perfward explain --before 'old/app in.json' --after 'new/app in.json'\n",
	.groups = {
		{ options, offsetof(struct arguments, explain) },
		{ rerun_option_specs, offsetof(struct arguments, rerun) },
		{ config_option_specs, offsetof(struct arguments, rerun.config) },
		{ store_option_specs, offsetof(struct arguments, rerun.project) },
	},
	.plan_use = PLAN_EXPLAIN,
	.plan_offset = offsetof(struct arguments, rerun.plan),
	.arguments_size = sizeof(struct arguments),
	.defers_interrupts = true,
	.main = explain_main,
};
