/* watch.c: the options and help of perfward watch. It has src/watch collect the ratios, stores them if a test
 * is named, and ends with the status of the command, if there is one. */
#include "watch/watch.h"

#include "config/config.h"
#include "target_options.h"
#include "util/file.h"
#include "util/term.h"
#include "util/text.h"
#include "verb.h"

struct arguments {
	struct watch_options watch;
	struct project_options project;
	struct config_options config;
	struct series key;
	const char *format;
	const char *output;
	bool list;
};

static const struct option_spec specs[] = {
	{ "stat", 's', "NAME", "a ratio that --list shows; can be repeated; by default ipc",
	  OPTION_FIELD(struct arguments, watch.stats) },
	{ "custom", 0, "RATIO", "'NUMERATOR|DENOMINATOR|SCALE', of any two events; can be repeated",
	  OPTION_FIELD(struct arguments, watch.customs) },
	{ "list", 0, NULL, "show the ratios that the machine offers", OPTION_FIELD(struct arguments, list) },
	{ "interval", 'I', "SECONDS", "the time between samples; by default 1",
	  OPTION_FIELD(struct arguments, watch.interval_s) },
	{ "from", 0, "FILE", "read what perf stat -I wrote, in place of measuring",
	  OPTION_FIELD(struct arguments, watch.from) },
	{ "cpuinfo", 0, "FILE", "recognise the CPU from this copy of /proc/cpuinfo",
	  OPTION_FIELD(struct arguments, watch.cpuinfo) },
	{ "format", 0, "FORMAT", "how to write the result", OPTION_FIELD(struct arguments, format),
	  .choices = WATCH_FORMATS },
	{ "output", 'o', "FILE", "write the result there, apart from the command's output",
	  OPTION_FIELD(struct arguments, output) },
	{ "name", 'n', "NAME", "store the summary under this test's name",
	  OPTION_FIELD(struct arguments, key.test) },
	{ "way", 'w', "WAY", "with -n, the variant; by default normal",
	  OPTION_FIELD(struct arguments, key.way), .env = "PERFWARD_WAY" },
	{ "env", 0, "ENV", "with -n, the kind of machine; by default local",
	  OPTION_FIELD(struct arguments, key.env), .env = "PERFWARD_ENV" },
	{ 0 },
};

/* Before measuring, so that a bad name or commit costs no minute. */
static int prepare_to_store(struct arguments *arguments, struct project *project, struct config *config,
			    struct diag *diag)
{
	struct series *key = &arguments->key;
	TRY(name_check("test", key->test, diag));
	TRY(project_open(project, &arguments->project, diag));
	TRY(config_load(config, &arguments->config, project->root, diag));
	key->env = key->env ?: config_env(config) ?: DEFAULT_ENV;
	key->way = key->way ?: DEFAULT_WAY;
	return project_revision(project, diag);
}

static int watch_main(void *untyped, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = untyped;
	AUTO_OUTPUT struct output output = { 0 };
	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO(watch_free) struct watch watch = { 0 };

	if (arguments->list) {
		TRY(output_open(&output, arguments->output ?: "-", diag));
		TRY(watch_list(&arguments->watch, arguments->format, output.stream, diag));
		return output_commit(&output, diag);
	}
	arguments->watch.scope.command = *operands ? operands : NULL;
	if (arguments->key.test)
		TRY(prepare_to_store(arguments, &project, &config, diag));
	TRY(output_open(&output, arguments->output ?: "-", diag));

	int result = watch_collect(&arguments->watch, term_can_draw(stderr) ? stderr : NULL, &watch, diag);
	/* A command that fails at once may leave no interval, and its own failure comes first. */
	if (result == -ENODATA && watch.outcome.status != 0)
		return watch.outcome.status;
	TRY(result);
	if (arguments->key.test)
		TRY(watch_store(&watch, &arguments->watch, &arguments->key, &project, diag));
	watch_write(&watch, arguments->format, output.stream);
	TRY(output_commit(&output, diag));
	return watch.outcome.status ?: watch_check_counted(&watch, diag);
}

const struct verb verb_watch = {
	.name = "watch",
	.operands = "[-- COMMAND…]",
	.summary = "plot ratios of two events over time",
	.description = "Samples the whole system for 60 seconds, or chosen CPUs, processes or a command;\n"
		       "Ctrl-C stops sooner. Then gives each ratio's geometric mean, p50, p90 and p99.\n"
		       "Intervals that are uncounted or zero are shown, and not averaged in.\n"
		       "Ends with the command's status, if there is one.\n",
	.examples = "perfward watch --list\n"
		    "perfward watch --stat ipc,l2-mpki --time 30\n"
		    "perfward watch --custom 'page-faults|task-clock|1e6' --interval 0.1 -- ./serve\n"
		    "perfward watch --from saved.csv --stat branch-mpki --format json\n",
	.groups = { { specs, 0 },
		    { target_scope_option_specs, offsetof(struct arguments, watch.scope) },
		    { target_perf_option_specs, offsetof(struct arguments, watch.target) },
		    { target_option_specs, offsetof(struct arguments, watch.target) },
		    { project_option_specs, offsetof(struct arguments, project) },
		    { config_option_specs, offsetof(struct arguments, config) } },
	.arguments_size = sizeof(struct arguments),
	.takes_command = true,
	.main = watch_main,
};
