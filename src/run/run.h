/* run.h: measuring one command by a plan, without the command noticing. This is what `perfward run` and the
 * wrappers of gate do. The result goes to a sink, and nothing here opens a store. */
#pragma once

#include "config/project.h"
#include "counter/counter.h"
#include "plan/plan.h"
#include "target/target.h"

enum {
	RUN_TIMED_OUT = 124,
	RUN_ORPHAN_PATIENCE_MS = 1000, /* how long what a command has left running is waited for */
};

/* A NULL takes accepts every case. */
struct case_filter {
	bool (*takes)(void *context, const char *own_name);
	void *context;
};

struct run_request {
	const struct plan *plan; /* with a name, and completed by config_complete() */
	const char *const *command;
	struct run_sink sink; /* gets the runs once the command has ended; may be zeroed */

	/* Its revision is found before the command can change any file, and goes into the run. It is NULL if
	 * the sink knows the revision itself. */
	struct project *project;
	const struct target_options *target; /* NULL for this machine; its perf is the plan's */

	/* What a harness changes. All may be left zero. */
	const char *const *words;   /* are started in place of the command, which still describes the run */
	const char *const *changes; /* to the variables, after --clean-env has had its turn */
	struct case_filter cases;   /* which of the cases that the command reports are measured */
	bool is_plain; /* nothing is counted or held still, and the run has only the command's statistics */

	bool keeps_pipes; /* the caller has files to read afterwards, and they may be inherited pipes */
};

/* How the command ended. Start from a zeroed one. */
struct run_end {
	bool ended;  /* the command was started, and the other fields are filled */
	int status;  /* as a shell gives it, or RUN_TIMED_OUT */
	int signal;  /* that killed it or cut the repeats short, else 0 */
	bool passed; /* every repeat ended as expected */
};

/* An error with end->ended set came after the command had run. This takes over the process's signals and
 * descriptors, so a verb that has more to do starts a wrapper and does not call it. */
int run_measure(const struct run_request *request, struct run_end *end, struct diag *diag);

/* Fills an empty list with the variables that the plan gives a command, before those of regions and the like.
 */
int run_variables(const struct plan *plan, struct arena *arena, string_list *ret, struct diag *diag);

/* The counter that run_measure() would use on this machine. Starts no process. */
int run_choose_counter(const struct plan *plan, const struct counter_kind **ret, struct diag *diag);

/* full.c. The first switches off the implied parts of --full that the counter or a target cannot give, and
 * says so in a sentence, or gives NULL. The second does the same for a delicate test, and gives any other a
 * limit of time if it has none. Both take a completed plan. */
const char *run_fit_to_counter(struct plan *plan, bool is_on_target, struct arena *arena);
void run_fit_to_test(struct plan *plan);

/* What stands for NAME=VALUE in plan.ambient. */
const char *run_mark_ambient(const char *variable, struct arena *arena);

/* The same for this process's standard input, if that is a pipe; else NULL. */
const char *run_mark_piped_input(struct arena *arena);

/* By how much the plan multiplies a timeout for a command that runs under Valgrind. */
double run_valgrind_scale(const struct plan *plan);

/* Returns 1 if the plan wants costs that its counter cannot give. The command then runs once more after its
 * repeats, under the exact counter, and that execution gets the plan's timeout times the scale above. */
int run_needs_extra_execution(const struct plan *plan, struct diag *diag);

/* Asks for the costs if one of the windows names one.
 *
 * A counter that slows the test gives no times, memory or page faults. If one of the windows, each
 * [GLOB=]SPEC, is about those, this changes a plan that leaves the counter open so that it counts natively.
 * Where instructions are wanted too, it warns instead. */
int run_serve_windows(struct plan *plan, const string_list *windows, struct diag *diag);
