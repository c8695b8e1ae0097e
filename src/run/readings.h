/* readings.h: the readings of a run while its repeats come in. Each repeat adds one sample to each metric,
 * and a metric that any repeat lacks ends up with a reason and no samples. A zeroed one is empty. */
#pragma once

#include "counter/counter.h"
#include "util/keyset.h"

struct growing_reading {
	struct reading reading; /* without its samples */
	ARRAY(quantity) samples;
	bool counted_by_us;
};

struct readings {
	const char *phase;
	struct keyset metrics;
	ARRAY(struct growing_reading) entries; /* by the index of the metric */
	struct keyset warnings;                /* given so far */
	bool quiet;                            /* give none */
	struct arena arena;
};

/* Adds what one repeat found for the metric called name, then suffix, in the phase. One repeat
 * without a value leaves the metric without any. The user is told of what is unmeasured, once for each cause.
 */
int readings_add(struct readings *readings, const char *name, const char *suffix, const struct count *count,
		 struct diag *diag);

/* The same for a statistic of the user's, which may not take the name of something that we count. */
int readings_add_statistic(struct readings *readings, const char *name, const struct count *count,
			   struct diag *diag);

/* Sets the readings of run to these, which it borrows. */
void readings_finish(struct readings *readings, struct run *run);

void readings_free(struct readings *readings);
