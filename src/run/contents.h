/* contents.h: a fingerprint of the files and variables that a test has used, in any order. It is the same for
 * two checkouts that give the test the same bytes, and gate --full then has nothing to time. Since it reads
 * those bytes anyway, it also finds the variables that they name and that the test was not given. */
#pragma once

#include "util/keyset.h"

/* Start from a zeroed one, with root set or else is_unknown, and free it. */
struct contents {
	const char *root; /* the checkout's path */
	bool is_unknown;  /* some file could not be read, or they were too large */
	struct keyset paths;
	size_t n_bytes;
	uint64_t sum;
	struct keyset dropped; /* the names of the variables to look for */
	string_list named;     /* those of them that were found */
};

void contents_free(struct contents *contents);

void contents_add_text(struct contents *contents, const char *text);
void contents_add_command(struct contents *contents, const char *command);
void contents_add_file(struct contents *contents, const char *path);

/* NULL if it is unknown. */
const char *contents_fingerprint(const struct contents *contents, struct arena *arena);
