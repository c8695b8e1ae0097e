/* machine.h: what a run records about the machine that it was measured on, so that check can warn when the
 * two sides of a comparison come from unlike machines. */
#pragma once

#include "model/run.h"
#include "util/arena.h"

/* Fills in cpu and kernel, as far as they can be found. */
void machine_describe(struct machine *machine, struct arena *arena);
