/* rerun.h: what explain and bisect share: finding the one test that they were asked about, what check says of
 * it, and the way to run it again at any commit. */
#pragma once

#include "config/config.h"
#include "config/project.h"
#include "model/chosen_test.h"
#include "verb.h"

struct rerun_arguments {
	struct plan plan;
	bool verbose;
	struct config_options config;
	struct project_options project;
};

/* Fills a struct rerun_arguments, but for the parts that have tables of their own. */
extern const struct option_spec rerun_option_specs[];

typedef int rerun_verb(struct project *project, const struct chosen_test *chosen, const void *options,
		       struct diag *diag);

/* Finds the test and calls the verb. operands are TEST, then any driver. metric is a glob that narrows
 * check's failures, or NULL. Ctrl-C is put off until the verb has tidied up. */
int rerun_investigate(const struct rerun_arguments *arguments, const char *const *operands,
		      const char *metric, rerun_verb *verb, const void *options, struct diag *diag);
