/* changes.h: the result of explain: the costs of two runs, the functions whose cost differs between them, and
 * the functions that are to blame for that. */
#pragma once

#include "explain/costs.h"
#include "git/edits.h"
#include "model/causes.h"

enum {
	BEFORE,
	AFTER,
	N_SIDES
};

enum {
	DETAILS_MAX = 5 /* callers and lines of one function */
};

/* A function of either side or of both. */
struct matched_function {
	const char *object;
	const char *name; /* "[OBJECT]" for code without symbols */
	const char *file; /* just enough of the path to tell it from its namesakes; NULL if it has none */
	quantity costs[N_SIDES];
	int first_lines[N_SIDES];
	int low_line, high_line; /* of all that ran, as they are numbered after the change */
	bool is_foreign, is_script;

	/* Where it is defined after the change, or else where the change has edited it. */
	struct source_spot source;
	struct source_spot
		edit; /* the first line of it that the change has edited; zeroed if there is none */
};

/* What a function's own cost has changed by, where one other function calls it. */
struct caller_change {
	const char *function;
	const char
		*reached_from; /* the nearest function of the project further out, if that is none; or NULL */
	quantity change;
	quantity calls[N_SIDES]; /* 0 on both sides if they are not known */
};

/* The same for one of its lines, which is numbered as it is after the change. */
struct line_change {
	struct source_spot spot;
	const char *inlined; /* the function whose text the line is in, if that is inlined; else NULL */
	quantity change;
	bool is_touched;
};

struct function_change {
	struct matched_function function;
	size_t match;

	/* The largest changes come first. */
	struct caller_change callers[DETAILS_MAX];
	struct line_change lines[DETAILS_MAX];
	size_t n_callers, n_lines;
};

/* Start from a zeroed one. */
struct explanation {
	const char *test; /* NULL for two commands */
	const char *labels[N_SIDES];
	const char *unit;
	const char *metric;              /* as the exact counter names it; NULL under a profiler */
	const struct profiler *profiler; /* NULL for the exact counter */
	const struct git_edits *edits;   /* NULL if they are not known */
	const struct time_account *time; /* NULL unless it is time that is explained, as in time.h */
	struct costs sides[N_SIDES];
	const char *remark; /* whole sentences on how far the figures can be trusted; may be NULL */

	ARRAY(struct matched_function) functions;
	ARRAY(struct function_change) changes; /* largest first */
	struct matched_function others;        /* the sum of the rest, with which they add up to the totals */
	size_t n_others;
	ARRAY(struct cause) causes; /* the one that matters most first; none under a profiler */
	struct arena arena;
};

static inline quantity change_size(const struct matched_function *function)
{
	return function->costs[AFTER] - function->costs[BEFORE];
}

/* The costs of one iteration of a benchmark are fractions, whose sums differ by their rounding. */
static inline bool is_a_change(quantity change)
{
	return change > 1e-7 || change < -1e-7;
}

static inline quantity explanation_change(const struct explanation *explanation)
{
	return explanation->sides[AFTER].total - explanation->sides[BEFORE].total;
}

static inline bool explanation_is_sampled(const struct explanation *explanation)
{
	return explanation->profiler && explanation->profiler->sampled;
}

/* The function of a node of one side. */
static inline size_t explanation_match(const struct explanation *explanation, int side, uint32_t node)
{
	const struct costs *costs = &explanation->sides[side];
	return costs->functions.items[costs->nodes.items[node].function].match;
}

/* Fills functions, changes and causes from sides, keeping at most top changes. */
void explanation_compare(struct explanation *explanation, size_t top);

/* Adds whole sentences to the remark. */
void explanation_remark(struct explanation *explanation, const char *format, ...) PRINTF_LIKE(2);

/* Remarks on what keeps the figures from being those of a verdict on that metric, if anything does. */
void explanation_hold_against(struct explanation *explanation, const char *metric, quantity expected,
			      quantity actual);

/* The explanation in brief, in the arena. Without callers, the largest changes stand for the causes. */
struct causes *explanation_causes(const struct explanation *explanation, struct arena *arena);

/* format is one of EXPLAIN_FORMATS, or NULL for text. */
void explanation_write(const struct explanation *explanation, const char *format, FILE *out);

/* json.c. The same for the format "json". */
void explanation_write_json(const struct explanation *explanation, FILE *out);

/* callgrind.c. Writes the costs of one side in callgrind's format. They must be of the exact counter. */
void explanation_write_callgrind(const struct explanation *explanation, int side, FILE *out);

void explanation_free(struct explanation *explanation);

/* The rest are the steps of explanation_compare(), in their order. */

/* touches.c. Fills source and edit of each function. */
void explanation_find_touches(struct explanation *explanation);

/* A line of a function on one side as it is numbered after the change, and whether the change has edited it.
 */
struct line_change explanation_follow_line(const struct explanation *explanation, int side, size_t match,
					   struct source_spot spot);

/* details.c. Fills the callers and the lines of each change. */
void explanation_find_details(struct explanation *explanation);

/* The line that accounts for most of a function's change in that direction, together with what it calls. A
 * line that the change has edited is preferred. */
struct source_spot explanation_find_line(const struct explanation *explanation, size_t match,
					 quantity direction);

/* blame.c. Fills causes. */
void explanation_blame(struct explanation *explanation);
