/* tally.h: gathering the values of all repeats into a run's readings. A zeroed tally is empty. */
#pragma once

#include "counter/counter.h"
#include "util/keyset.h"

struct tally_entry {
	struct reading reading; /* without its samples */
	ARRAY(quantity) samples;
	bool counted_by_us;
};

struct tally {
	const char *phase;
	struct keyset metrics;
	ARRAY(struct tally_entry) entries; /* by the index of the metric */
	struct keyset warnings;            /* given so far */
	bool quiet;                        /* give none */
	struct arena arena;
};

/* Adds what one repeat found for the metric called name, then suffix, in the tally's phase. One repeat
 * without a value leaves the metric without any. The user is told of what is unmeasured, once for each cause.
 */
int tally_add(struct tally *tally, const char *name, const char *suffix, const struct count *count,
	      struct diag *diag);

/* The same for a statistic of the user's, which may not take the name of something that we count. */
int tally_add_statistic(struct tally *tally, const char *name, const struct count *count, struct diag *diag);

/* Sets the readings of run to copies in the arena. */
void tally_finish(const struct tally *tally, struct arena *arena, struct run *run);

void tally_free(struct tally *tally);
