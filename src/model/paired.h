/* paired.h: what a paired run holds. It is a run of the revision that was judged, made by timing that and its
 * base together. Each sample is one pair's time at the revision over its time at the base, and tags say the
 * rest. docs/timing.md describes it for users. */
#pragma once

#include "model/conditions.h"

#define PAIRED_COUNTER "paired"
#define PAIRED_SUFFIX ":paired"
#define PAIRED_CPU_TIME "cpu-time" PAIRED_SUFFIX
#define PAIRED_WALL_TIME "wall-time" PAIRED_SUFFIX

/* How a test's pairs were run, from the most precise way to the least. */
enum pairing {
	PAIRING_TOGETHER, /* both sides at once, on one core */
	PAIRING_IN_TURNS,
	PAIRING_IN_SUITE, /* in turns, each time started by its suite */
};

/* "together", "in-turns" or "in-suite". */
const char *pairing_name(enum pairing pairing);

/* The tags of a paired run. */
struct paired_tags {
	const char *against; /* the commit or label of the base; NULL if the run does not say */
	size_t n_series;     /* that were timed in the whole suite, and so share the risk of a false alarm */
	double cpu_ns, wall_ns; /* the usual times of the base; NAN if there are none */
	double added_ns; /* what the test's cases that the base lacks took in their one run; 0 if there are
			    none */
	enum pairing pairing;
	bool spared; /* the timed runs did far less work than the test's first, as after a cache is filled */
};

/* Gives the text of some conditions with the tags added. */
const char *paired_tags_add(const char *text, const struct paired_tags *tags, struct arena *arena);

/* conditions may be NULL. */
struct paired_tags paired_tags_of(const struct conditions *conditions, struct arena *arena);

/* These take a metric with or without its phase. */
bool metric_is_paired(const char *metric);
bool metric_is_paired_cpu_time(const char *metric);

/* The time of the base for a paired metric. */
double paired_base_ns(const struct paired_tags *tags, const char *metric);
