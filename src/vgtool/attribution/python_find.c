/* SPDX-License-Identifier: GPL-2.0-or-later */
/* python_find.c: recognises CPython by the symbols that it exports, which even a stripped one has, and
 * chooses the layout of its version. Only files with Python's name are looked into, so no other program pays.
 */
#include "vgtool/costs/elf.h"
#include "vgtool/tool.h"

enum {
	FINAL_RELEASE = 0xf0, /* in the lowest byte of Py_Version; layouts change until then */

	/* A smaller loop only calls a function for each bytecode, and we would not see their jumps. */
	LEAST_LOOP_BYTES = 8 << 10,
};

/* A version is added by taking offsetof() of these fields with its headers. */
static const struct python_layout layouts[] = {
	/* minor, current, inner, previous, code, owner, name, file, line, ascii, others */
	{ 9, 24, -1, 24, 32, 0, 112, 104, 40, 48, 72 }, { 10, 24, -1, 24, 32, 0, 112, 104, 40, 48, 72 },
	{ 11, 56, 8, 48, 32, 0, 128, 112, 72, 48, 72 }, { 12, 56, 0, 8, 0, 70, 128, 112, 68, 40, 56 },
	{ 13, 72, -1, 8, 0, 70, 128, 112, 68, 40, 56 }, { 14, 72, -1, 8, 0, 74, 128, 112, 68, 40, 56 },
	{ 15, 72, -1, 8, 0, 74, 128, 112, 68, 40, 56 },
};

struct python python;

static const Elf64_Sym *find_export(const struct elf *elf, const HChar *name)
{
	const Elf64_Sym *symbol = elf_find_dynamic(elf, name);

	return symbol && symbol->st_shndx != SHN_UNDEF ? symbol : NULL;
}

/* Versions before 3.11 do not export their number, and are told by the functions that they have added. */
static UInt minor_version(const struct elf *elf)
{
	const Elf64_Sym *version = find_export(elf, "Py_Version");
	if (!version)
		return find_export(elf, "Py_NewRef") ? 10 : find_export(elf, "PyCMethod_New") ? 9 : 0;

	ULong offset = elf_offset_of(elf, version);
	if (!offset || offset > elf->size - sizeof(UInt))
		return 0;
	const UChar *bytes = elf->bytes + offset;
	return bytes[3] == 3 && bytes[0] == FINAL_RELEASE ? bytes[2] : 0;
}

static void inspect(const struct elf *elf, const NSegment *segment)
{
	const Elf64_Sym *loop = find_export(elf, "_PyEval_EvalFrameDefault");
	if (!loop || loop->st_size < LEAST_LOOP_BYTES || loop->st_shndx >= elf->n_sections)
		return;

	const Elf64_Shdr *text = &elf->sections[loop->st_shndx];
	Addr file = segment->start - segment->offset, address = file + elf_offset_of(elf, loop);
	UInt minor = minor_version(elf);
	for (UInt i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].minor == minor && address >= segment->start && address <= segment->end)
			python = (struct python){ .layout = &layouts[i],
						  .start = file + text->sh_offset,
						  .end = file + text->sh_offset + text->sh_size,
						  .loop = address,
						  .loop_end = address + loop->st_size,
						  .device = segment->dev,
						  .inode = segment->ino };
}

static void look_into(const NSegment *segment)
{
	static Addr last_start;
	const HChar *path = VG_(am_get_filename)(segment), *slash = path ? VG_(strrchr)(path, '/') : NULL;
	struct elf elf;

	if (!slash || !(raw_after(slash, "/python") || raw_after(slash, "/libpython")) ||
	    segment->start == last_start)
		return;
	last_start = segment->start;

	Int fd = RAW(openat, VKI_AT_FDCWD, path, VKI_O_RDONLY);
	if (fd < 0)
		return;
	if (status_of(fd).st_ino == segment->ino && elf_open(fd, &elf)) {
		inspect(&elf, segment);
		elf_close(&elf);
	}
	RAW(close, fd);
}

/* The interpreter may have been unloaded, and something else put in its place. */
static Bool is_in_loop(Addr address)
{
	if (!attribution_is_wanted ||
	    (python.layout && (address < python.loop || address >= python.loop_end)))
		return False;

	const NSegment *segment = VG_(am_find_nsegment)(address);
	if (!segment || segment->kind != SkFileC)
		return False;
	if (!python.layout)
		look_into(segment);
	return address >= python.loop && address < python.loop_end && segment->dev == python.device &&
	       segment->ino == python.inode;
}

Bool python_is_entry(Addr address)
{
	return is_in_loop(address) && address == python.loop;
}

Bool python_is_dispatch(Addr address)
{
	return python.layout && is_in_loop(address);
}
