/* blobs.h: reads the content of any number of blobs through one git process, with one of them in memory at a
 * time. Notes and allowance files are read in this way. */
#pragma once

#include "git/git.h"
#include "util/text.h"

/* Start from a zeroed one. Ask for each blob, start git, and then take them in the same order. */
struct git_blobs {
	ARRAY(char) text; /* of the blob that was taken last; no NUL follows it */

	struct text_buffer names;
	struct capture child;
	FILE *answers;
};

void git_blobs_ask(struct git_blobs *blobs, const char *name);

/* Starts no process if nothing was asked for. */
int git_blobs_start(struct git_blobs *blobs, const struct git *git, struct diag *diag);

/* Returns 0, -EFBIG for a blob of over max_bytes, or -EIO. Nothing more can be taken after a failure. */
int git_blobs_next(struct git_blobs *blobs, size_t max_bytes);

void git_blobs_free(struct git_blobs *blobs);
#define AUTO_GIT_BLOBS __attribute__((cleanup(git_blobs_free)))
