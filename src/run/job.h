/* job.h: what all the repeats of one run share, and the parts of run_measure() that the files of this room do
 * for each other. Nothing outside the room includes it. */
#pragma once

#include "process/launch.h"
#include "process/spawn.h"
#include "run/cases.h"
#include "run/costs.h"
#include "run/readings.h"
#include "run/region.h"
#include "run/run.h"

#define STATS_VARIABLE "PERFWARD_STATS"

/* An event that has been taken out of the job, and what each run says of it. */
struct uncountable {
	const char *name;
	struct count count;
};

struct job {
	const struct run_request *request;
	const struct plan *plan; /* the request's, less what is pointless if nothing is counted */
	string_list argv;
	string_list envp;

	struct event_list events;
	ARRAY(struct uncountable) uncountable;
	struct counter_request counting;
	const struct counter_kind *kind;
	size_t n_counts;             /* that the counter gives for each repeat */
	struct on_target *on_target; /* NULL if the command runs here */

	struct region_channel channel;
	int pairs_fd,
		rts_fd; /* files in memory for the command's own statistics; -1 unless they are wanted */
	int cwd_fd;
	int streams[3];      /* for the next execution, which takes them over; -1 for those of the plan */
	bool is_fed_by_pipe; /* as full_is_fed_by_pipe() said */
	struct relay relay;
	struct execution *execution; /* the latest, until repeat_retire() */

	/* What the repeats have given so far. */
	struct run run;
	struct run_end *end;
	struct readings readings;
	struct run_cases cases;
	string_list perf_files;
	struct keyset files; /* that the command has used, as counter_kind.list_files gives them */
	unsigned causes;     /* of noise, as counter.causes gives them */
	struct run_costs costs;
	const char *attribution;  /* as the counter gives it, or NULL */
	unsigned attributed_case; /* which of its stretches the run's own counts are of */
	int n_finished;           /* repeats that ended as expected */

	/* The first failure of ours that must not keep the command from running. */
	int late_error;
	struct diag late_diag;
	bool lacks_revision;

	struct arena arena;
};

/* job.c. Checks the plan, and gets everything ready for the first repeat. Call job_close() whatever the
 * result. */
int job_open(struct job *job, const struct run_request *request, const struct plan *plan, struct run_end *end,
	     struct diag *diag);
void job_close(struct job *job);

/* Keeps result, if it is the first error, for after the command has run. */
void job_defer(struct job *job, int result, const struct diag *diag);

/* Waits for git's answer. The command may change files, so this must come before it starts. */
void job_settle_revision(struct job *job);

/* Fills job->end from the end of a repeat, and says so if the command timed out or could not be run. */
void job_note_end(struct job *job, const struct launch_end *end);

/* Makes the job end by the signal that has asked us to, although the command has passed. */
void job_note_interrupt(struct job *job);

/* Runs a shell line in the command's folder, and passes signals on to it. A line that fails is an error. */
int job_capture(struct job *job, const char *line, struct capture *capture, struct diag *diag);

/* A last act, for when memory runs out: if the command has failed, perfward ends as it did. */
void job_pass_on_failure(void *job);

/* command.c. Fills job->argv and job->envp, once the job's pipes and files are open. */
int job_build_command(struct job *job, struct diag *diag);

/* Opens the files of --stdin, --stdout and --stderr that the plan names, and leaves the other descriptors
 * alone. Call streams_close() whatever the result. */
int streams_open(const struct plan *plan, int streams[3], struct diag *diag);
void streams_close(int streams[3]);

/* steady.c. The parts that the plan wants held still, as enum steady_part. */
int steady_parts_of(const struct plan *plan, unsigned *ret, struct diag *diag);

/* Whether the command gets the small fixed environment, and no address randomisation. */
bool job_cleans_variables(const struct job *job);

/* Adds the settings that quiet runtimes to job->envp, and warns of parts that the counter cannot hold. */
void job_steady_runtimes(struct job *job);

/* Adds the entries that tell what was held still, the cores in view, and which causes of noise were met. */
void job_describe_steadiness(struct job *job, string_list *entries);

/* statistics.c. Refuses malformed statistics in the plan, and opens pairs_fd and rts_fd. */
int job_prepare_statistics(struct job *job, struct diag *diag);

/* Adds the statistics of the repeat that has just ended. One that cannot be had is unmeasured, but a
 * malformed line in PERFWARD_STATS is an error. */
int job_collect_statistics(struct job *job, struct diag *diag);

/* In its place after a repeat that failed: adds the statistics that the plan names as unmeasured, so that a
 * window on one of them fails even without a baseline. */
int job_add_unmeasured_statistics(struct job *job, struct diag *diag);

/* outputs.c. Writes what the plan asks for outside the store, and defers any error. */
void job_write_outputs(struct job *job);

/* script.c. Leaves the script of the run in the folder of the plan's rehearsal, if it can have one. */
int job_write_script(struct job *job, struct diag *diag);

/* conditions.c. Adds the conditions to the run, which has the counter's version already. */
void job_describe_conditions(struct job *job);

/* files.c. Adds the entries for the files that were used. root is the checkout's path, or NULL. A run that
 * has strayed into the user's checkout is marked as failed, as it has not measured its own. */
void job_describe_files(struct job *job, const char *root, string_list *entries);

/* machine.c. Fills in cpu and kernel, as far as they can be found. */
void machine_describe(struct machine *machine, struct arena *arena);

/* full.c. Whether NAME=VALUE stays although --steady cleans the variables. Where --full only implies that,
 * search paths stay, and so does what the driver or the project has set, since a test might else run other
 * code and pass. */
bool full_keeps_variable(const struct plan *plan, const char *variable, struct arena *arena);

/* Whether the input is a pipe other than gate's own, so that no fingerprint covers it. Ask before the first
 * execution, which takes the pipe over. */
bool full_is_fed_by_pipe(const struct plan *plan);

/* Adds the names of the variables that only the implied --steady keeps from a test, which is given these. */
void full_list_dropped(const struct plan *plan, const char *const *given, struct keyset *ret);
