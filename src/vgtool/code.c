/* SPDX-License-Identifier: GPL-2.0-or-later */
/* code.c: knows which code can change, and discards what was made of it when it has. Valgrind trusts code
 * from a file never to change, but JIT compilers map one file twice, and mocks patch functions. */
#include "vgtool/tool.h"

enum {
	SHARED_FILE_BITS = 12
};

/* The files that may change under their mappings, by a hash. A collision only makes their code slower. */
static Bool shared_files[1 << SHARED_FILE_BITS];

/* Whether the program has opened /proc/PID/mem, through which it can write to any code. */
static Bool can_write_anywhere;

static Bool *shared_mark(const NSegment *file)
{
	return &shared_files[(file->ino + (file->dev << 32)) * 0x9e3779b97f4a7c15ULL >>
			     (64 - SHARED_FILE_BITS)];
}

Bool code_is_shared(const NSegment *segment)
{
	return segment->kind == SkShmC || (segment->kind == SkFileC && *shared_mark(segment));
}

Bool code_is_fixed(Addr code)
{
	const NSegment *segment = VG_(am_find_nsegment)(code);

	return segment && segment->kind == SkFileC && !segment->hasW && !*shared_mark(segment) &&
	       !can_write_anywhere;
}

void code_discard(Addr start, SizeT size)
{
	VG_(discard_translations)(start, size, "perfward");
	tuned_discard(start, size);
}

void code_note_mapping(Addr mapping, UWord flags, Int fd)
{
	const NSegment *file = VG_(am_find_nsegment)(mapping);

	if (!file || file->kind != SkFileC || *shared_mark(file))
		return;

	/* Even a private mapping shows what is written to the file, in pages that it has not changed itself.
	 */
	if (!(flags & VKI_MAP_SHARED) && (RAW(fcntl, fd, VKI_F_GETFL) & VKI_O_ACCMODE) == VKI_O_RDONLY)
		return;
	*shared_mark(file) = True;
	for (const Addr *each = memory_segments(SkFileC); *each != MEMORY_ALL; each++) {
		const NSegment *other = VG_(am_find_nsegment)(*each);
		if (other->hasX && shared_mark(other) == shared_mark(file))
			code_discard(other->start, other->end + 1 - other->start);
	}
}

/* Pages of a file that the program has patched become the file's again. */
void code_note_dropped(Addr start, SizeT size)
{
	if (code_is_fixed(start) && VG_(am_find_nsegment)(start)->hasX)
		code_discard(start, size);
}

void code_note_opened(Int fd, UWord flags)
{
	HChar path[VKI_PATH_MAX];
	long length =
		can_write_anywhere || (flags & VKI_O_ACCMODE) == VKI_O_RDONLY ? 0 : files_path_of(fd, path);

	if (length > 0 && raw_after(path, "/proc/") && raw_after(path + length - 4, "/mem")) {
		can_write_anywhere = True;
		code_discard(0, MEMORY_ALL);
	}
}

/* A library that patches functions first makes their code writable. Valgrind itself discards code only when
 * it may no longer run. */
static void protection_changed(Addr start, SizeT size, Bool readable, Bool writable, Bool executable)
{
	(void)readable;
	attribution_note_range(start, size);
	if (!executable)
		tuned_discard(start, size);
	else if (writable)
		code_discard(start, size);
}

static void unmapped(Addr start, SizeT size)
{
	tuned_discard(start, size);
	hooks_forget(start, size);
	attribution_note_range(start, size);
}

static void mapped(Addr start, SizeT size, Bool readable, Bool writable, Bool executable, ULong debug_info)
{
	(void)readable, (void)writable, (void)executable, (void)debug_info;
	unmapped(start, size);
}

static void moved(Addr from, Addr to, SizeT size)
{
	(void)from;
	unmapped(to, size);
}

void code_start(void)
{
	VG_(track_new_mem_mmap)(mapped);
	VG_(track_change_mem_mprotect)(protection_changed);
	VG_(track_copy_mem_remap)(moved);
	VG_(track_die_mem_munmap)(unmapped);
}
