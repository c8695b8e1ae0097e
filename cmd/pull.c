/* pull.c: the options and help of `perfward pull`. It has sync/pull.c read the notes, and then deepens a
 * shallow clone as --pull does (sharing.h). */
#include "sharing.h"

struct arguments {
	struct pull_options pull;
	struct project_options project;
	struct config_options config;
};

static const struct option_spec options[] = {
	{ "no-ghc", 0, NULL, "leave refs/notes/perf and refs/notes/ci/perf alone",
	  OPTION_FIELD(struct pull_options, no_ghc) },
	{ 0 },
};

static int pull_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };

	arguments->pull.remote = operands[0];
	TRY(project_open(&project, &arguments->project, diag));
	TRY(sharing_choose_remote(&project, &arguments->config, &arguments->pull.remote, diag));
	TRY(pull(&project, &arguments->pull, stdout, diag));

	struct sharing sharing = { .pull = true, .to.remote = arguments->pull.remote };
	struct check_options check = { .config = arguments->config };
	struct base base;
	TRY(sharing_find_base(&sharing, &project, &check, (struct base_request){ 0 }, &base, diag));
	return sharing_deepen(&sharing, &project, &check, &(struct check_selection){ 0 }, diag);
}

const struct verb verb_pull = {
	.name = "pull",
	.operands = "[REMOTE]",
	.summary = "fetch the runs that others have pushed",
	.description = "Reads what is new in refs/notes/perfward, and in GHC's refs/notes/perf and\n"
		       "refs/notes/ci/perf, on the remote and in this clone. A shallow clone is\n"
		       "deepened as far as the baselines. REMOTE is a name, a path or an address;\n"
		       "by default PERFWARD_REMOTE, the remote of perfward.ini, or origin.\n",
	.examples = "perfward pull\n"
		    "perfward pull upstream\n",
	.groups = {
		{ options, offsetof(struct arguments, pull) },
		{ store_option_specs, offsetof(struct arguments, project) },
		{ config_option_specs, offsetof(struct arguments, config) },
	},
	.arguments_size = sizeof(struct arguments),
	.main = pull_main,
};
