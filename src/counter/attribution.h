/* attribution.h: where the exact counter has counted what it counted. Every cost belongs to a block of
 * instructions and to the chain of calls in which that ran, so the costs add up to the counter's own figures.
 * Nothing here has a name yet: code is known by its file and offset, which symbols/symbols.h can look up. */
#pragma once

#include <limits.h>

#include "counter/counter.h"

/* What is attributed: instructions, and those costs that are sums. A peak is not one. */
enum attributed {
	ATTRIBUTED_INSTRUCTIONS,
	ATTRIBUTED_SYSCALLS,
	ATTRIBUTED_COPIED_BYTES,
	ATTRIBUTED_ALLOCATIONS,
	ATTRIBUTED_ALLOCATED_BYTES,
	N_ATTRIBUTED,
};

/* A file that was mapped as code, or the code that one process made as it ran. One with neither a path nor a
 * pid holds what the counter has reported and the tool could not place, which may be negative: the costs of a
 * lost process, and a little of one that was killed, or that ran while another switched counting. */
struct code_object {
	const char *path; /* absolute; NULL for code of no file */
	int pid;          /* for code of no file, the process; else 0 */
};

struct code_place {
	uint32_t object; /* an index into the objects */
	uint64_t offset; /* in the file; for code of no file, the address */
};

/* Instructions that ran together, each of them as often as the others. */
struct code_block {
	const struct code_place *instructions;
	uint32_t count;
};

enum {
	NO_FRAME = UINT32_MAX
};

/* A call, within the chain of calls that led to it. A function that calls itself, directly or not, goes back
 * to the frame that it had, so the number of frames does not grow with the depth of a recursion. A jump makes
 * no frame: what a function reaches through a tail call or a PLT runs in that function's frame. */
struct call_frame {
	uint32_t parent;         /* an earlier frame, or NO_FRAME where a process or a thread starts */
	struct code_place site;  /* the call instruction; where there is no parent, the same as entry */
	struct code_place entry; /* its target */
	quantity calls;

	/* These are set for a function of a script. Its entry is then in the interpreter, and its site is no
	 * real place. Its parent is the calling function of the script, if any, whatever native calls lie
	 * between them, and what the interpreter calls of its own code runs in this frame. */
	const char *script_function, *script_file;
	int script_line;
};

/* A call that has gone back to an earlier frame of its chain, among whose calls it is counted. */
struct recursion {
	uint32_t from, to;
	struct code_place site;
};

/* What one block cost in one frame. Several may have the same frame and block. */
struct attributed_cost {
	uint32_t frame, block;

	/* Instructions are the block's runs times its length. The other costs belong to the block's last
	 * instruction; an allocation belongs to the block at which the allocator was entered. */
	quantity of[N_ATTRIBUTED];
};

/* Start from a zeroed one. */
struct attribution {
	ARRAY(struct code_object) objects;
	ARRAY(struct code_block) blocks;
	ARRAY(struct call_frame) frames;
	ARRAY(struct recursion) recursions; /* some may be listed twice */
	ARRAY(struct attributed_cost) costs;
	size_t n_lost; /* processes whose costs are missing in whole or in part */

	/* A chain of calls was too deep, or there were too many. Some frames then have only their nearest
	 * callers, so what a function costs together with its callees may come out too low. */
	bool has_cut_chains;
	struct arena arena;
};

/* As a case's number: all that the execution has counted, in whichever case. */
#define ATTRIBUTION_WHOLE UINT_MAX

/* Adds what one execution has left in its folder, which is the counter's attribution after its open(). Only
 * the stretches of one case are taken, by the number that choose() was given, and each cost and number of
 * calls is multiplied by the weight, which may be negative. */
int attribution_read(struct attribution *attribution, const char *folder, unsigned case_number,
		     quantity weight, struct diag *diag);

void attribution_free(struct attribution *attribution);
