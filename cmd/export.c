/* export.c: the options and help of `perfward export`. The work is done in sync/export.c, and the formats are
 * in format/. */
#include "sync/export.h"

#include "util/text.h"
#include "verb.h"

struct arguments {
	struct project_options project;
	struct export_options export;
};

#define FIELD(field) OPTION_FIELD(struct export_options, field)

static const struct option_spec option_specs[] = {
	{ "format", 0, "FORMAT", "by default that of the output's name, else csv", FIELD(format),
	  .choices = EXPORT_FORMAT_NAMES },
	{ "output", 'o', "FILE", "write here, not to standard output", FIELD(output) },
	{ "commit", 0, "REV", "only the runs of this commit or label", FIELD(commit) },
	{ "way", 'w', "GLOB", "only these ways", FIELD(way) },
	{ "env", 0, "GLOB", "only these envs", FIELD(env) },
	{ 0 },
};

static int export_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };

	/* It says what is checked out, and so is no filter as --commit is. */
	arguments->project.commit = text_getenv("PERFWARD_COMMIT");
	arguments->export.test = operands[0];
	TRY(project_open(&project, &arguments->project, diag));
	return export_runs(&project, &arguments->export, diag);
}

const struct verb verb_export = {
	.name = "export",
	.operands = "[TEST]",
	.summary = "write the stored samples as CSV, JSON or note lines",
	.description = "Writes one row for each sample, of every test or of those that match the glob\n"
		       "TEST. CSV and JSON hold everything that import needs to restore the runs.\n"
		       "GHC's note lines hold the good runs of one commit, by default the one checked\n"
		       "out.\n",
	.examples = "perfward export > history.csv\n"
		    "perfward export --format json --commit HEAD 'parse*'\n"
		    "perfward export --format notes | git notes --ref perf append -F -\n",
	.groups = { { option_specs, offsetof(struct arguments, export) },
		    { store_option_specs, offsetof(struct arguments, project) } },
	.arguments_size = sizeof(struct arguments),
	.main = export_main,
};
