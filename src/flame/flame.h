/* flame.h: draws stacks as a flame graph, for profile and explain. The graph is one SVG file without scripts,
 * with the figures in tooltips. */
#pragma once

#include "flame/stacks.h"

struct flame {
	const char *title;
	const char *unit; /* what the costs count: "instructions" */
	const struct stacks *stacks;

	/* If set, the graph shows the change from these to stacks: red grew, blue shrank. A stack is as wide
	 * as on its larger side, so that code which has vanished shows too. */
	const struct stacks *before;
};

/* Frames too thin to see are left out. Write errors stay in the stream, for whoever closes it. */
void flame_write(FILE *out, const struct flame *flame);
