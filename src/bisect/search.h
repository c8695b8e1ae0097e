/* search.h: narrows a change down to the commit that made it, and writes what was found. Commits are given by
 * their depth, as in commits.h. */
#pragma once

#include <stdio.h>

#include "bisect/commits.h"

/* From one measured commit to a later one, with none measured between them. */
struct bisect_step {
	size_t older, newer;
	quantity change;
};

enum bisect_outcome {
	BISECT_FOUND,  /* one commit made most of the change */
	BISECT_RANGE,  /* one of several, which skipped commits keep from being told apart */
	BISECT_SPREAD, /* no step is most of the change */
	BISECT_SAME,   /* the ends do not differ */
};

/* Fill in the first three fields of a zeroed one. The bad end is depth 0. */
struct bisection {
	struct bisect_commits *commits;
	size_t good;
	size_t most_samples;

	bool tried_noise; /* the bad end has been measured again, to see whether it varies */

	enum bisect_outcome outcome;
	bool stopped_by_noise;           /* with a steadier test, the outcome might have been a commit */
	ARRAY(struct bisect_step) steps; /* largest first; at least one, unless the ends do not differ */
};

static inline struct bisect_commit *commit_at(const struct bisection *search, size_t depth)
{
	return &search->commits->list.items[depth];
}

int search_run(struct bisection *search, struct diag *diag);

/* Measures the bad end, unless it has a value. */
int search_measure_bad(struct bisection *search, struct diag *diag);

/* Whether two commits differ by more than their noise, and by more than that fraction. */
bool search_differs(const struct bisection *search, size_t a, size_t b, double fraction);

/* The commit whose samples lie furthest apart. */
const struct bisect_commit *search_find_noisiest(const struct bisection *search);

/* format is one of BISECT_FORMATS, or NULL for text. */
void search_write(const struct bisection *search, const char *format, FILE *out);
