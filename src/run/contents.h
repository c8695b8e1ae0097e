/* contents.h: a fingerprint of the files and variables that a test has used, in any order. It is the same for
 * two checkouts that give the test the same bytes, and gate --full then has nothing to time. */
#pragma once

#include "util/keyset.h"

/* Start from a zeroed one, with root set or else is_unknown, and free its paths. */
struct contents {
	const char *root; /* the checkout's path */
	bool is_unknown;  /* some file could not be read, or they were too large */
	struct keyset paths;
	size_t n_bytes;
	uint64_t sum;
};

void contents_add_text(struct contents *contents, const char *text);
void contents_add_file(struct contents *contents, const char *path);

/* NULL if it is unknown. */
const char *contents_fingerprint(const struct contents *contents, struct arena *arena);
