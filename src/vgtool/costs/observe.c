/* SPDX-License-Identifier: GPL-2.0-or-later */
/* observe.c: makes the core's blocks count copied bytes, and tell heap.c of the entries to allocators and the
 * returns from them. amd64/observe.c does the same for the tuned part's copies. */
#include "vgtool/tool.h"

static IRExpr *get(IRSB *out, Int offset)
{
	return instrument_bind(out, IRExpr_Get(offset, Ity_I64));
}

void observe_entry(IRSB *out, Addr address)
{
	static const Int arguments[] = { GUEST_FUNCTION_ARGUMENTS };
	UInt hook = hooks_for_entry(address);

	if (hook == HOOK_NONE)
		return;

	IRExpr *stack = get(out, GUEST_STACK);
	IRExpr *return_address = instrument_bind(out, cpu_return_address(stack));
	IRExpr **values = mkIRExprVec_6(get(out, arguments[0]), get(out, arguments[1]),
					get(out, arguments[2]), mkIRExpr_HWord(hook), stack, return_address);
	addStmtToIRSB(out, IRStmt_Dirty(unsafeIRDirty_0_N(0, "heap_enter", heap_enter, values)));
}

void observe_return(IRSB *out)
{
	if (!costs_ledger)
		return;

	IRExpr *awaited =
		instrument_bind(out, IRExpr_Load(Iend_LE, Ity_I64, mkIRExpr_HWord((Addr)&heap_awaited)));
	IRExpr *distance = instrument_bind(out, IRExpr_Binop(Iop_Add64, get(out, GUEST_STACK), awaited));
	IRDirty *call = unsafeIRDirty_0_N(0, "heap_return", heap_return,
					  mkIRExprVec_2(get(out, GUEST_RESULT), out->next));

	call->guard =
		instrument_bind(out, IRExpr_Binop(Iop_CmpEQ64, distance, mkIRExpr_HWord(CPU_RETURN_POPS)));
	addStmtToIRSB(out, IRStmt_Dirty(call));
}

void observe_copy(IRSB *out, Addr instruction)
{
	UInt bytes = cpu_bytes_copied(instruction);

	if (!bytes)
		return;
	instrument_add(out, (Addr)&SLOT_COSTS->copied_bytes, bytes);
	attribution_add_copy(out, instruction, bytes);
}
