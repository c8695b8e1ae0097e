/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cpu.h: what the core must know of a CPU. amd64/cpu.c and arm64/cpu.c each have the functions. */
#pragma once

#include "vgtool/internals.h"

#define GUEST(name) ((Int) __builtin_offsetof(guest_state, guest_##name))

#ifdef VGA_amd64
#include <libvex_guest_amd64.h>

typedef VexGuestAMD64State guest_state;
#define GUEST_CALL_ARGUMENTS GUEST(RDI), GUEST(RSI), GUEST(RDX), GUEST(R10), GUEST(R8), GUEST(R9)
#define GUEST_FUNCTION_ARGUMENTS GUEST(RDI), GUEST(RSI), GUEST(RDX)

enum {
	GUEST_PC = GUEST(RIP),
	GUEST_STACK = GUEST(RSP),
	GUEST_CALL_NUMBER = GUEST(RAX),
	GUEST_RESULT = GUEST(RAX),      /* of a system call or a function */
	GUEST_SIGNAL_INFO = GUEST(RSI), /* as a handler starts */
	CPU_CLIENT_REQUEST_BYTES = 19,
	CPU_BREAKPOINT_COMPLETES = True,
	CPU_RETURN_POPS = 8, /* bytes of the stack */
};
#else
#include <libvex_guest_arm64.h>

typedef VexGuestARM64State guest_state;
#define GUEST_CALL_ARGUMENTS GUEST(X0), GUEST(X1), GUEST(X2), GUEST(X3), GUEST(X4), GUEST(X5)
#define GUEST_FUNCTION_ARGUMENTS GUEST(X0), GUEST(X1), GUEST(X2)

enum {
	GUEST_PC = GUEST(PC),
	GUEST_STACK = GUEST(XSP),
	GUEST_CALL_NUMBER = GUEST(X8),
	GUEST_RESULT = GUEST(X0),
	GUEST_SIGNAL_INFO = GUEST(X1),
	CPU_CLIENT_REQUEST_BYTES = 20,
	CPU_BREAKPOINT_COMPLETES = False,
	CPU_RETURN_POPS = 0,
};
#endif

/* Where the code begins that cpu_may_switch_stack() looks through, given how many bytes it wants. */
static inline Addr cpu_code_before(Addr jump, SizeT bytes)
{
	return client_can_read(jump - bytes, bytes) ? jump - bytes : VG_PGROUNDDN(jump);
}

/* From within a block: makes the thread give up Valgrind's lock at the next chance. */
static inline void guest_end_timeslice(ThreadId tid)
{
	static const UInt no_blocks = 0;

	VG_(set_shadow_regs_area)
	(tid, 0, __builtin_offsetof(guest_state, host_EvC_COUNTER), sizeof(no_blocks),
	 (const UChar *)&no_blocks);
}

void cpu_start(void);

/* The thread is about to run its code, after any stay in Valgrind. */
void cpu_resume(ThreadId tid);

/* Whether VEX goes back to this instruction to finish it, as when an atomic one has lost a race. */
Bool cpu_restarts_itself(Addr instruction);

/* If the instruction moves or fills a whole stretch of memory, the bytes of one round of it; else 0. */
UInt cpu_bytes_copied(Addr instruction);

/* For an instruction that VEX takes for a call: whether it is one. */
Bool cpu_is_call(Addr instruction);

/* Whether the code just before this indirect jump seems to load the stack pointer. */
Bool cpu_may_switch_stack(Addr jump);

/* Where a function that is just beginning will return to. */
IRExpr *cpu_return_address(IRExpr *stack);

/* Whether the instruction raises SIGILL on any CPU: that is the program's doing, not Valgrind's. */
Bool cpu_is_undefined_on_purpose(Addr instruction);

/* For the few instructions that VEX gets wrong, adds statements that report that or do better. Returns
 * whether they take the place of VEX's own. */
Bool cpu_correct(IRSB *out, Addr instruction);

/* Completes the frame that Valgrind has built for the thread's handler, and takes back from it what the
 * handler has changed. The second is given the stack pointer with which the handler has returned. */
void cpu_enter_handler(ThreadId tid, vki_siginfo_t *info);
void cpu_leave_handler(ThreadId tid, Addr stack);
