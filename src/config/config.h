/* config.h: perfward.ini, as plain data. docs/configuration.md describes the file:
 *
 *	[settings]		[window]		[way fast]		[test parse]
 *	counter = exact		test = parse*		flags = -O2		compile = cc $FLAGS parse.c
 *	build = make		window = 2%		variable = CC=clang	run = ./a.out
 *
 * What the file leaves out is NULL, 0, false or empty. Flags and variables override what it gives.
 * A command is a line for /bin/sh -c. Reading the file runs nothing and writes nothing. */
#pragma once

#include "model/series.h"
#include "plan/plan.h"

#define CONFIG_FILE_NAME "perfward.ini"

enum {
	CONFIG_MAX_BYTES = 16 << 20
};

struct config_options {
	const char *path; /* --config or PERFWARD_CONFIG */
};

/* On purpose, nothing here names the store or a file to write. */
struct config_settings {
	struct plan plan;
	string_list ways; /* already copied to the tests that name none */
	int baseline_depth;
	bool strict;
	const char *ignore; /* "increases", "decreases" or "all" */
	double drift_pct;   /* 3 is 3% */
	int drift_span;     /* in commits */
	string_list trunks; /* globs of branches */
	const char *remote; /* the name of a git remote, never an address */
};

/* The last rule that matches a series wins. */
struct config_window {
	struct series pattern; /* for series_matches() */
	const char *spec;      /* not yet parsed */
	int line;              /* of spec, for messages */
};

struct config_way {
	const char *name;
	const char *flags;     /* for $FLAGS in a test's commands */
	string_list variables; /* "NAME=VALUE", for each of a test's commands */
	int line;
};

/* It has compile, run or a statistic. */
struct config_test {
	const char *name;      /* unique in the file */
	const char *setup;     /* a command that is not measured */
	const char *compile;   /* a command measured under compile_time/ */
	const char *run;       /* a command measured under runtime/ */
	string_list ways;      /* never empty; config_find_way() knows each */
	string_list variables; /* "NAME=VALUE", after the way's */
	const char *folder;    /* where the commands run, relative to the config's folder */
	struct plan plan;      /* its statistics, input and expected status are those of its last command */
	int line;
};

/* Start from a zeroed one, which is also what no file gives. Everything is in the file's order. */
struct config {
	const char *path;   /* for messages; NULL if there is no file */
	const char *folder; /* absolute: the one that holds the file; NULL unless it came from one */
	struct config_settings settings;
	ARRAY(struct config_window) windows;
	ARRAY(struct config_way) ways;
	ARRAY(struct config_test) tests;
	rename_list renames;

	struct config_index *index;
	struct arena arena;
};

/* Reads the file that options name (options may be NULL), else the first perfward.ini from the working
 * directory up to root, which is project.root. Finding none is no error. */
int config_load(struct config *config, const struct config_options *options, const char *root,
		struct diag *diag);

/* Reads size bytes that need no NUL after them. Errors start with "NAME:LINE: ". */
int config_parse(struct config *config, const char *name, const char *bytes, size_t size, struct diag *diag);

/* NULL if there is none. The way "normal" exists even without a section. */
const struct config_way *config_find_way(const struct config *config, const char *name);
const struct config_test *config_find_test(const struct config *config, const char *name);

/* The env of runs for which no flag or PERFWARD_ENV names one: GHC's variable TEST_ENV, else the file's. NULL
 * if there is neither. */
const char *config_env(const struct config *config);

/* Fills what flags, variables and a test's section have left open in the plan: from [settings], then with the
 * defaults of env, way, counter and repeats, and last with what --full implies. */
void config_complete(const struct config *config, struct plan *plan);

/* The file's folder from root, as "." or "sub/folder": the name of its project. NULL if there is no file, or
 * it lies outside root. */
const char *config_project(const struct config *config, const char *root);

/* Safe after a failure too. */
void config_free(struct config *config);
#define AUTO_CONFIG __attribute__((cleanup(config_free)))
