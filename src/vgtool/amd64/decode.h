/* SPDX-License-Identifier: GPL-2.0-or-later */
/* decode.h: finds out as much about an instruction as is needed to run a copy of it elsewhere. */
#pragma once

#include "vgtool/amd64/x86.h"

enum instruction_kind {
	DECLINED, /* it is left to the core: system calls, CPUID, and all that is rare or unknown */
	PLAIN,
	SAVES_STATE, /* XSAVE or XRSTOR, which must keep to the registers that CPUID has shown */

	/* These end a block. */
	JUMP,
	BRANCH,
	LOOP, /* LOOP and JRCXZ, which have only a short form */
	CALL,
	JUMP_INDIRECT,
	CALL_INDIRECT,
	RETURN,
};

/* The places are offsets from the instruction's first byte. */
struct instruction {
	UChar kind; /* enum instruction_kind */
	UChar length;
	UChar opcode_at; /* the opcode's last byte */
	UChar modrm_at;  /* 0 if it has none */
	UChar rex_at;    /* the REX prefix, if has_rex; else the VEX prefix, if has_vex */
	Bool has_rex, has_vex, has_fs, has_short_address;
	Bool is_relative; /* its memory is at a distance from its own end */
	Bool sets_flags;  /* all six arithmetic ones, from nothing that they held before */
	Int operand;      /* that distance, a jump's distance, or the bytes that a return drops */
};

/* Reads up to LONGEST_INSTRUCTION bytes, and a few more if the instruction is too long to be one. */
struct instruction decode(const UChar *code);

enum {
	DECODE_READS_AT_MOST = 32
};
