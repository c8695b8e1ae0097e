/* attributed.h: from a run that was made under plan.attribution to its costs by function, line and caller. */
#pragma once

#include "counter/attribution.h"
#include "explain/costs.h"
#include "symbols/symbols.h"

/* A metric whose value the exact counter can attribute. */
struct explained_metric {
	const char *name; /* as the exact counter gives it, without a phase */
	const char *unit; /* a plural noun */
	enum attributed index;
};

#define EXPLAINED_METRICS \
	"instructions, syscalls, copied-bytes, allocations, allocated-bytes or a paired time"

/* What explains a metric, which may lack its phase and its ":exact". That is the exact count for instructions
 * from any counter, and the allocated bytes for the peak of the heap. NULL if nothing does. */
const struct explained_metric *explained_metric_for(const char *metric);

/* Remembers what has been looked up, for the next run of the same programs. Start from a zeroed one. */
struct symbol_cache {
	struct keyset places;
	ARRAY(struct symbol) symbols; /* by the index of the place */
	struct diag trouble;          /* why no names can be had; empty if they can */
	struct arena arena;
};

void symbol_cache_free(struct symbol_cache *cache);

struct attributed_run {
	const struct run *run;
	const char *folder; /* the plan's attribution */
	const char
		*root; /* of the checkout in which it ran, which must still be open; NULL if there is none */
};

/* Fills zeroed costs, whose total is then the run's own value of the metric. */
int costs_read_attributed(struct costs *costs, struct attributed_run from,
			  const struct explained_metric *metric, struct symbol_cache *cache,
			  struct diag *diag);
