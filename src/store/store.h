/* store.h: keeps runs in one SQLite file, whose format docs/store.md describes. This header has what most
 * callers need: opening, transactions, adding and listing runs, and memos.
 *
 * Errors name the file and the cause, and leave it as it was: -EBADMSG damaged or foreign, -EPROTO newer,
 * -EBUSY locked for too long, -EROFS read-only, -ENOSPC disk full. */
#pragma once

#include "model/run.h"
#include "model/series.h"
#include "util/arena.h"
#include "util/cleanup.h"

struct store;

enum store_mode {
	STORE_READ,  /* creates nothing, and needs no right to write; an absent store reads as an empty one */
	STORE_WRITE, /* creates the file and its folder if need be */
};

int store_open(const char *path, enum store_mode mode, struct store **ret, struct diag *diag);

/* Rolls back what was not committed. What was committed is already in the one file. */
void store_close(struct store *store);
DEFINE_CLEANUP(struct store *, store_close)
#define AUTO_STORE AUTO(store_closep)

/* Whether a file that starts with these bytes is an SQLite database, and so one to try store_open() on. */
bool store_recognises(const void *bytes, size_t size);

/* Changes between begin and commit are kept all or not at all; outside them each call stands alone. Pairs
 * nest, and only the outermost commits. After a failure, roll back or close. Other writers wait meanwhile, so
 * do nothing slow in between. */
int store_begin(struct store *store, struct diag *diag);
int store_commit(struct store *store, struct diag *diag);
void store_rollback(struct store *store);

/* The runs of a test on one revision are ordered by time, then attempt, then id: the same in every store. */
enum store_timing {
	/* For what was just measured, or imported without a time: time_ms is raised, if need be, past that of
	 * every run on this revision, so neither a coarse clock nor one set back can hide the run. */
	STORE_AS_NEWEST,
	STORE_AS_DATED, /* for a run from another store, a note or an export: time_ms is kept */
};

/* Returns 1, or 0 and changes nothing if a run with this revision, env, test, way and id is there.
 * -EINVAL for a run that breaks the rules of model/run.h. A commit has one tree, which any of its runs may
 * give. */
int store_add(struct store *store, const struct run *run, enum store_timing timing, struct diag *diag);

/* Gives the stored run with this revision, env, test, way and id the conditions of this one. Call it in a
 * transaction, and before the run is pushed, since other stores keep the run as they first saw it. */
int store_amend_conditions(struct store *store, const struct run *run, struct diag *diag);

/* A zeroed filter takes every run. */
struct run_filter {
	const char *commit;    /* a full name or a label; the same-tree rule does not apply */
	struct series pattern; /* globs; a run is given whole if any of its metrics matches */
	bool unmodified_only;
};

/* Gives runs in the order of store_list_revisions(), then of test, way and env, then oldest first. Memory
 * grows only with the number of revisions and of tests. filter may be NULL. The store is not locked while the
 * sink works, so the sink may be slow, and may add to another store. */
int store_each_run(struct store *store, const struct run_filter *filter, const struct run_sink *sink,
		   struct diag *diag);

/* A commit, a commit with modified files, or a label, that has runs. */
struct stored_revision {
	int64_t id; /* means something in this store only */
	struct revision revision;
	int64_t newest_ms;  /* the time of its newest run */
	int64_t generation; /* rises whenever it gets runs */
};

struct stored_revisions {
	struct stored_revision *items;
	size_t count;
};

/* Every revision, the one measured longest ago first. */
int store_list_revisions(struct store *store, struct arena *arena, struct stored_revisions *ret,
			 struct diag *diag);

/* Memos are facts that this store keeps for itself, and never shares. store_get() returns 1, or 0 and NULL if
 * the key is not there. Setting NULL removes the key. */
int store_get(struct store *store, const char *key, struct arena *arena, const char **ret, struct diag *diag);
int store_set(struct store *store, const char *key, const char *value, struct diag *diag);

struct store_summary {
	int64_t revisions;
	int64_t runs;
	int64_t bytes;
};

/* These two read the whole file. store_verify() is -EBADMSG if any page of it is damaged. */
int store_summarise(struct store *store, struct store_summary *ret, struct diag *diag);
int store_verify(struct store *store, struct diag *diag);
