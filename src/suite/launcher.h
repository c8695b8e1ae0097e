/* launcher.h: the programs that stand before a driver only to start it, as in "timeout 600 env X=1 ctest". */
#pragma once

#include "util/arena.h"
#include "util/array.h"

/* Start from a zeroed one. */
struct launch {
	string_list words;         /* the launchers other than env, with their arguments */
	string_list variables;     /* what env changes, as for spawn.env */
	bool clears_variables;     /* env starts from none */
	const char *const *driver; /* the rest of the command */
};

/* Parts a command. It stops at the first program or option that it does not know. The time that timeout
 * allows is multiplied by timeout_scale. */
int launch_read(const char *const *command, double timeout_scale, struct arena *arena, struct launch *ret);
void launch_free(struct launch *launch);
