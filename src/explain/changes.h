/* changes.h: the result of explain: the costs of two profiled runs, and the functions whose cost differs
 * between them, largest change first. */
#pragma once

#include "explain/costs.h"

enum {
	BEFORE,
	AFTER,
	N_SIDES
};

struct function_change {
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

	ARRAY(struct function_change) changes; /* largest first */
	struct function_change others;         /* the sum of the rest, with which they add up to the totals */
	size_t n_others;
	struct arena arena;
};

static inline quantity change_size(const struct function_change *change)
{
	return change->costs[AFTER] - change->costs[BEFORE];
}

/* Fills changes from sides, keeping at most top of them. */
void explanation_compare(struct explanation *explanation, size_t top);

/* format is one of EXPLAIN_FORMATS, or NULL for text. */
void explanation_write(const struct explanation *explanation, const char *format, FILE *out);

void explanation_free(struct explanation *explanation);
