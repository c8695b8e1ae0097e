/* binary.h: a program or library that is open for naming its code, and the readers of its parts. A reader
 * leaves alone the spots that an earlier one has marked, and passes over whatever is damaged. */
#pragma once

#include "symbols/elfutils.h"
#include "symbols/lookup.h"

struct section {
	const char *name;
	Elf_Scn *handle;
	GElf_Shdr header;
	const uint8_t *bytes; /* all of its sh_size; NULL if the file holds none for it */
};

struct binary {
	Dwfl *session;
	Dwfl_Module *module; /* at the addresses for which it was linked */
	Elf *elf;
	int machine;                     /* as EM_X86_64 */
	ARRAY(struct section) sections;  /* by their indexes in the file */
	const struct section *unwinding; /* .eh_frame_hdr, or NULL */
	bool is_haskell;                 /* it has or needs the runtime of GHC */
};

/* Returns whether there is such a file, in the ELF format. Its separate debug file is found as well. */
bool binary_open(struct binary *binary, const char *path);
void binary_close(struct binary *binary);

/* These give NULL if there is none. */
const struct section *binary_section(const struct binary *binary, const char *name);
const struct section *binary_section_at(const struct binary *binary, uint64_t address);

/* Whether the address is in a section of code. A linker moves what it has discarded to one that is not. */
bool binary_has_code_at(const struct binary *binary, uint64_t address);

/* The size bytes at an address, or NULL if the file does not hold them all. */
const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, uint64_t size);

/* Where the first function starts at or after the address, by the table for unwinding, which stripping leaves
 * in the file. UINT64_MAX if none does. */
uint64_t binary_next_function(const struct binary *binary, uint64_t address);

/* A little-endian number of up to eight bytes, which need not be aligned. */
static inline uint64_t read_number(const uint8_t *bytes, size_t size)
{
	uint64_t number = 0;
	while (size-- > 0)
		number = number << 8 | bytes[size];
	return number;
}

/* A signed one of four bytes, for adding to an address. */
static inline uint64_t read_offset(const uint8_t *bytes)
{
	return (uint64_t)(int32_t)read_number(bytes, sizeof(int32_t));
}

/* The page that an instruction of arm64 at this address loads into a register, or 0 if it is no ADRP. */
static inline uint64_t read_adrp(uint32_t instruction, uint64_t address)
{
	if ((instruction & 0x9f000000) != 0x90000000)
		return 0;
	int64_t pages = (int32_t)((instruction >> 5 << 2 | (instruction >> 29 & 3)) << 11) >> 11;
	return (address & ~UINT64_C(0xfff)) + (uint64_t)(pages * 0x1000);
}

/* An entry of the symbol table that stands for code. */
struct code_symbol {
	uint64_t start, end;
	const char *name;
	int binding;      /* as STB_LOCAL */
	bool is_sized;    /* else it is a label of assembly, and end is a guess */
	bool is_resolver; /* its code chooses the function of that name, from variants for different CPUs */
};
typedef ARRAY(struct code_symbol) code_symbols;

/* Reads one symbol for each address that has any, in rising order, and sets is_haskell. */
void symtab_read(struct binary *binary, code_symbols *ret);

void symtab_mark(const code_symbols *symbols, struct lookup *lookup);
void plt_mark(const struct binary *binary, const code_symbols *symbols, struct lookup *lookup);
void variants_mark(const struct binary *binary, const code_symbols *symbols, struct lookup *lookup);
void go_mark(const struct binary *binary, struct lookup *lookup);
void debug_info_mark(const struct binary *binary, struct lookup *lookup);

/* This one comes last, and replaces the names of the symbols that it can decode. */
void haskell_mark(const struct binary *binary, const code_symbols *symbols, struct lookup *lookup);
