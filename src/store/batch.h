/* batch.h: adds many runs in one transaction, from pieces that come in any order, as `import` needs. The
 * pieces are sorted in temporary files, so memory does not grow with their number. */
#pragma once

#include "store/store.h"
#include "util/term.h"

struct batch;

struct batch_totals {
	uint64_t runs;       /* added */
	uint64_t samples;    /* of those runs */
	uint64_t known_runs; /* already there, and left alone */
};

/* Begins a transaction. Free the batch before closing the store. */
int batch_open(struct store *store, struct batch **ret, struct diag *diag);

/* A piece is a run with some of its readings and samples: one sample will do, and so will the whole run.
 * Pieces with the same revision, env, test, way and id make one run, which has failed if any of them has. Its
 * other fields are the first piece's. Samples keep their order. A metric's later samples are converted to its
 * first unit, and any scaled one makes the reading scaled.
 *
 * An id of 0 is derived from all that each source has without an id for that revision, in whatever order. So
 * a file that is shuffled, has grown by a commit or comes with other files adds nothing twice; and a new file
 * for a commit is its newest, even for a test whose value is back to an earlier one. A time_ms of 0 is now,
 * as STORE_AS_NEWEST; any other is kept. The piece is copied. -EINVAL if model/run.h forbids it. */
int batch_add(struct batch *batch, const struct run *piece, struct diag *diag);

/* Call it between files, which may overlap: a run with an id is taken from the first file that has it. */
void batch_next_source(struct batch *batch);

/* Stores the runs and commits. progress may be NULL. -EINVAL if a run's metric came in units that do not
 * convert. */
int batch_commit(struct batch *batch, struct progress *progress, struct batch_totals *ret, struct diag *diag);

/* Rolls back, unless the batch was committed. */
void batch_free(struct batch *batch);
DEFINE_CLEANUP(struct batch *, batch_free)
#define AUTO_BATCH AUTO(batch_freep)
