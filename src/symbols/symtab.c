/* symtab.c: names code by the fullest symbol table that there is for its file. Of several names for one
 * address it takes the one that a caller would write, and always the same one. */
#include <string.h>

#include "symbols/binary.h"
#include "util/text.h"

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* glibc calls its own functions by such names. */
static bool is_glibcs_alias(const char *name)
{
	return text_after_prefix(name, "__GI_");
}

/* By address, and then the better name first: malloc before __libc_malloc, strchr before its weak alias
 * index, and free before cfree. */
static int compare_symbols(const void *left, const void *right)
{
	const struct code_symbol *a = left, *b = right;
	int order = compare_numbers(a->start, b->start);
	order = order ?: compare_numbers(b->is_sized, a->is_sized);
	order = order ?: compare_numbers(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
	order = order ?: compare_numbers(is_glibcs_alias(a->name), is_glibcs_alias(b->name));
	order = order ?: compare_numbers(strspn(a->name, "_"), strspn(b->name, "_"));
	order = order ?: compare_numbers(a->binding == STB_WEAK, b->binding == STB_WEAK);
	order = order ?: compare_numbers(strcspn(a->name, "@"), strcspn(b->name, "@"));
	return order ?: strcmp(a->name, b->name);
}

/* Assemblers leave labels of their own, and on Arm they mark where code and data begin. */
static bool is_of_assembler(const char *name)
{
	return text_after_prefix(name, ".L") || (name[0] == '$' && name[1] && (!name[2] || name[2] == '.'));
}

static void read_all(struct binary *binary, code_symbols *ret)
{
	int count = elfutils.dwfl_module_getsymtab(binary->module);
	for (int i = 1; i < count; i++) {
		GElf_Sym entry;
		GElf_Addr address;
		const char *name = elfutils.dwfl_module_getsym_info(binary->module, i, &entry, &address, NULL,
								    NULL, NULL);
		if (!name || !*name)
			continue;
		binary->is_haskell |= text_after_prefix(name, "stg_") && text_ends_with(name, "_info");

		int type = GELF_ST_TYPE(entry.st_info);
		if (entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS || type == STT_SECTION ||
		    type == STT_TLS || is_of_assembler(name) || !binary_has_code_at(binary, address))
			continue;
		ARRAY_PUSH(ret, ((struct code_symbol){ .start = address,
						       .end = address + entry.st_size,
						       .name = name,
						       .binding = GELF_ST_BIND(entry.st_info),
						       .is_sized = entry.st_size > 0,
						       .is_resolver = type == STT_GNU_IFUNC }));
	}
}

static uint64_t lower(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

void symtab_read(struct binary *binary, code_symbols *ret)
{
	read_all(binary, ret);
	ARRAY_SORT(ret, compare_symbols);

	/* Aliases go, and so do the labels within a function that has a size. */
	size_t kept = 0;
	uint64_t covered = 0;
	ARRAY_FOREACH(symbol, ret) {
		struct code_symbol *last = kept > 0 ? &ret->items[kept - 1] : NULL;
		if (last && last->start == symbol->start) {
			last->is_resolver |= symbol->is_resolver;
		} else if (symbol->is_sized || symbol->start >= covered) {
			covered = symbol->end > covered ? symbol->end : covered;
			ret->items[kept++] = *symbol;
		}
	}
	ret->count = kept;

	/* A label reaches as far as nothing else is known to start. */
	ARRAY_FOREACH(symbol, ret) {
		if (symbol->is_sized)
			continue;
		const GElf_Shdr *section = &binary_section_at(binary, symbol->start)->header;
		symbol->end = lower(section->sh_addr + section->sh_size,
				    binary_next_function(binary, symbol->start + 1));
		if (symbol + 1 < ret->items + ret->count)
			symbol->end = lower(symbol->end, symbol[1].start);
	}
}

void symtab_mark(const code_symbols *symbols, struct lookup *lookup)
{
	/* Going backwards lets a symbol that lies within another win. */
	for (size_t i = symbols->count; i-- > 0;) {
		const struct code_symbol *symbol = &symbols->items[i];
		uint32_t name = UNKNOWN;
		SPOTS_BETWEEN(spot, lookup, symbol->start, symbol->end) {
			if (spot->name != UNKNOWN)
				continue;
			if (name == UNKNOWN)
				name = lookup_symbol(lookup, symbol->name);
			spot->name = name;
		}
	}
}
