/* series.h: a series is the key under which values are compared: an env, a test, a way and a metric. This
 * also has the patterns that select series, and what can be told from the name of a metric. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"
#include "util/keyset.h"

#define PHASE_RUN "runtime"
#define PHASE_COMPILE "compile_time"

/* Ends the name of a metric that was counted inside regions only: runtime/instructions:exact@region. */
#define REGION_SUFFIX "@region"

/* Stands between the name of a test and that of one of its cases: "test-parse :: Numbers.Negative". */
#define CASE_SEPARATOR " :: "

struct series {
	const char *env;
	const char *test;
	const char *way;
	const char *metric;
};

/* A test that has got another name. */
struct rename {
	const char *from, *to;
};

typedef ARRAY(struct rename) rename_list;

/* Orders by test, way, metric, then env. Each side is a series, or a struct whose first member is one, so
 * this also sorts and searches arrays of those. */
int series_compare(const void *left, const void *right);

/* Whether one run can give both: they have the same test, way, env and phase. */
bool series_are_of_one_run(const struct series *a, const struct series *b);

/* Replaces the four names with copies in the arena. */
void series_keep(struct series *series, struct arena *arena);

/* Each field of pattern is a glob, or NULL for any. The metric's glob may leave out the phase, and the test's
 * is as for test_matches(). */
bool series_matches(const struct series *pattern, const struct series *series);

/* The name under which a case of the test is measured. */
const char *case_name(const char *test, const char *own_name, struct arena *arena);

/* The harness's own name for a case, or NULL if name is not that of a case of this test. */
const char *case_of_test(const char *name, const char *test);

/* The name of a case's test, which is taken to end at the first separator; NULL if name has none. */
const char *case_owner(const char *name, struct arena *arena);

/* Steps through the names that stand for a test or case: that of each test of which it may be a case, and
 * then its own. Each is a start of name, and is given by its length. Start with 0, which also ends it. */
size_t test_next_name(const char *name, size_t length);

/* Adds all of those names to a set. */
void test_add_names(struct keyset *set, const char *name);

/* Whether glob matches one of them. */
bool test_matches(const char *glob, const char *name);

/* The metric without its phase. */
const char *metric_name(const char *metric);

/* Whether the phase is PHASE_COMPILE. A metric without a phase counts as one of the run. */
bool metric_is_of_compilation(const char *metric);

/* The metric of that name which has the same phase as another. */
const char *metric_in_phase_of(const char *other, const char *name, struct arena *arena);

/* Whether the metric has that name, in any phase and with or without regions. */
bool metric_is_named(const char *metric, const char *name);

/* Whether glob matches the metric, with or without its phase. */
bool metric_matches(const char *glob, const char *metric);

/* Whether the metric is a count of instructions, from any counter. */
bool metric_counts_instructions(const char *metric);

/* Whether both count instructions of the same part of a test, perhaps with different counters. */
bool metrics_count_same_instructions(const char *a, const char *b);
