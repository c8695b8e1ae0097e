/* wrapping.h: how the verbs that wrap a command, run and wrap, come to their end. Whoever started them should
 * see the command's own status or fatal signal, and one of perfward's only if the command has passed. */
#pragma once

#include "run/run.h"
#include "verb.h"

/* Becomes the command, unmeasured, with these changes to the variables. If it cannot, it says why and returns
 * 126 or 127. */
int wrapping_become(const char *const *command, const char *const *changes, struct diag *diag);

/* What a verb returns once the command has ended: the command's own failure, else result, which is an error
 * of ours or an exit code. After a fatal signal it does not return, but dies of the same. */
int wrapping_conclude(const struct run_end *end, int result, const struct diag *diag);
