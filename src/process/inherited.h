/* inherited.h: perfward changes a few things about the state that it was started in, to work safely. A
 * command that it starts must find them as they were. */
#pragma once

#include "util/diag.h"

/* Call first in main(). Occupies any closed standard descriptor, so that no file of ours lands on it: using
 * it still fails, and exec closes it again. Stops ignoring SIGCHLD, so that children can be waited for, and
 * turns the death by SIGXFSZ into a failed write. */
int inherited_secure(struct diag *diag);

/* Call in a forked child before it execs a user's command: puts those signals back as they were. */
void inherited_restore(void);
