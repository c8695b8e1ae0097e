/* in_file.c: names offsets in a program or library, by asking each of its sources of names in turn. */
#include "symbols/binary.h"
#include "symbols/resolvers.h"
#include "util/cleanup.h"

/* The segments are in the order of their addresses, so the spots are too. */
static void add_spots(const struct binary *binary, const struct symbols_request *request, struct symbol *ret,
		      struct lookup *lookup)
{
	GElf_Phdr segment;
	ARRAY_RESERVE(&lookup->spots, request->count);
	for (int i = 0; elfutils.gelf_getphdr(binary->elf, i, &segment); i++)
		for (size_t k = 0; k < request->count && segment.p_type == PT_LOAD; k++) {
			uint64_t within = request->offsets[k] - segment.p_offset;
			if (within < segment.p_filesz)
				lookup_add_spot(lookup, segment.p_vaddr + within, &ret[k]);
		}
}

int resolve_in_file(const struct symbols_request *request, struct symbol *ret, struct arena *arena,
		    struct diag *diag)
{
	TRY(elfutils_load(diag));
	AUTO(binary_close) struct binary binary = { 0 };
	AUTO(lookup_free) struct lookup lookup = { .arena = arena };
	if (binary_open(&binary, request->path))
		add_spots(&binary, request, ret, &lookup);
	if (lookup.spots.count == 0)
		return 0;

	AUTO_ARRAY code_symbols symbols = { 0 };
	symtab_read(&binary, &symbols);
	go_mark(&binary, &lookup);
	plt_mark(&binary, &symbols, &lookup);
	symtab_mark(&symbols, &lookup);
	variants_mark(&binary, &symbols, &lookup);

	/* Opening debug information can mean decompressing all of it. A program in Go alone needs none. */
	ARRAY_FOREACH(spot, &lookup.spots)
		if (spot->scope == UNKNOWN) {
			debug_info_mark(&binary, &lookup);
			break;
		}
	haskell_mark(&binary, &symbols, &lookup);
	lookup_finish(&lookup);
	return 0;
}
