/* value.h: the one definition of a series' value at a revision, which every verb uses on both sides of a
 * comparison. It is the median of the newest run that has samples of the series, pooled with that run's
 * retries. Of a paired series it is the ratio that stats/ratio.h estimates. docs/baselines.md gives the
 * corner cases. This works on runs in memory. */
#pragma once

#include "store/scan.h"
#include "util/keyset.h"

/* How a value is expressed. Two can be compared if their units convert and user_only is the same. */
struct value_form {
	const char *unit; /* NULL stands for any */
	bool user_only;
};

/* How much of the conditions can move the values of a metric. */
enum sensitivity metric_sensitivity(const char *metric, const struct value_form *form);

/* How well a run can serve as the baseline of another, from worst to best. */
enum fit {
	FIT_UNLIKE,  /* their conditions differ */
	FIT_UNKNOWN, /* it was measured, but cannot be shown to have had the same conditions */
	FIT_ALIKE,
};

enum fit fit_of(const struct conditions *baseline, const struct conditions *actual,
		enum sensitivity sensitivity);

/* Its pointers hold until the runs go, or the next value is taken from them. */
struct value {
	quantity amount; /* NAN if there is no value, and then only the last two fields are set */
	struct value_form form;
	const struct stored_run *run; /* the newest of those behind it */
	const quantity *samples;      /* of all attempts, in no order */
	size_t n_samples;
	const quantity *attempts; /* the median of each, oldest first; one if the test was not retried */
	size_t n_attempts;
	bool whole;                   /* every sample is an integer */
	bool scaled;                  /* some were multiplexed */
	bool first_repeat_stands_out; /* in some attempt, it is over twice most of the others */
	bool has_other_runs;          /* some of the metric's readings have no part in it */

	quantity rival; /* the furthest value of an earlier run that is as credible; NAN if there is none */

	bool passed_user_only;   /* readings were passed over, as only one side was narrowed to user space */
	const char *passed_unit; /* readings were passed over, as this unit cannot be converted; or NULL */
};

struct run_reading {
	const struct reading *reading;
	const struct stored_run *run;
	int precedence; /* a lower one gives way to a higher one, however new it is */
};

/* Whether its run has TAG_ASIDE. */
bool reading_is_aside(const struct run_reading *item);

/* All readings of one metric. Each counts for more than the one before it. */
struct metric_readings {
	const char *metric;
	const struct run_reading *items;
	size_t count;
};

/* Which of a test's runs count. A zeroed one takes all. */
struct run_subset {
	const struct keyset *ids; /* unless NULL, only the runs with these ids */
	bool ci_only;             /* only those from the notes of GHC's CI */
	struct scope scope;       /* only those of this project */

	/* A folder, from the repository's root. If the test has runs whose source holds it, those of other
	 * sources are left out. May be NULL. */
	const char *here;
};

/* The readings of one test at one revision in one env. Start from a zeroed one, and reuse it for test after
 * test within one transaction. */
struct test_readings {
	ARRAY(struct metric_readings) metrics; /* in the order of strcmp() */
	const struct stored_run *last;         /* the newest run that counts; NULL if none does */
	bool has_other_scope;                  /* some run was left out for its project */

	size_t next; /* of those, the one after the last that was found */
	ARRAY(struct run_reading) all;
	const struct stored_run *newest[2]; /* of the test's run, and of its compilation */
	const struct shape *sorted_shape;   /* set if all holds a single successful run */
	ARRAY(size_t) sorted_order;         /* of that shape's readings */
	ARRAY(quantity) samples, attempts;
};

void test_readings_load(struct test_readings *test, const struct test_runs *runs, struct run_subset subset);

/* NULL if no run has the metric. */
const struct metric_readings *test_readings_find(struct test_readings *test, const char *metric);

/* The newest run of the metric's phase, if that run failed; else NULL. */
const struct stored_run *test_readings_failed_run(const struct test_readings *test, const char *metric);

/* The value in a form that is comparable with like or, if that is NULL, in its newest form. Failed runs have
 * no part in it. If it is to be compared with a value whose conditions are given as under, it comes from the
 * newest of the runs that fit those best, in the same company if there is one. metric may be NULL. */
struct value value_of(struct test_readings *test, const struct metric_readings *metric,
		      const struct value_form *like, const struct conditions *under);

void test_readings_free(struct test_readings *test);
