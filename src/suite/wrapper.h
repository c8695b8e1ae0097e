/* wrapper.h: what a perfward process under gate does before it measures its one test. It is either
 * `perfward wrap`, which gate has put before the test, or a `perfward run` that a command under gate calls by
 * itself. Both take their plan from a spool, and make sure that their test's name is theirs alone. */
#pragma once

#include "config/project.h"
#include "run/naming.h"

/* Start from a zeroed one. */
struct wrapper {
	struct plan plan; /* its name is NULL if the command is not to be measured */
	string_list command;
	bool left_out;      /* the command need not even run */
	bool may_leave_out; /* nor need it, if it turns out to have nothing that is wanted */
	struct arena arena;
};

/* For `perfward wrap`. given holds its own flags. */
int wrapper_open(struct wrapper *wrapper, const char *spool, const struct plan *given,
		 const char *const *command, struct diag *diag);
void wrapper_close(struct wrapper *wrapper);

/* For `perfward run`. If a gate above is waiting for this run, fills what the plan leaves open from the
 * gate's, and returns the spool. Otherwise it returns NULL, as when the call stores its run elsewhere. */
const char *wrapper_join_gate(const struct project *project, struct plan *plan, struct arena *arena);

/* If another command under this gate has the plan's name, only the later of the two would be judged. So this
 * adds a number to a name that perfward chose, and fails for one that the user can change. */
int wrapper_claim_name(const char *spool, struct plan *plan, enum name_source source,
		       const char *const *command, struct arena *arena, struct diag *diag);
