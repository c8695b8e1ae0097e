/* SPDX-License-Identifier: GPL-2.0-or-later */
/* emit.c: writes the few instructions that the tuned part adds to the program's own. */
#include "vgtool/amd64/copies.h"

void emit_access(UChar **place, UChar rex, UChar opcode, UInt reg, const volatile void *variable)
{
	if (rex)
		EMIT(place, REX | rex);
	EMIT(place, opcode, reg << 3 | RSP, 0x25); /* no base and no index */
	emit_word(place, (Addr)variable);
}

void emit_borrow(UChar **place, UInt reg)
{
	emit_access(place, REX_WIDE, 0x89, reg, &run_scratch.borrowed);
}

void emit_give_back(UChar **place, UInt reg)
{
	emit_access(place, REX_WIDE, 0x8b, reg, &run_scratch.borrowed);
}

void emit_distance(UChar **place, const UChar *target)
{
	emit_word(place, target - (*place + sizeof(UInt)));
}

void emit_aim(UChar *jump_end, const UChar *target)
{
	UChar *distance = jump_end - sizeof(UInt);

	emit_distance(&distance, target);
}

void emit_jump(UChar **place, const UChar *target)
{
	EMIT(place, JUMP_OPCODE);
	emit_distance(place, target);
}

void emit_branch(UChar **place, UInt condition, const UChar *target)
{
	EMIT(place, ESCAPE, BRANCH_OPCODE | condition);
	emit_distance(place, target);
}

void emit_exit(struct exit exit)
{
	emit_access(&cache_cold, 0, 0xc7, 0, &run_scratch.exit); /* movl $exit, ... */
	emit_word(&cache_cold, (Addr)cache_cold + sizeof(UInt) + JUMP_BYTES);
	emit_jump(&cache_cold, run_leave);
	emit_bytes(&cache_cold, &exit, sizeof(exit));
}

void emit_link(Addr target)
{
	const UChar *copy = cache_find(target);

	emit_distance(&cache_hot, copy ? copy : cache_cold);
	if (!copy)
		emit_exit((struct exit){ target, (Addr)cache_hot, EXIT_UNLINKED });
}
