/* exact_gaps.h: finds out when a part of the command that the exact counter could not count is over, so that
 * it spoils only the cases that it can have touched. Nothing outside the room includes it. */
#pragma once

#include <sys/types.h>

#include "vgtool/handoff/handoff.h"

/* Start from a zeroed one. */
struct gap_watch {
	pid_t uncounted; /* the process that was last found to run outside the tool, or 0 */
};

/* Takes the gaps out of the ledger, if the command has no process left that has met one or is not counted. */
void gaps_forget_ended(struct gap_watch *watch, const struct handoff *handoff);
