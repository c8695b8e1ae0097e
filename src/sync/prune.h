/* prune.h: the work of `prune`, which thins out old history and keeps every baseline that is still in use.
 * docs/store.md says what is kept. */
#pragma once

#include <stdio.h>

#include "git/git.h"
#include "store/store.h"

enum {
	PRUNE_DEFAULT_KEEP = 100,
	PRUNE_DEFAULT_EVERY = 10,
	PRUNE_DEFAULT_DAYS = 30
};

/* A number of 0 is its default. */
struct prune_options {
	int keep;  /* measured commits at the end of each branch */
	int every; /* of the older ones, one in so many stays */
	int days;  /* for which runs that are on no branch stay */
	bool dry_run;
	size_t baseline_depth;
};

/* Drops all or nothing, and reports to out. git is NULL outside a repository. */
int prune(struct store *store, const struct git *git, const struct prune_options *options, FILE *out,
	  struct diag *diag);
