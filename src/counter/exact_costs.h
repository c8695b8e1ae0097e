/* exact_costs.h: what the exact counter reads from its ledger, and how that becomes the costs beside
 * instructions. Nothing outside the room includes it. */
#pragma once

#include "counter/counter.h"

/* All that the processes of a command have counted, up to some moment or in some stretches. */
struct tally {
	uint64_t instructions;
	struct slot_costs costs;
	struct syscall_counts syscalls;
	uint64_t peak_heap; /* only of stretches */
};

/* Adds what was counted between two moments. That leaves the peak alone. */
void tally_add_stretch(struct tally *sum, const struct tally *start, const struct tally *end);

/* Fills a count for each enum cost. */
void exact_costs_read(const struct tally *tally, const struct ledger_costs *ledger, struct count *counts,
		      struct arena *arena);

/* The value for TAG_SYSCALLS, or NULL if there was no call. */
const char *exact_costs_name_syscalls(const struct tally *tally, struct arena *arena);
