/* retracing.h: the state of one chronicle in the making, and the steps that work on it. Private to this room.
 */
#pragma once

#include "judge/judging.h"
#include "judge/past.h"

/* The narrowest percentages so far for one trace. */
struct fitting {
	struct window quiet, catching;
	bool compared;
	ARRAY(struct step) set_aside;
};

struct retracing {
	struct judging judging; /* for its policy, store, code and allowances */
	const struct past_options *options;
	enum past_depth depth;

	/* A replay needs more than it shows: older commits, and the siblings of the selected tests. */
	struct timeline timeline;
	size_t first_shown;
	timeline_series_list series;
	double *values; /* a row for each of series, a column for each commit of the timeline */

	struct chronicle *chronicle;
	ARRAY(struct fitting) fittings; /* beside its traces, for PAST_SUGGESTIONS */
	allowance_list candidates;      /* scratch */
};

/* A change of one series between two commits of the timeline. */
struct move {
	const struct series *series;
	size_t from, to;
	double fraction;
};

/* past.c */
bool retracing_selects(const struct retracing *retracing, const struct series *series);

/* The row of values of a series, or NULL; *ret_series says what they are. */
const double *retracing_row(const struct retracing *retracing, const struct series *series,
			    const struct timeline_series **ret_series);

/* traces.c: reads the allowances of the whole timeline, and makes the traces. */
int retracing_make_traces(struct retracing *retracing, struct diag *diag);

/* Gives where the allowance stands that covers the move, or NULL. The name lives as long as the retracing. */
void retracing_find_excuse(struct retracing *retracing, const struct move *move, const char **ret);

/* replay.c */
int retracing_replay(struct retracing *retracing, struct diag *diag);

/* suggest.c: widens a trace's windows until a value passes; then turns them into its suggestion. */
void suggest_admit(struct fitting *fitting, const struct window_basis *basis, quantity actual,
		   const struct step *real_step);
void suggest_start(struct fitting *fitting, const struct window *current);
int suggest_finish(struct retracing *retracing, struct diag *diag);
