/* script.h: a script is all that is needed to start a test again without its driver. In a rehearsal, each
 * wrapper leaves one for its run.
 *
 * It is a plan in which driver is the whole command, variables are all the variables, and cwd is absolute.
 * stdin_path, timeout_s, in_turns and has_setup are as the test's plan had them. */
#pragma once

#include <stdint.h>

#include "plan/plan.h"

/* Returns 1 and fills a zeroed plan, whose strings live in the arena. Returns 0 if the run left no script, as
 * only its suite can start it again. */
int script_read(const char *folder, uint64_t run_id, struct arena *arena, struct plan *ret,
		struct diag *diag);
