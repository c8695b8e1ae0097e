/* import.c: the options and help of `perfward import`, and its closing summary. The work is done in
 * sync/import.c. */
#include "sync/import.h"

#include <inttypes.h>

#include "config/config.h"
#include "suite/spool.h"
#include "suite/wrapper.h"
#include "util/file.h"
#include "util/text.h"
#include "verb.h"

struct arguments {
	struct project_options project;
	struct config_options config;
	struct import_options import;
};

#define FIELD(field) OPTION_FIELD(struct import_options, field)

static const struct option_spec option_specs[] = {
	{ "format", 0, "FORMAT", "the files' format; by default each is recognised by its content",
	  FIELD(format), .choices = IMPORT_FORMAT_NAMES },
	{ "name", 'n', "NAME", "the test, where a file names none; else a prefix for a tool's names",
	  FIELD(source.test) },
	{ "way", 'w', "WAY", "the way, where a file names none", FIELD(source.way) },
	{ "env", 0, "ENV", "the env, where a file names none", FIELD(source.env), .env = "PERFWARD_ENV" },
	{ "compile", 0, NULL, "a tool's numbers are those of a compilation", FIELD(source.compile) },
	{ "decimal", 0, "MARK", "the decimal mark, where 1.234 or 1,234 could be read in two ways",
	  FIELD(source.decimal), .choices = "point|comma" },
	{ 0 },
};

struct handover {
	const char *spool;
	const char *changes;
};

static int hand_to_gate(void *context, const struct run *run, struct diag *diag)
{
	const struct handover *to = context;
	return text_equal(run->revision.changes, to->changes) ? spool_add_run((void *)to->spool, run, diag)
							      : 0;
}

/* A gate judges only its own runs, and a file that was imported before adds no new ones to the store. So the
 * files go by way of a store of their own, from which the gate is given each run of its revision. */
static int import_for_gate(struct project *project, const char *spool, struct import_options options,
			   const char *const *paths, struct batch_totals *ret, struct diag *diag)
{
	AUTO_SCRATCH char *scratch = NULL;
	AUTO_STORE struct store *store = NULL;

	TRY(file_make_scratch(&scratch, diag));
	options.store_path = arena_printf(&project->arena, "%s/store.db", scratch);
	TRY(import_files(project, &options, paths, ret, diag));
	TRY(import_files(project, &(struct import_options){ 0 }, WORDS(options.store_path), ret, diag));
	TRY(store_open(options.store_path, STORE_READ, &store, diag));
	return store_each_run(
		store, &(struct run_filter){ .commit = project->given_commit },
		&(struct run_sink){ hand_to_gate, &(struct handover){ spool, project->revision.changes } },
		diag);
}

static int import_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	struct source_options *source = &arguments->import.source;
	struct batch_totals totals;

	TRY(project_open(&project, &arguments->project, diag));
	TRY(config_load(&config, &arguments->config, project.root, diag));
	source->env = source->env ?: config_env(&config);
	AUTO_PLAN struct plan of_gate = { 0 };
	const char *spool = wrapper_join_gate(&project, &of_gate, &project.arena);
	TRY(spool ? import_for_gate(&project, spool, arguments->import, operands, &totals, diag)
		  : import_files(&project, &arguments->import, operands, &totals, diag));

	printf("Imported %" PRIu64 " sample%s in %" PRIu64 " run%s", totals.samples,
	       text_plural(totals.samples), totals.runs, text_plural(totals.runs));
	if (totals.known_runs > 0)
		printf("; the store had %" PRIu64 " already", totals.known_runs);
	puts(".");
	return 0;
}

const struct verb verb_import = {
	.name = "import",
	.operands = "FILE…",
	.summary = "add samples from files, other tools and other stores",
	.description = "Reads sample rows (CSV, JSON, GHC's note lines), another perfward store, perf\n"
		       "stat files, RTS statistics, and the results of ghc_perf.py, hyperfine, Google\n"
		       "Benchmark, github-action-benchmark, cargo bench, Criterion, go test -bench,\n"
		       "pytest-benchmark and JMH. A FILE of - is standard input, and a folder is\n"
		       "searched for Criterion's results.\n"
		       "\n"
		       "Samples that name no commit belong to the revision checked out. An import is\n"
		       "all or nothing, and repeating it changes nothing.\n",
	.examples = "perfward import history.csv\n"
		    "perfward import shard-*/store.db\n"
		    "hyperfine --export-json times.json ./app && perfward import -n app times.json\n"
		    "go test -bench . -count 5 ./... | perfward import -\n"
		    "git notes --ref perf show HEAD~ | perfward import --commit HEAD~ -\n",
	.groups = { { option_specs, offsetof(struct arguments, import) },
		    { config_option_specs, offsetof(struct arguments, config) },
		    { project_option_specs, offsetof(struct arguments, project) } },
	.arguments_size = sizeof(struct arguments),
	.least_operands = 1,
	.main = import_main,
};
