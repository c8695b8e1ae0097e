/* SPDX-License-Identifier: GPL-2.0-or-later */
/* attribute.c: makes the copies attribute what they count, and report their calls and returns.
 *
 * A copy itself follows the cursor's links to its node. For all else it calls a routine on the small stack of
 * observe.c. The routines for a call and a return do the usual case of chain_call() and chain_return()
 * themselves, which spares them the saving of most registers. */
#include "vgtool/amd64/copies.h"

enum {
	BASE_AND_BYTE = 0x40, /* in a ModRM byte */
};

_Static_assert(sizeof(struct activation) == 40 && __builtin_offsetof(struct activation, cursor) == 32 &&
		       __builtin_offsetof(struct scratch, target) == 16 && RECORD_ALIGNMENT == 32 &&
		       CURSOR_CALLING == 8,
	       "the assembly must know the layout");

/* The program's RCX, while a copy looks for its node. RAX may be borrowed at the same time. */
static UWord spare;

/* The argument of the two routines for a call is the address of this. */
struct call_site {
	Addr return_address, site, entry;
};

void attribute_count(void), attribute_call(void), attribute_call_indirect(void), attribute_return(void),
	attribute_jump(void), attribute_python_enter(void), attribute_python_dispatch(void);
__asm__(".pushsection .text\n" OBSERVE_MACROS ".set .Ltarget, run_scratch + 16\n"
	".macro save_few\n"
	"	push %rax; push %rcx; push %rdx\n"
	"	lahf; seto %al\n"
	".endm\n"
	".macro restore_few\n"
	"	add $127, %al; sahf\n"
	"	pop %rdx; pop %rcx; pop %rax\n"
	".endm\n"

	"attribute_count:\n"
	"	save_program\n"
	"	mov 88(%rsp), %rdi\n"
	"	call_forwards tree_count_unlinked\n"
	"	restore_program\n"

	".macro begin_call entry\n"
	"	save_few\n"
	"	mov chain_top, %rcx; cmp chain_limit, %rcx; je 1f\n"
	"	add $40, %rcx; mov %rcx, chain_top\n"
	"	mov observe_stack_pointer, %rdx; add $8, %rdx; mov %rdx, (%rcx)\n"
	"	mov tree_cursor, %rdx; and $-32, %rdx; mov %rdx, 32(%rcx)\n"
	"	add $8, %rdx; mov %rdx, tree_cursor\n"
	"	mov 32(%rsp), %rdx\n"
	"	pushq (%rdx); popq 8(%rcx); pushq 8(%rdx); popq 16(%rcx)\n"
	"	mov \\entry, %rdx; mov %rdx, 24(%rcx)\n"
	"	restore_few\n"
	"	ret\n"
	"1:	restore_few\n"
	"	save_program\n"
	"	mov 88(%rsp), %rdx\n"
	"	mov %r8, %rdi; mov (%rdx), %rsi; mov \\entry, %rcx; mov 8(%rdx), %rdx\n"
	"	call_forwards chain_call\n"
	"	restore_program\n"
	".endm\n"
	"attribute_call: begin_call 16(%rdx)\n"
	"attribute_call_indirect: begin_call .Ltarget\n"

	"attribute_return:\n"
	"	save_few\n"
	"	mov chain_top, %rcx\n"
	"	mov observe_stack_pointer, %rdx; cmp %rdx, (%rcx); jne 1f\n"
	"	mov .Ltarget, %rdx; cmp %rdx, 8(%rcx); jne 1f\n"
	"	mov 32(%rcx), %rdx; mov %rdx, tree_cursor\n"
	"	sub $40, %rcx; mov %rcx, chain_top\n"
	"	restore_few\n"
	"	ret\n"
	"1:	restore_few\n"

	"attribute_jump:\n"
	"	save_program\n"
	"	mov %r8, %rdi; mov .Ltarget, %rsi\n"
	"	call_forwards chain_jump\n"
	"	restore_program\n"

	"attribute_python_enter:\n"
	"	save_program\n"
	"	mov %r8, %rsi\n"
	"	call python_enter\n"
	"	restore_program\n"

	"attribute_python_dispatch:\n"
	"	save_program\n"
	"	mov %r8, %rdi\n"
	"	call_forwards python_dispatch\n"
	"	restore_program\n"
	".popsection");

static UInt number_of(const struct block *block)
{
	UChar lengths[BLOCK_INSTRUCTIONS];

	for (UInt i = 0; i < block->n_instructions; i++)
		lengths[i] = block->instructions[i].length;
	return places_block(block->address, lengths, block->n_instructions);
}

/* Leaves in RCX the node that one of the cursor's links leads to, and compares its block with this one. */
static void follow_link(UChar **place, UInt link, UInt block)
{
	emit_access(place, REX_WIDE, MOVE_FROM, RCX, &tree_cursor);
	EMIT(place, MOVE_FROM, BASE_AND_BYTE | RCX << 3 | RCX,
	     __builtin_offsetof(struct record_node, links) + link * sizeof(uint32_t));
	emit_access(place, REX_WIDE, 0x03, RCX, &records); /* add */
	EMIT(place, 0x81, 7 << 3 | RCX);                   /* cmpl $block, (%rcx) */
	emit_word(place, block);
}

void attribute_entry(Addr address)
{
	if (python_is_entry(address))
		observe_emit_call(&cache_hot, attribute_python_enter, 0);
}

void attribute_block(const struct block *block)
{
	UInt number = number_of(block);

	emit_access(&cache_hot, REX_WIDE, MOVE_TO, RCX, &spare);
	follow_link(&cache_hot, 0, number);
	emit_branch(&cache_hot, IF_UNEQUAL, cache_cold);

	const UChar *found = cache_hot;
	EMIT(&cache_hot, REX | REX_WIDE, 0xff, BASE_AND_BYTE | RCX,
	     __builtin_offsetof(struct record_node, amount)); /* incq */
	emit_access(&cache_hot, REX_WIDE, MOVE_TO, RCX, &tree_cursor);

	const UChar *counted = cache_hot;
	emit_access(&cache_hot, REX_WIDE, MOVE_FROM, RCX, &spare);

	follow_link(&cache_cold, 1, number);
	emit_branch(&cache_cold, IF_EQUAL, found);
	emit_access(&cache_cold, REX_WIDE, MOVE_FROM, RCX, &tree_cursor);
	emit_access(&cache_cold, REX_WIDE, 0x3b, RCX, &records); /* cmp */
	emit_branch(&cache_cold, IF_EQUAL, counted);
	observe_emit_call(&cache_cold, attribute_count, number);
	emit_jump(&cache_cold, counted);
}

void attribute_transfer(enum instruction_kind kind, Addr address, Addr end, Addr target)
{
	if (kind == CALL || kind == CALL_INDIRECT) {
		observe_emit_call(&cache_hot, kind == CALL ? attribute_call : attribute_call_indirect,
				  (Addr)cache_cold);
		emit_bytes(&cache_cold, &(struct call_site){ end, address, target },
			   sizeof(struct call_site));
	} else if (kind == RETURN) {
		observe_emit_call(&cache_hot, attribute_return, 0);
	} else if (python_is_dispatch(address)) {
		observe_emit_call(&cache_hot, attribute_python_dispatch, 0);
	} else if (cpu_may_switch_stack(address)) {
		observe_emit_call(&cache_hot, attribute_jump, 0);
	}
}

void attribute_unfinished(Addr code, Int uncounted)
{
	static struct block block;

	/* Only code that cannot change runs before its block is counted, so it can be read again. */
	if (uncounted < 0)
		attribution_take_back(-uncounted);
	else if (uncounted > 0 && copy_read(cache_block_at(code), uncounted, &block))
		tree_count(number_of(&block));
}
