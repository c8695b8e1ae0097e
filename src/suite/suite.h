/* suite.h: measuring a whole suite. It takes a checkout and a plan, builds the checkout, runs a test driver
 * or the tests of perfward.ini with a wrapper before each test, and gives every run to a sink. It opens no
 * store and leaves perfward's own variables alone, so checkouts can be measured in any order and as often as
 * needed. */
#pragma once

#include "checkout/stale.h"
#include "config/config.h"

/* When to show what builds and tests print. */
enum suite_output {
	SUITE_OUTPUT_LIVE,
	SUITE_OUTPUT_ON_ERROR,   /* its end, if the suite could not be measured */
	SUITE_OUTPUT_ON_FAILURE, /* also if a test failed */
	SUITE_OUTPUT_NEVER,
};

/* What lies around a plan: the settings that complete it, and where the runs and the output go. */
struct suite_context {
	const struct config *config;
	const char *perfward; /* the program to start as the wrapper; NULL for the running one */

	/* The runs come in batches. flush, which may be NULL, ends a batch and gets the sink's context. */
	struct run_sink sink;
	int (*flush)(void *context, struct diag *diag);

	/* If set, it gets the name of each test that was skipped, and that names a variable which --full
	 * dropped. */
	struct keyset *skipped_in_doubt;

	enum suite_output output;
	bool verbose;      /* show all output as it comes, that of the tests of perfward.ini too */
	bool spare_stdout; /* what is shown goes to standard error */
};

struct suite_result {
	bool failed; /* a test or the driver did */

	/* The command is no driver that we know. It was left to call `perfward run` itself, and may have
	 * stored runs that the sink never saw. */
	bool unwrapped;

	bool lacks_tests;        /* under own_tests_only, the commit's file lacks some that the user's has */
	bool is_empty_shard;     /* the suite has tests, and all of them fell to other shards */
	struct diag stale_build; /* why the user's build could not be brought up to date; else empty */
	struct kept_defaults defaults; /* of the driver's build folder */
};

/* Finds the mistakes in a plan that need no measurement, such as having nothing to run. */
int suite_validate(const struct plan *plan, const struct config *config, struct diag *diag);

/* Whether the plan takes every test, so that a series which was not measured is missing. */
bool suite_is_whole(const struct plan *plan, const struct config *config);

/* A fingerprint of which tests a completed plan measures and how, whatever the commit. */
const char *suite_manner(const struct plan *plan, const struct config *config, const struct project *project,
			 struct arena *arena);

/* plan holds what flags and variables gave. If it has a name, its driver is that one test's own command.
 * A build that fails, or a test that cannot be measured, gives -ENOEXEC. Measuring nothing gives -ENODATA,
 * with the result filled, unless the plan's shard is empty. In a scratch checkout, what is built and run is
 * taken from the commit's own perfward.ini, and how it is measured from the context's. Call interrupt_defer()
 * first. */
int suite_measure(struct checkout *checkout, const struct plan *plan, const struct suite_context *context,
		  struct suite_result *ret, struct diag *diag);
