/* SPDX-License-Identifier: GPL-2.0-or-later */
/* elf.c: finds the tables of an ELF file through its section headers. Valgrind's own reader would take in the
 * debug information too, which costs more than most tests do. */
#include "vgtool/costs/elf.h"

/* NULL unless all of the range is in the file. */
static const void *range_of(const struct elf *elf, ULong offset, ULong size)
{
	return offset <= elf->size && size <= elf->size - offset ? elf->bytes + offset : NULL;
}

Bool elf_open(Int fd, struct elf *ret)
{
	struct vki_stat status = status_of(fd);

	if (!VKI_S_ISREG(status.st_mode) || (SizeT)status.st_size < sizeof(Elf64_Ehdr))
		return False;

	long memory = RAW(mmap, NULL, status.st_size, VKI_PROT_READ, VKI_MAP_PRIVATE, fd);
	if (memory < 0)
		return False;

	const Elf64_Ehdr *header = raw_pointer(memory);
	*ret = (struct elf){ raw_pointer(memory), status.st_size };
	if (!raw_after((const HChar *)header->e_ident, ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64) {
		elf_close(ret);
		return False;
	}
	ret->segments = range_of(ret, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
	ret->sections = range_of(ret, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
	ret->n_segments = ret->segments ? header->e_phnum : 0;
	ret->n_sections = ret->sections ? header->e_shnum : 0;
	return True;
}

void elf_close(struct elf *elf)
{
	RAW(munmap, elf->bytes, elf->size);
}

/* Gives the contents of a section that ends with a NUL, and its size. That is 0 for any other section. */
static const HChar *strings_of(const struct elf *elf, UInt index, SizeT *ret_size)
{
	const Elf64_Shdr *section = index < elf->n_sections ? &elf->sections[index] : NULL;
	const HChar *strings = section ? range_of(elf, section->sh_offset, section->sh_size) : NULL;

	*ret_size = strings && section->sh_size && !strings[section->sh_size - 1] ? section->sh_size : 0;
	return strings;
}

static Bool has_string(const struct elf *elf, UInt index, const HChar *start)
{
	SizeT size;
	const HChar *strings = strings_of(elf, index, &size);

	for (SizeT at = 0; at < size; at += VG_(strlen)(strings + at) + 1)
		if (raw_after(strings + at, start))
			return True;
	return False;
}

Bool elf_has_section(const struct elf *elf, const HChar *name, const HChar *text)
{
	SizeT size;
	const HChar *names = strings_of(elf, ((const Elf64_Ehdr *)elf->bytes)->e_shstrndx, &size);

	for (UInt i = 0; i < elf->n_sections; i++)
		if (elf->sections[i].sh_name < size &&
		    VG_(strcmp)(names + elf->sections[i].sh_name, name) == 0)
			return !text || has_string(elf, i, text);
	return False;
}

static Bool is_function(const Elf64_Sym *symbol)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC || ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

void elf_each_function(const struct elf *elf, elf_visitor *visit, void *context)
{
	for (const Elf64_Shdr *table = elf->sections; table < elf->sections + elf->n_sections; table++) {
		const Elf64_Sym *symbols = range_of(elf, table->sh_offset, table->sh_size);
		if (!symbols || (table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM))
			continue;

		SizeT size;
		const HChar *names = strings_of(elf, table->sh_link, &size);
		for (SizeT i = 0; i < table->sh_size / sizeof(*symbols); i++)
			if (is_function(&symbols[i]) && symbols[i].st_name + sizeof(UInt) <= size)
				visit(context, names + symbols[i].st_name, &symbols[i]);
	}
}

const Elf64_Sym *elf_find_dynamic(const struct elf *elf, const HChar *name)
{
	for (const Elf64_Shdr *table = elf->sections; table < elf->sections + elf->n_sections; table++) {
		const Elf64_Sym *symbols = range_of(elf, table->sh_offset, table->sh_size);
		if (!symbols || table->sh_type != SHT_DYNSYM)
			continue;

		SizeT size;
		const HChar *names = strings_of(elf, table->sh_link, &size);
		for (SizeT i = 0; i < table->sh_size / sizeof(*symbols); i++)
			if (symbols[i].st_name < size && VG_(strcmp)(names + symbols[i].st_name, name) == 0)
				return &symbols[i];
	}
	return NULL;
}

ULong elf_offset_of(const struct elf *elf, const Elf64_Sym *symbol)
{
	for (UInt i = 0; i < elf->n_segments && symbol->st_shndx != SHN_UNDEF; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];
		if (segment->p_type == PT_LOAD && symbol->st_value - segment->p_vaddr < segment->p_filesz)
			return segment->p_offset + symbol->st_value - segment->p_vaddr;
	}
	return 0;
}
