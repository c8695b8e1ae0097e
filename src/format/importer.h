/* importer.h: the formats that `import` reads. An importer turns a source, which is an open file with the
 * user's options, into pieces of runs. It knows nothing of the store or of git. */
#pragma once

#include <stdio.h>

#include "model/run.h"
#include "util/keyset.h"

/* Says what a file leaves unsaid. A NULL field was not given. */
struct source_options {
	const char *test;
	const char *way;
	const char *env;
	bool compile;
	const char *decimal; /* "point" or "comma" */
};

/* The warnings that one import gives only once. */
enum told {
	TOLD_NAMESAKES,
	TOLD_POOLED_FILES,
	TOLD_UNEVEN_REPEATS,
	TOLD_UNSURE_REPEATS,
	TOLD_STRAY_FIGURES,
	TOLD_FEW_DIGITS,
	TOLD_SHARED_MEMORY,
	N_TOLD
};

/* What the files of one import share. A zeroed one is empty. */
struct source_group {
	struct keyset series;       /* with their commits, that tools' files have given */
	ARRAY(struct giver) givers; /* the first of each */
	struct keyset origins;
	bool told[N_TOLD];
};

void source_group_free(struct source_group *group);

struct source {
	FILE *in;         /* at its start, and able to seek */
	const char *name; /* for messages */
	const char *path; /* may name the test; NULL for standard input */
	struct source_options options;
	struct revision revision; /* of rows that name no commit */
	bool revision_is_given;   /* by the user, rather than being what is checked out */

	struct source_group *group;

	/* What made the results that are being given, such as a program's path; NULL if the file does not
	 * say. Two files with one series hold repeats if their origins are the same, and are refused if they
	 * differ. */
	const char *origin;

	/* Gets pieces of runs, in any order: those with the same revision, env, test, way and id are one run.
	 * The id and the time are 0 unless the file has them, and a commit is as the file spells it. */
	struct run_sink sink;

	/* Optional. Called with the sink's context where another file was joined on to this one. */
	void (*next_file)(void *context);
};

struct importer {
	bool (*recognise)(const char *head); /* gets the start of the file, after any byte-order mark */
	int (*read)(const struct source *source, struct diag *diag);
	const char *in_folder; /* optional: a glob for the paths of its files in a folder that is imported */
};

/* To add a format, define its importer in a file of its own, and give it a row here with its name for
 * --format. The first that recognises a file reads it, so the looser tests come last. */
#define IMPORTERS(ROW)                                                   \
	ROW(importer_pytest_benchmark, "pytest-benchmark")               \
	ROW(importer_hyperfine, "hyperfine")                             \
	ROW(importer_criterion, "criterion")                             \
	ROW(importer_google_benchmark, "google-benchmark")               \
	ROW(importer_jmh, "jmh")                                         \
	ROW(importer_json, "json")                                       \
	ROW(importer_github_action_benchmark, "github-action-benchmark") \
	ROW(importer_ghc_perf_json, "ghc-perf-json")                     \
	ROW(importer_csv, "csv")                                         \
	ROW(importer_cargo_bench, "cargo-bench")                         \
	ROW(importer_go_bench, "go-bench")                               \
	ROW(importer_perf, "perf")                                       \
	ROW(importer_rts, "rts")                                         \
	ROW(importer_ghc_perf_tsv, "ghc-perf-tsv")                       \
	ROW(importer_ghc_notes, "notes")

#define DECLARE_IMPORTER(symbol, name) extern const struct importer symbol;
IMPORTERS(DECLARE_IMPORTER)

/* Reads the source in the format of that name or, given NULL, in the one that its content shows. */
int source_read(const struct source *source, const char *format, struct diag *diag);

/* Whether a file that was found in a folder is one that some importer wants from there. */
bool source_is_wanted_in_folder(const char *path);

/* The rest is for the importers. */

/* Whether that warning is yet to be given, which it then no longer is. */
bool source_tells_first(const struct source *source, enum told warning);

/* A piece without readings, with the source's revision, env and way. */
struct run source_piece(const struct source *source, const char *test);

/* PHASE_RUN, or PHASE_COMPILE if the options say so. */
const char *source_phase(const struct source *source);

/* Gives the sink piece with that one reading, whose metric is a name without its phase. */
int source_give(const struct source *source, struct run piece, const char *phase, struct reading reading,
		struct diag *diag);
int source_give_value(const struct source *source, struct run piece, const char *phase, const char *name,
		      const char *unit, quantity value, struct diag *diag);

/* For a file that names no test: the option's, else the file's name up to its endings. NAME.comp.ENDING is a
 * compilation. *ret is for free(). */
int source_name_test(const struct source *source, char **ret, const char **ret_phase, struct diag *diag);

/* For a file that names its tests: the name without the blanks around it, after "OPTION/" if the option is
 * given. For free(). */
char *source_prefix_test(const struct source *source, const char *name);
