/* line.h: one series along a line of commits: the samples that the store has, and taking more. */
#pragma once

#include "config/project.h"
#include "git/history.h"
#include "model/subject.h"
#include "util/keyset.h"

/* Commits with one tree share a point. */
struct point {
	ARRAY(quantity) samples;
	quantity value; /* their median; NAN without any */
	bool skipped;   /* it does not build, or the test fails there */
	bool exhausted; /* has samples, and cannot get more */
	bool was_built; /* by this search */
};

/* Fill in the first two fields of a zeroed one. A place is an index of history: 0 is the newest commit. */
struct line {
	struct project *project;
	const struct subject *subject;

	struct git_history history;
	struct keyset names; /* of the commits, by place */
	struct keyset trees;
	struct point *points; /* beside trees */

	const char *metric;
	const char *unit;
	bool user_only;
	quantity noise; /* the usual standard deviation at one commit; NAN if no commit has two samples */
	size_t n_built;
	struct arena arena;
};

/* Takes revision and its ancestors, limit commits in all, and what an interrupted search had to skip. */
int line_open(struct line *line, const char *rev, size_t limit, struct diag *diag);

/* Of the test's stored metrics that match glob, which may be NULL, takes the most telling, and reads its
 * samples. Returns 1, or 0 if there is none. */
int line_choose_metric(struct line *line, const char *glob, struct diag *diag);

struct point *line_point(const struct line *line, size_t place);

/* Builds the commit, runs the test so many times, and stores the runs. -ENOEXEC if that gives no sample. */
int line_measure(struct line *line, size_t place, int times, bool silent, struct diag *diag);

/* Notes in the store which commits were skipped, for a search that is started again; or forgets them. */
int line_note_skipped(const struct line *line, bool forget, struct diag *diag);

void line_free(struct line *line);
