/* exchange.h: what push and pull share: the remote's notes refs, our copies of them, and the store's memos of
 * what has gone each way. It is for the files of this room only. */
#pragma once

#include "config/project.h"
#include "format/run_note.h"
#include "git/notes.h"
#include "git/remote.h"
#include "store/store.h"

/* In the order in which they are read: what GHC's notes only repeat is then known already. */
enum channel {
	CHANNEL_RUNS,
	CHANNEL_GHC,
	CHANNEL_GHC_CI,
	N_CHANNELS
};

struct channel_spec {
	const char *name;    /* under refs/notes/ */
	const char *counter; /* marks the runs that were read from it; NULL if they keep their own */
};
extern const struct channel_spec channels[N_CHANNELS];

/* One notes ref, of the remote or of this clone. */
struct notes_ref {
	enum channel channel;
	const char *name; /* where it belongs: refs/notes/… */
	const char *copy; /* where this clone has it */
	const char *tip;  /* NULL if there is no such ref */
};

/* Start from a zeroed one. */
struct exchange {
	const struct git *git;
	struct git_remote remote; /* its name is NULL until exchange_connect() */
	struct notes_ref theirs[N_CHANNELS], ours[N_CHANNELS];
	struct store *store;
	const char *folder; /* ours, in git's */
	FILE *lock;
	struct arena arena;
};

/* Waits for any other push or pull in this repository. Opens neither the store nor the remote. */
int exchange_open(struct exchange *exchange, const struct project *project, struct diag *diag);

/* -ENOENT if there is no such remote. */
int exchange_connect(struct exchange *exchange, const char *remote, struct diag *diag);

/* Sets every tip from the refs of this clone. */
int exchange_read_tips(struct exchange *exchange, struct diag *diag);

/* Brings the copies of the remote's refs up to date, and sets every tip. */
int exchange_fetch(struct exchange *exchange, bool with_ghc, struct diag *diag);

void exchange_close(struct exchange *exchange);
#define AUTO_EXCHANGE AUTO(exchange_close)

/* What the store remembers of a ref, for a commit. */
#define MEMO_READ "read " RUN_NOTE_VERSION /* the blob that was read; for no commit, the tip */
#define MEMO_WHOLE "whole"                 /* the same, if every line of it could be */
#define MEMO_SENT "sent"                   /* the stamp of the commit's runs when the ref had them all */

enum {
	STAMP_MAX = 48
};

/* Changes whenever the revision gets a run. Returns buffer. */
char *exchange_stamp(char buffer[STAMP_MAX], const struct stored_revision *revision);

/* Whether the memo has this value. Returns 1 or 0. */
int exchange_recalls(struct exchange *exchange, const char *memo, const struct notes_ref *ref,
		     const char *commit, const char *value, struct diag *diag);
int exchange_remember(struct exchange *exchange, const char *memo, const struct notes_ref *ref,
		      const char *commit, const char *value, struct diag *diag);

/* Whether the run was read from one of GHC's notes. Such a run is never sent anywhere. */
bool run_is_from_ghc(const struct run *run);

struct note_counts {
	size_t runs;
	size_t commits;
	size_t skipped_lines;
};

/* pull.c: stores what is new in ref, and adds to counts. */
int pull_ref(struct exchange *exchange, const struct notes_ref *ref, struct note_counts *counts,
	     struct diag *diag);

/* ghc_notes.c. GHC's lines have no identity, so each side takes from the other the samples that it lacks,
 * equal ones counted. Both add to counts. */
int ghc_note_take(struct store *store, const struct notes_ref *ref, const struct git_note *note,
		  struct note_text text, struct note_counts *counts, struct diag *diag);
int ghc_note_extend(struct store *store, const char *commit, struct note_text old, FILE *out,
		    struct note_counts *counts, struct diag *diag);
