/* target_options.c: the tables of the options in target_options.h, each of which fills a struct of
 * src/target. */
#include "target_options.h"

#include "target/measure.h"

const struct option_spec target_option_specs[] = {
	{ "target", 0, "URL", "work on ssh://[USER@]HOST[:PORT] or adb://[SERIAL]",
	  OPTION_FIELD(struct target_options, url) },
	{ "as-root", 0, NULL, "run perf, but not the command, as root: through sudo, or su on Android",
	  OPTION_FIELD(struct target_options, as_root) },
	{ "ssh", 0, "COMMAND", "a shell command line to use in place of ssh",
	  OPTION_FIELD(struct target_options, ssh), .env = "PERFWARD_SSH" },
	{ "ssh-option", 0, "KEY=VALUE", "an option for ssh's -o; can be repeated",
	  OPTION_FIELD(struct target_options, ssh_options) },
	{ "link-timeout", 0, "SECONDS", "the silence after which a connection counts as lost; by default 60",
	  OPTION_FIELD(struct target_options, link_timeout_s), .least = 2, .most = 86400 },
	{ 0 },
};

const struct option_spec target_perf_option_specs[] = {
	{ "perf", 0, "PATH", "the perf program, on the target", OPTION_FIELD(struct target_options, perf),
	  .env = "PERFWARD_PERF" },
	{ 0 },
};

const struct option_spec target_scope_option_specs[] = {
	{ "pid", 'p', "PIDS", "look at running processes: 12,34", OPTION_FIELD(struct target_scope, pids) },
	{ "cpu", 'C', "CPUS", "look at all that runs on these CPUs: 0,2-3",
	  OPTION_FIELD(struct target_scope, cpus) },
	{ "all", 'a', NULL, "look at the whole system", OPTION_FIELD(struct target_scope, all) },
	{ "time", 't', "SECONDS", "stop after this long, and end the command if there is one",
	  OPTION_FIELD(struct target_scope, time_s) },
	{ 0 },
};
