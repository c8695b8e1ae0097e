/* rerun_plan.h: running one test again as it was run before, whether that was from perfward.ini, under a
 * driver or by `perfward run`. docs/explain.md gives the order in which those are tried. */
#pragma once

#include "rerun.h"

/* Fill in the first part of a zeroed one, and do not move it afterwards. */
struct rerunner {
	struct project *project;
	const struct config *config;
	const struct rerun_arguments *arguments;
	const char *const *driver; /* the command line's; may be empty */

	struct chosen_test chosen; /* all but what check says */
	struct run recorded; /* the test's newest good run, without readings; its test is NULL if there is
				none */
	struct plan of_gate, of_run; /* the recipes */
	bool has_gate_recipe, has_run_recipe;
	bool has_worked; /* in a scratch checkout */
	bool announced;  /* the recorded command has been shown */
	struct arena arena;
};

/* Finds the test, and fills chosen. metric is as for rerun_investigate(). */
int rerunner_open(struct rerunner *rerunner, const char *test, const char *metric, struct diag *diag);
void rerunner_close(struct rerunner *rerunner);
