/* SPDX-License-Identifier: GPL-2.0-or-later */
/* costs.h: where the rest of the tool hands over to the files of this folder, and how those call each other.
 * They count system calls, copied bytes and the use of the heap, but only if perfward has asked for that.
 *
 * They only watch. The program runs the same instructions at the same addresses, in the same blocks and
 * timeslices, as it does without them. */
#pragma once

#include "vgtool/handoff/ledger.h"
#include "vgtool/internals.h"

/* costs.c: starting, and the edges of regions. */

/* NULL unless costs are wanted. The functions of this folder are safe to call in either case. */
extern struct ledger_costs *costs_ledger;

/* They lie in the slot of whichever process is running. */
#define SLOT_COSTS ((volatile struct slot_costs *)&slot_page[LEDGER_LANES])

void costs_start(void);
void costs_start_thread(ThreadId tid);

/* The program is about to write the word that switches counting. */
void costs_mark_region_edge(struct ledger_mark *mark);

/* calls.c: counts each system call once. */

void calls_start_thread(ThreadId tid);
void calls_begin(ThreadId tid, UInt number, const UWord *args);
void calls_end(ThreadId tid, UInt number, UWord error);
void calls_interrupt(ThreadId tid); /* a signal's handler is about to run */

/* observe.c: what the core adds to a block, in VEX's own language. */

/* The first goes before a block's first instruction, and the second after a last one that returns. */
void observe_entry(IRSB *out, Addr address);
void observe_return(IRSB *out);
void observe_copy(IRSB *out, Addr instruction);

/* hooks.c: knows the addresses at which the functions of allocators begin. A hook says what one does. */

enum hook {
	HOOK_NONE,
	HOOK_FREE,           /* (block) */
	HOOK_MALLOC,         /* (size) */
	HOOK_NEW,            /* (size) */
	HOOK_CALLOC,         /* (count, size) */
	HOOK_MEMALIGN,       /* (alignment, size) */
	HOOK_POSIX_MEMALIGN, /* (place for the block, alignment, size) */
	HOOK_REALLOC,        /* (block, size) */
	HOOK_REALLOCARRAY,   /* (block, count, size) */
	HOOK_UNSEEN,         /* With an enum unseen_heap added, the function sets up such a heap. */
};

enum {
	HOOK_BITS = 8
};

void hooks_start(void);

/* What heap_enter() is to be told at this address: HOOK_NONE, or a hook. Above its HOOK_BITS is the number of
 * the block to which the function's allocations are attributed. */
UInt hooks_for_entry(Addr address);

/* For an mmap() or brk() that has succeeded, and for a range whose old contents are gone. */
void hooks_note_call(UInt number, const UWord *args, UWord result);
void hooks_forget(Addr start, SizeT size);

/* heap.c: follows the calls to allocators. It leaves the vector registers alone, as does blocks.c, so the
 * tuned part can call it without saving them. */

/* The stack pointer with which the running thread's latest call to an allocator began, negated; 0 if there is
 * none. Each return compares itself with this, and calls heap_return() if it is from that depth. */
extern UWord heap_awaited;

void heap_start_thread(ThreadId tid);
void heap_resume(ThreadId tid);

/* It does no harm to call the first again before the function has done anything. */
void heap_enter(UWord first, UWord second, UWord third, UWord hook, Addr stack, Addr return_address);
void heap_return(UWord result, Addr return_address);
void heap_record_unseen(enum unseen_heap why);

/* perfward forgets an unseen heap before each case, so a process that has one says so again as it runs. */
void heap_recall_unseen(void);

/* blocks.c: the sizes of the heap's blocks, by their addresses. */

#define NO_BLOCK (~0UL)

/* Both give the size that the address had before, or NO_BLOCK. The address must not be 0. */
SizeT blocks_put(Addr address, SizeT size);
SizeT blocks_take(Addr address);
