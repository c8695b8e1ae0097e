/* stale.h: looks for signs that a build in the user's checkout has missed a change. A plain Makefile often
 * lacks the dependencies on headers, and a program may have been built by hand. Only a fresh build can tell
 * for sure, so this says when one is worth its time. */
#pragma once

#include "checkout/checkout.h"
#include "util/keyset.h"

/* How a build system's folder holds on to the defaults that the project had when it was first configured. */
struct defaults_kind {
	const char *part;         /* of the folder, which is made then and never again */
	const char *const *files; /* git's patterns for those that set defaults, ending with NULL */
	const char *lines;        /* a regular expression for the lines that do */
	bool reach_a_copy; /* they cannot be told from the user's choices, so a fresh copy gets them too */
};

struct kept_defaults {
	const struct defaults_kind *kind; /* NULL if the folder keeps none, or its age is not known */
	int64_t since_ns;
};

/* kind may be NULL. */
struct kept_defaults kept_defaults_of(const char *folder, const struct defaults_kind *kind);

/* Gives a phrase if the change since base, which may be NULL, has edited a default that the folder has kept;
 * else NULL. */
const char *checkout_suspect_defaults(struct checkout *checkout, const char *base,
				      const struct kept_defaults *kept);

/* Call it after the build. commands are the tests' shell lines, which tell their programs from other files.
 * Gives a phrase such as "main.o is older than config.h", or NULL if there is no such sign. */
const char *checkout_suspect_stale(struct checkout *checkout, const struct keyset *commands);
