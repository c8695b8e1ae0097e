/* change.h: recognises a change after it has been squashed or rebased. Its id is a hash of the lines that it
 * adds and removes, without their places or the lines around them. */
#pragma once

#include <stdint.h>

#include "git/git.h"

struct git_change {
	const char *from, *to; /* the full names of two trees */
	uint64_t id;           /* 0 if they do not differ */
};

/* Fills in the id of each change, with one call of git. */
int git_identify_changes(const struct git *git, struct git_change *changes, size_t count, struct diag *diag);
