/* digest.h: what every report format needs to work out from a judgement: which series most need a look, and
 * the totals by verdict and by metric. */
#pragma once

#include "model/verdict.h"

/* How much a series needs a look, most first. */
enum rank {
	RANK_FAILED,
	RANK_NOTED,     /* passes, but is outside its window, unsteady or unmeasured */
	RANK_MOVED,     /* inside its window */
	RANK_ONE_SIDED, /* new, missing, or repeating a reason */
	RANK_UNGATED,   /* moved, under a window that never fails */
	RANK_STILL,
	RANK_COUNT,
};

struct ranked {
	const struct result *result;
	enum rank rank;
	int order;           /* within the rank */
	double size;         /* of the change, as a fraction */
	bool repeats_reason; /* passes, and is unmeasured for the same reason as another series of its test */
};

/* Over the series of one metric that have both values. Fractions as result_deviation() gives them. */
struct metric_summary {
	const char *metric;
	bool gated;
	bool has_left_window; /* some series of it has, or has drifted */
	size_t compared;
	double geometric_mean; /* of those with two positive values, or two zeros; NAN if there are none */
	double minimum;
	double maximum;

	double log_sum;
	size_t n_ratios;
};

/* Start from a zeroed one. It borrows from the judgement. */
struct digest {
	const struct judgement *judgement;
	ARRAY(struct ranked) worst_first;
	size_t by_rank[RANK_COUNT];
	size_t by_verdict[VERDICT_COUNT];
	size_t compared; /* series with a verdict other than new, missing, unmeasured or inconclusive */
	size_t ungated;  /* of those, the ones whose window cannot fail */
	size_t allowed;
	ARRAY(struct metric_summary) metrics; /* gated ones first, then by name */
	ARRAY(const struct notice *) notices; /* warnings first */
	string_list counters;                 /* distinct */
	string_list baselines;                /* distinct commits or labels */
	bool several_envs, several_ways, several_phases;
	bool has_pairs;
	bool is_explained; /* some failure names a cause, so explain need not be suggested */
};

void digest_make(struct digest *digest, const struct judgement *judgement);

/* The order of worst_first. Each side is a struct ranked. */
int digest_compare(const void *left, const void *right);

/* Whether the verdict is one other than new, missing, unmeasured or inconclusive. */
bool digest_is_compared(const struct result *result);

void digest_free(struct digest *digest);
#define AUTO_DIGEST __attribute__((cleanup(digest_free)))
