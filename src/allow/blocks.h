/* blocks.h: decides which blocks allow a list of changes, so that they are few and still allow little else.
 * write.c spells them. */
#pragma once

#include "allow/allow.h"

struct draft_block {
	const struct allow_wish *first; /* has its direction and options */
	string_list metrics, names;
	double lowest, highest; /* of the ceilings that its metrics need, in percent */
};

typedef ARRAY(struct draft_block) block_list;

/* Fills a zeroed list, which borrows from the wishes. Sorts those. */
void blocks_draft(block_list *blocks, struct allow_wish *wishes, size_t count);

void blocks_free(block_list *blocks);
#define AUTO_BLOCKS __attribute__((cleanup(blocks_free)))
