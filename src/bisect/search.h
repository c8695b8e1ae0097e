/* search.h: narrowing a change down, and telling of it. Places are as in struct line. */
#pragma once

#include <stdio.h>

#include "bisect/line.h"

/* From one measured commit to a later one, with none measured between them. */
struct gap {
	size_t older, newer;
	quantity change;
};

enum bisect_outcome {
	BISECT_FOUND,  /* one commit made most of the change */
	BISECT_RANGE,  /* one of several, which skipped commits keep from being told apart */
	BISECT_SPREAD, /* no step is most of the change */
	BISECT_SAME,   /* the ends do not differ */
};

/* Fill in the first three fields of a zeroed one. The bad end is place 0. */
struct search {
	struct line *line;
	size_t good;
	size_t most_samples;

	enum bisect_outcome outcome;
	ARRAY(struct gap) steps; /* largest first; at least one, unless the ends do not differ */
};

int search_run(struct search *search, struct diag *diag);

/* Measures the bad end, unless it has a value. */
int search_measure_bad(struct search *search, struct diag *diag);

/* Whether two places differ by more than their noise, and by more than that fraction. */
bool search_differs(const struct search *search, size_t a, size_t b, double fraction);

/* format is one of BISECT_FORMATS, or NULL for text. */
void search_write(const struct search *search, const char *format, FILE *out);
