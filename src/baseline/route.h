/* route.h: whose runs stand for the revision and for each of its ancestors. For the files of this room only.
 */
#pragma once

#include "baseline/timeline.h"
#include "git/history.h"
#include "util/keyset.h"

/* Names the label whose values the pin holds. */
#define MEMO_PIN "pin"

enum route_kind {
	ROUTE_NONE,     /* the revision alone */
	ROUTE_BASELINE, /* the candidates for its baseline */
	ROUTE_BEFORE,   /* the same but that, outside git, the other labels take the place of the pin */
	ROUTE_THROUGH,  /* the revision's own commit too */
};

/* Fill in the first six fields of a zeroed one. */
struct route {
	struct store *store;
	const struct git *git;
	struct revision revision;
	struct baseline_options options;
	enum route_kind kind;
	struct arena *arena; /* for the strings of the results */

	struct stored_revision judged; /* whose runs are the actual values; its id is 0 if there are none */
	ARRAY(struct timeline_commit) stops; /* the candidates that have runs, nearest first */
	struct baseline_search search;

	struct git_history history;
	struct stored_revisions late; /* revisions stored without a tree, with the one that git gave */
	struct keyset late_trees;
	/* Chains of the late revisions with one tree. A link is a place in late plus one, or 0 at the end. */
	ARRAY(size_t) late_last; /* beside late_trees */
	ARRAY(size_t) late_next; /* beside late */
	struct arena scratch;
};

/* Asks git all that there is to ask. Call it before the transaction, to keep that short. */
int route_prepare(struct route *route, struct diag *diag);

/* Fills in the results, inside a transaction. */
int route_find(struct route *route, struct diag *diag);

void route_free(struct route *route);
