/* project_options.c: the options by which every verb finds its store, its perfward.ini and the revision that
 * it works on. verb.h declares the tables. */
#include "config/config.h"
#include "config/project.h"
#include "verb.h"

/* clang-format off */
#define STORE_OPTION \
	{ "db", 0, "FILE", "the store; by default perfward/store.db in git's folder, else .perfward/store.db", \
	  OPTION_FIELD(struct project_options, db), .env = "PERFWARD_DB" }
/* clang-format on */

const struct option_spec store_option_specs[] = { STORE_OPTION, { 0 } };

const struct option_spec project_option_specs[] = {
	{ "commit", 0, "REV", "take this commit, or outside git this label, for the revision checked out",
	  OPTION_FIELD(struct project_options, commit), .env = "PERFWARD_COMMIT" },
	STORE_OPTION,
	{ 0 },
};

const struct option_spec config_option_specs[] = {
	{ "config", 0, "FILE", "the settings; by default the nearest " CONFIG_FILE_NAME " in the project",
	  OPTION_FIELD(struct config_options, path), .env = "PERFWARD_CONFIG" },
	{ 0 },
};
