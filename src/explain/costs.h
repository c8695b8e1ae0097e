/* costs.h: what each function cost in one run of a test, and the profilers that find that out. A profiler
 * gives the words to put before the command, and afterwards reads the files that they left. */
#pragma once

#include "flame/stacks.h"
#include "symbols/tidy.h"

struct function_cost {
	const char *object; /* the name of its program or library, without a version or a hash */
	const char *file;   /* of its source; "" if unknown */
	const char *name;   /* "" for all the object's code that has no symbol */
	quantity cost;      /* without what it calls */
};

/* Start from a zeroed one. */
struct costs {
	bool wants_stacks;

	ARRAY(struct function_cost) functions; /* by the indexes of keys, which holds the strings */
	struct keyset keys;
	struct stacks stacks;
	quantity total;
	bool is_of_case_alone; /* they leave out the rest of the case's process */
	size_t n_lost;         /* processes that left no profile */
};

/* object is a path. name is as a profiler spells it, and is changed by symbols_tidy_name(). */
void costs_add(struct costs *costs, const char *object, const char *file, char *name, quantity cost);

/* Reads what a profiler wrote, for free(), with the names that it left mangled put through c++filt. */
int costs_read_text(const char *folder, const char *name, char **ret, struct diag *diag);

void costs_free(struct costs *costs);

/* One run under a profiler. Start from a zeroed one. */
struct profiling {
	char *folder;         /* private */
	string_list prefix;   /* the words that go before the command */
	bool is_of_case;      /* set by the caller */
	const char *listener; /* as in model/listener.h; NULL if the profiler has none */
	const char *unit;
	int helper;    /* the id of a process that serves the run, or 0 */
	int helper_fd; /* closing it ends the helper */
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

extern const struct profiler profiler_callgrind, profiler_cachegrind, profiler_perf;

/* Starts the prefix with Valgrind, for a tool that writes into the folder. */
int profiling_use_valgrind(struct profiling *profiling, const char *program, struct diag *diag);

void profiling_end_helper(struct profiling *profiling);
void profiling_free(struct profiling *profiling);
