/* changes.h: the costs of two runs, set side by side and written out. */
#pragma once

#include "explain/costs.h"

enum {
	BEFORE,
	AFTER,
	N_SIDES
};

struct change {
	const char *object;
	const char *name; /* "[OBJECT]" for code without symbols */
	const char *file; /* just enough of the path to tell it from its namesakes; NULL if it has none */
	quantity costs[N_SIDES];
};

/* Start from a zeroed one. */
struct explanation {
	const char *test; /* NULL for two commands */
	const char *labels[N_SIDES];
	const char *unit;
	const struct profiler *profiler;
	struct costs sides[N_SIDES];

	ARRAY(struct change)
	changes;              /* largest first; with others, they add up to the change of the totals */
	struct change others; /* those that were cut */
	size_t n_others;
	struct arena arena;
};

static inline quantity change_size(const struct change *change)
{
	return change->costs[AFTER] - change->costs[BEFORE];
}

/* Fills changes from sides, keeping at most top of them. */
void explanation_compare(struct explanation *explanation, size_t top);

/* format is one of EXPLAIN_FORMATS, or NULL for text. */
void explanation_write(const struct explanation *explanation, const char *format, FILE *out);

void explanation_free(struct explanation *explanation);
