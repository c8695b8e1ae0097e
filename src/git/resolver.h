/* resolver.h: finds the commits and trees that any number of names stand for, through a single git process.
 * `import` needs that, as it meets the names one by one. */
#pragma once

#include <stdio.h>

#include "git/git.h"
#include "model/run.h"
#include "util/keyset.h"

/* Set git, and leave the rest zeroed. git starts at the first question, and each is asked once. */
struct git_resolver {
	const struct git *git;

	pid_t pid;
	FILE *channel;
	struct keyset revs;
	ARRAY(struct revision) revisions; /* indexed like revs */
	struct arena arena;
};

/* Sets the commit and the tree, which live as long as the resolver. A full object name that the repository
 * lacks is believed, and has no tree. -ENOENT for anything else that names no commit. */
int git_resolver_find(struct git_resolver *resolver, const char *rev, struct revision *ret,
		      struct diag *diag);

void git_resolver_close(struct git_resolver *resolver);
