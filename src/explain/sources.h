/* sources.h: tells which of the source files that debug information names are the checkout's. */
#pragma once

#include "explain/tree.h"

/* The source files of a run that lie below one folder. */
struct source_folder {
	size_t n_files;
	size_t n_matches; /* of those, the ones that the checkout has at the same path below its root */
};

/* Start from one that is zeroed but for its first two fields. */
struct sources {
	const struct named_attribution *from;
	const bool *leads_to_cost; /* for each frame */
	bool is_surveyed;
	struct keyset names; /* of the folders */
	ARRAY(struct source_folder) folders;
	size_t most_matches;
};

/* Whether a path lies where the code of systems, compilers and dependencies is known to. It may be NULL. */
bool path_is_of_others(const char *path);

/* The same for the path of a program or a library. root may be NULL. */
bool object_is_of_others(const char *path, const char *root);

/* The end of path that leads from the root to the same file of the checkout, or NULL if it is none of those.
 * The run must have a root. */
const char *sources_find(struct sources *sources, const char *path);

void sources_free(struct sources *sources);
