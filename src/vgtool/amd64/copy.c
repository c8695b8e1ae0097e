/* SPDX-License-Identifier: GPL-2.0-or-later */
/* copy.c: reads a block of the program's code, and writes a copy of it that counts.
 *
 * The copy's own work changes the flags. Nearly every block has an instruction that sets them all anew, and
 * the work is done just before that; in the others, the flags are saved and restored around it. */
#include "vgtool/amd64/copies.h"

enum {
	SHOWN_STATE = 7, /* the x87, SSE and AVX */
	VEX_NO_BASE = 0x20,
	MODRM_BASE_AND_DISTANCE = 0x80,
};

/* Each byte, masked. A look-up leaves the flags alone, and AND would not. */
static UChar shown_state[256];

/* An instruction of the block that is being copied. */
struct cursor {
	const struct instruction *instruction;
	const UChar *code;
	Addr address;
	Int uncounted; /* as it begins */
};

void copy_start(void)
{
	for (UInt i = 0; i < COUNT_OF(shown_state); i++)
		shown_state[i] = i & SHOWN_STATE;
}

static Addr end_of(const struct cursor *at)
{
	return at->address + at->instruction->length;
}

/* Of a jump, or of memory at a distance. */
static Addr target_of(const struct cursor *at)
{
	return end_of(at) + at->instruction->operand;
}

static Bool fits_word(Long value)
{
	return value == (Int)value;
}

/* Whether each place in the cache has this address at a distance that fits an instruction. */
static Bool is_near(Addr address)
{
	return address < 3UL << 30;
}

static UChar rex_of(const struct cursor *at)
{
	return at->instruction->has_rex ? at->code[at->instruction->rex_at] : 0;
}

/* The copy of an XSAVE borrows RAX, and cannot borrow a second register. */
static Bool can_copy_state_access(const struct cursor *at)
{
	const UChar *modrm = at->code + at->instruction->modrm_at;
	Bool has_sib = (*modrm & 7) == RSP;

	if (at->instruction->is_relative)
		return is_near(target_of(at));
	return ((modrm[has_sib] & 7) != RAX || rex_of(at) & REX_BASE) &&
	       (!has_sib || x86_operation(modrm[1]) != RAX || rex_of(at) & REX_INDEX);
}

static Bool can_run(Addr address)
{
	return VG_(am_is_valid_for_client)(address, 1, VKI_PROT_EXEC);
}

/* Reads on until so many bytes of the block's code are known, or a page ends. */
static void read_on(struct block *block, UInt *n_read, UInt wanted)
{
	Addr address = block->address + *n_read;
	UInt size = VG_PGROUNDUP(address + 1) - address;

	size = size < wanted - *n_read ? size : wanted - *n_read;
	__builtin_memcpy(block->code + *n_read, raw_pointer(address), size);
	*n_read += size;
}

/* What follows the bytes that were read is left from another block, and no accepted instruction rests on it.
 */
static Bool accept_next(struct block *block, UInt n_read)
{
	struct instruction *instruction = &block->instructions[block->n_instructions];
	struct cursor at = { instruction, block->code + block->size, block->address + block->size };

	*instruction = decode(at.code);
	if (instruction->kind == DECLINED || block->size + instruction->length > n_read ||
	    (instruction->kind == SAVES_STATE && !can_copy_state_access(&at)))
		return False;
	block->size += instruction->length;
	block->n_instructions++;
	return True;
}

/* A jump ends a block, and so does an instruction that may write to the ones that follow it. */
static Bool is_complete(const struct block *block)
{
	const struct instruction *last = &block->instructions[block->n_instructions - 1];

	return last->kind >= JUMP || (last->is_relative && (UInt)last->operand < BLOCK_BYTES);
}

/* A block ends with its page, since the next may not be there. An instruction across both is a block alone.
 */
Bool copy_read(Addr address, UInt most, struct block *ret)
{
	UInt in_page = VG_PGROUNDUP(address + 1) - address, n_read = 0;

	ret->address = address;
	ret->size = ret->n_instructions = 0;
	if (!can_run(address))
		return False;
	do
		if (n_read < ret->size + LONGEST_INSTRUCTION && n_read < in_page)
			read_on(ret, &n_read, ret->size + DECODE_READS_AT_MOST);
	while (accept_next(ret, n_read) && ret->n_instructions < most && !is_complete(ret));

	if (ret->n_instructions == 0 && in_page < LONGEST_INSTRUCTION && can_run(address + in_page)) {
		read_on(ret, &n_read, DECODE_READS_AT_MOST);
		accept_next(ret, n_read);
	}
	return ret->n_instructions > 0;
}

static void load_constant(UInt reg, ULong value)
{
	EMIT(&cache_hot, REX | REX_WIDE, 0xb8 + reg);
	emit_bytes(&cache_hot, &value, sizeof(value));
}

static void borrow(const struct cursor *at, UInt reg)
{
	emit_borrow(&cache_hot, reg);
	cache_add_position(at->address, at->uncounted, reg);
}

static void give_back(const struct cursor *at, UInt reg)
{
	emit_give_back(&cache_hot, reg);
	cache_add_position(end_of(at), at->uncounted + 1, NOT_BORROWED);
}

static void copy_near(const struct cursor *at)
{
	UChar *copy = cache_hot;

	/* Both ends have room for this, and one size is quicker than many. */
	__builtin_memcpy(copy, at->code, LONGEST_INSTRUCTION + 1);
	cache_hot += at->instruction->length;
	if (at->instruction->is_relative) {
		UChar *distance = copy + at->instruction->modrm_at + 1;
		emit_word(&distance, target_of(at) - (Addr)cache_hot);
	}
}

/* The memory is out of the copy's reach, so a register holds its address. No instruction with such an operand
 * uses one of these three without naming it, and none names more than two registers. */
static void copy_far(const struct cursor *at)
{
	const struct instruction *instruction = at->instruction;
	const UChar *prefix = at->code + instruction->rex_at;
	UInt first = x86_operation(at->code[instruction->modrm_at]);
	UInt second = instruction->has_vex ? x86_operation(~prefix[*prefix == VEX_SHORT ? 1 : 2]) : first;
	UInt base = RBP;

	while (base == first || base == second)
		base++;
	borrow(at, base);
	load_constant(base, target_of(at));

	UChar *copy = cache_hot, *distance = copy + instruction->modrm_at + 1;
	emit_bytes(&cache_hot, at->code, instruction->length);
	copy[instruction->modrm_at] = MODRM_BASE_AND_DISTANCE | first << 3 | base;
	emit_word(&distance, 0);
	if (instruction->has_rex)
		copy[instruction->rex_at] &= ~REX_BASE;
	else if (instruction->has_vex && *prefix == VEX_LONG)
		copy[instruction->rex_at + 1] |= VEX_NO_BASE;
	give_back(at, base);
}

/* The program has made room only for the registers that Valgrind's CPUID shows. */
static void copy_state_access(const struct cursor *at)
{
	borrow(at, RAX);
	EMIT(&cache_hot, ESCAPE, 0xb6, 0xc0); /* movzbl %al, %eax */
	EMIT(&cache_hot, ESCAPE, 0xb6, 0x80); /* movzbl shown_state(%rax), %eax */
	emit_word(&cache_hot, (Addr)shown_state);
	copy_near(at);
	give_back(at, RAX);
}

static void push_return_address(const struct cursor *at)
{
	Addr address = end_of(at);

	if (fits_word((Long)address)) {
		EMIT(&cache_hot, 0x68);
		emit_word(&cache_hot, address);
	} else {
		emit_access(&cache_hot, 0, 0xff, 6, cache_cold);
		emit_bytes(&cache_cold, &address, sizeof(address));
	}
}

static void jump_to(Addr target)
{
	EMIT(&cache_hot, JUMP_OPCODE);
	emit_link(target);
}

static void copy_loop(const struct cursor *at)
{
	/* The instruction itself jumps over a short jump, which in turn jumps over the way to its target. */
	emit_bytes(&cache_hot, at->code, at->instruction->length - 1);
	EMIT(&cache_hot, 2, 0xeb, JUMP_BYTES);
	jump_to(target_of(at));
	jump_to(end_of(at));
}

/* Turns the operand of an indirect jump into that of a move to RCX. */
static void load_target(const struct cursor *at)
{
	const struct instruction *instruction = at->instruction;
	const UChar *modrm = at->code + instruction->modrm_at;

	if (instruction->is_relative)
		load_constant(RCX, target_of(at));
	if (instruction->has_fs)
		EMIT(&cache_hot, PREFIX_FS);
	if (instruction->has_short_address)
		EMIT(&cache_hot, PREFIX_ADDRESS_SIZE);
	if (instruction->is_relative) {
		EMIT(&cache_hot, REX | REX_WIDE, 0x8b, RCX << 3 | RCX);
		return;
	}
	EMIT(&cache_hot, REX | REX_WIDE | (rex_of(at) & (REX_INDEX | REX_BASE)), 0x8b,
	     (*modrm & 0xc7) | RCX << 3);
	emit_bytes(&cache_hot, modrm + 1, instruction->length - instruction->modrm_at - 1);
}

static void copy_indirect(const struct cursor *at)
{
	borrow(at, RCX);

	UChar *observed = at->instruction->kind == RETURN ? observe_begin_return() : NULL;
	if (at->instruction->kind == RETURN)
		EMIT(&cache_hot, 0x58 + RCX); /* pop */
	else
		load_target(at);
	if (at->instruction->kind == RETURN && at->instruction->operand) {
		EMIT(&cache_hot, REX | REX_WIDE, 0x8d, 0xa4, 0x24); /* lea N(%rsp), %rsp */
		emit_word(&cache_hot, at->instruction->operand);
	}
	if (at->instruction->kind == CALL_INDIRECT)
		push_return_address(at);

	emit_access(&cache_hot, REX_WIDE, 0x89, RCX, &run_scratch.target);
	if (attribution_is_wanted)
		attribute_transfer(at->instruction->kind, at->address, end_of(at), 0);
	EMIT(&cache_hot, ESCAPE, 0xb7, 0xc9); /* movzwl %cx, %ecx */
	EMIT(&cache_hot, 0xff, 0x24, 0xcd);   /* jmp *cache_indirect(, %rcx, 8) */
	emit_word(&cache_hot, (Addr)cache_indirect);
	observe_end_return(observed);
}

/* LEA and JRCXZ compare without the flags. LEA takes only 32 bits, so a large address is compared in halves.
 */
void copy_landing(Addr address, const UChar *other)
{
	UChar rex = fits_word((Long)address) ? REX_WIDE : 0;

	for (UInt half = 0; half < (rex ? 1 : 2); half++) {
		emit_access(&cache_hot, rex, 0x8b, RCX, (UInt *)&run_scratch.target + half);
		EMIT(&cache_hot, REX | rex, 0x8d, 0x89); /* lea N(%rcx), %rcx */
		emit_word(&cache_hot, -(UInt)(address >> 32 * half));
		EMIT(&cache_hot, 0xe3, JUMP_BYTES); /* jrcxz */
		emit_jump(&cache_hot, other);
	}
	emit_give_back(&cache_hot, RCX);
}

static void copy_instruction(const struct cursor *at)
{
	switch (at->instruction->kind) {
	case PLAIN:
		if (costs_ledger && observe_string(at->address, at->code, at->instruction->has_short_address))
			cache_add_position(at->address, at->uncounted, NOT_BORROWED);
		if (at->instruction->is_relative && !is_near(target_of(at)))
			copy_far(at);
		else
			copy_near(at);
		break;
	case SAVES_STATE:
		copy_state_access(at);
		break;
	case CALL:
		push_return_address(at);
		if (attribution_is_wanted)
			attribute_transfer(CALL, at->address, end_of(at), target_of(at));
		jump_to(target_of(at));
		break;
	case JUMP:
		jump_to(target_of(at));
		break;
	case BRANCH:
		EMIT(&cache_hot, ESCAPE, BRANCH_OPCODE | (at->code[at->instruction->opcode_at] & 0xf));
		emit_link(target_of(at));
		jump_to(end_of(at));
		break;
	case LOOP:
		copy_loop(at);
		break;
	default:
		copy_indirect(at);
	}
}

/* Where the program's flags are while the copy does its own work. */
enum flags_place {
	FLAGS_UNNEEDED,
	FLAGS_IN_RAX,
	FLAGS_IN_SCRATCH,
};

static void restore_flags(UChar **place, enum flags_place flags)
{
	if (flags == FLAGS_UNNEEDED)
		return;
	if (flags == FLAGS_IN_SCRATCH)
		emit_access(place, 0, 0x8b, RAX, &run_scratch.flags);
	EMIT(place, 0x04, 0x7f, 0x9e); /* add $127, %al, which overflows from 1; sahf */
	emit_give_back(place, RAX);
}

static const UChar *write_stub(const struct cursor *at, enum exit_reason reason, enum flags_place flags)
{
	const UChar *stub = cache_cold;

	restore_flags(&cache_cold, flags);
	emit_exit((struct exit){ at->address, reason == EXIT_TIMESLICE ? (Addr)cache_hot : 0, reason,
				 at->uncounted });
	return stub;
}

/* Compares the program's code with what was copied, in the largest pieces that it can be cut into. */
static void check_code(const struct block *block, const struct cursor *at)
{
	static const UChar prefixes[] = {
		[1] = REX, [2] = PREFIX_OPERAND_SIZE, [4] = REX, [8] = REX | REX_WIDE
	};
	const UChar *stale = write_stub(at, EXIT_STALE, FLAGS_IN_SCRATCH), *copied = cache_cold;
	UInt piece = sizeof(ULong);

	emit_bytes(&cache_cold, block->code, block->size);
	while (piece > block->size)
		piece /= 2;
	for (UInt done = 0; done < block->size; done += piece) {
		UInt offset = done + piece <= block->size ? done : block->size - piece;
		Addr address = block->address + offset;

		EMIT(&cache_hot, prefixes[piece], piece == 1 ? 0xa0 : 0xa1); /* movabs ADDRESS, %rax */
		emit_bytes(&cache_hot, &address, sizeof(address));
		EMIT(&cache_hot, prefixes[piece]);
		emit_access(&cache_hot, 0, piece == 1 ? 0x3a : 0x3b, RAX, copied + offset); /* cmp */
		emit_branch(&cache_hot, IF_UNEQUAL, stale);
	}
}

/* Every loop has a jump that goes back or is indirect, so only those need to end a timeslice. */
static Bool may_close_loop(const struct block *block)
{
	const struct instruction *last = &block->instructions[block->n_instructions - 1];

	return last->kind >= JUMP_INDIRECT || (last->kind >= JUMP && last->operand < 0);
}

static void do_own_work(const struct block *block, struct cursor *at, enum flags_place flags)
{
	if (flags != FLAGS_UNNEEDED) {
		borrow(at, RAX);
		EMIT(&cache_hot, 0x9f, ESCAPE, 0x90, 0xc0); /* lahf; seto %al */
	}
	if (flags == FLAGS_IN_SCRATCH) {
		emit_access(&cache_hot, 0, 0x89, RAX, &run_scratch.flags);
		check_code(block, at);
	}
	if (may_close_loop(block)) {
		emit_access(&cache_hot, 0, 0xff, 1, &run_scratch.ticks); /* decl */
		emit_branch(&cache_hot, IF_NEGATIVE, write_stub(at, EXIT_TIMESLICE, flags));
	}
	emit_access(&cache_hot, REX_WIDE, 0x83, 0, raw_pointer(slot_next_lane())); /* addq */
	EMIT(&cache_hot, block->n_instructions);
	if (attribution_is_wanted)
		attribute_block(block);
	restore_flags(&cache_hot, flags);

	at->uncounted -= (Int)block->n_instructions;
	cache_add_position(at->address, at->uncounted, NOT_BORROWED);
}

void copy_block(const struct block *block)
{
	struct cursor at = { block->instructions, block->code, block->address };
	const struct instruction *end = block->instructions + block->n_instructions,
				 *working_place = at.instruction;
	enum flags_place flags = FLAGS_UNNEEDED;

	while (working_place < end && !working_place->sets_flags)
		working_place++;
	if (!code_is_fixed(block->address) || !code_is_fixed(block->address + block->size - 1))
		flags = FLAGS_IN_SCRATCH;
	else if (working_place == end)
		flags = FLAGS_IN_RAX;
	if (flags != FLAGS_UNNEEDED)
		working_place = block->instructions;

	observe_copy_entry(at.address);
	if (attribution_is_wanted)
		attribute_entry(at.address);
	cache_add_position(at.address, 0, NOT_BORROWED);
	for (; at.instruction < end; at.instruction++) {
		if (at.instruction == working_place)
			do_own_work(block, &at, flags);
		copy_instruction(&at);
		at.code += at.instruction->length;
		at.address += at.instruction->length;
		at.uncounted++;
	}
	if (end[-1].kind < JUMP)
		jump_to(at.address);
}
