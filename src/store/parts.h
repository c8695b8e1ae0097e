/* parts.h: telling whether a file was imported before. For the files of this room only.
 *
 * A part is what one file of a batch holds, without ids, for one revision; its digest is the sum of its
 * samples' hashes. A run's id is the sum of the digests of its parts. So a part that made runs by itself is
 * known by their id, and only one that shared a run with another needs a memo. */
#pragma once

#include "store/add.h"
#include "util/keyset.h"

struct part {
	uint64_t digest;
	uint32_t revision;
	bool asked, known; /* whether the store had it before this batch */
	bool shared;
};

/* A zeroed one is empty. */
struct parts {
	struct keyset keys;
	ARRAY(struct part) items; /* beside keys */
};

/* Finds the part, or adds an empty one. *ret lasts until one is added. */
void parts_find(struct parts *parts, uint32_t revision, uint32_t source, struct part **ret);

/* Returns whether the store has the part. Ask before storing its first run, whose names these are. */
int part_is_known(struct store *store, struct part *part, const struct run_names *names, struct diag *diag);

/* Writes the memos of the shared parts. */
int parts_remember(struct store *store, const struct parts *parts, struct diag *diag);
void parts_free(struct parts *parts);
