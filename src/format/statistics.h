/* statistics.h: reads the statistics that a program reports about itself, as named numbers. `run` stores them
 * with what it counted, and `import` reads those of GHC's runtime. */
#pragma once

#include <stdio.h>

#include "util/arena.h"
#include "util/array.h"
#include "util/number.h"

struct statistic {
	const char *name; /* without a phase */
	const char *unit; /* NULL for a plain count, or if unknown */
	quantity value;
};

/* Start from a zeroed one. The readers append in the order of the file, so a name may repeat. */
struct statistics {
	ARRAY(struct statistic) list;
	struct arena arena;
};

void statistics_free(struct statistics *statistics);
#define AUTO_STATISTICS __attribute__((cleanup(statistics_free)))

/* Adds one "NAME=VALUE" or "NAME=VALUE UNIT", as --stat takes it. The last '=' ends the name. */
int statistics_add_pair(struct statistics *statistics, const char *pair, struct diag *diag);

/* Reads such pairs, one a line, as a test writes them to PERFWARD_STATS. Blank lines and '#' lines are
 * skipped, and an empty file is fine. name is for messages. */
int statistics_read_pairs(struct statistics *statistics, FILE *in, const char *name, struct diag *diag);

/* Reads what GHC's runtime writes for `+RTS -tFILE --machine-readable`. Names are its keys, such as
 * "bytes allocated"; sizes and times get their units. An empty or cut-off file is an error. */
int statistics_read_rts(struct statistics *statistics, FILE *in, const char *name, struct diag *diag);

/* The unit of a key of GHC's runtime, or NULL for a count or a ratio. */
const char *statistics_rts_unit(const char *key);

/* Whether name has the form of one of those keys. */
bool statistics_is_rts_key(const char *name);
