/* intervals.h: gathers the rows of perf stat -I by their timestamps, and computes from them a ratio's value
 * in each interval and its summary over all of them. */
#pragma once

#include "perfstat/perf_stat.h"
#include "util/keyset.h"
#include "watch/ratios.h"

struct interval_stamp {
	size_t run;
	double time_s;
};

/* One event in one interval, over all CPUs or threads. */
struct interval_count {
	quantity value;
	unsigned n_counted, n_uncounted; /* rows */
	bool scaled;
};

/* A zeroed one is empty. Each keyset gives the indexes into the array that follows it. */
struct intervals {
	struct keyset stamp_keys;
	ARRAY(struct interval_stamp) stamps;
	struct keyset event_names;
	ARRAY(bool) supported; /* whether any of the event's rows says so */
	struct keyset count_keys;
	ARRAY(struct interval_count) counts;
	struct keyset rows; /* those seen so far, since an event that is in two groups must count once */
};

/* Rows may come in any order; those without a timestamp are passed over. */
struct perf_row_sink intervals_sink(struct intervals *intervals);
void intervals_free(struct intervals *intervals);

/* An event as perf printed it. */
struct event_match {
	size_t index;
	bool supported;
	bool narrowed; /* to user space, for lack of rights */
};

/* Letter case, leading zeros in numbers, the name of Arm's PMU and a ":u" that perf added may differ. */
bool intervals_find(const struct intervals *intervals, const char *event, struct event_match *ret);

enum point_state {
	POINT_COUNTED,
	POINT_SCALED,
	POINT_ZERO,
	POINT_UNCOUNTED,
	N_POINT_STATES
};

/* A ratio in one interval. */
struct ratio_point {
	size_t run;
	double time_s; /* appended runs follow each other */
	enum point_state state;
	quantity numerator, denominator; /* NAN if not counted */
	quantity value;                  /* NAN unless counted or scaled */
};

enum {
	SUMMARY_GEOMEAN,
	SUMMARY_P50,
	SUMMARY_P90,
	SUMMARY_P99,
	N_SUMMARIES
};
extern const char *const summary_names[N_SUMMARIES];
extern const char *const point_state_names[N_POINT_STATES];

struct watched_ratio {
	struct ratio ratio;
	ARRAY(struct ratio_point) points; /* in the order of time */
	size_t n_points[N_POINT_STATES];
	quantity summary[N_SUMMARIES]; /* of the points that have a value; NAN if none has */
	bool narrowed;
};

/* Computes every other field afresh from watched->ratio and the intervals. */
void watched_ratio_update(struct watched_ratio *watched, const struct intervals *intervals);
