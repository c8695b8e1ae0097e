/* push.c: the options and help of `perfward push`. It chooses the remote as --push does (sharing.h), and
 * leaves the work to sync/push.c. */
#include "sharing.h"

struct arguments {
	struct push_options push;
	struct project_options project;
	struct config_options config;
};

static const struct option_spec options[] = {
	{ "all", 0, NULL, "also send again what the remote once had, and has lost",
	  OPTION_FIELD(struct push_options, all) },
	{ "trim", 0, NULL, "remove from the remote the notes that were pulled here, and then pruned",
	  OPTION_FIELD(struct push_options, trim) },
	{ 0 },
};

static int push_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };

	arguments->push.remote = operands[0];
	TRY(project_open(&project, &arguments->project, diag));
	TRY(sharing_choose_remote(&project, &arguments->config, &arguments->push.remote, diag));
	return push(&project, &arguments->push, stdout, diag);
}

const struct verb verb_push = {
	.name = "push",
	.operands = "[REMOTE]",
	.summary = "share the runs through the git remote, as notes",
	.description = "Adds the runs that the remote lacks to its refs/notes/perfward. Any number of\n"
		       "machines may push at once, and nothing is ever forced. Runs on modified files\n"
		       "stay here. REMOTE is a name, a path or an address; by default PERFWARD_REMOTE,\n"
		       "the remote of perfward.ini, or origin.\n",
	.examples = "perfward push\n"
		    "perfward push --ghc ci/perf upstream\n"
		    "perfward pull && perfward prune && perfward push --trim\n",
	.groups = {
		{ options, offsetof(struct arguments, push) },
		{ ghc_option_specs, offsetof(struct arguments, push) },
		{ store_option_specs, offsetof(struct arguments, project) },
		{ config_option_specs, offsetof(struct arguments, config) },
	},
	.arguments_size = sizeof(struct arguments),
	.main = push_main,
};
