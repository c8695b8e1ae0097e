/* cpuinfo.h: reads the text of /proc/cpuinfo. The caller brings the text, since it may come from a target. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

enum {
	CPUINFO_VALUE_MAX = 128
};

/* Finds the next line "KEY : VALUE" in *text, copies its value, cut to fit, and moves *text past it. */
bool cpuinfo_next(const char **text, const char *key, char value[CPUINFO_VALUE_MAX]);

/* The first core's model name or, on Arm, its implementer and part. NULL if the text has neither. */
const char *cpuinfo_model(const char *text, struct arena *arena);
