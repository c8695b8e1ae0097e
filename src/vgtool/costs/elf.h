/* SPDX-License-Identifier: GPL-2.0-or-later */
/* elf.h: reads the sections and symbols of a program or library. The file may hold anything, so every place
 * that it names is checked. */
#pragma once

#include <elf.h>

#include "vgtool/internals.h"

struct elf {
	const UChar *bytes;
	SizeT size;
	const Elf64_Phdr *segments;
	const Elf64_Shdr *sections;
	UInt n_segments, n_sections;
};

/* Maps the file, out of the program's way. Returns False, with nothing to close, if it is not ELF. */
Bool elf_open(Int fd, struct elf *ret);
void elf_close(struct elf *elf);

/* Whether a section has this name and, unless text is NULL, holds a string that starts with text. */
Bool elf_has_section(const struct elf *elf, const HChar *name, const HChar *text);

/* Calls visit for each function in .symtab and .dynsym, including those that the file only imports. At least
 * four bytes of each name can be read. */
typedef void elf_visitor(void *context, const HChar *name, const Elf64_Sym *symbol);
void elf_each_function(const struct elf *elf, elf_visitor *visit, void *context);

/* The symbol of that name that the file exports or imports, or NULL. */
const Elf64_Sym *elf_find_dynamic(const struct elf *elf, const HChar *name);

/* Where the function's code is in the file, or 0 if it is not there. */
ULong elf_offset_of(const struct elf *elf, const Elf64_Sym *symbol);
