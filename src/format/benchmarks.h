/* benchmarks.h: gathers the results of a benchmark tool, and keeps those that only share a name from being
 * pooled. Such namesakes get the names "NAME (1 of 2)" and "NAME (2 of 2)". Their count is in the name, so
 * that a namesake that comes or goes cannot make one of them be compared with another. */
#pragma once

#include "format/importer.h"
#include "util/keyset.h"

/* Set the source, and leave the rest zeroed. Memory grows with the number of samples. */
struct benchmarks {
	const struct source *source;

	struct keyset texts; /* metrics, units and origins */
	struct keyset names;
	ARRAY(struct benchmark_name) by_name;
	struct keyset identities;
	ARRAY(struct benchmark) by_identity;
	ARRAY(struct benchmark_sample) samples;
	size_t pass, current;
	const char *origin;
};

/* Starts a pass, which is one execution of one benchmark program. Passes with the same origin, such as the
 * path of the program, are repeats of each other. One whose origin is NULL is a repeat of none. */
void benchmarks_start_pass(struct benchmarks *benchmarks, const char *origin);

/* Starts a result. If the pass has had one of that name, this is a namesake of it, unless it repeats it. */
int benchmarks_begin(struct benchmarks *benchmarks, const char *name, bool repeats, struct diag *diag);

/* Adds a sample to that result. unit may be NULL or blank. One that is not finite is left out with a warning.
 */
int benchmarks_add(struct benchmarks *benchmarks, const char *metric, const char *unit, quantity value,
		   struct diag *diag);

/* Gives all samples to the sink, in pieces like that one but for the test. The message of an error does not
 * name the file. */
int benchmarks_give_as(const struct benchmarks *benchmarks, struct run piece, struct diag *diag);

/* The same for a whole file, which must have a result, and which the message names. */
int benchmarks_give(const struct benchmarks *benchmarks, struct diag *diag);

void benchmarks_free(struct benchmarks *benchmarks);
#define AUTO_BENCHMARKS __attribute__((cleanup(benchmarks_free)))

/* The metrics that several tools have. */
#define BENCHMARK_TIME "time"
#define BENCHMARK_THROUGHPUT "throughput"
