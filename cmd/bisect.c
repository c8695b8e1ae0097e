/* bisect.c: perfward bisect. */
#include "bisect/bisect.h"

#include "counter/counter.h"
#include "single_options.h"

struct arguments {
	struct bisect_options bisect;
	struct single_arguments single;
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
	{ "counter", 0, "COUNTER", "what counts; by default what counted the stored runs",
	  FIELD(single.test.suite.counter), .env = "PERFWARD_COUNTER", .choices = COUNTER_CHOICES },
	{ "events", 'e', "EVENTS", "what to count, as for perf; by default the metric's event",
	  FIELD(single.test.suite.events), .env = "PERFWARD_EVENTS" },
	{ 0 },
};

static int bisect_job(struct project *project, const struct subject *subject, const void *bisect,
		      struct diag *diag)
{
	return bisect_test(project, subject, bisect, diag);
}

static int bisect_main(void *untyped, const char *const *operands, struct diag *diag)
{
	const struct arguments *arguments = untyped;
	return single_investigate(&arguments->single, operands, arguments->bisect.metric, bisect_job,
				  &arguments->bisect, diag);
}

const struct verb verb_bisect = {
	.name = "bisect",
	.operands = "TEST [-- DRIVER…]",
	.summary = "find the commit that moved a metric",
	.description = "Uses stored samples first, and builds other commits in a scratch worktree. What\n"
		       "it measures is stored, so the same command goes on after an interruption. It\n"
		       "skips commits that do not build, and repeats runs of a noisy series.\n",
	.examples = "perfward bisect parse\n"
		    "perfward bisect parse --good v1.2 --metric max-rss --build make\n"
		    "perfward bisect parse --good main~50 -- meson test -C build\n",
	.groups = {
		{ options, 0 },
		{ single_option_specs, offsetof(struct arguments, single.test) },
		{ config_option_specs, offsetof(struct arguments, single.config) },
		{ store_option_specs, offsetof(struct arguments, single.project) },
	},
	.arguments_size = sizeof(struct arguments),
	.least_operands = 1,
	.most_operands = OPERANDS_ANY,
	.main = bisect_main,
};
