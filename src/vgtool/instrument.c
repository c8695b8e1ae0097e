/* SPDX-License-Identifier: GPL-2.0-or-later */
/* instrument.c: decides where a block adds to the count. It counts as the CPU does: an instruction counts
 * when it completes, and a repeated string instruction counts once. A block is a straight run of
 * instructions, so one addition before each way out of it is enough. */
#include "vgtool/fpu.h"
#include "vgtool/tool.h"

enum {
	CLIENT_REQUEST_INSTRUCTIONS = 5, /* four rotations and an exchange, which VEX decodes as one */
	CLIENT_REQUEST_BYTES = 19,
	SHOWN_BYTES = 8,
};

struct block_walk {
	IRSB *out;
	Addr address;    /* of the current instruction */
	Int before;      /* instructions of the block that precede it */
	Int through;     /* the same, with it */
	Int added;       /* to the count, by the markers so far */
	Bool positioned; /* whether it has its position marker */
};

const UChar *instrument_skip_prefixes(const UChar *code)
{
	static const Bool is_prefix[256] = {
		[0x26] = True,          [0x2e] = True, [0x36] = True, [0x3e] = True, [0x40 ... 0x4f] = True,
		[0x64 ... 0x67] = True, [0xf0] = True, [0xf2] = True, [0xf3] = True,
	};

	while (is_prefix[*code])
		code++;
	return code;
}

/* Whether VEX goes back to this instruction to finish it: REP, or a LOCK that lost a race. Not so a jump. */
static Bool restarts_itself(Addr address)
{
	const UChar *opcode = instrument_skip_prefixes(raw_pointer(address));
	Bool is_string = *opcode >= 0xa4 && *opcode <= 0xaf;
	Bool is_exchange = *opcode == 0x86 || *opcode == 0x87;

	for (const UChar *prefix = raw_pointer(address); prefix < opcode; prefix++)
		if (*prefix == 0xf0)
			return True;
	return is_string || is_exchange;
}

static Bool completes(const struct block_walk *walk, IRJumpKind kind, const IRConst *target)
{
	switch (kind) {
	case Ijk_NoDecode:
	case Ijk_SigILL:
	case Ijk_SigSEGV:
	case Ijk_SigBUS:
	case Ijk_SigFPE_IntDiv:
		return False;
	default:
		return !target || target->Ico.U64 != walk->address || !walk->through ||
		       !restarts_itself(walk->address);
	}
}

static void count_up_to(struct block_walk *walk, Int instructions)
{
	if (instructions != walk->added)
		addStmtToIRSB(walk->out, emit_add_marker(instructions - walk->added));
	walk->added = instructions;
	walk->positioned = False;
}

static void count_for_exit(struct block_walk *walk, IRJumpKind kind, const IRConst *target)
{
	count_up_to(walk, completes(walk, kind, target) ? walk->through : walk->before);
}

static void mark_position(struct block_walk *walk)
{
	struct position position = { walk->address, walk->before - walk->added };

	if (!walk->positioned)
		addStmtToIRSB(walk->out, emit_position_marker(position));
	walk->positioned = True;
}

static void begin_instruction(struct block_walk *walk, Addr address, UInt length)
{
	if (walk->through && address == walk->address && restarts_itself(address))
		return; /* the next round of an unrolled REP */
	walk->address = address;
	walk->before = walk->through;
	walk->through += length == CLIENT_REQUEST_BYTES ? CLIENT_REQUEST_INSTRUCTIONS : 1;
	walk->positioned = False;
}

Bool instrument_is_division(const IRExpr *value)
{
	if (value->tag != Iex_Binop)
		return False;

	IROp op = value->Iex.Binop.op;
	return op == Iop_DivModU64to32 || op == Iop_DivModS64to32 || op == Iop_DivModU128to64 ||
	       op == Iop_DivModS128to64;
}

/* VEX would put off a division until its result is used, and it would fault in the wrong instruction. */
static void pin_division(struct block_walk *walk, IRTemp result)
{
	IRTypeEnv *types = walk->out->tyenv;

	if (typeOfIRTemp(types, result) == Ity_I128) {
		IRTemp low = newIRTemp(types, Ity_I64);
		addStmtToIRSB(walk->out, IRStmt_WrTmp(low, IRExpr_Unop(Iop_128to64, IRExpr_RdTmp(result))));
		result = low;
	}
	addStmtToIRSB(walk->out, IRStmt_Put(GUEST_SCRATCH, IRExpr_RdTmp(result)));
}

static void copy_assignment(struct block_walk *walk, IRStmt *statement)
{
	const IRExpr *value = statement->Ist.WrTmp.data;
	IRStmt *preparation = x87_make_way_for(value);
	Bool divides = instrument_is_division(value);

	if (preparation)
		addStmtToIRSB(walk->out, preparation);
	if (divides || value->tag == Iex_Load)
		mark_position(walk);
	addStmtToIRSB(walk->out, statement);
	if (divides)
		pin_division(walk, statement->Ist.WrTmp.tmp);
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
		if (statement->Ist.Put.offset == GUEST(RIP))
			return; /* exits set it themselves, and faults have the position markers */
		if (statement->Ist.Put.data->tag == Iex_Load)
			mark_position(walk);
		break;
	case Ist_WrTmp:
		copy_assignment(walk, statement);
		return;
	case Ist_Store:
	case Ist_StoreG:
	case Ist_LoadG:
	case Ist_CAS:
		mark_position(walk);
		break;
	case Ist_Dirty:
		/* A helper faults outside generated code, where no marker is found. */
		if (statement->Ist.Dirty.details->mFx != Ifx_None) {
			count_up_to(walk, walk->before);
			addStmtToIRSB(walk->out, IRStmt_Put(GUEST(RIP), mkIRExpr_HWord(walk->address)));
		}
		break;
	case Ist_Exit:
		count_for_exit(walk, statement->Ist.Exit.jk, statement->Ist.Exit.dst);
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

/* UD0, UD1 and UD2 raise SIGILL on any CPU: that is the program's doing, not Valgrind's. */
static Bool is_undefined_on_purpose(Addr address)
{
	const UChar *opcode = instrument_skip_prefixes(raw_pointer(address));

	return opcode[0] == 0x0f && (opcode[1] == 0x0b || opcode[1] == 0xb9 || opcode[1] == 0xff);
}

static void finish_block(struct block_walk *walk)
{
	IRSB *out = walk->out;

	count_for_exit(walk, out->jumpkind, out->next->tag == Iex_Const ? out->next->Iex.Const.con : NULL);

	/* As on a real CPU, RUNNING_ON_VALGRIND and its kin do nothing. */
	if (out->jumpkind == Ijk_ClientReq)
		out->jumpkind = Ijk_Boring;

	if (out->jumpkind == Ijk_NoDecode && !is_undefined_on_purpose(walk->address)) {
		IRDirty *call = unsafeIRDirty_0_N(0, "record_unknown_instruction", record_unknown_instruction,
						  mkIRExprVec_1(mkIRExpr_HWord(walk->address)));
		addStmtToIRSB(out, IRStmt_Dirty(call));
	}
}

IRSB *instrument_new_block(const IRSB *like, IRTypeEnv *types)
{
	IRSB *block = LibVEX_Alloc(sizeof(*block));
	Int room = 2 * like->stmts_used + 2;

	if (!types) {
		types = LibVEX_Alloc(sizeof(*types));
		*types = (IRTypeEnv){ .types = LibVEX_Alloc(room * sizeof(IRType)), .types_size = room };
	}
	*block = *like;
	block->tyenv = types;
	block->stmts = LibVEX_Alloc(room * sizeof(IRStmt *));
	block->stmts_size = room;
	block->stmts_used = 0;
	return block;
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word, IRType host_word)
{
	struct block_walk walk = { .out = instrument_new_block(in, in->tyenv) };

	(void)closure, (void)layout, (void)extents, (void)host, (void)guest_word, (void)host_word;
	for (Int i = 0; i < in->stmts_used; i++)
		copy_statement(&walk, in->stmts[i]);
	finish_block(&walk);
	return walk.out;
}
