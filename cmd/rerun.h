/* rerun.h: what explain and bisect share: finding the one test that they were asked about, what check says of
 * it, and the way to run it again at any commit. */
#pragma once

#include "config/config.h"
#include "config/project.h"
#include "model/chosen_test.h"
#include "timing/timing.h"
#include "util/cleanup.h"
#include "verb.h"

struct rerun_arguments {
	struct plan plan;
	bool verbose;
	struct config_options config;
	struct project_options project;
};

/* Fills a struct rerun_arguments, but for the parts that have tables of their own. */
extern const struct option_spec rerun_option_specs[];

/* Start from a zeroed one, and do not move it afterwards. The verbs use only project and chosen. */
struct rerunner {
	struct project project;
	struct chosen_test chosen;

	struct config config;
	const struct rerun_arguments *arguments;
	const char *const *driver;   /* the command line's; may be empty */
	struct run recorded;         /* the test's newest good run, without readings; its test may be NULL */
	const char *owner;           /* the chosen test or, if that is a case, its test */
	struct plan of_gate, of_run; /* the recipes */
	struct plan asked;           /* the user's flags, with the steadiness that the test had before */
	bool has_gate_recipe, has_run_recipe;
	bool has_regions;      /* the recorded run has counted only those */
	bool has_cases;        /* the store has some of the chosen test */
	struct checkout older; /* that a paired metric is timed against */
	bool has_worked;       /* in a scratch checkout */
	bool announced;        /* the recorded command has been shown */
	struct arena arena;
};

/* operands are TEST, then any driver. metric is a glob that narrows check's failures, or NULL. */
int rerunner_open(struct rerunner *rerunner, const struct rerun_arguments *arguments,
		  const char *const *operands, const char *metric, struct diag *diag);
void rerunner_close(struct rerunner *rerunner);

/* rerun_plan.c. Finds the test and how it was run before, and fills chosen but for what check says. */
int rerunner_find_test(struct rerunner *rerunner, const char *test, const char *metric, struct diag *diag);

/* rerun_paired.c. Answers a request for a paired metric. checkouts lacks only its side before. */
int rerunner_time(struct rerunner *rerunner, const struct rerun *rerun, const struct plan *plan,
		  struct timed_checkouts checkouts, struct diag *diag);
