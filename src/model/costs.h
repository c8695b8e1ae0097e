/* costs.h: what judging knows of the metrics of --costs: which names they have, and which system calls are
 * behind a rise in their number. */
#pragma once

#include "util/arena.h"
#include "util/number.h"

#define COST_SYSCALLS_NAME "syscalls:exact"
#define COST_COPIED_BYTES_NAME "copied-bytes:exact"
#define COST_ALLOCATIONS_NAME "allocations:exact"
#define COST_ALLOCATED_BYTES_NAME "allocated-bytes:exact"
#define COST_PEAK_HEAP_NAME "peak-heap:exact"

/* The statistic of GHC's runtime that stands in for the heap which the exact counter cannot see. */
#define GHC_ALLOCATION_NAME "bytes allocated"

/* Whether the metric, in any phase and with or without regions, is one of the five costs. */
bool metric_is_cost(const char *metric);

/* The same for the three that are of the heap. */
bool metric_is_of_heap(const char *metric);

/* A system call that is made more often than at the baseline. */
struct grown_call {
	const char *name; /* anyone may have pushed it */
	quantity before, after;
};

struct grown_calls {
	const struct grown_call *items; /* the largest rise first */
	size_t count;
};

/* The value of TAG_SYSCALLS for the calls of two such values together, each count divided by divisor. Either
 * may be NULL for no call, and so may the result. */
const char *calls_add(const char *first, const char *second, quantity divisor, struct arena *arena);

/* Takes two values of TAG_SYSCALLS. If either is NULL or malformed, nothing is known to have grown. */
struct grown_calls calls_compare(const char *before, const char *after, struct arena *arena);
