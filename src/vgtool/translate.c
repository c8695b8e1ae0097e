/* SPDX-License-Identifier: GPL-2.0-or-later */
/* translate.c: corrects what VEX, Valgrind's translator, makes of a block before it optimises that, and
 * spares it work that a tool which only counts can do without. */
#include "vgtool/tool.h"

struct correcting {
	IRSB *out;
	UInt n_pins;
};

/*
 * VEX drops a load or a division whose result is not used, but it may be there for its fault: that is how Go
 * and Java test for a null pointer. So the result is also stored in the first shadow of the registers, which
 * nothing reads.
 */
static void pin(struct correcting *block, IRTemp result)
{
	IRType type = typeOfIRTemp(block->out->tyenv, result);
	IRExpr *value = IRExpr_RdTmp(result);
	Int offset = sizeof(guest_state) + block->n_pins * sizeof(ULong) % sizeof(guest_state);

	if (type < Ity_I8 || type > Ity_I128)
		return;
	block->n_pins++;
	addStmtToIRSB(block->out,
		      IRStmt_Put(offset, type == Ity_I128 ? IRExpr_Unop(Iop_128to64, value) : value));
}

static Bool may_fault(const IRExpr *value)
{
	return instrument_may_fault(value->tag == Iex_Unop ? value->Iex.Unop.arg : value);
}

static void copy_statement(struct correcting *block, IRStmt *statement)
{
	IRSB *out = block->out;

	if (statement->tag == Ist_Put && may_fault(statement->Ist.Put.data)) {
		IRExpr *value = instrument_bind(out, statement->Ist.Put.data);
		pin(block, value->Iex.RdTmp.tmp);
		statement = IRStmt_Put(statement->Ist.Put.offset, value);
	}
	addStmtToIRSB(out, statement);
	if (statement->tag == Ist_WrTmp && may_fault(statement->Ist.WrTmp.data))
		pin(block, statement->Ist.WrTmp.tmp);
}

IRSB *__real_do_minimal_initial_iropt_BB(IRSB *in);
IRSB *__wrap_do_minimal_initial_iropt_BB(IRSB *in);
IRSB *__wrap_do_minimal_initial_iropt_BB(IRSB *in)
{
	struct correcting block = { .out = instrument_new_block(in) };
	Bool is_replaced = False;

	for (Int i = 0; i < in->stmts_used; i++) {
		IRStmt *statement = in->stmts[i];

		steady_correct(statement);
		if (!is_replaced || statement->tag == Ist_IMark ||
		    (statement->tag == Ist_Put && statement->Ist.Put.offset == GUEST_PC))
			copy_statement(&block, statement);

		/* What VEX could not decode has no length. */
		if (statement->tag == Ist_IMark)
			is_replaced =
				statement->Ist.IMark.len && cpu_correct(block.out, statement->Ist.IMark.addr);
	}
	return __real_do_minimal_initial_iropt_BB(block.out);
}

/* One bit for each stretch of the block's code that must be compared with memory before each run. */
static UInt check_all_code(void *closure, VexRegisterUpdates *updates, const VexGuestExtents *extents)
{
	(void)closure, (void)updates;
	return (1U << extents->n_used) - 1;
}

/* Valgrind has its own rule for code that is not from a file, and trusts the rest never to change. */
VexTranslateResult __real_LibVEX_Translate(VexTranslateArgs *arguments);
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs *arguments);
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs *arguments)
{
	const NSegment *segment = VG_(am_find_nsegment)(arguments->guest_bytes_addr);
	const UChar *stand_in = tuned_claim(arguments->guest_bytes_addr);

	if (stand_in)
		arguments->guest_bytes = stand_in;
	else if (segment && segment->kind == SkFileC && !code_is_fixed(arguments->guest_bytes_addr))
		arguments->needs_self_check = check_all_code;
	return __real_LibVEX_Translate(arguments);
}

/*
 * Translations and their tables fill megabytes from the start. One fault for each huge page is much cheaper
 * than 512, and generated code then misses the TLB less. What the alignment wastes is never touched.
 */
SysRes __wrap_vgPlain_am_mmap_anon_float_valgrind(SizeT size);
SysRes __wrap_vgPlain_am_mmap_anon_float_valgrind(SizeT size)
{
	if (size < HUGE_PAGE / 2)
		return __real_vgPlain_am_mmap_anon_float_valgrind(size);

	SizeT whole = VG_ROUNDUP(size, HUGE_PAGE);
	SysRes mapped = __real_vgPlain_am_mmap_anon_float_valgrind(whole + HUGE_PAGE);
	if (sr_isError(mapped))
		return mapped;

	Addr start = VG_ROUNDUP(sr_Res(mapped), HUGE_PAGE);
	RAW(madvise, start, whole, ADVISE_HUGE_PAGES);
	return VG_(mk_SysRes_Success)(start);
}

/* VEX checks each block twice for mistakes of its own and of the tool. */
void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool flat, IRType word);
void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool flat, IRType word)
{
	(void)block, (void)caller, (void)flat, (void)word;
}

/* It optimises each block again after instrumentation, but our additions leave nothing to optimise. */
IRSB *__wrap_cprop_BB(IRSB *block);
IRSB *__wrap_cprop_BB(IRSB *block)
{
	return block;
}
