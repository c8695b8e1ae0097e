/* SPDX-License-Identifier: GPL-2.0-or-later */
/* x86.h: facts of x86-64 and its machine code that several files of this folder need. */
#pragma once

#include "vgtool/cpu.h"

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	N_REGISTERS = 16,
};

enum {
	ESCAPE = 0x0f,
	PREFIX_FS = 0x64,
	PREFIX_GS = 0x65,
	PREFIX_OPERAND_SIZE = 0x66,
	PREFIX_ADDRESS_SIZE = 0x67,
	PREFIX_LOCK = 0xf0,
	PREFIX_REPEAT_UNEQUAL = 0xf2,
	PREFIX_REPEAT = 0xf3,
	REX = 0x40,
	REX_WIDE = 8,
	REX_REGISTER = 4,
	REX_INDEX = 2,
	REX_BASE = 1,
	MOVE_TO = 0x89, /* from the register of the ModRM byte to its other operand */
	MOVE_FROM = 0x8b,
	VEX_LONG = 0xc4,
	VEX_SHORT = 0xc5,
	LONGEST_INSTRUCTION = 15,
};

enum {
	FLAGS_ALWAYS_SET = 0x202,
	FLAGS_ARITHMETIC = 0x8d5,
	FLAG_DIRECTION = 1 << 10,
	INITIAL_X87_CONTROL = 0x37f,
	INITIAL_MXCSR = 0x1f80,
	MXCSR_BITS = 0xffff,
};

static inline Bool x86_is_prefix(UChar byte)
{
	static const Bool is_prefix[256] = {
		[0x26] = True,          [0x2e] = True, [0x36] = True, [0x3e] = True, [0x40 ... 0x4f] = True,
		[0x64 ... 0x67] = True, [0xf0] = True, [0xf2] = True, [0xf3] = True,
	};

	return is_prefix[byte];
}

/* These two read a ModRM byte. Its middle field names a register, or one operation of a group. */
static inline Bool x86_names_memory(UChar modrm)
{
	return modrm < 0xc0;
}

static inline UInt x86_operation(UChar modrm)
{
	return modrm >> 3 & 7;
}

/* The flags that a program can use to tell processors apart stay with VEX, which runs PUSHF and POPF. */
static inline void x86_put_flags(guest_state *state, ULong flags)
{
	ULong alignment = state->guest_ACFLAG, id = state->guest_IDFLAG;

	LibVEX_GuestAMD64_put_rflags(flags & (FLAGS_ARITHMETIC | FLAG_DIRECTION), state);
	state->guest_ACFLAG = alignment;
	state->guest_IDFLAG = id;
}
