/* builder.h: the state of one history in the making, and the stages that work on it, which read.c puts in
 * order. Only this room includes it. */
#pragma once

#include "history/history.h"
#include "judge/judging.h"
#include "stats/changes.h"
#include "stats/ratio.h"

#define LEAST_STEP 0.01

typedef ARRAY(struct change_point) change_list;

/* A series' value at one commit, and the spread of all the samples of that code. */
struct level_point {
	quantity value;
	struct spread spread;
};

/* The narrowest percentages that have fitted one series so far. */
struct window_fit {
	struct window quiet, catching;
	bool compared;
	quantity least_floor; /* that of the series' default window */
	double spread;        /* the widest that was seen, as a fraction of its lowest value */
	ARRAY(struct history_step) set_aside;

	ARRAY(struct level_point) level; /* the points since the last step that is known not to be noise */
	bool level_counts;               /* as in struct window_basis */
};

struct history_builder {
	struct judging judging; /* has the policy, the ancestry, the allowances and the table of values */
	const struct history_options *options;
	enum history_detail detail;

	commit_list commits; /* those that are shown, after some older ones that judging them needs */
	size_t first_shown;
	struct ratio_estimate *ratios; /* beside the table of values, for its paired series */

	struct history *history;
	ARRAY(struct window_fit) fits; /* one for each of its series, for HISTORY_SUGGESTIONS */
};

/* series.c. Adds each selected series of the table of values to the history. */
void builder_add_series(struct history_builder *builder);

/* paired.c. The first fills ratios. The second turns the ratios that are shown of a paired series into
 * times, lists its steps, and returns its timings. start is the index of its first value in the table. */
int builder_read_ratios(struct history_builder *builder, struct diag *diag);
const struct history_timing *builder_chain_ratios(struct history_builder *builder, const char *metric,
						  size_t start, double *values, change_list *changes);

/* causes.c */
int builder_read_causes(struct history_builder *builder, struct diag *diag);

/* replay.c */
int builder_replay(struct history_builder *builder, struct diag *diag);

/* suggest.c. A fit starts at no width, and is widened until each value passes. real_step may be NULL. */
struct window_fit fit_start(const struct window *current, quantity least_floor);
void fit_admit(struct window_fit *fit, const struct window_basis *basis, quantity actual,
	       const struct history_step *real_step);

/* Widens a fit until any value of a spread passes, with any other as its baseline. */
void fit_admit_spread(struct window_fit *fit, struct spread spread, bool counts);

/* level.c. Widens a fit to hold the noise that the points of its level show, and empties the level. */
void fit_end_level(struct window_fit *fit);

/* suggest.c. Turns the fits into the history's suggestions. */
void builder_suggest(struct history_builder *builder);
