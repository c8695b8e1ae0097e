/* repeat.h: one execution of the command under its counter, on this machine or on a target. run.c calls these
 * once for each repeat, and turns what they find into readings. */
#pragma once

#include "run/job.h"

/* Start from a zeroed one, with room for job->n_counts counts. Its strings and counts live in its arena, or
 * are static. */
struct repeat {
	/* With regions, wall_ns is the time inside them. A negative figure is unknown. */
	struct launch_end end;
	struct count *counts; /* as the counter's read() fills them */
	bool region_opened;
	struct case_tallies cases;

	/* With readings, the counts are those of one case, and end is not set. */
	struct {
		struct readings *readings;
		struct count wall, cpu; /* in ns; only a rehearsal has the second */
	} of_case;

	const char *version;  /* of the counter; may be NULL */
	const char *file;     /* what perf wrote; NULL if it did not */
	const char *syscalls; /* as counter.syscalls gives them */
	struct arena arena;
};

/* Both this and on_target_measure() call job_note_end(). An error means that the command did not run. It may
 * move job->kind to another counter. */
int repeat_measure(struct job *job, bool is_last, struct repeat *ret, struct diag *diag);

/* Gives every count that state, for that reason. The cases that the counter has given whole keep theirs. */
void repeat_mark_all(const struct job *job, enum reading_state state, const struct diag *why,
		     struct repeat *repeat);

/* Waits for the helpers of the latest repeat to be gone. They take as long to exit as a run takes to be
 * stored, so repeat_measure() leaves that to its next call, or to the end of the job. */
void repeat_retire(struct job *job);

/* metrics.c. Names what the repeat found, and adds it to the job's readings. */
int repeat_add_readings(struct job *job, const struct repeat *repeat, struct diag *diag);

/* Adds those of a counter's own metrics that were asked for. There is a count for each row of the table. */
int repeat_add_declared(struct job *job, const struct repeat *repeat, const struct counter_metric *metrics,
			const struct count *counts, struct diag *diag);

/* Notes an event that will not be counted in any repeat. The count's strings must last as long as the job. */
void job_add_uncountable(struct job *job, const struct event *event, struct count count);

/* alone.c. After the counter has failed to start with this error: if some events are to blame and others are
 * not, takes the former out of the job, notes them as uncountable, and returns true. */
bool job_drop_uncountable(struct job *job, int failure);

/* Gives the members of groups that were not counted the true reason. */
void job_explain_groups(struct job *job, struct count *counts);

void repeat_free(struct repeat *repeat);

/* on_target.c. Refuses what cannot work there, connects, and fills job->on_target and job->argv. */
int on_target_open(struct job *job, struct diag *diag);
void on_target_close(struct on_target *on_target);

/* As repeat_measure(), but an error can also mean that the connection was lost while the command ran. */
int on_target_measure(struct job *job, struct repeat *ret, struct diag *diag);

/* Runs a perf there. Returns 0 and gives what it said, or else says why it failed. */
int on_target_try_perf(struct job *job, const char *const *argv, const char **ret_said, struct diag *why);

/* As raw_events_list(), for the target. */
const char *on_target_list_events(const struct on_target *on_target);

/* The target's CPU, kernel and perf. */
void on_target_describe(const struct on_target *on_target, struct machine *machine, struct arena *arena);
