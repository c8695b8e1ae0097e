/* parts.h: splits the change of a test's time into parts that add up to it. This is arithmetic on pairs of
 * laps, without I/O. docs/timing.md gives the method. */
#pragma once

#include "model/paired.h"
#include "timing/stopwatch.h"
#include "timing/timing.h"

struct pair {
	/* The CPU times are from the most precise kind of pair, and the rest from a pair in turns. */
	struct lap laps[N_TIMED_SIDES];
	double sampled_user_ns[N_TIMED_SIDES]; /* the time in user code, if a profiler has sampled it */
};

struct pairs {
	ARRAY(struct pair) list;
	enum pairing pairing;
	double tick_ns;   /* of the kernel */
	double period_ns; /* from one of the profiler's samples to the next; 0 if there are none */
};

/* A change, and its interval at 95%. The ends are infinite if nothing is known. */
struct estimate {
	double ns, low_ns, high_ns;
};

enum part {
	PART_USER,
	PART_KERNEL,
	PART_WAITING, /* the time in which no thread was ready to run */
	PART_CORES,   /* what comes of running the same work on fewer cores at once, or on more */
	N_PARTS,

	/* Sums, which may be known where their two parts cannot be told apart. */
	PART_USER_OR_KERNEL = N_PARTS,
	PART_WAITING_OR_CORES,
	PART_WHOLE,
	N_PARTS_AND_SUMS
};

/* Of one clock. Waiting and cores are no part of the CPU time, and so are zero in that. */
struct parts {
	double before_ns;
	struct estimate changes[N_PARTS_AND_SUMS];
	double parallelism[N_TIMED_SIDES]; /* as in struct lap */
	double cpu_weight; /* how much of a change of CPU time shows on this clock: a half on two cores */
};

/* There must be a pair at least. */
struct parts parts_of(const struct pairs *pairs, enum clock clock);

/* Puts the pairs in the order of their change on a clock. */
void pairs_sort(struct pairs *pairs, enum clock clock);

/* Takes one value for each pair, in that order, and leaves out those of the pairs at either end. So the
 * estimates of several values add up to the estimate of their sum. */
struct estimate estimate_of(const double *values_ns, size_t count);

/* Whether the interval leaves out zero. */
bool estimate_is_sure(const struct estimate *estimate);
