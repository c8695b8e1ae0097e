/* costs.h: what each function cost in one run of a test. The exact counter also tells who called it and which
 * of its lines the cost is of. Without that counter, a profiler gives the words to put before the command,
 * and afterwards reads the files that they left. */
#pragma once

#include "flame/stacks.h"
#include "symbols/tidy.h"

enum {
	NO_NODE = UINT32_MAX
};

struct function_cost {
	const char *object; /* the name of its program or library, without a version or a hash */
	const char *file;   /* of its source, from the root if it lies in the checkout; "" if unknown */
	const char *name;   /* "" for all the object's code that has no symbol */
	quantity cost;      /* without what it calls, but with what is inlined into it */

	/* Not 0 for one inlined copy of a function whose name does not tell it from others in its file, such
	 * as a lambda's. Copies are of one function if their lines overlap. */
	uint64_t copy;

	int first_line, last_line; /* as far as they are known from what ran; 0 if they are not */
	bool is_foreign;           /* it is of the system or of a dependency, and not of the project */
	bool is_script;            /* a runtime has named it, and has told only its first line */
	size_t match;              /* its index among the functions of both sides, once they are compared */
};

struct source_spot {
	const char *file; /* as in struct function_cost, but NULL if unknown */
	int line;
};

/* A function, as it was reached through one chain of calls. A function that was inlined has a node too. */
struct call_node {
	uint32_t parent; /* an earlier node, or NO_NODE */
	uint32_t function;
	struct source_spot site; /* the line of the parent that calls it */
	quantity calls;          /* 0 if it was inlined or jumped to, so that its calls are not known */
	bool is_inlined;
};

/* A call of a function that is in the chain already. It runs in that node, and is not among its calls. */
struct call_back {
	uint32_t from, to;
};

/* What one line cost in one node, without what it calls. */
struct line_cost {
	uint32_t node;
	struct source_spot spot;
	quantity cost;
};

/* Start from a zeroed one. */
struct costs {
	bool wants_stacks;

	ARRAY(struct function_cost) functions; /* by the indexes of keys, which holds the strings */
	struct keyset keys;
	struct stacks stacks;
	quantity total;
	size_t n_lost; /* processes that left no profile */

	/* Only the exact counter gives these. The lines add up to the total. */
	ARRAY(struct call_node) nodes;
	ARRAY(struct call_back) calls_back;
	ARRAY(struct line_cost) lines;
	bool has_cut_chains; /* as in struct attribution */
	struct keyset files; /* holds the strings of the spots */
};

/* The index of a function, which is added if it is new. The three names are tidy already. */
uint32_t costs_find(struct costs *costs, const char *object, const char *file, const char *name);

/* The same for one copy of it. */
uint32_t costs_find_copy(struct costs *costs, const char *object, const char *file, const char *name,
			 uint64_t copy);

/* The name to show for a function, which for code without symbols is "[OBJECT]". */
const char *costs_name(const struct function_cost *function, struct arena *arena);

/* The node whose machine code holds that of this one: the node itself, unless it is inlined. */
uint32_t costs_host(const struct costs *costs, uint32_t node);

/* For each node, its cost with all that it calls, for free(). */
quantity *costs_inclusive(const struct costs *costs);

/* extent.c. Finds the last line of each function of a script in its source, which lies below root. */
void costs_find_extents(struct costs *costs, const char *root);

/* Fills stacks from the nodes. */
void costs_fold(struct costs *costs);

/* object is a path. name is as a profiler spells it, and is changed by symbols_tidy_name(). */
void costs_add(struct costs *costs, const char *object, const char *file, char *name, quantity cost);

/* Reads what a profiler wrote, for free(), with the names that it left mangled put through c++filt. */
int costs_read_text(const char *folder, const char *name, char **ret, struct diag *diag);

void costs_free(struct costs *costs);

/* One run under a profiler. Start from a zeroed one. */
struct profiling {
	char *folder;       /* private */
	string_list prefix; /* the words that go before the command */
	const char *unit;
	struct arena arena;
};

struct profiler {
	const char *name; /* also its program's */
	bool sampled;

	/* Fills prefix and unit. */
	int (*prepare)(struct profiling *profiling, const char *program, bool wants_stacks,
		       struct diag *diag);
	int (*read)(struct profiling *profiling, struct costs *costs, struct diag *diag);
};

extern const struct profiler profiler_cachegrind, profiler_perf;

void profiling_free(struct profiling *profiling);
