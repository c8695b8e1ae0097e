/* spool.h: the private folder through which gate and its wrappers talk. gate leaves a plan there, and the
 * wrappers leave their runs and their troubles. A driver stands between the two and may start many wrappers
 * at once, so everything is a file that is only appended to. The folder is one from file_make_scratch(). */
#pragma once

#include "model/run.h"
#include "plan/plan.h"

/* Names the spool for the `perfward run` calls that a command under gate makes by itself. */
#define SPOOL_VARIABLE "PERFWARD_CALLS"

/* In gate. The two that take something leave the spool without it. */
int spool_write_plan(const char *spool, const struct plan *plan, struct diag *diag);
int spool_take_runs(const char *spool, const struct run_sink *sink, struct diag *diag);

/* Prints the first warning, if there is one. The first error is returned, as -ENOEXEC. */
int spool_take_troubles(const char *spool, struct diag *diag);

/* In a wrapper. The plan is a zeroed one, and its strings live in the arena. */
int spool_read_plan(const char *spool, struct arena *arena, struct plan *ret, struct diag *diag);

/* A run_sink's function, whose context is the spool's path. */
int spool_add_run(void *spool, const struct run *run, struct diag *diag);

/* Tells gate that the suite has a test which the plan's shard leaves to another. */
void spool_note_left_out(const char *spool);
bool spool_has_left_out(const char *spool);

/* A wrapper notes that its test has ended, and the stage of gate counts those. n_tests is 0 if it is unknown.
 */
void spool_note_ended(const char *spool);
void spool_show_progress(const char *spool, size_t n_tests);

/* Tells gate that the shard has a case of its own, so that it is not empty. */
void spool_note_chosen(const char *spool);
bool spool_has_chosen(const char *spool);

/* These reach the user through gate, since a wrapper must not add to its test's output. */
void spool_add_error(const char *spool, const char *test, const struct diag *error);
void spool_add_warning(const char *spool, const struct diag *warning);

/* Claims the plan's name, in its env, way and phase, for the command that identity describes. Returns 1 if
 * this command is the first to ask, or the same as the first. Returns N if it is the Nth distinct one. */
int spool_claim_name(const char *spool, const struct plan *plan, uint64_t identity);
