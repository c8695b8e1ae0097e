/* repeat.h: one execution of the command under its counter. */
#pragma once

#include "process/launch.h"
#include "run/job.h"
#include "run/tally.h"

enum {
	ORPHAN_PATIENCE_MS = 1000
};

/* Start from a zeroed one. Its strings and counts live in its arena, or are static. */
struct repeat {
	/* With regions, wall_ns is the time inside them. A negative figure is unknown. */
	struct launch_end end;
	struct count *counts; /* as the counter's read() fills them */
	bool region_opened;
	const char *version; /* of the counter; may be NULL */
	const char *file;    /* what perf wrote; NULL if it did not */
	struct arena arena;
};

/* An error means that the command did not run. It may move job->kind to another counter. */
int repeat_measure(struct job *job, bool is_last, struct repeat *ret, struct diag *diag);

/* Gives every event that state, for that reason. */
void repeat_mark_all(const struct job *job, enum reading_state state, const struct diag *why,
		     struct repeat *repeat);

/* Waits for the helpers of the latest repeat to be gone. They take as long to exit as a run takes to be
 * stored, so repeat_measure() leaves that to its next call, or to the end of the job. */
void repeat_retire(struct job *job);

/* Names what the repeat found, and adds it to the tally. */
int repeat_tally(const struct job *job, const struct repeat *repeat, struct tally *tally, struct diag *diag);

void repeat_free(struct repeat *repeat);
