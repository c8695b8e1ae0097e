/* spread.h: gathers all that the store has of the same code as a value. The value itself comes from the
 * newest run alone, but the earlier runs of its revision, and those of other commits with the same files,
 * show how far it might have been from what it is. */
#pragma once

#include "baseline/baseline.h"

/* Start from one that has only its store. Use it within one transaction. */
struct spread_reader {
	struct store *store;
	int64_t revision; /* that was last asked about */
	id_list twins;    /* the other revisions that have the same files as that one */
};

/* The spread of the value that a comparison has from that revision, on either side. With is_partial, the
 * value was taken from only some of the revision's runs. */
int spread_read(struct spread_reader *reader, const struct comparison *comparison,
		const struct provenance *from, int64_t revision, bool is_partial, struct spread *ret,
		struct diag *diag);

void spread_reader_free(struct spread_reader *reader);
