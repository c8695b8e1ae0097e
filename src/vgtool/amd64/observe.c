/* SPDX-License-Identifier: GPL-2.0-or-later */
/* observe.c: makes the copies count copied bytes, and tell heap.c of the entries to allocators and the
 * returns from them. They call it on a small stack of its own, and save only the flags and the registers that
 * a C function may change. So they never leave for it, and it takes nothing from the timeslice. */
#include "vgtool/amd64/copies.h"

enum {
	STACK_WORDS = 1024,
	MOVE_TO = 0x89,
	MOVE_FROM = 0x8b,
	LOAD_ADDRESS = 0x8d,
};

static UWord stack[STACK_WORDS] __attribute__((aligned(16)));

/* What the program has in the register that is being used besides the borrowed one. */
__attribute__((used)) static UWord set_aside;

/* Both are called with the program's stack pointer set aside, and with a hook as their one argument on the
 * stack. RAX is the first register to be saved, and lies below the return address. */
void observe_call_enter(void), observe_call_return(void);
__asm__(".pushsection .text\n"
	".macro save_program\n"
	"	push %rax; push %rcx; push %rdx; push %rsi; push %rdi; push %r8; push %r9; push %r10; push %r11\n"
	"	lahf; seto %al; push %rax\n"
	"	mov set_aside, %r8\n"
	".endm\n"
	".macro restore_program\n"
	"	pop %rax; add $127, %al; sahf\n"
	"	pop %r11; pop %r10; pop %r9; pop %r8; pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %rax\n"
	"	ret\n"
	".endm\n"

	"observe_call_enter:\n"
	"	save_program\n"
	"	mov 88(%rsp), %rcx; mov (%r8), %r9\n"
	"	call heap_enter\n"
	"	restore_program\n"

	"observe_call_return:\n"
	"	save_program\n"
	"	mov 72(%rsp), %rdi; mov (%r8), %rsi\n"
	"	call heap_return\n"
	"	restore_program\n"
	".popsection");

static void emit_call(UChar **place, void (*function)(void), UInt hook)
{
	emit_access(place, REX_WIDE, MOVE_TO, RSP, &set_aside);
	EMIT(place, 0xb8 + RSP); /* movl $top, %esp */
	emit_word(place, (Addr)&stack[STACK_WORDS]);
	EMIT(place, 0x6a, hook, 0xe8); /* push $hook; call */
	emit_distance(place, (const UChar *)function);
	emit_access(place, REX_WIDE, MOVE_FROM, RSP, &set_aside);
}

void observe_copy_entry(Addr address)
{
	UInt hook = hooks_find(address);

	if (hook != HOOK_NONE)
		emit_call(&cache_hot, observe_call_enter, hook);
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
	emit_call(&cache_cold, observe_call_return, HOOK_NONE);
	emit_jump(&cache_cold, test_end);
}

Bool observe_string(const UChar *code, Bool has_short_address)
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
	if (has_short_address)
		emit_access(&cache_hot, REX_WIDE, MOVE_FROM, RCX, &set_aside);
	return True;
}

void observe_fault(const UChar *code, UWord rounds_left)
{
	if (costs_ledger)
		SLOT_COSTS->copied_bytes -=
			cpu_bytes_copied((Addr)code) *
			(decode(code).has_short_address ? (UWord)(UInt)rounds_left : rounds_left);
}
