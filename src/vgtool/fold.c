/* SPDX-License-Identifier: GPL-2.0-or-later */
/* fold.c: folds constants for simplify.c. It knows only the arithmetic that VEX's decoder leaves for an
 * optimiser, such as changes of width and shifts by a constant. */
#include "vgtool/tool.h"

static ULong value_of(const IRExpr *constant)
{
	const IRConst *value = constant->Iex.Const.con;

	switch (value->tag) {
	case Ico_U1:
		return value->Ico.U1;
	case Ico_U8:
		return value->Ico.U8;
	case Ico_U16:
		return value->Ico.U16;
	case Ico_U32:
		return value->Ico.U32;
	default:
		return value->Ico.U64;
	}
}

static IRExpr *fold_conversion(IROp op, ULong value)
{
	switch (op) {
	case Iop_8Uto64:
	case Iop_16Uto64:
	case Iop_32Uto64:
		return IRExpr_Const(IRConst_U64(value));
	case Iop_32Sto64:
		return IRExpr_Const(IRConst_U64((Long)(Int)value));
	case Iop_64to32:
		return IRExpr_Const(IRConst_U32((UInt)value));
	case Iop_64to16:
		return IRExpr_Const(IRConst_U16((UShort)value));
	case Iop_64to8:
		return IRExpr_Const(IRConst_U8((UChar)value));
	default:
		return NULL;
	}
}

IRExpr *fold_unary(IROp op, const IRExpr *operand, const IRExpr *definition)
{
	if (operand->tag == Iex_Const)
		return fold_conversion(op, value_of(operand));
	if (definition->tag != Iex_Unop)
		return NULL;

	IROp inner = definition->Iex.Unop.op;
	Bool undoes = (op == Iop_64to32 && inner == Iop_32Uto64) ||
		      (op == Iop_64to8 && inner == Iop_8Uto64) ||
		      (op == Iop_64to16 && inner == Iop_16Uto64) || (op == Iop_64to1 && inner == Iop_1Uto64);
	return undoes ? definition->Iex.Unop.arg : NULL;
}

static IRExpr *fold_constants(IROp op, ULong left, ULong right)
{
	switch (op) {
	case Iop_And8:
		return IRExpr_Const(IRConst_U8(left & right));
	case Iop_Sub8:
		return IRExpr_Const(IRConst_U8(left - right));
	case Iop_CmpNE8:
		return IRExpr_Const(IRConst_U1(left != right));
	case Iop_CmpEQ8:
		return IRExpr_Const(IRConst_U1(left == right));
	case Iop_Xor32:
		return IRExpr_Const(IRConst_U32(left ^ right));
	case Iop_Xor64:
		return IRExpr_Const(IRConst_U64(left ^ right));
	case Iop_Add64:
		return IRExpr_Const(IRConst_U64(left + right));
	default:
		return NULL;
	}
}

IRExpr *fold_binary(IROp op, IRExpr *left, const IRExpr *right)
{
	if (right->tag != Iex_Const)
		return NULL;
	if (value_of(right) == 0 &&
	    (op == Iop_Add64 || op == Iop_Shl64 || op == Iop_Shr64 || op == Iop_Sar64))
		return left;
	return left->tag == Iex_Const ? fold_constants(op, value_of(left), value_of(right)) : NULL;
}
