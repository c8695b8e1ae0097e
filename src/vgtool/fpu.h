/* SPDX-License-Identifier: GPL-2.0-or-later */
/* fpu.h: gives the program floating point as the real CPU does it.
 *
 * VEX gives long double the precision of double, and knows little of rounding modes and nothing of exception
 * flags, all of which changes what programs print. So while a thread's code runs, its own MXCSR and x87 state
 * are in the CPU, and the instructions that use them are the real ones. */
#pragma once

#include "vgtool/core.h"

enum {
	MODRM_REGISTERS = 0xc0, /* the first ModRM byte that names no memory */
	MODRM_OPERATION = 0x38,
};

/* What FXSAVE writes. */
struct fxsave_area {
	UShort x87_control;
	UShort x87_status;
	UChar x87_tags_and_pointers[20];
	UInt mxcsr;
	UInt mxcsr_mask;
	UChar x87_registers[8][16];
	UChar rest[352];
};

/* fpu.c: moves a thread's state into the CPU and out again. */

/* While generated code runs, these move the x87 state into the CPU, or out to where the result points. */
void fpu_load_x87(void);
struct fxsave_area *fpu_save_x87(void);

/* Call around Valgrind's handler of a fault in generated code, which may never return. Pass the second what
 * the first gave. */
Bool fpu_begin_fault(const struct vki_ucontext *context);
void fpu_end_fault(Bool x87_was_loaded);

/* For Valgrind's post_reg_write event. */
void fpu_register_written(CorePart part, ThreadId tid, PtrdiffT offset, SizeT size);

/* fpu_calls.c: replaces what VEX's decoder made of such an instruction by a call. */

struct fpu_call {
	/* NULL if the instruction stays with VEX. operand is the address of its memory, if it has any. */
	void (*run)(VexGuestAMD64State *state, Addr operand, UWord argument);
	UWord argument;
};

IRSB *fpu_place_calls(IRSB *in);

/* x87.c and sse.c know the instructions. code points at the first prefix. */

struct fpu_call x87_call_for(const UChar *code);
struct fpu_call sse_call_for(const UChar *code);

/* A statement that must precede this value, for which VEX needs the x87 itself; NULL if it does not. */
IRStmt *x87_make_way_for(const IRExpr *value);

/* Takes each host instruction in turn, and returns its new size. */
Int sse_rewrite(UChar *code, Int size);
