/* recording.h: where measuring meets the store. A recording is the sink that run, gate and bisect give their
 * runs to. It stores each with its recipe, and remembers which runs those were, so that they alone are
 * judged. */
#pragma once

#include "model/verdict.h"
#include "store/store.h"
#include "suite/suite.h"
#include "util/keyset.h"

struct recorded_run {
	const char *fingerprint; /* of its conditions */
	quantity count; /* its first count of instructions, if it ran in the user's checkout; else NAN */
	bool is_unlike; /* it has TAG_UNLIKE */
};

/* A fresh checkout that moves a count by less than this is taken to be like the user's. */
#define NOTABLE_FRACTION 0.01

/* Fill in the first part of a zeroed one. */
struct recording {
	const struct project *project;
	const struct plan *recipe; /* to be kept for each test; may be NULL */
	const char *recipe_phase;  /* as in struct recipe_key */
	const char *perf;          /* the program that the plan names; may be NULL */
	bool on_target;            /* the tools of this machine did not count */

	/* If it is set, a suite that comes to its end and passes leaves it as TAG_FINISHED in its last run.
	 */
	const char *manner;

	bool is_aside;      /* each run gets TAG_ASIDE */
	const char *lender; /* if it is set, the runs join those of this commit, which has the same files */

	/* If it is set, only the runs that it accepts are stored. */
	bool (*accepts)(void *context, const struct run *run);
	void *accepts_context;

	/* If it is set, each run is tagged as having been measured beside the same test's newest run in that.
	 */
	const struct recording *beside;

	struct keyset ids;     /* of the runs so far, as check_selection.runs takes them */
	const char *env, *way; /* that they all have; NULL if they differ */

	struct keyset tests;               /* the test, way and phase of each run so far */
	ARRAY(struct recorded_run) newest; /* for each of those */
	struct keyset commands;            /* of the runs so far */
	struct suite_result result;        /* of the last suite */

	struct store *store; /* open, and in a transaction, during a batch */
	const char *tool_version;
	const char *recipe_of; /* the selection key of the test whose recipe was saved last */
	struct arena arena;
};

/* The functions of a suite's sink. Their context is the recording. */
int recording_take(void *context, const struct run *run, struct diag *diag);
int recording_flush(void *context, struct diag *diag);

/* Measures a suite as suite_measure() does, with the recording in place of the context's sink. Returns 0, or
 * 1 if a test failed. */
int recording_measure(struct recording *recording, struct checkout *checkout, const struct plan *plan,
		      struct suite_context context, struct diag *diag);

/* Gives TAG_STALE to the runs so far that were made in the user's checkout, so that no later verdict takes
 * them for their revision's without saying so. */
int recording_mark_stale(struct recording *recording, struct diag *diag);

/* Gives the runs so far the causes that the judgement has for their series, in TAG_CAUSES. */
int recording_keep_causes(struct recording *recording, const struct judgement *judgement, struct diag *diag);

void recording_free(struct recording *recording);
#define AUTO_RECORDING __attribute__((cleanup(recording_free)))
