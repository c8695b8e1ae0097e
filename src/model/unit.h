/* unit.h: converts values between units of time, and between units of size, so that runs from different tools
 * can be compared. */
#pragma once

#include <stdbool.h>

#include "util/number.h"

#define UNIT_NS "ns"
#define UNIT_BYTES "bytes"

/* Rewrites *value from one unit to another: "ms" to "ns", "KiB" to "bytes", "us/iter" to "ns/iter".
 * An unknown (NULL) unit is taken to be the other one. Returns false if the two measure different things. */
bool unit_convert(quantity *value, const char *from, const char *to);
