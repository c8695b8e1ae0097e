/* stale.h: looks for signs that a build in the user's checkout has missed a change. A plain Makefile often
 * lacks the dependencies on headers, and a program may have been built by hand. Only a fresh build can tell
 * for sure, so this says when one is worth its time. */
#pragma once

#include "checkout/checkout.h"
#include "util/keyset.h"

/* Call it after the build. commands are the tests' shell lines, which tell their programs from other files.
 * Gives a phrase such as "main.o is older than config.h", or NULL if there is no such sign. */
const char *checkout_suspect_stale(struct checkout *checkout, const struct keyset *commands);
