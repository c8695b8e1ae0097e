/* bisect.c: `perfward bisect`, which finds the commit that moved a metric. The search is in src/bisect, and
 * rerun.h gives it the means to measure the test at any commit. */
#include "bisect/bisect.h"

#include "rerun.h"

struct arguments {
	struct bisect_options bisect;
	struct rerun_arguments rerun;
};

#define FIELD(name) OPTION_FIELD(struct arguments, name)

static const struct option_spec options[] = {
	{ "good", 0, "REV",
	  "a commit before the change; by default check's baseline, else the nearest that differs",
	  FIELD(bisect.good) },
	{ "bad", 0, "REV", "a commit after the change (HEAD)", FIELD(bisect.bad) },
	{ "metric", 'm', "GLOB", "what moved; by default what check fails, else the count of instructions",
	  FIELD(bisect.metric) },
	{ "max-samples", 0, "N", "stop repeating a commit of a noisy series at N samples (20)",
	  FIELD(bisect.most_samples), .least = 1, .most = 1000 },
	{ "format", 0, "FORMAT", "the form of the report", FIELD(bisect.format), .choices = BISECT_FORMATS },
	{ 0 },
};

static int bisect_main(void *untyped, const char *const *operands, struct diag *diag)
{
	const struct arguments *arguments = untyped;
	AUTO(rerunner_close) struct rerunner rerunner = { 0 };
	TRY(rerunner_open(&rerunner, &arguments->rerun, operands, arguments->bisect.metric, diag));
	return bisect_test(&rerunner.project, &rerunner.chosen, &arguments->bisect, diag);
}

const struct verb verb_bisect = {
	.name = "bisect",
	.operands = "TEST [-- DRIVER…]",
	.summary = "find the commit that moved a metric",
	.description = "Uses stored samples first, and builds other commits in a scratch worktree. What\n"
		       "it measures is stored, so the same command goes on after an interruption. It\n"
		       "skips commits that do not build, and repeats runs of a noisy series. The env, the\n"
		       "counter and the other options of measuring default to those of the stored runs.\n"
		       "For a paired metric it times each commit against the good end instead.\n",
	.examples = "perfward bisect parse\n"
		    "perfward bisect parse --good v1.2 --metric max-rss --build make\n"
		    "perfward bisect parse --good v1.2 --metric cpu-time:paired\n"
		    "perfward bisect parse --good main~50 -- meson test -C build\n",
	.groups = {
		{ options, 0 },
		{ rerun_option_specs, offsetof(struct arguments, rerun) },
		{ config_option_specs, offsetof(struct arguments, rerun.config) },
		{ store_option_specs, offsetof(struct arguments, rerun.project) },
	},
	.plan_use = PLAN_BISECT,
	.plan_offset = offsetof(struct arguments, rerun.plan),
	.arguments_size = sizeof(struct arguments),
	.least_operands = 1,
	.defers_interrupts = true,
	.main = bisect_main,
};
