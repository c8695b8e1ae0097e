/* prefix.h: the programs that stand before a driver only to start it, as in "timeout 600 env X=1 ctest". gate
 * must look past them to recognise the driver, and then start it behind them again. */
#pragma once

#include "util/arena.h"
#include "util/array.h"

/* Start from a zeroed one. */
struct prefix {
	string_list words;         /* the programs other than env, with their arguments */
	string_list variables;     /* what env changes, as for variables_change() */
	bool clears_variables;     /* env starts from none */
	const char *const *driver; /* the rest of the command */
};

/* Parts a command. It stops at the first program or option that it does not know. The time that timeout
 * allows is multiplied by timeout_scale. */
void prefix_read(const char *const *command, double timeout_scale, struct arena *arena, struct prefix *ret);
void prefix_free(struct prefix *prefix);
