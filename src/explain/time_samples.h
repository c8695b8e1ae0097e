/* time_samples.h: the samples that perf has taken of a breakdown, each with its lap and its place in the
 * code. Nothing outside this room includes it. */
#pragma once

#include "counter/attribution.h"
#include "explain/time.h"
#include "symbols/symbols.h"

struct sample {
	uint32_t pair; /* an index into the pairs */
	enum side side;
	uint32_t place; /* of the user code that ran, or that had called the kernel or made it step in */
};

/* Start from a zeroed one. */
struct samples {
	ARRAY(struct sample) list;
	double period_ns;
	bool has_kernel; /* some were taken in the kernel, so the user has the rights for that */
	bool has_gaps;   /* perf has lost some */

	/* Each place is a block of one instruction. These three have the same indexes. */
	struct attribution code;
	struct keyset places;
	ARRAY(struct symbol) symbols;

	struct keyset paths; /* by the indexes of the code's objects */
	struct keyset names; /* of the code that was made at run time */
};

/* Reads, and changes, what recorder_finish() gave. Fills sampled_user_ns of each pair, and the stacks of each
 * side that wants them. The programs must still exist. */
void samples_read(struct samples *samples, char *text, struct pairs *pairs, struct costs sides[N_SIDES]);

struct symbol *samples_symbol_at(const struct samples *samples, struct code_place place);

void samples_free(struct samples *samples);

/* time_functions.c. Fills the explanation's costs and changes from the samples of pairs that are sorted by
 * CPU time. roots are those of the two checkouts, or NULL. */
void explanation_compare_samples(struct explanation *explanation, const struct samples *samples,
				 size_t n_pairs, const char *const roots[N_TIMED_SIDES], size_t top);
