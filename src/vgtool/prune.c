/* SPDX-License-Identifier: GPL-2.0-or-later */
/* prune.c: the second pass of the optimiser in simplify.c. It goes backwards through a block, and drops the
 * values and the stores to registers that nothing will read. */
#include "vgtool/tool.h"

static IRConst zero = { .tag = Ico_U64 };
IRExpr prune_irrelevant = { .tag = Iex_Const, .Iex.Const.con = &zero };

/* What the statements after a point need. */
struct liveness {
	Bool all_registers_at_faults;
	Addr page; /* whose code may be relied on, or 0 */
	Bool overwritten[N_WORDS];
	Bool read[MAX_TEMPS];
};

static void need_registers(struct liveness *needs)
{
	__builtin_memset(needs->overwritten, 0, sizeof(needs->overwritten));
}

static void need_registers_for_jump(struct liveness *needs, IRJumpKind kind, const IRConst *target)
{
	Bool *flags = &needs->overwritten[GUEST(CC_OP) / sizeof(ULong)];
	Bool others_ignore_flags = flags[0] && flags[1] && flags[2] && flags[3];

	need_registers(needs);
	if (others_ignore_flags && (kind == Ijk_Boring || kind == Ijk_Call) && target &&
	    lookahead_ignores_flags(needs->page, target->Ico.U64))
		flags[0] = flags[1] = flags[2] = flags[3] = True;
}

/* Valgrind grows the stack by looking at the stack pointer. */
static void need_state_for_fault(struct liveness *needs)
{
	if (needs->all_registers_at_faults)
		need_registers(needs);
	needs->overwritten[GUEST(RSP) / sizeof(ULong)] = False;
}

static void need(struct liveness *needs, const IRExpr *value)
{
	switch (value->tag) {
	case Iex_RdTmp:
		needs->read[value->Iex.RdTmp.tmp] = True;
		break;
	case Iex_Get:
		needs->overwritten[value->Iex.Get.offset / sizeof(ULong)] = False;
		break;
	case Iex_Unop:
		need(needs, value->Iex.Unop.arg);
		break;
	case Iex_Binop:
		need(needs, value->Iex.Binop.arg1);
		need(needs, value->Iex.Binop.arg2);
		break;
	case Iex_ITE:
		need(needs, value->Iex.ITE.cond);
		need(needs, value->Iex.ITE.iftrue);
		need(needs, value->Iex.ITE.iffalse);
		break;
	case Iex_Load:
		need(needs, value->Iex.Load.addr);
		break;
	case Iex_CCall:
		for (Int i = 0; value->Iex.CCall.args[i]; i++)
			need(needs, value->Iex.CCall.args[i]);
		break;
	default:
		break;
	}
}

/* Gives the statement, or NULL if it is dead. */
static IRStmt *keep_if_needed(struct liveness *needs, const IRTypeEnv *types, IRStmt *statement)
{
	switch (statement->tag) {
	case Ist_Put: {
		IRExpr *data = statement->Ist.Put.data;
		Bool *overwritten = &needs->overwritten[statement->Ist.Put.offset / sizeof(ULong)];
		if (*overwritten)
			return NULL;
		*overwritten = typeOfIRExpr(types, data) == Ity_I64;
		need(needs, data);
		return data == &prune_irrelevant ? NULL : statement;
	}
	case Ist_WrTmp: {
		IRExpr *data = statement->Ist.WrTmp.data;
		Bool may_fault = data->tag == Iex_Load || instrument_is_division(data);
		if (!may_fault && !needs->read[statement->Ist.WrTmp.tmp])
			return NULL;
		if (may_fault)
			need_state_for_fault(needs);
		need(needs, data);

		/* A load is made even if its value is not used: it may be there for its fault. */
		Bool unused_load = data->tag == Iex_Load && !needs->read[statement->Ist.WrTmp.tmp];
		return unused_load ? IRStmt_Put(GUEST_SCRATCH, data) : statement;
	}
	case Ist_Store:
		need_state_for_fault(needs);
		need(needs, statement->Ist.Store.addr);
		need(needs, statement->Ist.Store.data);
		return statement;
	case Ist_Exit:
		need_registers_for_jump(needs, statement->Ist.Exit.jk, statement->Ist.Exit.dst);
		need(needs, statement->Ist.Exit.guard);
		return statement;
	default:
		return statement;
	}
}

void prune(IRSB *block, Addr start, VexRegisterUpdates updates)
{
	static struct liveness needs;
	Int first = block->stmts_used;

	needs.all_registers_at_faults = updates >= VexRegUpdAllregsAtMemAccess;
	needs.page = !needs.all_registers_at_faults && memory_is_fixed(start) ? VG_PGROUNDDN(start) : 0;
	__builtin_memset(needs.overwritten, True, sizeof(needs.overwritten));
	need_registers_for_jump(&needs, block->jumpkind,
				block->next->tag == Iex_Const ? block->next->Iex.Const.con : NULL);
	VG_(memset)(needs.read, 0, block->tyenv->types_used);
	need(&needs, block->next);

	for (Int i = block->stmts_used - 1; i >= 0; i--) {
		IRStmt *kept = keep_if_needed(&needs, block->tyenv, block->stmts[i]);
		if (kept)
			block->stmts[--first] = kept;
	}
	block->stmts += first;
	block->stmts_used -= first;
	block->stmts_size -= first;
}
