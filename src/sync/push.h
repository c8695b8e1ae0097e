/* push.h: the work of `push` and `--push`, which send the store's runs to a remote as git notes, for other
 * machines to pull. */
#pragma once

#include <stdio.h>

#include "config/project.h"

#define PUSH_GHC_CHOICES "perf|ci/perf"
#define PUSH_REFUSED (-ECONNREFUSED)

struct push_options {
	const char *remote; /* NULL for origin */
	const char *ghc;    /* one of PUSH_GHC_CHOICES, to write that ref of GHC's too; or NULL */
	bool all;           /* also offer the commits that the remote is known to have had */
	bool trim;          /* remove the notes that this store has read, and pruned since */
};

/* Sends the runs on unmodified commits that the remote lacks, and says on out what went. It builds on the
 * remote's notes, again if another writer came between, and never forces.
 * PUSH_REFUSED if the remote can be read and refuses the push. */
int push(const struct project *project, const struct push_options *options, FILE *out, struct diag *diag);
