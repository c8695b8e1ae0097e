/* command.h: running one of the two shell lines of `explain --before --after`. */
#pragma once

#include "model/run.h"
#include "plan/plan.h"

/* Runs the line after the words that prefix has already. A line that fails is an error. */
int command_run_after(string_list *prefix, const char *line, struct arena *arena, struct diag *diag);

/* Measures the line as `perfward run` does, through a wrapper whose spool is the plan's attribution. */
int command_attribute(const char *line, const struct plan *plan, const struct run_sink *sink,
		      struct diag *diag);
