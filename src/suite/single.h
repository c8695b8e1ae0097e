/* single.h: running one test again on any commit, however it was first run: from perfward.ini, under a
 * driver, or by `perfward run`, whose command the store has. */
#pragma once

#include "model/subject.h"
#include "suite/recipe.h"

struct single_options {
	struct suite_options suite; /* its env, build, counter, events, clean_env, keep_env and verbose */
	const char *way;
	bool compile;
};

/* Start from a zeroed one, and do not move it once it is open. */
struct single {
	struct subject subject; /* but for what check says */

	struct project *project;
	const struct config *config;
	struct single_options options;
	const char *const *driver; /* the command line's; may be empty */
	struct recipe recipe;      /* its folder is NULL if there is none */
	struct run recorded; /* the test's newest good run, without readings; its test is NULL if none */
	bool has_worked;     /* in a worktree */
	bool announced;      /* the recorded command has been shown */
	struct arena arena;
};

/* Call project_revision() first, and interrupt_defer() before the subject's rerun(). */
int single_open(struct single *single, struct project *project, const struct config *config,
		const struct single_options *options, const char *test, const char *const *driver,
		struct diag *diag);
void single_close(struct single *single);
