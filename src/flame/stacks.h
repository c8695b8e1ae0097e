/* stacks.h: adds up costs by call stack, which other tools know as "folded stacks". They come from the output
 * of perf script, or from any profiler through stacks_add(). */
#pragma once

#include <stdio.h>

#include "util/keyset.h"
#include "util/number.h"

/* What stacks_read_perf_script() expects: perf script -F STACKS_PERF_FIELDS. */
#define STACKS_PERF_FIELDS "comm,period,event,ip,sym,dso"

/* A zeroed one is empty. A path is its frames, outermost first, joined by ';'. It is safe for a terminal. */
struct stacks {
	struct keyset paths;
	ARRAY(quantity) costs; /* by the index of the path */

	/* Of perf's samples: */
	char *event; /* the one that the costs count */
	size_t n_samples;
	size_t n_other_samples; /* of other events, which are left out */
	bool has_call_graphs;
};

/* Adds to the cost of a stack, outermost frame first. A ';' in a name becomes ':'. */
void stacks_add(struct stacks *stacks, const char *const *frames, size_t n_frames, quantity cost);

/* Adds the samples of the first event met, weighted by their periods, with or without call graphs. The
 * outermost frame is the command's name. Code without a symbol is named after its object: "[libc.so.6]". */
int stacks_read_perf_script(struct stacks *stacks, FILE *in, struct diag *diag);

/* One sorted line a stack, "a;b;c COST", as other flame graph tools read them. */
void stacks_write_folded(const struct stacks *stacks, FILE *out);

void stacks_free(struct stacks *stacks);
#define AUTO_STACKS __attribute__((cleanup(stacks_free)))
