/* naming.h: what to call a test that was given no name. */
#pragma once

#include "run/run.h"

/* The name of the test that command runs. project may be NULL. */
const char *naming_choose(const struct project *project, const struct run_options *options,
			  const char *const *command, struct arena *arena);
