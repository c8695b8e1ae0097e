/* plt.c: names the entries of a PLT, which have no symbols. Linkers lay them out in many ways, but each entry
 * jumps through a slot, and the relocation of that slot says which function it will hold. */
#include <string.h>

#include "symbols/binary.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	ENTRY_BYTES = 16, /* at least, but for a short form on x86-64 */
	SHORT_ENTRY_BYTES = 8,
	INSTRUCTION_BYTES = 4, /* on arm64 */
};

struct entry {
	uint64_t slot;
	uint64_t start, end;
};
typedef ARRAY(struct entry) entries;

/* These decode an entry at the address, with size bytes left in its section. The slot is 0 if none starts
 * there. */
static struct entry decode_amd64(const uint8_t *code, uint64_t address, size_t size)
{
	/* Before the jump may come an ENDBR64, a number for mold's lazy binding, and the prefix BND. */
	size_t at = size >= ENTRY_BYTES && read_number(code, 4) == 0xfa1e0ff3 ? 4 : 0;
	at += size >= ENTRY_BYTES && read_number(code + at, 2) == 0xbb41 ? 6 : 0;
	at += code[at] == 0xf2;
	if (at + 6 > size || read_number(code + at, 2) != 0x25ff)
		return (struct entry){ 0 };
	bool is_short = at == 0 ? code[6] != 0x68 : at == 1; /* the long form goes on with a PUSH */
	return (struct entry){ .slot = address + at + 6 + read_offset(code + at + 2),
			       .start = address,
			       .end = address + (is_short ? SHORT_ENTRY_BYTES : ENTRY_BYTES) };
}

static struct entry decode_arm64(const uint8_t *code, uint64_t address, size_t size)
{
	/* The entry is an optional BTI, an ADRP and an LDR of the slot, and all up to a BR. */
	size_t at = read_number(code, INSTRUCTION_BYTES) == 0xd503245f ? INSTRUCTION_BYTES : 0;
	if (at + ENTRY_BYTES > size)
		return (struct entry){ 0 };
	uint64_t page = read_adrp((uint32_t)read_number(code + at, INSTRUCTION_BYTES), address + at);
	uint64_t load = read_number(code + at + INSTRUCTION_BYTES, INSTRUCTION_BYTES);
	if (!page || (load & 0xffc00000) != 0xf9400000)
		return (struct entry){ 0 };
	at += ENTRY_BYTES;
	if (at + INSTRUCTION_BYTES <= size && read_number(code + at, INSTRUCTION_BYTES) == 0xd61f0220)
		at += INSTRUCTION_BYTES;
	return (struct entry){ .slot = page + (load >> 10 & 0xfff) * 8,
			       .start = address,
			       .end = address + at };
}

static void find_entries(const struct binary *binary, const struct section *plt, const struct lookup *lookup,
			 entries *ret)
{
	bool is_arm64 = binary->machine == EM_AARCH64;
	uint64_t start = plt->header.sh_addr, size = plt->header.sh_size;

	for (uint64_t at = 0; at + SHORT_ENTRY_BYTES <= size;) {
		struct entry entry =
			(is_arm64 ? decode_arm64 : decode_amd64)(plt->bytes + at, start + at, size - at);
		if (entry.slot && lookup_has_any(lookup, entry.start, entry.end))
			ARRAY_PUSH(ret, entry);
		at += entry.slot ? entry.end - entry.start : is_arm64 ? INSTRUCTION_BYTES : SHORT_ENTRY_BYTES;
	}
}

static int compare_slots(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return (a->slot > b->slot) - (a->slot < b->slot);
}

static int compare_with_start(const void *address, const void *symbol)
{
	uint64_t a = *(const uint64_t *)address, b = ((const struct code_symbol *)symbol)->start;
	return (a > b) - (a < b);
}

/* The function that a relocation puts into its slot, or NULL. */
static const char *target_of(const struct binary *binary, const struct section *relocations,
			     const GElf_Rela *relocation, const code_symbols *symbols)
{
	size_t index = GELF_R_SYM(relocation->r_info);
	if (index == STN_UNDEF) {
		uint64_t address = (uint64_t)relocation->r_addend;
		const struct code_symbol *resolver = ARRAY_FIND(symbols, &address, compare_with_start);
		return resolver ? resolver->name : NULL;
	}
	if (relocations->header.sh_link >= binary->sections.count)
		return NULL;
	const struct section *table = &binary->sections.items[relocations->header.sh_link];
	GElf_Sym symbol;
	if (!elfutils.gelf_getsym(elfutils.elf_getdata(table->handle, NULL), (int)index, &symbol))
		return NULL;
	return elfutils.elf_strptr(binary->elf, table->header.sh_link, symbol.st_name);
}

static void mark_entry(const struct entry *entry, const char *target, struct lookup *lookup)
{
	uint32_t function = lookup_symbol(lookup, target);
	if (function == UNKNOWN)
		return;
	AUTO_FREE char *text = text_printf("%s@plt", lookup->names.keys.items[function].bytes);
	uint32_t name = lookup_name(lookup, text);
	SPOTS_BETWEEN(spot, lookup, entry->start, entry->end)
		spot->name = name;
}

void plt_mark(const struct binary *binary, const code_symbols *symbols, struct lookup *lookup)
{
	AUTO_ARRAY entries wanted = { 0 };
	if (binary->machine != EM_X86_64 && binary->machine != EM_AARCH64)
		return;
	ARRAY_FOREACH(section, &binary->sections)
		if (section->bytes &&
		    (text_after_prefix(section->name, ".plt") || text_equal(section->name, ".iplt")))
			find_entries(binary, section, lookup, &wanted);
	ARRAY_SORT(&wanted, compare_slots);

	ARRAY_FOREACH(section, &binary->sections) {
		if (section->header.sh_type != SHT_RELA || wanted.count == 0)
			continue;
		Elf_Data *data = elfutils.elf_getdata(section->handle, NULL);
		GElf_Rela relocation;
		for (int i = 0; elfutils.gelf_getrela(data, i, &relocation); i++) {
			struct entry key = { .slot = relocation.r_offset };
			const struct entry *entry = ARRAY_FIND(&wanted, &key, compare_slots);
			if (entry)
				mark_entry(entry, target_of(binary, section, &relocation, symbols), lookup);
		}
	}
}
