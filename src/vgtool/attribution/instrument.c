/* SPDX-License-Identifier: GPL-2.0-or-later */
/* instrument.c: makes the core's blocks attribute what they count, and report their calls and returns.
 * amd64/attribute.c does the same for the tuned part's copies.
 *
 * A block is attributed once, as it is left, with the instructions that have run until there. */
#include "vgtool/tool.h"

enum {
	REQUEST_PART_BYTES = 4 /* Each instruction of a client request has so many, but for the last. */
};

/* The number of the block that is being instrumented. */
static UInt whole;

/* That of the block that is running, until it has been attributed; else 0. */
static UWord unattributed;

static void add_call(IRSB *out, IRExpr *guard, const HChar *name, void *function, IRExpr **arguments)
{
	IRDirty *call = unsafeIRDirty_0_N(0, name, function, arguments);

	if (guard)
		call->guard = guard;
	addStmtToIRSB(out, IRStmt_Dirty(call));
}

static IRExpr *get(IRSB *out, Int offset)
{
	return instrument_bind(out, IRExpr_Get(offset, Ity_I64));
}

void attribution_begin_block(IRSB *out, const IRSB *in)
{
	UChar lengths[RECORD_INSTRUCTIONS];
	Addr address = 0;
	UInt count = 0;

	if (!attribution_is_wanted)
		return;
	for (Int i = 0; i < in->stmts_used; i++) {
		if (in->stmts[i]->tag != Ist_IMark)
			continue;

		UInt length = in->stmts[i]->Ist.IMark.len;
		Bool is_request = length == CPU_CLIENT_REQUEST_BYTES;

		address = count ? address : in->stmts[i]->Ist.IMark.addr;
		for (; is_request && length > REQUEST_PART_BYTES; length -= REQUEST_PART_BYTES)
			lengths[count++] = REQUEST_PART_BYTES;
		lengths[count++] = length;
	}
	whole = places_block(address, lengths, count);
	if (python_is_entry(address))
		add_call(out, NULL, "python_enter", python_enter,
			 mkIRExprVec_2(get(out, (const Int[]){ GUEST_FUNCTION_ARGUMENTS }[0]),
				       get(out, GUEST_STACK)));
	addStmtToIRSB(out, IRStmt_Store(Iend_LE, mkIRExpr_HWord((Addr)&unattributed), mkIRExpr_HWord(whole)));
}

static void leave_block(UWord block)
{
	unattributed = 0;
	tree_count(block);
}

static void leave_at_once(void)
{
	unattributed = 0;
}

void attribution_add_exit(IRSB *out, IRExpr *guard, Int instructions)
{
	if (attribution_is_wanted && instructions)
		add_call(out, guard, "leave_block", leave_block,
			 mkIRExprVec_1(mkIRExpr_HWord(places_part(whole, instructions))));
	else if (attribution_is_wanted)
		add_call(out, guard, "leave_at_once", leave_at_once, mkIRExprVec_0());
}

void attribution_add_copy(IRSB *out, Addr instruction, UInt bytes)
{
	if (attribution_is_wanted)
		add_call(out, NULL, "tree_charge", tree_charge,
			 mkIRExprVec_3(mkIRExpr_HWord(NODE_COPIED_BYTES),
				       mkIRExpr_HWord(places_instruction(instruction)),
				       mkIRExpr_HWord(bytes)));
}

void attribution_end_block(IRSB *out, Addr last, Addr end)
{
	if (!attribution_is_wanted)
		return;

	Bool calls = out->jumpkind == Ijk_Call && cpu_is_call(last), returns = out->jumpkind == Ijk_Ret;
	Bool jumps = out->jumpkind == Ijk_Boring && out->next->tag != Iex_Const;
	if (jumps && python_is_dispatch(last)) {
		add_call(out, NULL, "python_dispatch", python_dispatch, mkIRExprVec_1(get(out, GUEST_STACK)));
		return;
	}
	if (!calls && !returns && !(jumps && cpu_may_switch_stack(last)))
		return;

	IRExpr *stack = get(out, GUEST_STACK);
	if (calls)
		add_call(out, NULL, "chain_call", chain_call,
			 mkIRExprVec_4(stack, mkIRExpr_HWord(end), mkIRExpr_HWord(last), out->next));
	else if (returns)
		add_call(out, NULL, "chain_return", chain_return, mkIRExprVec_2(stack, out->next));
	else
		add_call(out, NULL, "chain_jump", chain_jump, mkIRExprVec_2(stack, out->next));
}

/* The block that goes on after a fault, if any does. */
static UWord faulted;

UInt attribution_begin_fault(Addr instruction)
{
	UInt count = 0;

	faulted = unattributed;
	unattributed = 0;
	if (!faulted)
		return 0;

	const struct record_block *block = &places_blocks[faulted];
	for (Addr address = block->address; count < block->count && address < instruction; count++)
		address += record_instruction_length(block, count);
	if (count)
		tree_count(places_part(faulted, count));
	return count;
}

void attribution_end_fault(UInt instructions)
{
	attribution_take_back(instructions);
	unattributed = faulted;
}
