/* retention.h: which revisions pruning keeps, and why. */
#pragma once

#include "sync/prune.h"

/* A revision stays for the best reason that it has. */
enum prune_fate {
	PRUNE_DROPPED,
	PRUNE_SAMPLED,
	PRUNE_OFF_BRANCH,
	PRUNE_RECENT,
	PRUNE_IN_USE,
	N_PRUNE_FATES
};

struct prune_plan {
	struct stored_revisions revisions;
	enum prune_fate *fates; /* beside revisions */
};

/* options has no zeroes. */
int prune_plan_make(struct store *store, const struct git *git, const struct prune_options *options,
		    struct arena *arena, struct prune_plan *ret, struct diag *diag);
