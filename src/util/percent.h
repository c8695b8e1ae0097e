/* percent.h: reads percentages as people type them in windows, allowances and settings. */
#pragma once

#include "util/number.h"

/* Reads all of text as an unsigned number and a percent sign: "2.5%" gives 2.5. Returns 0 or -EINVAL. */
int percent_parse(const char *text, quantity *ret);
