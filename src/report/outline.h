/* outline.h: what a short report says, whatever its format. It has one entry for each test or case, however
 * many metrics that has, and it tells a cause once, however many tests fail for it. */
#pragma once

#include "report/digest.h"

typedef ARRAY(const struct result *) result_list;

/* One test or case, in one way and env. */
struct outline_entry {
	struct ranked lead; /* its worst series or, if none needs a look, its instructions */
	result_list others; /* its further series that need a look, the worst first */

	const struct result *explained; /* the worst of all those that names a cause; NULL if none does */

	result_list alike; /* the leads of later entries, for which this one's paragraph speaks too */
	bool is_told;      /* an earlier entry's paragraph speaks for it */
	bool has_row;      /* in the table of a short report */
	size_t group;      /* the entries of one test's cases that have the same rank share this number */
};

/* Start from a zeroed one. It borrows from the digest. */
struct outline {
	const struct digest *digest;
	ARRAY(struct outline_entry) entries; /* worst first, with the cases of a test together */
	size_t failed, needing;   /* so many come first: those that fail, and all that need a look */
	size_t rows, failed_rows; /* how many have a row */
	bool by_series;           /* each series is an entry of its own */
	bool rows_have_others, rows_have_causes, rows_have_pairs;
	size_t cases;                                 /* how many entries are of cases */
	ARRAY(const struct metric_summary *) metrics; /* those that are worth a row */
};

/* At most so many entries get a row. With verbose, each series is an entry, and none speaks for another. */
void outline_make(struct outline *outline, const struct digest *digest, size_t most_rows, bool verbose);

/* What to call so many entries: "series", "test", "cases", "tests and cases"… */
const char *outline_noun(const struct outline *outline, size_t count);

/* The lead at index 0, then the others; NULL past the last. */
const struct result *outline_series(const struct outline_entry *entry, size_t index);

/* Whether an earlier series of the entry has the same main cause as this one, which then adds nothing. */
bool outline_repeats_cause(const struct outline_entry *entry, size_t index);

void outline_free(struct outline *outline);
#define AUTO_OUTLINE __attribute__((cleanup(outline_free)))
