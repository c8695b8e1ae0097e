/* prune.c: the options and help of `perfward prune`. It opens the store, and leaves the work to
 * sync/prune.c. */
#include "sync/prune.h"

#include "config/config.h"
#include "config/project.h"
#include "verb.h"

struct arguments {
	struct prune_options prune;
	struct project_options project;
	struct config_options config;
};

static const struct option_spec prune_option_specs[] = {
	{ "dry-run", 0, NULL, "list what would be dropped, and drop nothing",
	  OPTION_FIELD(struct prune_options, dry_run) },
	{ "keep", 0, "N", "keep the newest N measured commits of each branch (100)",
	  OPTION_FIELD(struct prune_options, keep), .least = 1 },
	{ "every", 0, "N", "of the older commits, keep about one in N (10)",
	  OPTION_FIELD(struct prune_options, every), .least = 1 },
	{ "days", 0, "N", "keep runs on modified files and on commits of no branch for N days (30)",
	  OPTION_FIELD(struct prune_options, days), .least = 1 },
	{ 0 },
};

static int prune_main(void *context, const char *const *operands, struct diag *diag)
{
	(void)operands;
	struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO_STORE struct store *store = NULL;
	TRY(project_open(&project, &arguments->project, diag));
	TRY(config_load(&config, &arguments->config, project.root, diag));
	arguments->prune.baseline_depth = config.settings.baseline_depth;

	/* No store is made just to be pruned. */
	bool changes_it = !arguments->prune.dry_run && access(project.store_path, F_OK) == 0;
	TRY(store_open(project.store_path, changes_it ? STORE_WRITE : STORE_READ, &store, diag));
	return prune(store, project.git, &arguments->prune, stdout, diag);
}

const struct verb verb_prune = {
	.name = "prune",
	.summary = "thin out old history, and make the store smaller",
	.description = "Drops the runs of old commits, and gives the space back. It never drops a\n"
		       "baseline that a branch, a tag, a worktree or the pin uses, however old that is.\n"
		       "What was pushed stays on the remote.\n",
	.examples = "perfward prune --dry-run\n"
		    "perfward prune --keep 200 --every 20\n",
	.groups = {
		{ prune_option_specs, offsetof(struct arguments, prune) },
		{ store_option_specs, offsetof(struct arguments, project) },
		{ config_option_specs, offsetof(struct arguments, config) },
	},
	.arguments_size = sizeof(struct arguments),
	.main = prune_main,
};
