/* run.h: measuring one command and storing the result, without the command noticing. */
#pragma once

#include "config/config.h"
#include "config/project.h"
#include "model/run.h"
#include "target/target.h"

enum {
	RUN_TIMED_OUT = 124
};

/* Zero is the default of every field. */
struct run_options {
	const char *name; /* NULL: the test driver's name for it, the source file or the program */
	const char *way;
	const char *env;
	bool compile;
	int attempt; /* as in struct run */

	const char *counter;
	string_list events; /* each a list as for perf's -e; none means the defaults */
	bool ghc_events;
	const char *perf;
	const char *keep_csv;
	bool region;
	struct target_options target; /* its perf is not looked at */

	int repeats;
	double timeout_s; /* for each repeat */
	int expect_exit;
	const char *cwd;
	const char *stdin_path, *stdout_path, *stderr_path;
	bool clean_env;
	string_list keep_env;

	string_list stats;         /* NAME=VALUE */
	string_list stat_sizes;    /* NAME=FILE */
	string_list stat_commands; /* NAME=SHELL-COMMAND */
	bool stats_file;           /* give the command PERFWARD_STATS */
	bool rts;

	bool summary;
	const char *output;
	bool append;
	bool keeps_pipes; /* the caller has files to read afterwards, and they may be inherited pipes */
	bool uncounted;   /* the command runs for a profiler's sake */
	bool no_store;    /* only fill the outcome */
};

/* Start from a zeroed one. */
struct run_outcome {
	bool ended;     /* the command was started, and status and signal tell how it ended */
	int status;     /* as a shell gives it, or RUN_TIMED_OUT */
	int signal;     /* that killed it or cut the repeats short, else 0 */
	bool passed;    /* every repeat ended as expected */
	struct run run; /* whole once the command has ended */
	struct arena arena;
};

/* Runs command, a NULL-terminated vector, and stores the run. An error with outcome->ended set came after the
 * command had run. With a NULL project nothing is stored.
 * It takes over the process's signals and descriptors, so other verbs start `perfward run`. */
int run_measure(struct project *project, const struct run_options *options, const char *const *command,
		struct run_outcome *outcome, struct diag *diag);
void run_outcome_free(struct run_outcome *outcome);

/* Whether the call is a driver's or a build's question, such as --list or --version, and so is no test. */
bool run_is_no_test(const struct run_options *options, const char *const *command);

/* Fills in, from GHC's TEST_ENV and perfward.ini, the options that were not given. */
void run_apply_settings(struct run_options *options, const struct config_settings *settings);

/* The name of the counter that run_measure() would use: a value for PERFWARD_COUNTER. Starts no process. */
int run_choose_counter(const struct run_options *options, const char **ret_name, struct diag *diag);
