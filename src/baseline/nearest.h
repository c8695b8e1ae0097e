/* nearest.h: the nearest stop of a route at which a test has a run of some shape, found without visiting the
 * stops. For the files of this room only. */
#pragma once

#include "baseline/route.h"
#include "store/scan.h"

/* A route's stops in the order of their revisions' ids, which is the order of the store's index. */
typedef ARRAY(struct indexed_stop) stop_index;

struct indexed_stop {
	int64_t revision;
	size_t stop;
};

void nearest_index(const struct route *route, stop_index *ret);

/* Lowers *stop to the nearest stop that is nearer than it and answers probe, if there is one. */
int nearest_find(struct store *store, const stop_index *index, struct revision_probe probe, size_t *stop,
		 struct diag *diag);
