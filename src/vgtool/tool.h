/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tool.h: how the files of the portable core call each other. Some count (instrument, translate, slot,
 * fault), and the rest hide from the program that it runs under Valgrind. */
#pragma once

#include "vgtool/attribution/attribution.h"
#include "vgtool/attribution/maps.h"
#include "vgtool/attribution/python.h"
#include "vgtool/costs/costs.h"
#include "vgtool/cpu.h"
#include "vgtool/handoff/handoff.h"
#include "vgtool/steady/steady.h"
#include "vgtool/tuned.h"

#define NS_PER_SECOND 1000000000LL

enum {
	MAX_THREADS = 1100,
	HUGE_PAGE = 2 << 20,
	ADVISE_HUGE_PAGES = 14,
	LAST_SIGNAL = 64, /* which Valgrind takes for itself */
	SYSCALL_CLONE3 = 435,
	OPEN_PATH = 010000000,
	OPEN_CLOSE_ON_EXEC = 02000000,
};

/* slot.c: this process's place in the ledger. */

extern struct handoff slot_handoff;

/* The slot. Its address is fixed, so translations stay valid across a fork. */
extern volatile uint64_t slot_page[LEDGER_PAGE / sizeof(uint64_t)];

/* NULL before the ledger is attached, and if it has the layout of another version. */
struct ledger *slot_ledger(void);

/* A word of the slot to count in; another one each time. */
Addr slot_next_lane(void);

void slot_attach(Int ledger_fd, UInt slot);
void slot_claim_after_fork(ThreadId tid);
void slot_release(void);
void slot_record_gap(enum count_gap gap, const HChar *detail);
void slot_record_caveat(enum count_caveat caveat);

/* channel.c: the program's side of the protocol for regions and cases. */

/* Returns whether the call that is about to be made speaks to perfward, or awaits its answer. */
Bool channel_before_call(ThreadId tid, UInt number, const UWord *args);

/* instrument.c: counts in VEX's own language. */

IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
		 IRType host_word);

/* An empty block that ends like the given one and shares its temporaries. */
IRSB *instrument_new_block(const IRSB *like);

/* Adds a statement that computes the value, and gives the temporary that holds it. */
IRExpr *instrument_bind(IRSB *out, IRExpr *value);

/* Adds statements that add to one of our 64-bit variables. */
void instrument_add(IRSB *out, Addr variable, Long amount);

/* Adds the call, which gives a word, and a way out of the block that is taken if that is 1. */
void instrument_leave_if(IRSB *out, IRDirty *call, IRJumpKind kind, IRConst *target);
Bool instrument_may_fault(const IRExpr *value);

/* Within a block, the guest's PC has above this bit how far the count is behind, as a signed number. */
enum {
	UNCOUNTED_SHIFT = 48
};

/* fault.c: faults in the middle of a block. */

/* Hands a fault to Valgrind, or returns if it has only grown the stack. The guest state must be exact. */
void fault_deliver(Int signal, vki_siginfo_t *info, struct vki_ucontext *context);
void fault_handler_changed(Int signal);

/* signals.c: when a signal arrives, and what its handler finds in its frame. */

/* For a block that ends in a system call. Returns whether it must come back to that call after a signal. */
UWord signals_come_first(void);

void signals_before_delivery(ThreadId tid, Int signal, Bool on_other_stack);
void signals_complete_frame(ThreadId tid);
void signals_before_return(ThreadId tid);
void signals_after_return(ThreadId tid);

/* stop.c: the signals of job control. Valgrind's own sigaction() calls for them go to stop_sigaction(). */

Bool stop_is_job_control(Int signal);
Int stop_sigaction(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old);
void stop_handler_changed(Int signal);

/* syscalls.c: hands each of the program's system calls to the file that deals with it. */

void syscalls_start(void);

/* For a block that ends in a system call. Returns whether the call has been answered. */
UWord syscalls_before(void);

/* During that: gives the program this result, and keeps the call from Valgrind and the kernel. */
void syscalls_answer(long result);

/* Or instead, for a call that cannot block: lets Valgrind see another value for one argument. */
void syscalls_change_argument(UInt index, UWord value);

/* files.c: the files that the command uses. The second is for a system call that has succeeded. */

void files_note_program(const HChar *path, Int fd);
void files_note_call(UInt number, const UWord *args);

/* Writes the path of a descriptor or of the working directory, with no NUL. Returns its length, or a
 * negative errno. */
long files_path_of(Int fd, HChar path[VKI_PATH_MAX]);

/* startup.c: from the arguments of a handoff to the process image that the kernel would have built. */

extern const HChar *startup_path;
void startup_finish(void);

/* self.c: what the program learns when it asks the kernel which program it is. */

/* The path of the program's own file if the given one leads to the tool's, and else the given one. */
const HChar *self_resolve(Int folder, const HChar *path);
void self_before_call(UInt number, const UWord *args);
void self_correct_prctl(const UWord *args, UWord result);

/* memory.c: the program's mappings. */

#define MEMORY_LARGEST_STACK (4UL << 30)
#define MEMORY_ALL (~0UL >> 1)

/* The starts of the segments of these kinds, in order, and then MEMORY_ALL. They last until the next call. */
const Addr *memory_segments(UInt kinds);

void memory_widen_heap(void);
void memory_start_thread(ThreadId tid);
Bool memory_is_beyond_stack(Addr address);

/* Returns whether the address was in the part of the stack that has not been used yet. */
Bool memory_grow_stack(ThreadId tid, Addr address);
void memory_before_call(UInt number, const UWord *args);
void memory_after_failure(ThreadId tid, UInt number, const UWord *args, UWord error);

/* code.c: code that changes. */

void code_start(void);
void code_discard(Addr start, SizeT size);
void code_note_mapping(Addr mapping, UWord flags, Int fd);
void code_note_dropped(Addr start, SizeT size);
void code_note_opened(Int fd, UWord flags);
Bool code_is_shared(const NSegment *segment);

/* Whether the code can change only after a system call that makes us discard it. */
Bool code_is_fixed(Addr code);

/* limits.c: the limits that the program has for itself, apart from those that Valgrind needs. */

enum {
	N_PRETENDED_LIMITS = 4,
	LIMIT_ADDRESS_SPACE = 9, /* RLIMIT_AS, which Valgrind's headers lack */
};

void limits_start(void);
UWord limits_soft(Int resource);
void limits_before_call(UWord resource, Addr new_limit, Addr old_limit);

/* Gives the kernel the program's limits, for an exec, and takes them back if that fails. */
void limits_adopt(struct vki_rlimit saved[N_PRETENDED_LIMITS]);
void limits_restore(const struct vki_rlimit saved[N_PRETENDED_LIMITS]);

/* descriptors.c: keeps Valgrind's own descriptors out of the program's sight. */

void descriptors_settle(void);
void descriptors_before_call(UInt number, const UWord *args);
void descriptors_hide(Int directory, Addr entries, SizeT size);

/* exec.c: returns only on failure, with a negative errno. */

Int exec_at(ThreadId tid, Int directory, Addr path, Addr argv, Addr envp, UWord flags);
void exec_expect_tracer(Bool expected);

/* Call the first before Valgrind takes the last signal, and the second on each action that it reports to the
 * program; action may be NULL. */
void exec_record_inherited(void);
void exec_correct_action(Int signal, vki_sigaction_fromK_t *action);

/* vfork.c: lets the child of posix_spawn() tell its parent that the exec failed. */

void vfork_begin(ThreadId tid, UWord flags, Addr child_stack);
void vfork_child_exits(void);
void vfork_end(void);

/* seccomp.c: a program that restricts its own system calls. */

void seccomp_start_thread(ThreadId tid);
void seccomp_before_call(ThreadId tid, UInt number, const UWord *args);

/* unknown.c: system calls that Valgrind does not know. */

void unknown_record(UInt number);
void unknown_retry(ThreadId tid, UInt number, const UWord *args);

/* quiet.c: keeps Valgrind's messages from the user, and turns its own failures into gaps. */

void quiet_capture_log(void);
void quiet_expect_exit(void);
