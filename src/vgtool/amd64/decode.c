/* SPDX-License-Identifier: GPL-2.0-or-later */
/* decode.c: two tables give the form of each opcode that can be copied, and a few groups of opcodes are told
 * apart by their ModRM byte. An opcode that is not listed is declined. */
#include "vgtool/amd64/decode.h"
#include "vgtool/steady/steady.h"

/* A form is a kind of instruction, the constant that ends it, and these bits. */
enum {
	KIND = 0xf,
	BYTE = 1 << 4,
	SHORT = 2 << 4,
	WORD = 3 << 4, /* four bytes, or two with the prefix for that */
	FULL = 4 << 4, /* the same, or eight with REX.W */
	ADDRESS = 5 << 4,
	NEAR = 6 << 4,  /* always four bytes */
	FRAME = 7 << 4, /* the three bytes of ENTER */
	CONSTANT = 7 << 4,
	HAS_MODRM = 1 << 7,
	SETS = 1 << 8,

	MODRM = PLAIN | HAS_MODRM,
	THIRD_MAP = 3,
};

#define ARITHMETIC(first, sets)                                                          \
	[(first)...(first) + 3] = MODRM | (sets), [(first) + 4] = PLAIN | BYTE | (sets), \
			     [(first) + 5] = PLAIN | WORD | (sets)

static const UShort one_byte[256] = {
	ARITHMETIC(0x00, SETS),  /* add */
	ARITHMETIC(0x08, SETS),  /* or */
	ARITHMETIC(0x10, 0),     /* adc */
	ARITHMETIC(0x18, 0),     /* sbb */
	ARITHMETIC(0x20, SETS),  /* and */
	ARITHMETIC(0x28, SETS),  /* sub */
	ARITHMETIC(0x30, SETS),  /* xor */
	ARITHMETIC(0x38, SETS),  /* cmp */
	[0x50 ... 0x5f] = PLAIN, /* push, pop */
	[0x63] = MODRM,          /* movsxd */
	[0x68] = PLAIN | WORD,   /* push */
	[0x69] = MODRM | WORD,   /* imul */
	[0x6a] = PLAIN | BYTE,   /* push */
	[0x6b] = MODRM | BYTE,   /* imul */
	[0x70 ... 0x7f] = BRANCH | BYTE,
	[0x80] = MODRM | BYTE | SETS, /* arithmetic with a constant */
	[0x81] = MODRM | WORD | SETS,
	[0x83] = MODRM | BYTE | SETS,
	[0x84 ... 0x85] = MODRM | SETS,    /* test */
	[0x86 ... 0x8b] = MODRM,           /* xchg, mov */
	[0x8d] = MODRM,                    /* lea */
	[0x8f] = MODRM,                    /* pop */
	[0x90 ... 0x99] = PLAIN,           /* xchg, cdqe, cdq */
	[0x9b] = PLAIN,                    /* fwait */
	[0x9e ... 0x9f] = PLAIN,           /* sahf, lahf */
	[0xa0 ... 0xa3] = PLAIN | ADDRESS, /* mov */
	[0xa4 ... 0xa7] = PLAIN,           /* movs, cmps */
	[0xa8] = PLAIN | BYTE | SETS,      /* test */
	[0xa9] = PLAIN | WORD | SETS,
	[0xaa ... 0xaf] = PLAIN,        /* stos, lods, scas */
	[0xb0 ... 0xb7] = PLAIN | BYTE, /* mov */
	[0xb8 ... 0xbf] = PLAIN | FULL,
	[0xc0 ... 0xc1] = MODRM | BYTE, /* shifts */
	[0xc2] = RETURN | SHORT,
	[0xc3] = RETURN,
	[0xc6] = MODRM | BYTE, /* mov */
	[0xc7] = MODRM | WORD,
	[0xc8] = PLAIN | FRAME,  /* enter */
	[0xc9] = PLAIN,          /* leave */
	[0xd0 ... 0xd3] = MODRM, /* shifts */
	[0xd7] = PLAIN,          /* xlat */
	[0xd8 ... 0xdf] = MODRM, /* the x87 */
	[0xe0 ... 0xe3] = LOOP | BYTE,
	[0xe8] = CALL | NEAR,
	[0xe9] = JUMP | NEAR,
	[0xeb] = JUMP | BYTE,
	[0xf5] = PLAIN,          /* cmc */
	[0xf6 ... 0xf7] = MODRM, /* test, not, neg, mul, div */
	[0xf8 ... 0xf9] = PLAIN, /* clc, stc */
	[0xfc ... 0xfd] = PLAIN, /* cld, std */
	[0xfe ... 0xff] = MODRM, /* inc, dec, call, jmp, push */
};

/* The opcodes after ESCAPE. Most are SSE's. */
static const UShort two_bytes[256] = {
	[0x0d] = MODRM, /* prefetch */
	[0x10 ... 0x1f] = MODRM,
	[0x28 ... 0x2d] = MODRM,
	[0x2e ... 0x2f] = MODRM | SETS, /* ucomis, comis */
	[0x31] = PLAIN,                 /* rdtsc */
	[0x40 ... 0x6f] = MODRM,
	[0x70 ... 0x73] = MODRM | BYTE,
	[0x74 ... 0x76] = MODRM,
	[0x77] = PLAIN, /* emms, vzeroupper */
	[0x7c ... 0x7f] = MODRM,
	[0x80 ... 0x8f] = BRANCH | NEAR,
	[0x90 ... 0x9f] = MODRM, /* set */
	[0xa3] = MODRM,          /* bt */
	[0xa4] = MODRM | BYTE,   /* shld */
	[0xa5] = MODRM,
	[0xab] = MODRM,        /* bts */
	[0xac] = MODRM | BYTE, /* shrd */
	[0xad ... 0xb1] = MODRM,
	[0xb3] = MODRM,          /* btr */
	[0xb6 ... 0xb8] = MODRM, /* movzx, popcnt */
	[0xba] = MODRM | BYTE,   /* bt */
	[0xbb ... 0xc1] = MODRM,
	[0xc2] = MODRM | BYTE,
	[0xc3] = MODRM,
	[0xc4 ... 0xc6] = MODRM | BYTE,
	[0xc7] = MODRM,          /* cmpxchg16b, rdrand */
	[0xc8 ... 0xcf] = PLAIN, /* bswap */
	[0xd0 ... 0xfe] = MODRM,
};

static UInt one_byte_form(const UChar *opcode, Bool repeats)
{
	UInt form = one_byte[*opcode], operation = x86_operation(opcode[1]);

	switch (*opcode) {
	case 0x80:
	case 0x81:
	case 0x83:
		return operation == 2 || operation == 3 ? form & ~SETS : form; /* adc and sbb */
	case 0x8f:
	case 0xc6:
	case 0xc7:
		return operation == 0 ? form : DECLINED;
	case 0x90:
		return repeats ? DECLINED : form; /* At a PAUSE, Valgrind lets other threads run. */
	case 0xf6:
		return operation < 2 ? form | BYTE | SETS : form;
	case 0xf7:
		return operation < 2 ? form | WORD | SETS : form;
	case 0xff:
		if (operation == 2 || operation == 4)
			return HAS_MODRM | (operation == 2 ? CALL_INDIRECT : JUMP_INDIRECT);
		return operation < 2 || operation == 6 ? form : DECLINED;
	default:
		return form;
	}
}

static UInt two_bytes_form(const UChar *opcode, Bool repeats)
{
	UInt form = two_bytes[*opcode], operation = x86_operation(opcode[1]);
	Bool in_memory = x86_names_memory(opcode[1]);

	/* With the prefix, this group reads and writes the base of FS, among other things. */
	if (*opcode == 0xae && repeats)
		return DECLINED;
	if (*opcode == 0xae && in_memory && operation >= 4 && operation <= 6)
		return SAVES_STATE | HAS_MODRM;
	if (*opcode == 0xc7 && in_memory && operation != 1)
		return DECLINED;

	/* The core holds the counter of cycles and the CPU's random numbers still. */
	if ((*opcode == 0x31 && steady_parts & STEADY_CLOCK) ||
	    (*opcode == 0xc7 && !in_memory && steady_parts & STEADY_RANDOM))
		return DECLINED;
	return form;
}

static UInt form_in_map(UInt map, const UChar *opcode, Bool repeats)
{
	if (map == 1)
		return two_bytes_form(opcode, repeats);
	if (map == 2)
		return MODRM;
	return map == THIRD_MAP ? MODRM | BYTE : DECLINED;
}

/* Moves on to the opcode's last byte. */
static UInt read_opcode(const UChar *code, struct instruction *instruction, Bool repeats)
{
	const UChar *first = code + instruction->opcode_at;

	if (*first == VEX_SHORT || *first == VEX_LONG) {
		instruction->has_vex = True;
		instruction->rex_at = instruction->opcode_at;
		instruction->opcode_at += *first == VEX_SHORT ? 2 : 3;

		UInt form = form_in_map(*first == VEX_SHORT ? 1 : first[1] & 0x1f,
					code + instruction->opcode_at, False);
		return (form & KIND) == PLAIN && !instruction->has_rex ? form : DECLINED;
	}
	if (*first != ESCAPE)
		return one_byte_form(first, repeats);

	UInt map = first[1] == 0x38 ? 2 : first[1] == 0x3a ? THIRD_MAP : 1;
	instruction->opcode_at += map == 1 ? 1 : 2;
	return form_in_map(map, code + instruction->opcode_at, repeats);
}

static Int number_at(const UChar *code, UInt size)
{
	Int number = 0;

	if (size == 1)
		return (Char)*code;
	if (size == 2)
		return code[0] | code[1] << 8;
	if (size == 4)
		__builtin_memcpy(&number, code, sizeof(number));
	return number;
}

static void read_modrm(const UChar *code, struct instruction *instruction)
{
	static const UChar displacement_bytes[] = { 0, 1, 4 };
	const UChar *modrm = code + instruction->length;

	instruction->modrm_at = instruction->length++;
	if (!x86_names_memory(*modrm))
		return;

	Bool has_sib = (*modrm & 7) == RSP;
	Bool has_no_base = *modrm >> 6 == 0 && (modrm[has_sib] & 7) == RBP;

	instruction->length += has_sib + (has_no_base ? 4 : displacement_bytes[*modrm >> 6]);
	instruction->is_relative = has_no_base && !has_sib;
	if (instruction->is_relative)
		instruction->operand = number_at(modrm + 1, 4);
}

static UInt constant_bytes(UInt form, Bool narrow, Bool wide, Bool has_short_address)
{
	switch (form & CONSTANT) {
	case BYTE:
		return 1;
	case SHORT:
		return 2;
	case FRAME:
		return 3;
	case NEAR:
		return 4;
	case WORD:
		return narrow ? 2 : 4;
	case FULL:
		return wide ? 8 : narrow ? 2 : 4;
	case ADDRESS:
		return has_short_address ? 4 : 8;
	default:
		return 0;
	}
}

struct instruction decode(const UChar *code)
{
	struct instruction instruction = { 0 };
	Bool narrow = False, repeats = False, has_gs = False;

	for (; x86_is_prefix(code[instruction.opcode_at]); instruction.opcode_at++) {
		UChar prefix = code[instruction.opcode_at];
		if (instruction.opcode_at == LONGEST_INSTRUCTION)
			return instruction;
		instruction.has_rex = (prefix & 0xf0) == REX; /* It counts only as the last prefix. */
		instruction.rex_at = instruction.opcode_at;
		instruction.has_fs |= prefix == PREFIX_FS;
		instruction.has_short_address |= prefix == PREFIX_ADDRESS_SIZE;
		narrow |= prefix == PREFIX_OPERAND_SIZE;
		repeats |= prefix == PREFIX_REPEAT;
		has_gs |= prefix == PREFIX_GS;
	}

	Bool wide = instruction.has_rex && code[instruction.rex_at] & REX_WIDE;
	UInt form = read_opcode(code, &instruction, repeats), kind = form & KIND;
	UInt size = constant_bytes(form, narrow && !wide, wide, instruction.has_short_address);

	instruction.length = instruction.opcode_at + 1;
	if (form & HAS_MODRM)
		read_modrm(code, &instruction);
	else if (kind >= JUMP)
		instruction.operand = number_at(code + instruction.length, size);
	instruction.length += size;
	instruction.sets_flags = (form & SETS) != 0;

	/* Only FS has its true base in the CPU, and processors disagree on what a narrow jump does. */
	if (!has_gs && instruction.length <= LONGEST_INSTRUCTION && !(kind >= JUMP && narrow && !wide) &&
	    !(instruction.is_relative && instruction.has_short_address))
		instruction.kind = kind;
	return instruction;
}
