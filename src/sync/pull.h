/* pull.h: the work of `pull` and `--pull`, which bring runs from git notes into the store, and history into a
 * shallow clone. */
#pragma once

#include <stdio.h>

#include "config/project.h"

struct pull_options {
	const char *remote; /* NULL for origin, which may then be absent if this clone has notes of its own */
	bool no_ghc;
};

/* Reads what is new in the remote's notes and in this clone's, and says on out what came. A remote without
 * notes is no error. If it is stopped, the next pull goes on from there. */
int pull(const struct project *project, const struct pull_options *options, FILE *out, struct diag *diag);

/* In a shallow clone, fetches count more generations behind the tips. Returns 1, or 0 if there are none. */
int pull_history(const struct project *project, const char *remote, const char *const *tips, size_t count,
		 struct diag *diag);

/* In a shallow clone that lacks rev, tries to fetch it. It may still name nothing afterwards. */
int pull_commit(struct project *project, const char *remote, const char *rev, struct diag *diag);
