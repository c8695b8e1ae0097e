/* chosen_test.h: the one test that the user has asked explain or bisect about, with the means to run it again
 * at any commit. cmd/ fills this in, so that those two rooms need to know neither how a suite is measured nor
 * how it is judged. */
#pragma once

#include "model/conditions.h"
#include "model/run.h"
#include "model/series.h"

/* A request to time the test in pairs, and the answer. */
struct paired_rerun {
	const struct revision *against; /* the same in every request */
	double threshold; /* the timing goes on until the change is clearly over or under this fraction */
	struct breakdown *breakdown; /* if set, it takes the place of the threshold and of the answer */

	double base_ns, ratio;
	double error; /* of the ratio, as a standard error that allows for having few pairs */
};

/* A request to measure the test as gate does, with the exact counter attributing what it counts. */
struct attributed_rerun {
	const char *folder; /* for the plan's attribution */
	bool needs_costs;
	bool keeps_company; /* a case runs among the others of its process, and not alone */

	/* Gets each run of the chosen test and phase that has passed, while the checkout at root is still
	 * there. */
	int (*take)(void *context, const struct run *run, const char *root, struct diag *diag);
	void *context;
};

/* A request to run the chosen test again. */
struct rerun {
	/* The commit to build in a scratch worktree, or NULL for the revision checked out. */
	const struct revision *at;
	int times;          /* how often to run the test after the one build; 0 for once */
	int attempt;        /* of the first of those runs, from which the others count up */
	const char *metric; /* that must be among those measured; may be NULL */
	bool paced; /* start each of those runs in a new second, as the test may take a seed from the clock */
	bool silent; /* do not show the end of the output after a failure */

	/* The commit has a value of the metric already. A run that gives none would hide that value from
	 * check, and is not stored. */
	bool only_adds_samples;

	bool joins_value; /* the runs are attempts of one that was not measured aside */

	const char *const *profiler; /* if set, the test starts under these words, and nothing is stored */
	const struct attributed_rerun *attributed; /* if set, nothing is stored either */
	struct paired_rerun
		*paired; /* set if the metric is a paired one, and then nothing is stored either */
};

struct chosen_test {
	struct scope scope;   /* of the project whose runs count */
	struct series series; /* the env is NULL if nothing names one; the metric is NULL */
	bool compile;
	bool is_case;
	bool has_company; /* it is a case that shares its process in its suite, and it runs again alone */

	/* What check says of the revision checked out. Each is NULL if there is none. */
	const char *failing_metric; /* the one that deviates most */
	bool only_time_fails;       /* that is a paired one, and instructions do not account for it */
	quantity expected, actual;  /* of that metric */
	bool was_in_company;        /* it is a case, and was judged as it ran among the others */
	const char *baseline;       /* the commit that the test is judged against, also if nothing fails */
	const char *former_name;    /* that it has there, if it has been renamed since */

	/* The shell words with which a report can name this test in a command, with a blank before each. */
	const char *options; /* the user's, then the test's name */
	const char *driver;  /* "--" and the driver; "" for none */

	/* -ENOEXEC if that revision does not build, or the test fails or does not exist there. */
	int (*rerun)(void *context, const struct rerun *rerun, struct diag *diag);
	void *context;
};

static inline const char *chosen_test_phase(const struct chosen_test *chosen)
{
	return chosen->compile ? PHASE_COMPILE : PHASE_RUN;
}
