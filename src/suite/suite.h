/* suite.h: measuring a whole suite: a test driver's, or the tests of perfward.ini. */
#pragma once

#include "config/config.h"
#include "config/project.h"
#include "suite/selection.h"

/* What is left zeroed comes from perfward.ini, then the defaults. */
struct suite_options {
	string_list tests; /* names or globs */
	string_list ways;  /* globs over the ways of perfward.ini; under a driver, the name of its one way */
	const char *shard; /* "I/N" */
	int jobs;
	const char *build;
	double timeout_scale; /* for tests that run under Valgrind */
	bool verbose;
	bool spare_stdout; /* what builds and drivers print there goes to standard error */

	const char *env;
	const char *counter;
	string_list events;
	int repeats;
	bool clean_env;
	string_list keep_env;
	bool region;
	bool stats_file;
};

/* Start from a zeroed one. */
struct suite {
	struct project *project;
	const struct config *config;
	struct suite_options options; /* with the settings applied; the lists are borrowed */
	const char *const *driver;    /* NULL for the tests of perfward.ini */
	struct selection selection;
	bool slowed; /* the counter runs tests under Valgrind; the caller sets it */
	char *self;  /* perfward's own path */
	char *cwd;
};

/* Decides what to run, and settles the revision. driver is the command line's, and may be empty. */
int suite_open(struct suite *suite, struct project *project, const struct config *config,
	       const struct suite_options *options, const char *const *driver, struct diag *diag);
void suite_close(struct suite *suite);

/* When to show what builds and tests print. With the option verbose, it is always shown. */
enum suite_output {
	SUITE_OUTPUT_USUAL, /* as it comes for a first attempt in the checkout; else its end after an error */
	SUITE_OUTPUT_ON_FAILURE, /* its end, after an error or a test that failed */
	SUITE_OUTPUT_NEVER,
};

/* One pass over the suite. */
struct suite_round {
	const struct revision
		*at; /* a commit to build in a scratch worktree; NULL for the revision checked out */
	const struct keyset
		*only; /* in place of the selection, as selection_key() spells them; may be NULL */
	int attempt;   /* as in struct run */
	int times;     /* how often to run the tests after the one build; 0 for once */
	enum suite_output output;
	bool *ret_other_env; /* gets whether the command stored a run under an env of its own choice; may be
				NULL */
};

/* Builds, then runs and stores the tests. Returns 0, or 1 if a test failed. Storing nothing at all is
 * -ENODATA, and a build that fails is -ENOEXEC. Call interrupt_defer() first. */
int suite_measure(const struct suite *suite, const struct suite_round *round, struct diag *diag);

/* Measures at commit the tests that the revision checked out has values for and commit has not. Fails unless
 * at least one series can then be compared. Only those of env count, unless that is NULL. */
int suite_measure_baseline(const struct suite *suite, const struct revision *commit, const char *env,
			   struct diag *diag);

/* Whether only a part of the suite is run, so that a series that was not measured is not missing. */
bool suite_is_partial(const struct suite *suite);
