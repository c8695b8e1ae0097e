/* SPDX-License-Identifier: GPL-2.0-or-later */
/* lookahead.c: spares a block from storing the CPU's flags for the next, which takes a third of its code.
 * Nearly always the next block sets them before it reads them, as its first few instructions show. */
#include "vgtool/tool.h"

enum {
	MOST_INSTRUCTIONS = 8,
	LONGEST_INSTRUCTION = 15,
	REX_WIDE = 0x48,
	ESCAPED = 0x100,
};

/* What an opcode does to the flags, and what follows it. */
enum form {
	UNKNOWN,
	SETS,
	SETS_UNLESS_WITH_CARRY, /* the operation is in the ModRM byte */
	SETS_IF_TEST,
	BARE,
	MODRM,
	MOVE_BYTE,
	MOVE_CONSTANT,
	LOAD_CONSTANT,
	JUMP_SHORT,
	JUMP_NEAR,
};

static const UChar forms[2 * ESCAPED] = {
	[0x00 ... 0x05] = SETS, /* add */
	[0x08 ... 0x0d] = SETS, /* or */
	[0x20 ... 0x25] = SETS, /* and */
	[0x28 ... 0x2d] = SETS, /* sub */
	[0x30 ... 0x35] = SETS, /* xor */
	[0x38 ... 0x3d] = SETS, /* cmp */
	[0x50 ... 0x5f] = BARE, /* push, pop */
	[0x63] = MODRM,         /* movsxd */
	[0x80 ... 0x81] = SETS_UNLESS_WITH_CARRY,
	[0x83] = SETS_UNLESS_WITH_CARRY,
	[0x84 ... 0x85] = SETS,  /* test */
	[0x88 ... 0x8b] = MODRM, /* mov */
	[0x8d] = MODRM,          /* lea */
	[0x90] = BARE,           /* nop */
	[0x98 ... 0x99] = BARE,  /* cdqe, cdq */
	[0xa8 ... 0xa9] = SETS,  /* test */
	[0xb8 ... 0xbf] = LOAD_CONSTANT,
	[0xc6] = MOVE_BYTE,
	[0xc7] = MOVE_CONSTANT,
	[0xe9] = JUMP_NEAR,
	[0xeb] = JUMP_SHORT,
	[0xf6 ... 0xf7] = SETS_IF_TEST,
	[ESCAPED + 0x1f] = MODRM,                    /* nop */
	[ESCAPED + 0xb6 ... ESCAPED + 0xb7] = MODRM, /* movzx */
	[ESCAPED + 0xbe ... ESCAPED + 0xbf] = MODRM, /* movsx */
};

struct instruction {
	enum form form;
	const UChar *operands;
	Bool wide;
};

static struct instruction decode(const UChar *code)
{
	Bool narrow = *code == OPERAND_SIZE_PREFIX;
	Bool wide = False;

	code += narrow;
	if ((*code & 0xf0) == 0x40)
		wide = *code++ >= REX_WIDE;

	Bool escaped = *code == ESCAPE;
	enum form form = forms[escaped ? ESCAPED + code[1] : *code];

	/* The prefix changes the size of a constant. */
	return (struct instruction){ narrow && form >= MOVE_CONSTANT ? UNKNOWN : form, code + 1 + escaped,
				     wide };
}

static UInt operation_of(const UChar *modrm)
{
	return *modrm >> 3 & 7;
}

static Bool sets_all_flags(struct instruction instruction)
{
	UInt operation = operation_of(instruction.operands);

	/* 2 and 3 are ADC and SBB. */
	if (instruction.form == SETS_UNLESS_WITH_CARRY)
		return operation != 2 && operation != 3;
	return instruction.form == SETS || (instruction.form == SETS_IF_TEST && operation == 0);
}

static const UChar *after_modrm(const UChar *modrm)
{
	static const UChar displacement_bytes[] = { 0, 1, 4 };
	UInt mode = *modrm >> 6;

	if (mode == 3)
		return modrm + 1;

	Bool has_sib = (*modrm & 7) == 4;
	Bool has_no_base = mode == 0 && (modrm[has_sib] & 7) == 5;
	return modrm + 1 + has_sib + (has_no_base ? 4 : displacement_bytes[mode]);
}

/* The instruction that runs next, if this one leaves the flags alone; else NULL. */
static const UChar *next_after(struct instruction instruction)
{
	const UChar *operands = instruction.operands;
	Int distance;

	switch (instruction.form) {
	case BARE:
		return operands;
	case MODRM:
		return after_modrm(operands);
	case MOVE_BYTE:
		return operation_of(operands) == 0 ? after_modrm(operands) + 1 : NULL;
	case MOVE_CONSTANT:
		return operation_of(operands) == 0 ? after_modrm(operands) + 4 : NULL;
	case LOAD_CONSTANT:
		return operands + (instruction.wide ? 8 : 4);
	case JUMP_SHORT:
		return operands + 1 + (Char)*operands;
	case JUMP_NEAR:
		__builtin_memcpy(&distance, operands, sizeof(distance));
		return operands + sizeof(distance) + distance;
	default:
		return NULL;
	}
}

Bool lookahead_ignores_flags(Addr page, Addr target)
{
	const UChar *code = raw_pointer(target);

	for (Int i = 0; i < MOST_INSTRUCTIONS; i++) {
		if (!page || (Addr)code - page > VKI_PAGE_SIZE - LONGEST_INSTRUCTION)
			return False;

		struct instruction instruction = decode(code);
		if (sets_all_flags(instruction))
			return True;
		code = next_after(instruction);
	}
	return False;
}
