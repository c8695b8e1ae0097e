/* tree.h: turns the exact counter's frames and blocks, once their code has been looked up, into the nodes and
 * lines of a struct costs. Nothing outside this room includes it. */
#pragma once

#include "explain/attributed.h"

/* The name of the row for what the counter has counted, and could not place. */
#define NOT_ATTRIBUTED "(not attributed)"

/* The name of the object for code of no file. */
#define MADE_CODE "[compiled at run time]"

struct named_attribution {
	const struct attribution *attribution;
	enum attributed index;
	const char *root; /* as in struct attributed_run */

	/* What is known of an instruction. It is asked only for those that have to do with a cost. */
	const struct symbol *(*find)(void *context, struct code_place place);
	void *context;
};

/* The instructions of a block to which a cost belongs: all of them for instructions, and else just one. */
struct code_block attributed_part(const struct code_block *block, enum attributed index);

/* recursion.c. For each frame, the calls that its parent has made of it, for free(). That is 0 for a function
 * of a script that calls itself, since they are not known. */
quantity *attributed_outer_calls(const struct attribution *attribution);

void costs_grow_tree(struct costs *costs, const struct named_attribution *from);
