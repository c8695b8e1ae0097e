/* comment.h: keeps one comment for each key on a request. A comment is ours if it has the token's author and
 * starts with a hidden marker, which also tells for which push and pipeline it was written. */
#pragma once

#include "forge/forge.h"

struct comment {
	const char *key;      /* NULL for the default one */
	const char *markdown; /* it must leave 500 bytes of GitHub's limit */
	const char *commit;   /* that the report is of; may be NULL */
};

enum comment_outcome {
	COMMENT_POSTED,
	COMMENT_UPDATED,
	COMMENT_UNCHANGED,
	COMMENT_LATE,       /* the request or its comment has moved on, and is left as it is */
	COMMENT_NO_REQUEST, /* no open request has the head that the job is for */
};

/* Fails unless a key, which may be NULL, can stand in the marker. */
int comment_check_key(const char *key, struct diag *diag);

/* The whole text that is posted, which lives as long as the forge. */
const char *comment_text(struct forge *forge, const struct comment *comment);

/* Takes a forge that forge_check() accepts, and returns an enum comment_outcome. */
int comment_post(struct forge *forge, const struct comment *comment, struct diag *diag);
