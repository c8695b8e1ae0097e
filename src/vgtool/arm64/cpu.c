/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cpu.c: what the core must know of 64-bit Arm. */
#include "vgtool/tool.h"

#define WRITE_FPCR 0xd51b4400U
#define WRITE_FPSR 0xd51b4420U
#define READ_FPSR 0xd53b4420U

enum {
	REGISTER_BITS = 0x1f,
	ZERO_REGISTER = 31,
	FPCR_ROUNDING = 3 << 22,
	FPSR_EXCEPTIONS = 0x9f,
	FRAME_INFO_BYTES = 128, /* a signal's frame has this much before its context */
};

/* The record of vector registers, which the kernel puts first in the spare room of a signal's context. */
struct vector_record {
	UInt magic, size;
	UInt fpsr, fpcr;
	U128 registers[32];
};
#define VECTOR_RECORD_MAGIC 0x46508001U

/* What the last thread to run had reserved with a load-exclusive. */
static ThreadId reserver;
static UWord reserved_size;

static void keep_reservation(ThreadId tid, ULong blocks_so_far)
{
	(void)blocks_so_far;
	reserver = tid;
	reserved_size = guest_get(tid, GUEST(LLSC_SIZE));
}

void cpu_start(void)
{
	VG_(track_stop_client_code)(keep_reservation);
}

/* Valgrind drops a reservation whenever it has had a turn, if only to translate the store-exclusive. The
 * program would then try again, and the count would depend on what has been translated. */
void cpu_resume(ThreadId tid)
{
	if (tid == reserver)
		guest_set(tid, GUEST(LLSC_SIZE), reserved_size);
}

static UInt word_at(Addr instruction)
{
	return *(const UInt *)raw_pointer(instruction);
}

/* Of the loads and stores, only the atomic ones jump. */
Bool cpu_restarts_itself(Addr instruction)
{
	return (word_at(instruction) & 0x0a000000) == 0x08000000;
}

/* UDF has nothing in its upper half. */
Bool cpu_is_undefined_on_purpose(Addr instruction)
{
	return word_at(instruction) >> 16 == 0;
}

/*
 * VEX keeps no exception flags. But it turns the program's arithmetic into the CPU's, and each of the
 * program's threads is one of the kernel's, so the flags gather in the real register by themselves.
 */
static UWord read_exceptions(void)
{
	UWord fpsr;

	__asm__ volatile("mrs %0, fpsr" : "=r"(fpsr));
	return fpsr & FPSR_EXCEPTIONS;
}

static void write_exceptions(UWord fpsr)
{
	__asm__ volatile("msr fpsr, %0" : : "r"(fpsr & FPSR_EXCEPTIONS));
}

static void check_control(UWord fpcr)
{
	if (fpcr & ~FPCR_ROUNDING)
		slot_record_caveat(CAVEAT_FLOATS);
}

static void add_exceptions(IRSB *out, Int offset)
{
	IRTemp exceptions = newIRTemp(out->tyenv, Ity_I64);
	IRDirty *call = unsafeIRDirty_1_N(exceptions, 0, "read_exceptions", read_exceptions, mkIRExprVec_0());

	addStmtToIRSB(out, IRStmt_Dirty(call));
	addStmtToIRSB(out, IRStmt_Put(offset, IRExpr_Binop(Iop_Or64, IRExpr_Get(offset, Ity_I64),
							   IRExpr_RdTmp(exceptions))));
}

void cpu_correct(IRSB *out, Addr instruction)
{
	UInt operation = word_at(instruction) & ~REGISTER_BITS, number = word_at(instruction) & REGISTER_BITS;
	Int offset = GUEST(X0) + number * sizeof(UWord);

	if (operation == READ_FPSR && number != ZERO_REGISTER)
		add_exceptions(out, offset);
	if (operation != WRITE_FPSR && operation != WRITE_FPCR)
		return;

	IRExpr *value = number == ZERO_REGISTER ? mkIRExpr_HWord(0) : IRExpr_Get(offset, Ity_I64);
	IRDirty *call = unsafeIRDirty_0_N(0, "write_float_register",
					  operation == WRITE_FPSR ? write_exceptions : check_control,
					  mkIRExprVec_1(value));
	addStmtToIRSB(out, IRStmt_Dirty(call));
}

static struct vector_record *record_in_frame(Addr frame)
{
	struct vki_ucontext *context = raw_pointer(frame + FRAME_INFO_BYTES);

	return (struct vector_record *)context->uc_mcontext.__reserved;
}

void cpu_enter_handler(ThreadId tid, vki_siginfo_t *info)
{
	struct vector_record *record = record_in_frame((Addr)info);

	*record = (struct vector_record){ VECTOR_RECORD_MAGIC, sizeof(*record), read_exceptions() };
	VG_(get_shadow_regs_area)(tid, (UChar *)&record->fpcr, 0, GUEST(FPCR), sizeof(record->fpcr));
	VG_(get_shadow_regs_area)(tid, (UChar *)record->registers, 0, GUEST(Q0), sizeof(record->registers));
}

void cpu_leave_handler(ThreadId tid, Addr stack)
{
	const struct vector_record *record = record_in_frame(stack);

	if (record->magic != VECTOR_RECORD_MAGIC)
		return;
	write_exceptions(record->fpsr);
	VG_(set_shadow_regs_area)(tid, 0, GUEST(FPCR), sizeof(record->fpcr), (const UChar *)&record->fpcr);
	VG_(set_shadow_regs_area)
	(tid, 0, GUEST(Q0), sizeof(record->registers), (const UChar *)record->registers);
}
