/* SPDX-License-Identifier: GPL-2.0-or-later */
/* fpu_calls.c: goes through a freshly decoded block and, for each instruction that x87.c or sse.c wants to
 * run itself, replaces VEX's statements by a call to that file's function. */
#include "vgtool/fpu.h"
#include "vgtool/tool.h"

static struct fpu_call call_for(const IRStmt *statement)
{
	/* What VEX could not decode has no length. */
	if (statement->tag != Ist_IMark || statement->Ist.IMark.len == 0)
		return (struct fpu_call){ 0 };

	const UChar *code = raw_pointer(statement->Ist.IMark.addr);
	struct fpu_call call = x87_call_for(code);
	return call.run ? call : sse_call_for(code);
}

static IRStmt *statement_of(struct fpu_call call, IRExpr *operand)
{
	IRExpr **arguments = mkIRExprVec_3(IRExpr_GSPTR(), operand, mkIRExpr_HWord(call.argument));
	IRDirty *dirty = unsafeIRDirty_0_N(0, "fpu", call.run, arguments);

	/* Nothing may be moved across it, or be taken for known after it. */
	dirty->mFx = Ifx_Modify;
	dirty->mAddr = operand;
	dirty->mSize = 1;
	dirty->nFxState = 1;
	dirty->fxState[0].fx = Ifx_Modify;
	dirty->fxState[0].offset = GUEST(RAX);
	dirty->fxState[0].size = GUEST(CMSTART) - GUEST(RAX);
	dirty->fxState[0].nRepeats = dirty->fxState[0].repeatLen = 0;
	return IRStmt_Dirty(dirty);
}

static Bool sets_next_address(const IRStmt *statement)
{
	return statement->tag == Ist_Put && statement->Ist.Put.offset == GUEST(RIP);
}

/* Copies the instruction whose statements, from its mark on, are these. */
static void copy_instruction(IRSB *out, IRStmt **statements, Int count)
{
	struct fpu_call call = call_for(statements[0]);
	IRExpr *operand = mkIRExpr_HWord(0);
	Int next = 1;

	addStmtToIRSB(out, statements[0]);
	if (call.run) {
		/* VEX works out the address of a memory operand before all else. */
		if (count > 1 && statements[1]->tag == Ist_WrTmp &&
		    typeOfIRTemp(out->tyenv, statements[1]->Ist.WrTmp.tmp) == Ity_I64) {
			operand = IRExpr_RdTmp(statements[1]->Ist.WrTmp.tmp);
			addStmtToIRSB(out, statements[next++]);
		}
		addStmtToIRSB(out, statement_of(call, operand));
	}
	for (; next < count; next++)
		if (!call.run || sets_next_address(statements[next]))
			addStmtToIRSB(out, statements[next]);
}

static Bool needs_calls(const IRSB *block)
{
	for (Int i = 0; i < block->stmts_used; i++)
		if (call_for(block->stmts[i]).run)
			return True;
	return False;
}

IRSB *fpu_place_calls(IRSB *in)
{
	if (!needs_calls(in))
		return in;

	IRSB *out = instrument_new_block(in, in->tyenv);
	for (Int start = 0, end = 1; start < in->stmts_used; start = end++) {
		while (end < in->stmts_used && in->stmts[end]->tag != Ist_IMark)
			end++;
		copy_instruction(out, in->stmts + start, end - start);
	}
	return out;
}
