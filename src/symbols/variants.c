/* variants.c: names the variants of functions such as memcpy in a stripped library. A variant for one kind of
 * CPU has no symbol there, but the resolver that chooses among the variants has one, and its code takes the
 * address of each. The table for unwinding confirms that a function starts there, and tells where it ends. */
#include "symbols/binary.h"

static void mark_variant(const struct binary *binary, const struct code_symbol *resolver, uint64_t start,
			 struct lookup *lookup)
{
	if (binary_next_function(binary, start) != start)
		return;
	uint64_t end = binary_next_function(binary, start + 1);
	if (end == UINT64_MAX)
		return;
	SPOTS_BETWEEN(spot, lookup, start, end)
		if (spot->name == UNKNOWN)
			spot->name = lookup_symbol(lookup, resolver->name);
}

/* An address is taken by an LEA that is relative to the next instruction. */
static void scan_amd64(const struct binary *binary, const struct code_symbol *resolver, const uint8_t *code,
		       struct lookup *lookup)
{
	enum {
		LEA_BYTES = 7
	};
	for (uint64_t at = resolver->start; at + LEA_BYTES <= resolver->end; at++, code++)
		if ((code[0] & 0xfb) == 0x48 && code[1] == 0x8d && (code[2] & 0xc7) == 0x05)
			mark_variant(binary, resolver, at + LEA_BYTES + read_offset(code + 3), lookup);
}

/* An address is taken by an ADRP of its page, and a later ADD to that register. */
static void scan_arm64(const struct binary *binary, const struct code_symbol *resolver, const uint8_t *code,
		       struct lookup *lookup)
{
	enum {
		REGISTERS = 32
	};
	uint64_t pages[REGISTERS] = { 0 };
	for (uint64_t at = resolver->start; at + sizeof(uint32_t) <= resolver->end; at += sizeof(uint32_t)) {
		uint32_t instruction = (uint32_t)read_number(code + (at - resolver->start), sizeof(uint32_t));
		uint64_t page = read_adrp(instruction, at), added_to = pages[(instruction >> 5) % REGISTERS];
		if (page)
			pages[instruction % REGISTERS] = page;
		else if ((instruction & 0xffc00000) == 0x91000000 && added_to)
			mark_variant(binary, resolver, added_to + (instruction >> 10 & 0xfff), lookup);
	}
}

void variants_mark(const struct binary *binary, const code_symbols *symbols, struct lookup *lookup)
{
	ARRAY_FOREACH(symbol, symbols) {
		const uint8_t *code =
			symbol->is_resolver ? binary_bytes(binary, symbol->start, symbol->end - symbol->start)
					    : NULL;
		if (code && binary->machine == EM_X86_64)
			scan_amd64(binary, symbol, code, lookup);
		else if (code && binary->machine == EM_AARCH64)
			scan_arm64(binary, symbol, code, lookup);
	}
}
