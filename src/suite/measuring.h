/* measuring.h: the state of one call of suite_measure(), which its two ways of running tests share. Nothing
 * outside this room includes it. */
#pragma once

#include "plan/selection.h"
#include "suite/suite.h"
#include "suite/surroundings.h"

struct build_facts;

struct measuring {
	struct checkout *checkout;
	const struct suite_context *context;
	const struct plan *asked; /* what flags and variables gave */
	struct plan plan;         /* that, completed from [settings] */
	struct suite_result *result;

	/* In a scratch checkout: the commit's own perfward.ini, if it has one. Its folder is the user's. */
	const struct config *defining;
	struct config of_commit;
	bool is_of_commit; /* the checkout is of another commit, and the user's perfward.ini is in the
			      repository */

	struct plan described; /* has the fields of PLAN_DESCRIBES, for every wrapper to inherit */
	struct surroundings surroundings;

	const char *perfward;
	const char *cwd;       /* where the user started, as a path of the user's work tree */
	string_list variables; /* that programs start from */
	string_list changes;   /* to those, which tell a perfward further down where its runs belong */
	char *calls_spool;     /* for the `perfward run` calls of builds and drivers */
	struct spawn_stream out, err;

	struct keyset measured; /* the selection keys of the tests that have given a run */
	size_t n_runs;
	bool has_chosen, has_left_out; /* the shard has some test, and another shard has one */
	bool has_strayed;
	const char *hint; /* the driver's, for when it has measured nothing */
	struct arena arena;
};

/* Gives a run to the sink, as one of the checkout's revision. context is the measuring. */
int measuring_take(void *context, const struct run *run, struct diag *diag);

/* Takes a spool's runs as one batch, through filter if that is not NULL. It then gives -ENOEXEC if a wrapper
 * has reported that it could not measure its test. */
int measuring_collect(struct measuring *measuring, const char *spool, const struct run_sink *filter,
		      struct diag *diag);

/* Sets what the `perfward run` calls further down inherit, beside where their runs go. plan may be NULL. */
int measuring_instruct_calls(struct measuring *measuring, const struct plan *plan, struct diag *diag);

/* Gives what the timeouts of tests under this completed plan must be multiplied by. */
int measuring_timeout_scale(const struct plan *plan, double *ret, struct diag *diag);

/* describe.c. The first two fill described, one before the build and one after it. The others add to a plan
 * that has inherited it. own holds the variables that perfward.ini sets for the test. */
int measuring_describe_suite(struct measuring *measuring, struct diag *diag);
void measuring_describe_variables(struct measuring *measuring);
void measuring_describe_build(struct measuring *measuring, const struct build_facts *facts,
			      struct plan *plan);
void measuring_describe_test(struct measuring *measuring, const struct config_test *test,
			     const struct config_way *way, const string_list *own, struct plan *plan);

/* These are in under_driver.c and ini_tests.c. */
int measuring_run_driver(struct measuring *measuring, struct diag *diag);
int measuring_run_ini_tests(struct measuring *measuring, struct diag *diag);
