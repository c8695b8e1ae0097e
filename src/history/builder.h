/* builder.h: the state of one history in the making, and the stages that work on it, which read.c puts in
 * order. Only this room includes it. */
#pragma once

#include "history/history.h"
#include "judge/judging.h"

/* The narrowest percentages that have fitted one series so far. */
struct window_fit {
	struct window quiet, catching;
	bool compared;
	ARRAY(struct history_step) set_aside;
};

struct history_builder {
	struct judging judging; /* has the policy, the ancestry, the allowances and the table of values */
	const struct history_options *options;
	enum history_detail detail;

	commit_list commits; /* those that are shown, after some older ones that judging them needs */
	size_t first_shown;

	struct history *history;
	ARRAY(struct window_fit) fits; /* one for each of its series, for HISTORY_SUGGESTIONS */
};

/* series.c. Adds each selected series of the table of values to the history. */
void builder_add_series(struct history_builder *builder);

/* replay.c */
int builder_replay(struct history_builder *builder, struct diag *diag);

/* suggest.c. A fit starts at no width, and is widened until each value passes. real_step may be NULL. */
struct window_fit fit_start(const struct window *current);
void fit_admit(struct window_fit *fit, const struct window_basis *basis, quantity actual,
	       const struct history_step *real_step);

/* Turns the fits into the history's suggestions. */
void builder_suggest(struct history_builder *builder);
