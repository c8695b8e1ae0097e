/* wrapping.c: the two ends of a wrapping verb. It either replaces itself with a command that is not to be
 * measured, or passes on the end of one that was. */
#include "wrapping.h"

#include "process/exec.h"
#include "process/inherited.h"
#include "process/relay.h"
#include "util/variables.h"

int wrapping_become(const char *const *command, const char *const *changes, struct diag *diag)
{
	AUTO_ARRAY string_list variables = { 0 };
	variables_copy(&variables, NULL);
	variables_change(&variables, changes);
	inherited_restore();
	return exec_become(command, variables.items, diag);
}

int wrapping_conclude(const struct run_end *end, int result, const struct diag *diag)
{
	if (end->passed && result != 0)
		return result;
	if (result < 0)
		diag_print(diag);
	if (end->signal)
		relay_raise(end->signal);
	return end->status ?: result < 0 ? EXIT_OURS : result;
}
