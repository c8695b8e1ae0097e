/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tool.h: how the files of the tool call each other. Some count (instrument, emit, slot, fault), some make
 * translation and its result faster, and the rest hide from the program that it runs under Valgrind. */
#pragma once

#include "vgtool/core.h"
#include "vgtool/handoff/handoff.h"

/* Two bytes of x86 code that several files look for. */
enum {
	ESCAPE = 0x0f,
	OPERAND_SIZE_PREFIX = 0x66,
};

/* slot.c: this process's place in the ledger. */

extern struct handoff slot_handoff;

/* The slot. Its address is fixed, so translations stay valid across a fork. */
extern volatile uint64_t slot_page[LEDGER_PAGE / sizeof(uint64_t)];

void slot_attach(Int ledger_fd, UInt slot);
void slot_claim_after_fork(ThreadId tid);
void slot_release(void);
void slot_mark_region_edge(Addr text, SizeT length);
void slot_record_gap(enum count_gap gap, const HChar *detail);

/* files.c: the files that the command uses. The second is for a system call that has succeeded. */

void files_note_program(const HChar *path, Int fd);
void files_note_call(UInt number, const UWord *args);

/* startup.c: from the arguments of a handoff to the process image that the kernel would have built. */

extern const HChar *startup_path;
void startup_finish(void);

/* prune.c, for simplify.c. */

enum {
	N_WORDS = sizeof(VexGuestAMD64State) / sizeof(ULong),
	MAX_TEMPS = 4096,
};

/* Stands for a value that nothing will read. Storing it in a register only makes earlier stores dead. */
extern IRExpr prune_irrelevant;

void prune(IRSB *block, Addr start, VexRegisterUpdates updates);

/* lookahead.c, for prune.c: whether the code at target surely sets the flags before it reads them. It reads
 * only code within the given page, and none if that is 0. */
Bool lookahead_ignores_flags(Addr page, Addr target);

/* fold.c, for simplify.c. Operands are constants or temporaries. Both give NULL where they cannot help. */

IRExpr *fold_unary(IROp op, const IRExpr *operand, const IRExpr *definition);
IRExpr *fold_binary(IROp op, IRExpr *left, const IRExpr *right);

/* instrument.c decides what to count where, and leaves markers that emit.c turns into machine code. */

IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
		 IRType host_word);

const UChar *instrument_skip_prefixes(const UChar *code);
Bool instrument_is_division(const IRExpr *value);

/* A block that ends like the given one, with room enough not to grow. With no types, it gets its own. */
IRSB *instrument_new_block(const IRSB *like, IRTypeEnv *types);

/* An instruction that may fault, and how far the count is behind when it begins. */
struct position {
	Addr address;
	Int uncounted;
};

IRStmt *emit_add_marker(Int instructions);
IRStmt *emit_position_marker(struct position position);

/* The instruction that generated code at this address belongs to. */
Bool emit_find_position(Addr host_address, struct position *ret);

static inline UChar *code_put(UChar *code, const void *bytes, SizeT size)
{
	__builtin_memcpy(code, bytes, size);
	return code + size;
}

static inline Bool code_matches(const UChar *code, const UChar *bytes, SizeT size)
{
	for (SizeT i = 0; i < size; i++)
		if (code[i] != bytes[i])
			return False;
	return True;
}

/* exits.c: shortens the jumps between blocks, as emit.c shows it one host instruction after the other. */

void exits_begin_block(void);

/* Returns the instruction's new size. It is at this offset in the block for guest_address. */
Int exits_rewrite(UChar *code, Int size, UInt offset, Addr guest_address);

/* Completes the block that is in code up to end, and returns its new end. */
UChar *exits_append_stubs(UChar *code, UChar *end, const UChar *limit);

/* memory.c: the heap's size, and code that changes. */

void memory_widen_heap(void);
void memory_protection_changed(Addr start, SizeT size);
Bool memory_may_be_rewritten(Addr code);

/* Whether the code can change only after a system call that discards all translations from its page. */
Bool memory_is_fixed(Addr code);

/* fault.c: faults in the middle of a block. */

void fault_handler_changed(Int signal);

/* stop.c: the signals of job control. Valgrind's own sigaction() calls for them go to stop_sigaction(). */

Bool stop_is_job_control(Int signal);
Int stop_sigaction(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old);
void stop_handler_changed(Int signal);

/* exec.c: returns only on failure, with a negative errno. */

Int exec_at(ThreadId tid, Int directory, Addr path, Addr argv, Addr envp, UWord flags);
void exec_expect_tracer(Bool expected);

/* Valgrind takes the last signal for itself. Call the first before it does, and the second on each action
 * that it reports to the program; action may be NULL. */
void exec_record_inherited(void);
void exec_correct_action(Int signal, vki_sigaction_fromK_t *action);

/* descriptors.c: keeps Valgrind's own descriptors out of the program's sight. */

void descriptors_make_room(void);
void descriptors_settle(void);
void descriptors_hide(Int directory, Addr entries, SizeT size);
void descriptors_limit_call(ThreadId tid, Addr new_limit, Addr old_limit);
struct vki_rlimit descriptors_limit(void);

/* vfork.c: lets the child of posix_spawn() tell its parent that the exec failed. */

void vfork_begin(ThreadId tid, UWord flags, Addr child_stack);
void vfork_child_exits(void);
void vfork_end(void);

/* unknown.c: system calls that Valgrind does not know. */

void unknown_record(UInt number);
void unknown_retry(ThreadId tid, UInt number, const UWord *args);

/* quiet.c: keeps Valgrind's messages from the user, and turns its own failures into gaps. */

void quiet_capture_log(void);
void quiet_expect_exit(void);
