/* SPDX-License-Identifier: GPL-2.0-or-later */
/* attribution.h: where the rest of the tool hands over to the files of this folder, and how those call each
 * other. If perfward asks for it, they count everything a second time: by its block of instructions, and by
 * the frame, which stands for the chain of calls in which that block ran.
 *
 * Like the costs, they only watch. Their memory lies where the kernel puts it, which Valgrind never gives to
 * the program, and they end no block and no timeslice. */
#pragma once

#include "vgtool/handoff/records.h"
#include "vgtool/internals.h"

/* process.c: starts attribution in each process and thread, and follows the switching of regions and cases.
 * Its functions are safe to call in any case; those of the other files only if attribution is wanted. */

extern Bool attribution_is_wanted;

void attribution_start(void);
void attribution_after_fork(void);
void attribution_start_thread(ThreadId tid);

/* The thread is about to run its code, after any stay in Valgrind. */
void attribution_resume(ThreadId tid);

/* The thread, which a signal has interrupted at this address, is at the start of the handler. */
void attribution_enter_handler(ThreadId tid, Addr interrupted);

/* The program has left a mark, and is about to write the line that switches counting. */
void attribution_switch(Bool on);

/* What this range holds, or may do, has changed. */
void attribution_note_range(Addr start, SizeT size);

/* instrument.c: what the core adds to a block, in VEX's own language. These too are safe in any case. */

/* These follow the block as it is instrumented. A way out of it comes after so many instructions. */
void attribution_begin_block(IRSB *out, const IRSB *in);
void attribution_add_exit(IRSB *out, IRExpr *guard, Int instructions);
void attribution_add_copy(IRSB *out, Addr instruction, UInt bytes);
void attribution_end_block(IRSB *out, Addr last, Addr end);

/* Counts what the running block has done before it faulted at this instruction. The second function takes
 * that back if the block goes on after all, and is given what the first has returned. */
UInt attribution_begin_fault(Addr instruction);
void attribution_end_fault(UInt instructions);

/* places.c: numbers the blocks, and records which files hold them. */

/* Goes up whenever code of a file is unmapped. */
extern UInt places_epoch;

/* By their numbers. */
extern struct record_block *places_blocks;

Bool places_start(void);

/* The number of the block with instructions of these lengths. Equal blocks have one number. */
UInt places_block(Addr address, const UChar *lengths, UInt count);

/* The same for one instruction, to which a cost other than instructions belongs. */
UInt places_instruction(Addr address);

/* The same for the first instructions of another block, of which there must be at least one. */
UInt places_part(UInt block, UInt count);

void places_record_all(void);
void places_record_range(Addr start, SizeT size);

/* The remaining files leave the vector registers alone and make no call into Valgrind, so the tuned part can
 * call them in the middle of the program's code. */

/* records.c: this process's file, and a table that finds its nodes and frames. */

/* The start of the file, where its header is. */
extern UChar *records;
extern UInt records_size;

#define NOWHERE ((struct record_frame *)records)

/* Private memory that reads as zero, or NULL. */
void *records_allocate(SizeT size);

/* Goes on in a new file. The one before stays mapped, so that its frames can still be read. The total is
 * that of the sizes of all the command's files. */
void records_open(const HChar *path, uint64_t *total);
ULong records_total(void);

/* Room for a record, or NULL if there is none left. The record counts once it has been given its tag. */
void *records_add(UInt size);
void records_commit(void *record, UInt tag);

/* These add the record if it is new, and give NULL if that fails. A new frame has no tag yet. */
struct record_node *records_node(UInt frame_and_kind, UInt block);
struct record_frame *records_frame(UInt parent, UInt label, Addr site, Addr entry);
Bool records_has_frame(UInt parent, UInt label, Addr site, Addr entry);

/* tree.c: counts in the nodes, and makes the frames. */

enum {
	/* Added to the cursor by a call, until its first block has run. */
	CURSOR_CALLING = 2 * sizeof(uint32_t),
};

/* The node or frame in which the running thread has counted last. It is NOWHERE while counting is off. */
extern UChar *tree_cursor;

/* That of the frames that are made from now on. */
void tree_set_label(UInt label);
Bool tree_is_on(void);

/* A frame without a parent, one for a call, and one that has the same chain as a frame of another label or
 * of an earlier file. */
struct record_frame *tree_root(Addr entry);
struct record_frame *tree_callee(struct record_frame *caller, Addr site, Addr entry);
struct record_frame *tree_again(struct record_frame *frame);

/* The frame of a cursor that is not calling, and that of the running thread. */
struct record_frame *tree_frame_at(const UChar *cursor);
struct record_frame *tree_current_frame(void);

/* Counts one run of a block. The second is for when neither of the cursor's links leads to it. */
void tree_count(UWord block);
void tree_count_unlinked(UWord block);

/* The block that was counted last, or 0 while counting is off. */
UInt tree_last_block(void);

/* Takes back the run of that block. */
void tree_uncount(void);

/* Adds to a cost, as enum node_kind, of a block in the current frame. */
void tree_charge(UWord kind, UWord block, Long amount);

/* chain.c: follows each thread's calls and returns. */

/* A call that is in progress. */
struct activation {
	Addr stack; /* the stack pointer that the caller has after the return */
	Addr return_address;
	Addr site, entry;
	UChar *cursor; /* as it was before the call */
};

/* The running thread's latest call, and the last that there is room for. */
extern struct activation *chain_top, *chain_limit;

Bool chain_start(void);
void chain_start_thread(ThreadId tid, Addr entry);
void chain_resume(ThreadId tid);

/* Each thread must find its frames again before it runs, because the label or the file has changed. */
void chain_expire(void);

/* The stack pointers are those after the instruction. */
void chain_call(Addr stack, Addr return_address, Addr site, Addr entry);
void chain_return(Addr stack, Addr target);

/* For a jump that may have left the current frame or its stack, as that of longjmp() does. */
void chain_jump(Addr stack, Addr target);

/* Begins a frame that no call instruction has made, such as that of a signal's handler. It ends when the
 * stack pointer rises to this one. */
void chain_interpose(Addr stack, Addr site, Addr entry);

/* process.c again: the last so many instructions of the block that was counted last have not run. */
void attribution_take_back(UInt instructions);
