/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tree.c: counts each block in the node that it has in the current frame, and makes the tree of frames.
 *
 * A node remembers the nodes that have followed it, so most blocks find theirs in one step from the cursor.
 * That holds across a call too: the frame of a call follows from the caller's frame and the two addresses, so
 * the caller's node can remember the first node of the callee. Each label has a tree of its own. */
#include "vgtool/tool.h"

enum {
	MAX_DEPTH = 250
};

UChar *tree_cursor;
static UInt label, last_counted_label, size_at_label;

void tree_set_label(UInt new_label)
{
	label = new_label;
	if ((label != LABEL_OFF && label != last_counted_label) || size_at_label > records_size) {
		last_counted_label = label;
		size_at_label = records_size;
	}
}

Bool tree_is_on(void)
{
	return label != LABEL_OFF;
}

static struct record_frame *frame_at(UInt offset)
{
	return (struct record_frame *)(records + (offset & -RECORD_ALIGNMENT));
}

struct record_frame *tree_root(Addr entry)
{
	struct record_frame *frame = records_frame(0, label, entry, entry);

	if (!frame)
		return NOWHERE;
	records_commit(frame, RECORD_FRAME);
	return frame;
}

/* The frame that the function has already in this chain, or NULL. */
static struct record_frame *find_recursion(struct record_frame *caller, Addr entry)
{
	for (; caller != NOWHERE; caller = frame_at(caller->parent))
		if (caller->entry == entry)
			return caller;
	return NULL;
}

static struct record_frame *add_callee(struct record_frame *caller, Addr site, Addr entry)
{
	struct record_frame *frame =
		caller == NOWHERE ? NULL : records_frame(caller->node.frame, label, site, entry);

	if (!frame)
		return NOWHERE;
	if (frame->node.tag != RECORD_FRAME) {
		struct record_frame *earlier = find_recursion(caller, entry);

		frame->depth = caller->depth + 1;
		if (earlier)
			frame->node.frame = earlier->node.frame;
		records_commit(frame, RECORD_FRAME);
	}
	return frame_at(frame->node.frame);
}

/* What a label may add to a process's file. It gets less once the command's files have become large. */
static UInt share_of_label(void)
{
	ULong total = records_total();

	return total < 256 << 20 ? 96 << 20 : total < 512 << 20 ? 8 << 20 : 1 << 20;
}

/* Beyond the share, a new frame keeps only its direct caller, and beyond twice the share it keeps none. */
struct record_frame *tree_callee(struct record_frame *caller, Addr site, Addr entry)
{
	UInt used = records_size - size_at_label, share = share_of_label();

	if ((caller->depth < MAX_DEPTH && used < share) || caller == NOWHERE ||
	    records_has_frame(caller->node.frame, label, site, entry))
		return add_callee(caller, site, entry);

	((struct record_header *)records)->has_cut_chains |= tree_is_on();
	return used < 2 * share ? add_callee(tree_root(caller->entry), site, entry) : tree_root(entry);
}

struct record_frame *tree_again(struct record_frame *frame)
{
	const UChar *file = (const UChar *)frame - frame->node.frame;
	const struct record_frame *chain[MAX_DEPTH + 1];
	UInt depth = 0;

	if (frame->node.tag != RECORD_FRAME)
		return tree_root(0);
	if (file == records && frame->label == label)
		return frame;
	for (; frame->parent; frame = (struct record_frame *)(file + frame->parent))
		chain[depth++] = frame;
	for (frame = tree_root(frame->entry); depth--;)
		frame = tree_callee(frame, chain[depth]->site, chain[depth]->entry);
	return frame;
}

struct record_frame *tree_frame_at(const UChar *cursor)
{
	return frame_at(((const struct record_node *)cursor)->frame);
}

static Bool is_calling(void)
{
	return (Addr)tree_cursor & CURSOR_CALLING;
}

/* What the interpreter calls of its own code for a function of a script stays in that function's frame. */
static struct record_frame *called_frame(void)
{
	struct record_frame *caller = tree_frame_at(tree_cursor - CURSOR_CALLING);

	if (caller->entry & SCRIPT_ENTRY && chain_top->entry >= python.start && chain_top->entry < python.end)
		return caller;
	return tree_callee(caller, chain_top->site, chain_top->entry);
}

struct record_frame *tree_current_frame(void)
{
	if (is_calling()) {
		struct record_frame *frame = called_frame();

		frame->node.amount += !(frame->entry & SCRIPT_ENTRY);
		tree_cursor = (UChar *)frame;
	}
	return tree_frame_at(tree_cursor);
}

static uint32_t *links_of_cursor(void)
{
	return (uint32_t *)(tree_cursor + __builtin_offsetof(struct record_node, links));
}

void tree_count_unlinked(UWord block)
{
	struct record_frame *frame = is_calling() ? called_frame() : tree_frame_at(tree_cursor);
	UInt kind = is_calling() && !(frame->entry & SCRIPT_ENTRY) ? NODE_FIRST_RUNS : NODE_RUNS;
	struct record_node *node = frame == NOWHERE ? NULL : records_node(frame->node.frame + kind, block);
	uint32_t *links = links_of_cursor();

	tree_cursor = node ? (UChar *)node : records;
	if (!node)
		return;
	links[links[0] != 0] = tree_cursor - records;
	node->amount++;
}

void tree_count(UWord block)
{
	const uint32_t *links = links_of_cursor();
	struct record_node *node = (struct record_node *)(records + links[0]);

	if (node->tag != block)
		node = (struct record_node *)(records + links[1]);
	if (node->tag == block) {
		node->amount++;
		tree_cursor = (UChar *)node;
	} else if (tree_cursor != records) {
		tree_count_unlinked(block);
	}
}

UInt tree_last_block(void)
{
	UInt tag = is_calling() ? 0 : ((const struct record_node *)tree_cursor)->tag;

	return tag < RECORD_BLOCKS ? tag : 0;
}

void tree_uncount(void)
{
	struct record_node *node = (struct record_node *)tree_cursor;
	struct record_frame *frame = frame_at(node->frame);

	node->amount--;
	frame->node.amount += node->frame % RECORD_ALIGNMENT == NODE_FIRST_RUNS;
	tree_cursor = (UChar *)frame;
}

void tree_charge(UWord kind, UWord block, Long amount)
{
	if (!tree_is_on() || !amount)
		return;

	struct record_frame *frame = tree_current_frame();
	struct record_node *node = frame == NOWHERE ? NULL : records_node(frame->node.frame + kind, block);
	if (node)
		node->amount += amount;
}
