/* SPDX-License-Identifier: GPL-2.0-or-later */
/* copies.h: how the files of the tuned part call each other.
 *
 * The tuned part does not translate a block, but copies it. The copy adds to the count, and its jumps lead to
 * other copies; all else in it is the program's own code, which runs in the CPU's own registers and on the
 * program's stack. To Valgrind, all of this is one call to a helper, which returns at the end of a timeslice
 * and at each instruction that is left to the core.
 *
 * The tool is linked below 2 GB, so copies reach its data by 32-bit addresses, and one thread runs at a time,
 * so they can keep what they need in static variables. */
#pragma once

#include "vgtool/amd64/decode.h"
#include "vgtool/tool.h"

enum exit_reason {
	EXIT_UNLINKED, /* a jump whose target had no copy yet */
	EXIT_MISSED,   /* the same for an indirect jump */
	EXIT_STALE,    /* the program's code is no longer what was copied */

	/* These return to Valgrind. */
	EXIT_TIMESLICE,
	EXIT_FAULT,
};

/* A way out of the copies. It lies behind the stub of code that takes it. */
struct __attribute__((packed)) exit {
	Addr target;     /* where the program goes on */
	UInt jump_end;   /* of the jump to the stub, which can be aimed at the target's copy; for the
			  * last two reasons, the place in the copy that was left */
	UChar reason;    /* enum exit_reason */
	UChar uncounted; /* instructions that have run, and are not yet in the count */
};

/* run.c: enters and leaves the copies. */

extern struct scratch {
	UWord borrowed; /* the program's value of the register that a copy is using */
	UWord flags;    /* as LAHF and SETO have left them in RAX */
	Addr target;    /* of an indirect jump */
	Int ticks;      /* what is left of the timeslice */
	UInt exit;      /* the address of the struct exit that was taken */
} run_scratch;

/* Copies jump here, with all registers and flags as the program has them. */
extern const UChar run_leave[];

/* cache.c: holds the copies, and finds them. */

enum {
	INDIRECT_SLOTS = 1 << 16,
	NOT_BORROWED = 0xff,
};

/* Where an indirect jump goes first, by the lower half-word of its target. */
extern const UChar **cache_indirect;

/* The places at which code is written next: that which runs often, and stubs and constants. */
extern UChar *cache_hot, *cache_cold;

/* From here on in the copies, this is the program's next instruction and the count is so far behind. Unless a
 * register is borrowed, the instructions that follow are the program's own, one for one. */
struct position {
	Addr address;
	UInt code;
	Char uncounted;
	UChar borrowed;
};

void cache_start(void);
void cache_add_position(Addr address, Int uncounted, UInt borrowed);
Bool cache_find_position(Addr code, struct position *ret);

/* The address of the block in whose copy this place is, which must come before the addition to the count. */
Addr cache_block_at(Addr code);

/* Gives the copy at which the program goes on after this exit, and spares it the exit the next time. Gives
 * NULL if the instruction there is left to the core. */
const UChar *cache_follow(struct exit exit);

/* The copy of the block at this address, if it has one already. */
const UChar *cache_find(Addr address);

/* copy.c: writes copies. */

enum {
	BLOCK_INSTRUCTIONS = 64,
	BLOCK_BYTES = BLOCK_INSTRUCTIONS * LONGEST_INSTRUCTION,
	COPY_BYTES_AT_MOST = 8192,
};

struct block {
	Addr address;
	UInt size, n_instructions;
	struct instruction instructions[BLOCK_INSTRUCTIONS];
	UChar code[BLOCK_BYTES + DECODE_READS_AT_MOST]; /* as it was when it was read */
};

void copy_start(void);

/* Reads up to so many instructions. Returns whether there is any that can be copied. */
Bool copy_read(Addr address, UInt most, struct block *ret);
void copy_block(const struct block *block);

/* Writes the test of whether an indirect jump is for this address. It goes on to the other code if not, and
 * else to what is written next. */
void copy_landing(Addr address, const UChar *other);

/* observe.c: writes what the copies do for the costs, or nothing if those are not wanted. */

/* Writes a call of a routine on a small stack, from which it takes its argument. Meanwhile the program's
 * stack pointer is in the variable. */
void observe_emit_call(UChar **place, void (*routine)(void), UInt argument);
extern Addr observe_stack_pointer;

/* For a routine that calls a C function. After the first macro, R8 has the program's stack pointer, RAX is at
 * 72(%rsp) and the argument at 88(%rsp). The second returns. The third makes a call at a place where the
 * program may have set the direction flag. */
#define OBSERVE_MACROS                                                                                       \
	".macro save_program\n"                                                                              \
	"	push %rax; push %rcx; push %rdx; push %rsi; push %rdi; push %r8; push %r9; push %r10; push %r11\n" \
	"	lahf; seto %al; push %rax\n"                                                                       \
	"	mov observe_stack_pointer, %r8\n"                                                                  \
	".endm\n"                                                                                            \
	".macro restore_program\n"                                                                           \
	"	pop %rax; add $127, %al; sahf\n"                                                                   \
	"	pop %r11; pop %r10; pop %r9; pop %r8; pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %rax\n"          \
	"	ret\n"                                                                                             \
	".endm\n"                                                                                            \
	".macro call_forwards function\n"                                                                    \
	"	pushfq; pop %rax; test $0x400, %eax; jz 8f\n"                                                      \
	"	cld; call \\function; std; jmp 9f\n"                                                               \
	"8:	call \\function\n"                                                                               \
	"9:\n"                                                                                               \
	".endm\n"

/* This goes before all else in the copy of a block. */
void observe_copy_entry(Addr address);

/* These stand around the rest of a return, which has borrowed RCX. The second takes what the first gave. */
UChar *observe_begin_return(void);
void observe_end_return(UChar *test_end);

/* Only if costs are wanted, this goes before an instruction and counts all that it is to copy. Returns
 * whether it has written anything. */
Bool observe_string(Addr address, const UChar *code, Bool has_short_address);

/* Takes back what the instruction had not yet copied when it faulted. */
void observe_fault(Addr address, const UChar *code, UWord rounds_left);

/* attribute.c: writes what the copies do for attribution. Call these only if that is wanted. */

/* This goes before the first instruction in the copy of a block. */
void attribute_entry(Addr address);

/* This goes where the copy adds to the count, and changes the flags. */
void attribute_block(const struct block *block);

/* This follows a call, a return or an indirect jump once that can no longer fault. The target is that of a
 * direct call; any other is in run_scratch. */
void attribute_transfer(enum instruction_kind kind, Addr address, Addr end, Addr target);

/* A block was left at this place in its copy, where the count was so far behind. */
void attribute_unfinished(Addr code, Int uncounted);

/* emit.c: writes single instructions and stubs at the cache's two places. */

enum {
	JUMP_BYTES = 5,
	JUMP_OPCODE = 0xe9,
	BRANCH_OPCODE = 0x80, /* after ESCAPE, with the condition added */
	IF_EQUAL = 4,
	IF_UNEQUAL = 5,
	IF_NEGATIVE = 8,
};

static inline void emit_bytes(UChar **place, const void *bytes, SizeT size)
{
	__builtin_memcpy(*place, bytes, size);
	*place += size;
}

static inline void emit_word(UChar **place, UInt word)
{
	emit_bytes(place, &word, sizeof(word));
}

#define EMIT(place, ...) \
	emit_bytes(place, (const UChar[]){ __VA_ARGS__ }, sizeof((const UChar[]){ __VA_ARGS__ }))

/* An instruction of one opcode byte between a register, or an operation's number, and one of our variables.
 */
void emit_access(UChar **place, UChar rex, UChar opcode, UInt reg, const volatile void *variable);
void emit_borrow(UChar **place, UInt reg);
void emit_give_back(UChar **place, UInt reg);

/* Writes the distance that ends a jump, after its opcode, or changes that of a jump that ends here. */
void emit_distance(UChar **place, const UChar *target);
void emit_aim(UChar *jump_end, const UChar *target);
void emit_jump(UChar **place, const UChar *target);
void emit_branch(UChar **place, UInt condition, const UChar *target);

/* Writes a cold stub that leaves the copies by this exit. */
void emit_exit(struct exit exit);

/* Ends a hot jump, after its opcode, so that it leads to the program's address: at once or through a stub. */
void emit_link(Addr target);
