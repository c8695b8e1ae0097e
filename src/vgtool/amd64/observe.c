/* SPDX-License-Identifier: GPL-2.0-or-later */
/* observe.c: makes the copies count copied bytes, and tell heap.c of the entries to allocators and the
 * returns from them. They call it on a small stack of its own, and save only the flags and the registers that
 * a C function may change. So they never leave for it, and it takes nothing from the timeslice. */
#include "vgtool/amd64/copies.h"

enum {
	STACK_WORDS = 1024,
	LOAD_ADDRESS = 0x8d,
};

static UWord stack[STACK_WORDS] __attribute__((aligned(16)));

Addr observe_stack_pointer;

/* What the program has in the register that is being used besides the borrowed one. */
static UWord set_aside;

/* The argument of the first is a hook, and that of the last has the bytes of a round in its lowest byte,
 * and the number of a block above that. */
_Static_assert(NODE_COPIED_BYTES == 3, "the assembly must know the kind");
void observe_call_enter(void), observe_call_return(void), observe_call_copy(void);
__asm__(".pushsection .text\n" OBSERVE_MACROS "observe_call_enter:\n"
	"	save_program\n"
	"	mov 88(%rsp), %rcx; mov (%r8), %r9\n"
	"	call heap_enter\n"
	"	restore_program\n"

	"observe_call_return:\n"
	"	save_program\n"
	"	mov 72(%rsp), %rdi; mov (%r8), %rsi\n"
	"	call heap_return\n"
	"	restore_program\n"

	"observe_call_copy:\n"
	"	save_program\n"
	"	mov %rcx, %rdx; movzbl 88(%rsp), %eax; imul %rax, %rdx\n"
	"	mov 88(%rsp), %rsi; shr $8, %rsi; mov $3, %edi\n"
	"	call_forwards tree_charge\n"
	"	restore_program\n"
	".popsection");

void observe_emit_call(UChar **place, void (*routine)(void), UInt argument)
{
	emit_access(place, REX_WIDE, MOVE_TO, RSP, &observe_stack_pointer);
	EMIT(place, 0xb8 + RSP); /* movl $top, %esp */
	emit_word(place, (Addr)&stack[STACK_WORDS]);
	EMIT(place, 0x68); /* push */
	emit_word(place, argument);
	EMIT(place, 0xe8); /* call */
	emit_distance(place, (const UChar *)routine);
	emit_access(place, REX_WIDE, MOVE_FROM, RSP, &observe_stack_pointer);
}

void observe_copy_entry(Addr address)
{
	UInt hook = hooks_for_entry(address);

	if (hook != HOOK_NONE)
		observe_emit_call(&cache_hot, observe_call_enter, hook);
}

UChar *observe_begin_return(void)
{
	if (!costs_ledger)
		return NULL;
	emit_access(&cache_hot, REX_WIDE, MOVE_FROM, RCX, &heap_awaited);
	EMIT(&cache_hot, REX | REX_WIDE, LOAD_ADDRESS, RCX << 3 | RSP,
	     RCX << 3 | RSP);      /* (%rsp, %rcx), %rcx */
	EMIT(&cache_hot, 0xe3, 0); /* jrcxz */
	return cache_hot;
}

/* JRCXZ reaches only a short way, so it leads to a jump just behind the block. */
void observe_end_return(UChar *test_end)
{
	if (!test_end)
		return;
	test_end[-1] = cache_hot - test_end;
	emit_jump(&cache_hot, cache_cold);
	observe_emit_call(&cache_cold, observe_call_return, HOOK_NONE);
	emit_jump(&cache_cold, test_end);
}

Bool observe_string(Addr address, const UChar *code, Bool has_short_address)
{
	UInt bytes = cpu_bytes_copied((Addr)code);
	if (!bytes)
		return False;

	if (has_short_address) {
		emit_access(&cache_hot, REX_WIDE, MOVE_TO, RCX, &set_aside);
		EMIT(&cache_hot, MOVE_TO, 0xc9); /* mov %ecx, %ecx */
	}
	emit_borrow(&cache_hot, RAX);
	emit_access(&cache_hot, REX_WIDE, MOVE_FROM, RAX, &SLOT_COSTS->copied_bytes);
	EMIT(&cache_hot, REX | REX_WIDE, LOAD_ADDRESS, RAX << 3 | RSP,
	     __builtin_ctz(bytes) << 6 | RCX << 3 | RAX); /* (%rax, %rcx, bytes), %rax */
	emit_access(&cache_hot, REX_WIDE, MOVE_TO, RAX, &SLOT_COSTS->copied_bytes);
	emit_give_back(&cache_hot, RAX);
	if (attribution_is_wanted)
		observe_emit_call(&cache_hot, observe_call_copy, places_instruction(address) << 8 | bytes);
	if (has_short_address)
		emit_access(&cache_hot, REX_WIDE, MOVE_FROM, RCX, &set_aside);
	return True;
}

void observe_fault(Addr address, const UChar *code, UWord rounds_left)
{
	if (!costs_ledger)
		return;

	UWord bytes = cpu_bytes_copied((Addr)code) *
		      (decode(code).has_short_address ? (UWord)(UInt)rounds_left : rounds_left);
	SLOT_COSTS->copied_bytes -= bytes;
	if (attribution_is_wanted && bytes)
		tree_charge(NODE_COPIED_BYTES, places_instruction(address), -(Long)bytes);
}
