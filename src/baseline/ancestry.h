/* ancestry.h: a revision, the first parents before it, and whose stored runs stand for each of them. A commit
 * without runs of its own borrows those of a commit with the same tree. Outside git the labels take the place
 * of the commits, the one that was measured last coming first. docs/baselines.md gives the rules. */
#pragma once

#include "git/history.h"
#include "store/store.h"
#include "util/keyset.h"

/* The memo that names the label whose values the pin holds. */
#define MEMO_PIN "pin"

enum {
	BASELINE_DEFAULT_DEPTH = 1000
};

/* The runs that are stored under one revision. */
struct revision_runs {
	int64_t id;         /* the store's; 0 if there are no runs */
	const char *commit; /* or label, that they were measured at */
};

/* A commit or label, with the runs that stand for it. */
struct measured_commit {
	const char *commit;
	const char *subject; /* "" for a label */
	int64_t time;        /* in seconds since 1970 */
	size_t depth;        /* its index in the ancestry */
	struct revision_runs runs;
};

typedef ARRAY(struct measured_commit) commit_list;

struct ancestor {
	struct git_commit commit; /* the tree is "" if it is not known */
	struct revision_runs own;
	struct revision_runs lenders[2]; /* if it has none of its own: the two newest with its tree */
};

/* A zeroed one gives the defaults. */
struct ancestry_options {
	const struct revision *start; /* where the ancestors start, if not at the revision itself */
	size_t max_depth;             /* how far back they go; 0 for the default */
	bool with_revision;           /* the revision's own commit is to be listed, as in log */
	bool revision_only;           /* no ancestors are wanted */
};

/* Owns all that it points to. */
struct ancestry {
	struct revision_runs runs;        /* those that stand for the revision itself */
	ARRAY(struct ancestor) ancestors; /* newest first */
	size_t first;   /* the depth at which a list starts: 1 leaves out the revision's commit */
	bool shallow;   /* the clone is */
	bool past_edge; /* the oldest ancestor is only named by a shallow clone's oldest commit */

	/* Outside git, the one candidate for a baseline: the label of start, or else the pin under the name
	 * of the label that was pinned. Its commit is NULL if there is neither. */
	struct measured_commit label;
	bool pinned;

	struct keyset names; /* of the ancestors, once one has been looked for */
	struct git_history history;
	struct arena arena;
};

/* Fills a zeroed ancestry. git is NULL outside a repository, and is started at most three times. */
int ancestry_open(struct store *store, const struct git *git, const struct revision *revision,
		  const struct ancestry_options *options, struct ancestry *ret, struct diag *diag);

void ancestry_free(struct ancestry *ancestry);
#define AUTO_ANCESTRY AUTO(ancestry_free)

/* One ancestor, with its own runs or else the newest of its tree. */
struct measured_commit ancestry_at(const struct ancestry *ancestry, size_t depth);

/* Looks for an ancestor by its full name, and gives its depth. */
bool ancestry_find(struct ancestry *ancestry, const char *commit, size_t *ret_depth);

/* The commits that were looked at for runs. It borrows from the ancestry. */
struct candidates {
	commit_list measured; /* those that have runs, oldest first */
	const char *first; /* the nearest that was tried; NULL if there was none: a root commit, or no pin */
	const char *last;  /* the furthest */
	size_t first_depth;
	size_t n_tried;
	bool hit_limit; /* history goes on past last */
	bool past_edge; /* last lies past the edge of a shallow clone */
};

struct depth_range {
	size_t first, last; /* both are included */
	int64_t judged;     /* the id of runs that no ancestor may borrow, as they are being judged; or 0 */
	bool past_edge;     /* include the ancestor past the edge of a shallow clone */
};

/* Each replaces the content of candidates, which starts zeroed: with a range of ancestors, or with a single
 * commit. Within a row of commits that have one tree, the same runs are listed only once. */
void candidates_list(struct candidates *candidates, const struct ancestry *ancestry,
		     struct depth_range range);
void candidates_set(struct candidates *candidates, struct measured_commit only);

void candidates_free(struct candidates *candidates);
#define AUTO_CANDIDATES AUTO(candidates_free)
