/* SPDX-License-Identifier: GPL-2.0-or-later */
/* floats.c: gives the program its exception flags, and multiply-adds of vectors that round only once. */
#include "vgtool/arm64/floats.h"

#include "vgtool/tool.h"

/* These are followed by a register's number. */
#define WRITE_FPCR 0xd51b4400U
#define WRITE_FPSR 0xd51b4420U
#define READ_FPSR 0xd53b4420U

enum {
	REGISTER_BITS = 0x1f,
	ZERO_REGISTER = 31,
	FPCR_ROUNDING = 3 << 22,
	FPSR_EXCEPTIONS = 0x9f,
	FPSR_SATURATION_SHIFT = 27,
	MOST_LANES = 4,
};

UWord floats_read_exceptions(void)
{
	UWord fpsr;

	__asm__ volatile("mrs %0, fpsr" : "=r"(fpsr));
	return fpsr & FPSR_EXCEPTIONS;
}

void floats_write_exceptions(UWord fpsr)
{
	__asm__ volatile("msr fpsr, %0" : : "r"(fpsr & FPSR_EXCEPTIONS));
}

/* VEX keeps the flag of saturation as a vector that is not zero. */
static UWord read_status(UWord saturated_low, UWord saturated_high)
{
	return floats_read_exceptions() | (UWord)(saturated_low || saturated_high) << FPSR_SATURATION_SHIFT;
}

static void check_control(UWord fpcr)
{
	if (fpcr & ~FPCR_ROUNDING)
		slot_record_caveat(CAVEAT_FLOATS);
}

static void replace_status_read(IRSB *out, Int offset)
{
	IRTemp status = newIRTemp(out->tyenv, Ity_I64);
	IRExpr **saturation = mkIRExprVec_2(IRExpr_Get(GUEST(QCFLAG), Ity_I64),
					    IRExpr_Get(GUEST(QCFLAG) + sizeof(UWord), Ity_I64));

	addStmtToIRSB(out,
		      IRStmt_Dirty(unsafeIRDirty_1_N(status, 0, "read_status", read_status, saturation)));
	addStmtToIRSB(out, IRStmt_Put(offset, IRExpr_RdTmp(status)));
}

static UInt field(UInt code, UInt lowest, UInt width)
{
	return code >> lowest & ((1U << width) - 1);
}

/* FPCR and VEX give the two bits of the rounding mode in opposite orders. */
static IRExpr *rounding_mode(IRSB *out)
{
	IRExpr *bits[2];

	for (UInt i = 0; i < 2; i++) {
		IRExpr *shifted = IRExpr_Binop(Iop_Shr32, IRExpr_Get(GUEST(FPCR), Ity_I32),
					       IRExpr_Const(IRConst_U8(23 - 2 * i)));
		bits[i] = IRExpr_Binop(Iop_And32, shifted, IRExpr_Const(IRConst_U32(1 << i)));
	}
	return instrument_bind(out, IRExpr_Binop(Iop_Or32, bits[0], bits[1]));
}

/* The offset of the vector register whose number starts at this bit of the code. */
static Int vector_at(UInt code, UInt lowest)
{
	return GUEST(Q0) + field(code, lowest, 5) * sizeof(U128);
}

/* VEX makes a multiplication and an addition of FMLA and FMLS. It has a fused operation for single numbers.
 */
static void replace_multiply_add(IRSB *out, UInt code, Bool by_element)
{
	Bool is_double = field(code, 22, 1), subtracts = field(code, by_element ? 14 : 23, 1);
	IRType type = is_double ? Ity_F64 : Ity_F32;
	UInt size = sizeofIRType(type),
	     element = is_double ? field(code, 11, 1) : 2 * field(code, 11, 1) + field(code, 21, 1);
	UInt lanes = field(code, 28, 1) ? 1 : (sizeof(ULong) << field(code, 30, 1)) / size;
	IRExpr *mode = rounding_mode(out), *sums[MOST_LANES];

	for (UInt i = 0; i < lanes; i++) {
		IRExpr *left = IRExpr_Get(vector_at(code, 5) + i * size, type);
		IRExpr *right = IRExpr_Get(vector_at(code, 16) + (by_element ? element : i) * size, type);
		IRExpr *addend = IRExpr_Get(vector_at(code, 0) + i * size, type);

		if (subtracts)
			left = IRExpr_Unop(is_double ? Iop_NegF64 : Iop_NegF32, left);
		sums[i] = instrument_bind(
			out, IRExpr_Qop(is_double ? Iop_MAddF64 : Iop_MAddF32, mode, left, right, addend));
	}
	addStmtToIRSB(out, IRStmt_Put(vector_at(code, 0), IRExpr_Const(IRConst_V128(0))));
	for (UInt i = 0; i < lanes; i++)
		addStmtToIRSB(out, IRStmt_Put(vector_at(code, 0) + i * size, sums[i]));
}

Bool floats_correct(IRSB *out, UInt code)
{
	UInt operation = code & ~REGISTER_BITS, number = code & REGISTER_BITS;
	Int offset = GUEST(X0) + number * sizeof(UWord);
	Bool adds_by_element = (code & 0xaf80b400) == 0x0f801000 && field(code, 28, 3) != 1;

	if (adds_by_element || (code & 0xbf20fc00) == 0x0e20cc00) {
		replace_multiply_add(out, code, adds_by_element);
		return True;
	}
	if (operation == READ_FPSR && number != ZERO_REGISTER) {
		replace_status_read(out, offset);
		return True;
	}
	if (operation == WRITE_FPSR || operation == WRITE_FPCR) {
		IRExpr *value = number == ZERO_REGISTER ? mkIRExpr_HWord(0) : IRExpr_Get(offset, Ity_I64);
		void (*take)(UWord) = operation == WRITE_FPSR ? floats_write_exceptions : check_control;
		addStmtToIRSB(out, IRStmt_Dirty(unsafeIRDirty_0_N(0, "take", take, mkIRExprVec_1(value))));
	}
	return False;
}
