/* SPDX-License-Identifier: GPL-2.0-or-later */
/* simplify.c: a quick optimiser for blocks of plain integer code, which are nearly all blocks.
 *
 * Most code runs only a few times, so translating it costs more than running it, and a third of that went to
 * the dozen passes of VEX's optimiser. Two do as well here. The first flattens, remembers what each register
 * holds, folds constants and specialises conditions; the second is prune.c. */
#include "vgtool/fpu.h"
#include "vgtool/tool.h"

enum {
	UNROLLED_ROUNDS = 4,
	MOST_TO_UNROLL = 30, /* statements in one round */
};

typedef IRExpr *specialiser(const HChar *helper, IRExpr **arguments, IRStmt **before, Int n_before);

struct simplifier {
	IRSB *out;
	specialiser *specialise;
	Bool declined;              /* the block holds something else than integer code */
	Bool respecialising;        /* the expression at hand speaks of the new block's temporaries */
	Long flags_operation;       /* that the current instruction has put in CC_OP, or -1 */
	IRExpr *registers[N_WORDS]; /* the value of each word of the guest state, where known */
};

static IRExpr *old_temps[MAX_TEMPS];
static const IRExpr *definitions[MAX_TEMPS];

static IRExpr *decline(struct simplifier *state)
{
	state->declined = True;
	return &prune_irrelevant;
}

static Bool is_integer(IRType type)
{
	return type >= Ity_I1 && type <= Ity_I128;
}

static IRExpr *bind(struct simplifier *state, IRExpr *value)
{
	if (state->declined || state->out->tyenv->types_used == MAX_TEMPS)
		return decline(state);

	IRType type = typeOfIRExpr(state->out->tyenv, value);
	if (!is_integer(type))
		return decline(state);

	IRTemp temp = newIRTemp(state->out->tyenv, type);
	definitions[temp] = value;
	addStmtToIRSB(state->out, IRStmt_WrTmp(temp, value));
	return IRExpr_RdTmp(temp);
}

static IRExpr *atom(struct simplifier *state, IRExpr *expression);

static IRExpr *get_atom(struct simplifier *state, IRExpr *get)
{
	Int offset = get->Iex.Get.offset;

	if (get->Iex.Get.ty != Ity_I64 || offset % sizeof(ULong))
		return bind(state, get);

	IRExpr **known = &state->registers[offset / sizeof(ULong)];
	if (!*known)
		*known = bind(state, get);
	return *known;
}

static IRExpr *unary_atom(struct simplifier *state, IROp op, IRExpr *operand)
{
	IRExpr *folded = fold_unary(op, operand,
				    operand->tag == Iex_RdTmp ? definitions[operand->Iex.RdTmp.tmp] : NULL);

	return folded ? folded : bind(state, IRExpr_Unop(op, operand));
}

static IRExpr *binary_atom(struct simplifier *state, const IRExpr *binary)
{
	IRExpr *left = atom(state, binary->Iex.Binop.arg1);
	IRExpr *right = atom(state, binary->Iex.Binop.arg2);
	IRExpr *folded = state->declined ? NULL : fold_binary(binary->Iex.Binop.op, left, right);

	return folded ? folded : bind(state, IRExpr_Binop(binary->Iex.Binop.op, left, right));
}

static IRExpr *choice_atom(struct simplifier *state, const IRExpr *choice)
{
	IRExpr *condition = atom(state, choice->Iex.ITE.cond);
	IRExpr *if_true = atom(state, choice->Iex.ITE.iftrue);
	IRExpr *if_false = atom(state, choice->Iex.ITE.iffalse);

	if (condition->tag == Iex_Const)
		return condition->Iex.Const.con->Ico.U1 ? if_true : if_false;
	return bind(state, IRExpr_ITE(condition, if_true, if_false));
}

/* VEX computes conditions in helpers, unless it can see which instruction set the flags. */
static IRExpr *call_atom(struct simplifier *state, const IRExpr *call)
{
	IRExpr **arguments = shallowCopyIRExprVec(call->Iex.CCall.args);

	for (Int i = 0; arguments[i]; i++)
		arguments[i] = atom(state, arguments[i]);
	if (state->declined)
		return &prune_irrelevant;

	IRExpr *special = state->respecialising
				  ? NULL
				  : state->specialise(call->Iex.CCall.cee->name, arguments, state->out->stmts,
						      state->out->stmts_used);
	if (!special)
		return bind(state, IRExpr_CCall(call->Iex.CCall.cee, call->Iex.CCall.retty, arguments));

	state->respecialising = True;
	special = atom(state, special);
	state->respecialising = False;
	return special;
}

/* Adds the statements that compute expression, and gives the constant or temporary that holds it. */
static IRExpr *atom(struct simplifier *state, IRExpr *expression)
{
	switch (expression->tag) {
	case Iex_Const:
		return expression->Iex.Const.con->tag <= Ico_U64 ? expression : decline(state);
	case Iex_RdTmp:
		return state->respecialising ? expression : old_temps[expression->Iex.RdTmp.tmp];
	case Iex_Get:
		return get_atom(state, expression);
	case Iex_Unop:
		return unary_atom(state, expression->Iex.Unop.op, atom(state, expression->Iex.Unop.arg));
	case Iex_Binop:
		return binary_atom(state, expression);
	case Iex_ITE:
		return choice_atom(state, expression);
	case Iex_Load:
		return bind(state, IRExpr_Load(Iend_LE, expression->Iex.Load.ty,
					       atom(state, expression->Iex.Load.addr)));
	case Iex_CCall:
		return call_atom(state, expression);
	default:
		return decline(state);
	}
}

/* VEX clears the operands that an operation's flags do not depend on, only for Memcheck's sake. */
static Bool flags_ignore(Long operation, Int offset)
{
	if (operation >= FLAGS_LOGIC_8 && operation <= FLAGS_LOGIC_64)
		return offset == GUEST(CC_NDEP) || offset == GUEST(CC_DEP2);
	return operation >= FLAGS_ADD_8 && operation <= FLAGS_SUBTRACT_64 && offset == GUEST(CC_NDEP);
}

static void add_put(struct simplifier *state, Int offset, IRExpr *data)
{
	IRExpr *value = atom(state, data);
	if (state->declined)
		return;

	IRType type = typeOfIRExpr(state->out->tyenv, value);
	if (type == Ity_I128 || offset % sizeofIRType(type)) {
		decline(state);
		return;
	}
	state->registers[offset / sizeof(ULong)] = type == Ity_I64 ? value : NULL;

	if (offset == GUEST(CC_OP))
		state->flags_operation = data->tag == Iex_Const ? (Long)data->Iex.Const.con->Ico.U64 : -1;
	if (data->tag == Iex_Const && flags_ignore(state->flags_operation, offset))
		value = &prune_irrelevant;
	if (offset != GUEST(RIP)) /* see instrument.c */
		addStmtToIRSB(state->out, IRStmt_Put(offset, value));
}

static void add_statement(struct simplifier *state, IRStmt *statement)
{
	IRExpr *first;

	switch (statement->tag) {
	case Ist_NoOp:
	case Ist_AbiHint:
		break;
	case Ist_IMark:
		state->flags_operation = -1;
		addStmtToIRSB(state->out, statement);
		break;
	case Ist_WrTmp:
		old_temps[statement->Ist.WrTmp.tmp] = atom(state, statement->Ist.WrTmp.data);
		break;
	case Ist_Put:
		add_put(state, statement->Ist.Put.offset, statement->Ist.Put.data);
		break;
	case Ist_Store:
		first = atom(state, statement->Ist.Store.addr);
		addStmtToIRSB(state->out,
			      IRStmt_Store(Iend_LE, first, atom(state, statement->Ist.Store.data)));
		break;
	case Ist_Exit:
		first = atom(state, statement->Ist.Exit.guard);
		addStmtToIRSB(state->out, IRStmt_Exit(first, statement->Ist.Exit.jk, statement->Ist.Exit.dst,
						      statement->Ist.Exit.offsIP));
		break;
	default:
		decline(state);
	}
}

static void add_round(struct simplifier *state, const IRSB *in)
{
	for (Int i = 0; i < in->stmts_used && !state->declined; i++)
		add_statement(state, in->stmts[i]);
	if (!state->declined)
		state->out->next = atom(state, in->next);
}

/* If the block is a loop, makes sure that it is left only by its exits, so that another round can follow. */
static Bool open_loop(struct simplifier *state, Addr start)
{
	IRSB *out = state->out;

	if (state->declined || out->jumpkind != Ijk_Boring || out->next->tag != Iex_Const)
		return False;
	if (out->next->Iex.Const.con->Ico.U64 == start)
		return True;

	const IRStmt *last = out->stmts[out->stmts_used - 1];
	if (last->tag != Ist_Exit || last->Ist.Exit.jk != Ijk_Boring || last->Ist.Exit.dst->Ico.U64 != start)
		return False;

	out->stmts_used--;
	IRExpr *leave = bind(state, IRExpr_Unop(Iop_Not1, last->Ist.Exit.guard));
	addStmtToIRSB(out, IRStmt_Exit(leave, Ijk_Boring, out->next->Iex.Const.con, out->offsIP));
	return True;
}

static IRSB *simplify(const IRSB *in, Addr start, specialiser *specialise, VexRegisterUpdates updates)
{
	struct simplifier state = { .specialise = specialise, .declined = in->tyenv->types_used > MAX_TEMPS };

	state.out = instrument_new_block(in, NULL);
	add_round(&state, in);

	Int rounds = state.out->stmts_used <= MOST_TO_UNROLL ? UNROLLED_ROUNDS : 1;
	while (--rounds > 0 && open_loop(&state, start))
		add_round(&state, in);

	if (state.declined)
		return NULL;
	prune(state.out, start, updates);
	return state.out;
}

/* VEX's first clean-up of a block waits until we know that we need it. */
IRSB *__real_do_minimal_initial_iropt_BB(IRSB *block);
IRSB *__wrap_do_minimal_initial_iropt_BB(IRSB *block);
IRSB *__wrap_do_minimal_initial_iropt_BB(IRSB *block)
{
	return block;
}

typedef IRSB *optimiser(IRSB *block, specialiser *specialise, void *is_precise, VexRegisterUpdates updates,
			Addr address, VexArch guest);

optimiser __real_do_iropt_BB, __wrap_do_iropt_BB;
IRSB *__wrap_do_iropt_BB(IRSB *block, specialiser *specialise, void *is_precise, VexRegisterUpdates updates,
			 Addr address, VexArch guest)
{
	block = fpu_place_calls(block);

	IRSB *simple = simplify(block, address, specialise, updates);
	if (simple)
		return simple;
	return __real_do_iropt_BB(__real_do_minimal_initial_iropt_BB(block), specialise, is_precise, updates,
				  address, guest);
}
