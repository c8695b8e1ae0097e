/* job.h: what all the repeats of one run share. */
#pragma once

#include "counter/counter.h"
#include "process/relay.h"
#include "run/region.h"
#include "run/run.h"

/* The files in memory that the command writes its own statistics to; -1 where it is not asked to. */
struct report_files {
	int pairs_fd;
	int rts_fd;
};

struct job {
	struct project *project; /* NULL if nothing can be stored */
	const struct run_options *options;
	string_list argv;
	string_list envp;

	struct event_list events;
	struct counter_request request;
	const struct counter_kind *kind;
	struct remote *remote; /* NULL unless the command runs on a target */

	struct region_channel channel;
	struct report_files reports;
	int cwd_fd;
	struct relay relay;
	struct execution *execution; /* the latest, until repeat_retire() */

	/* The first failure of ours that must not keep the command from running. */
	int late_error;
	struct diag late_diag;

	struct arena arena;
};

/* Checks the options, and gets everything ready for the first repeat. Call job_close() whatever the result.
 */
int job_open(struct job *job, struct project *project, const struct run_options *options,
	     const char *const *command, struct diag *diag);
void job_close(struct job *job);

/* Keeps result, if it is the first error, for after the command has run. */
void job_defer(struct job *job, int result, const struct diag *diag);

/* Waits for git's answer. The command may change files, so this must come before it starts. */
void job_settle_revision(struct job *job);
