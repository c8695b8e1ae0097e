/* intervals.h: perf's rows gathered by timestamp, and ratios worked out from them. */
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

struct interval_event {
	bool supported; /* by some row's account */
};

/* A zeroed one is empty. Each array goes by the indexes of the set before it. */
struct intervals {
	struct keyset stamp_keys;
	ARRAY(struct interval_stamp) stamps;
	struct keyset event_names;
	ARRAY(struct interval_event) events;
	struct keyset count_keys;
	ARRAY(struct interval_count) counts;
	struct keyset rows; /* that were met, as an event which stands in two groups must count once */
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

enum sample_state {
	SAMPLE_COUNTED,
	SAMPLE_SCALED,
	SAMPLE_ZERO,
	SAMPLE_UNCOUNTED,
	N_SAMPLE_STATES
};

struct ratio_sample {
	size_t run;
	double time_s; /* appended runs follow each other */
	enum sample_state state;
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
extern const char *const sample_state_names[N_SAMPLE_STATES];

struct ratio_series {
	struct ratio ratio;
	ARRAY(struct ratio_sample) samples; /* in the order of time */
	size_t tally[N_SAMPLE_STATES];
	quantity summary[N_SUMMARIES]; /* of the samples that have a value; NAN if none has */
	bool narrowed;
};

/* Works out all the rest from series->ratio, anew. */
void ratio_series_update(struct ratio_series *series, const struct intervals *intervals);
