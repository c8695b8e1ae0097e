/* subject.h: one test that explain and bisect look into, and the means to run it again on any commit. */
#pragma once

#include "model/run.h"
#include "model/series.h"

struct rerun {
	const struct revision
		*at;        /* a commit to build in a scratch worktree; NULL for the revision checked out */
	int times;          /* how often to run the test after the one build; 0 for once */
	int attempt;        /* of the first of those runs, from which the others count up */
	const char *metric; /* that must be among those measured; may be NULL */
	bool silent;        /* do not show the end of the output after a failure */

	const char *const *profiler; /* if set, the test starts under these words, and nothing is stored */
};

struct subject {
	struct series series; /* the env is NULL if nothing names one; the metric is NULL */
	bool compile;

	/* What check says of the revision checked out: the failure that deviates most. NULL where there is
	 * none.
	 */
	const char *failing_metric;
	const char *baseline; /* the commit that it is judged against, also if nothing fails */

	const char *options; /* the user's, then the test: shell words with a blank before each */
	const char *driver;  /* the same, with " --" first; "" for none */

	/* -ENOEXEC if that revision does not build, or the test fails or does not exist there. */
	int (*rerun)(void *context, const struct rerun *rerun, struct diag *diag);
	void *context;
};

static inline const char *subject_phase(const struct subject *subject)
{
	return subject->compile ? PHASE_COMPILE : PHASE_RUN;
}
