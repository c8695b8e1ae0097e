/* SPDX-License-Identifier: GPL-2.0-or-later */
/* emit.c: writes the machine code for counting, which the language of VEX, Valgrind's translator, cannot
 * express cheaply.
 *
 * A marker is an assignment of an impossible address to the guest's RIP. VEX moves no memory access across
 * that, and assembles it to one known instruction, which is replaced here:
 *
 *   add marker       by a single ADD to the slot, with no register and no load of its address;
 *   position marker  by nothing at all. A table behind the block's code says where it was. */
#include "vgtool/fpu.h"
#include "vgtool/tool.h"

enum {
	MARKER_ADD = 0xc0,      /* in the top byte of the 32-bit immediate */
	MARKER_POSITION = 0xc1, /* the low 16 bits hold a signed count or an index */
	MAX_POSITIONS = 1024,
	MAX_BLOCK_BYTES = 1 << 16,
};

#define TABLE_MAGIC 0x9d5be1f0c47a0b0fULL /* starts with UD2 */

/* movq $imm32, RIP(%rbp) and addq $imm32, address, up to their operands. */
static const UChar store_to_rip[] = { 0x48, 0xc7, 0x85, GUEST(RIP), 0, 0, 0 };
static const UChar add_to_memory[] = { 0x48, 0x81, 0x04, 0x25 };

struct __attribute__((packed)) table_entry {
	UShort code_offset;
	Short uncounted;
	Int address_offset;
};

struct __attribute__((packed)) position_table {
	ULong magic;
	Addr address;
	UShort code_size;
	UShort n_entries;
	struct table_entry entries[];
};

/* The translation in progress. */
static struct {
	Addr address;
	UInt code_size;
	Int markers_left;
	UInt n_entries;
	struct table_entry entries[MAX_POSITIONS];
} block;

static IRStmt *marker(UInt kind, UShort operand)
{
	block.markers_left++;
	return IRStmt_Put(GUEST(RIP), IRExpr_Const(IRConst_U64((ULong)(Long)(Int)(kind << 24 | operand))));
}

IRStmt *emit_add_marker(Int instructions)
{
	return marker(MARKER_ADD, (UShort)instructions);
}

IRStmt *emit_position_marker(struct position position)
{
	tl_assert(block.n_entries < MAX_POSITIONS);
	block.entries[block.n_entries] = (struct table_entry){
		.uncounted = (Short)position.uncounted,
		.address_offset = (Int)(position.address - block.address),
	};
	return marker(MARKER_POSITION, block.n_entries++);
}

static Int write_add(UChar *code, Int instructions)
{
	static UInt lane;
	UInt address = (UInt)(Addr)&slot_page[lane++ % LEDGER_LANES];
	UChar *end =
		code_put(code_put(code, add_to_memory, sizeof(add_to_memory)), &address, sizeof(address));

	if (instructions != (Char)instructions)
		return code_put(end, &instructions, sizeof(instructions)) - code;
	code[1] = 0x83; /* the form with a one-byte operand */
	*end++ = (UChar)instructions;
	return end - code;
}

static Int replace_marker(UChar *code, Int size)
{
	if (size != sizeof(store_to_rip) + sizeof(Int) || code[size - 1] < MARKER_ADD ||
	    !code_matches(code, store_to_rip, sizeof(store_to_rip)))
		return size;

	Short operand = (Short)(code[size - 4] | code[size - 3] << 8);
	block.markers_left--;
	if (code[size - 1] == MARKER_ADD)
		return write_add(code, operand);
	block.entries[operand].code_offset = block.code_size;
	return 0;
}

/* The arguments that we only pass on differ between versions, but each takes one word. */
#define EMIT_PARAMETERS                                                                              \
	Bool *is_profile, UChar *code, Int room, const void *instruction, UWord a, UWord b, UWord c, \
		UWord d, UWord e, UWord f

Int __real_emit_AMD64Instr(EMIT_PARAMETERS);
Int __wrap_emit_AMD64Instr(EMIT_PARAMETERS);
Int __wrap_emit_AMD64Instr(EMIT_PARAMETERS)
{
	Int size = __real_emit_AMD64Instr(is_profile, code, room, instruction, a, b, c, d, e, f);

	size = exits_rewrite(code, size, block.code_size, block.address);
	size = sse_rewrite(code, replace_marker(code, size));
	block.code_size += size;
	return size;
}

static void append_stubs_and_table(const VexTranslateArgs *arguments)
{
	UChar *code = arguments->host_bytes;
	SizeT entries_size = block.n_entries * sizeof(*block.entries);
	const UChar *limit = code + arguments->host_bytes_size - sizeof(struct position_table) - entries_size;
	UChar *end = exits_append_stubs(code, code + block.code_size, limit);
	struct position_table table = { TABLE_MAGIC, block.address, end - code, block.n_entries };

	end = code_put(code_put(end, &table, sizeof(table)), block.entries, entries_size);
	*arguments->host_bytes_used = (Int)(end - code);
}

/* One bit for each stretch of the block's code that must be compared with memory before each run. */
static UInt check_all_code(void *closure, VexRegisterUpdates *updates, const VexGuestExtents *extents)
{
	(void)closure, (void)updates;
	return (1U << extents->n_used) - 1;
}

VexTranslateResult __real_LibVEX_Translate(VexTranslateArgs *arguments);
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs *arguments);
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs *arguments)
{
	block.address = arguments->guest_bytes_addr;
	block.code_size = block.n_entries = block.markers_left = 0;
	exits_begin_block();
	if (memory_may_be_rewritten(block.address))
		arguments->needs_self_check = check_all_code;

	VexTranslateResult result = __real_LibVEX_Translate(arguments);
	if (result.status != VexTransOK)
		return result;

	/* Should a future VEX assemble a marker differently, fail rather than miscount. */
	tl_assert(block.markers_left == 0 && (Int)block.code_size == *arguments->host_bytes_used);
	append_stubs_and_table(arguments);
	return result;
}

Bool emit_find_position(Addr host_address, struct position *ret)
{
	const struct position_table *table = raw_pointer(host_address);

	while (table->magic != TABLE_MAGIC) {
		table = raw_pointer((Addr)table + 1);
		tl_assert((Addr)table - host_address < MAX_BLOCK_BYTES);
	}

	Addr offset = host_address - ((Addr)table - table->code_size);
	for (Int i = table->n_entries - 1; i >= 0; i--) {
		const struct table_entry *entry = &table->entries[i];
		if (entry->code_offset <= offset) {
			*ret = (struct position){ table->address + entry->address_offset, entry->uncounted };
			return True;
		}
	}
	return False;
}
