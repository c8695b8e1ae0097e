/* SPDX-License-Identifier: GPL-2.0-or-later */
/* instrument.c: makes a block add to the count, in VEX's own language. It counts as the CPU does: an
 * instruction counts when it completes, and one that VEX runs in several rounds counts once. A block is a
 * straight run of instructions, so one addition before each way out of it is enough. */
#include "vgtool/tool.h"

enum {
	CLIENT_REQUEST_INSTRUCTIONS = 5, /* four rotations and one more, which VEX decodes as one */
	SHOWN_BYTES = 8,
};

struct block_walk {
	IRSB *out;
	Addr address, end; /* of the current instruction */
	Int before;        /* instructions of the block that precede it */
	Int through;       /* the same, with it */
	Int added;         /* to the count, so far */
	Bool positioned;   /* whether the guest's PC tells of the current instruction */
};

static Bool completes(const struct block_walk *walk, IRJumpKind kind, const IRConst *target)
{
	switch (kind) {
	case Ijk_NoDecode:
	case Ijk_SigILL:
	case Ijk_SigSEGV:
	case Ijk_SigBUS:
	case Ijk_SigFPE_IntDiv:
		return False;
	case Ijk_SigTRAP:
		return CPU_BREAKPOINT_COMPLETES;
	default:
		return !target || target->Ico.U64 != walk->address || !walk->through ||
		       !cpu_restarts_itself(walk->address);
	}
}

IRExpr *instrument_bind(IRSB *out, IRExpr *value)
{
	IRTemp temp = newIRTemp(out->tyenv, typeOfIRExpr(out->tyenv, value));

	addStmtToIRSB(out, IRStmt_WrTmp(temp, value));
	return IRExpr_RdTmp(temp);
}

void instrument_add(IRSB *out, Addr variable, Long amount)
{
	IRExpr *address = mkIRExpr_HWord(variable);
	IRExpr *old = instrument_bind(out, IRExpr_Load(Iend_LE, Ity_I64, address));
	IRExpr *sum = IRExpr_Binop(Iop_Add64, old, mkIRExpr_HWord(amount));

	addStmtToIRSB(out, IRStmt_Store(Iend_LE, address, instrument_bind(out, sum)));
}

void instrument_leave_if(IRSB *out, IRDirty *call, IRJumpKind kind, IRConst *target)
{
	call->tmp = newIRTemp(out->tyenv, Ity_I64);
	addStmtToIRSB(out, IRStmt_Dirty(call));

	IRExpr *leaves = instrument_bind(out, IRExpr_Unop(Iop_64to1, IRExpr_RdTmp(call->tmp)));
	addStmtToIRSB(out, IRStmt_Exit(leaves, kind, target, GUEST_PC));
}

static void count_for_exit(struct block_walk *walk, IRExpr *guard, IRJumpKind kind, const IRConst *target)
{
	Int instructions = completes(walk, kind, target) ? walk->through : walk->before;

	attribution_add_exit(walk->out, guard, instructions);
	if (instructions == walk->added)
		return;

	instrument_add(walk->out, slot_next_lane(), instructions - walk->added);
	walk->added = instructions;
	walk->positioned = False;
}

/* Tells fault.c where the block stands. VEX moves no memory access across an assignment to the PC. */
static void mark_position(struct block_walk *walk)
{
	UWord position = walk->address | (UWord)(walk->before - walk->added) << UNCOUNTED_SHIFT;

	if (!walk->positioned)
		addStmtToIRSB(walk->out, IRStmt_Put(GUEST_PC, mkIRExpr_HWord(position)));
	walk->positioned = True;
}

/* An instruction that runs in rounds has done one if it goes back to itself, and else has only found that
 * none is left. What VEX could not decode has no length. */
static void end_instruction(struct block_walk *walk, const IRConst *target)
{
	if (costs_ledger && walk->end != walk->address &&
	    (!cpu_restarts_itself(walk->address) || (target && target->Ico.U64 == walk->address)))
		observe_copy(walk->out, walk->address);
}

static void begin_instruction(struct block_walk *walk, Addr address, UInt length)
{
	if (walk->through)
		end_instruction(walk, NULL);
	else
		observe_entry(walk->out, address);
	walk->address = address;
	walk->end = address + length;
	walk->before = walk->through;
	walk->through += length == CPU_CLIENT_REQUEST_BYTES ? CLIENT_REQUEST_INSTRUCTIONS : 1;

	/* Whoever jumps to a block sets the PC to its start. */
	walk->positioned = walk->before == 0;
}

Bool instrument_may_fault(const IRExpr *value)
{
	IROp op = value->tag == Iex_Binop ? value->Iex.Binop.op : Iop_INVALID;

	return value->tag == Iex_Load || op == Iop_DivModU64to32 || op == Iop_DivModS64to32 ||
	       op == Iop_DivModU128to64 || op == Iop_DivModS128to64;
}

static void copy_statement(struct block_walk *walk, IRStmt *statement)
{
	switch (statement->tag) {
	case Ist_NoOp:
	case Ist_AbiHint:
		return;
	case Ist_IMark:
		begin_instruction(walk, statement->Ist.IMark.addr, statement->Ist.IMark.len);
		break;
	case Ist_Put:
		if (statement->Ist.Put.offset == GUEST_PC)
			return; /* exits set it themselves, and faults have the positions */
		break;
	case Ist_WrTmp:
		if (instrument_may_fault(statement->Ist.WrTmp.data))
			mark_position(walk);
		break;
	case Ist_Store:
	case Ist_StoreG:
	case Ist_LoadG:
	case Ist_CAS:
	case Ist_LLSC:
	case Ist_Dirty:
		mark_position(walk);
		break;
	case Ist_Exit:
		count_for_exit(walk, statement->Ist.Exit.guard, statement->Ist.Exit.jk,
			       statement->Ist.Exit.dst);
		break;
	default:
		break;
	}
	addStmtToIRSB(walk->out, statement);
}

static void record_unknown_instruction(Addr address)
{
	const UChar *code = raw_pointer(address);
	HChar text[3 * SHOWN_BYTES + 1] = "";

	for (Int i = 0; i < SHOWN_BYTES && client_can_read(address + i, 1); i++)
		VG_(sprintf)(text + VG_(strlen)(text), i ? " %02x" : "%02x", (UInt)code[i]);
	slot_record_gap(GAP_INSTRUCTION, text);
}

static void finish_block(struct block_walk *walk)
{
	IRSB *out = walk->out;
	const IRConst *target = out->next->tag == Iex_Const ? out->next->Iex.Const.con : NULL;

	end_instruction(walk, target);
	count_for_exit(walk, NULL, out->jumpkind, target);
	if (out->jumpkind == Ijk_Ret)
		observe_return(out);
	attribution_end_block(out, walk->address, walk->end);

	/* As on a real CPU, RUNNING_ON_VALGRIND and its kin do nothing. */
	if (out->jumpkind == Ijk_ClientReq)
		out->jumpkind = Ijk_Boring;

	if (out->jumpkind == Ijk_Sys_syscall) {
		IRDirty *poll =
			unsafeIRDirty_0_N(0, "signals_come_first", signals_come_first, mkIRExprVec_0());
		IRDirty *call = unsafeIRDirty_0_N(0, "syscalls_before", syscalls_before, mkIRExprVec_0());
		instrument_leave_if(out, poll, Ijk_Boring, IRConst_U64(walk->address));
		instrument_leave_if(out, call, Ijk_Boring, IRConst_U64(walk->end));
	}
	if (out->jumpkind == Ijk_NoDecode && !cpu_is_undefined_on_purpose(walk->address)) {
		IRDirty *call = unsafeIRDirty_0_N(0, "record_unknown_instruction", record_unknown_instruction,
						  mkIRExprVec_1(mkIRExpr_HWord(walk->address)));
		addStmtToIRSB(out, IRStmt_Dirty(call));
	}
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word, IRType host_word)
{
	(void)closure, (void)layout, (void)guest_word, (void)host_word;

	IRSB *tuned = tuned_block(in, extents->base[0], host);
	if (tuned)
		return tuned;

	struct block_walk walk = { .out = instrument_new_block(in) };
	attribution_begin_block(walk.out, in);
	for (Int i = 0; i < in->stmts_used; i++)
		copy_statement(&walk, in->stmts[i]);
	finish_block(&walk);
	return walk.out;
}

IRSB *instrument_new_block(const IRSB *like)
{
	IRSB *block = LibVEX_Alloc(sizeof(*block));

	*block = *like;
	block->stmts_size = 2 * like->stmts_used + 8;
	block->stmts = LibVEX_Alloc(block->stmts_size * sizeof(IRStmt *));
	block->stmts_used = 0;
	return block;
}
