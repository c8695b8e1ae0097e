/* SPDX-License-Identifier: GPL-2.0-or-later */
/* memory.c: corrects two assumptions of Valgrind's that real programs break: that sbrk() needs only a few
 * megabytes, and that code which was mapped from a file never changes. */
#include "vgtool/tool.h"

enum {
	HEAP_BYTES = 1 << 30
};

/* Valgrind lets sbrk() give 8 MB. The room that is reserved here costs nothing until it is used. */
void memory_widen_heap(void)
{
	Bool found;
	Addr start = VG_(am_get_advisory_client_simple)(0, HEAP_BYTES, &found);

	if (!found || VG_(client_rlimit_data).rlim_cur < HEAP_BYTES ||
	    !VG_(am_create_reservation)(start + VKI_PAGE_SIZE, HEAP_BYTES - VKI_PAGE_SIZE, SmLower,
					VKI_PAGE_SIZE))
		return;
	if (!sr_isError(VG_(am_mmap_anon_fixed_client)(start, VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE)))
		VG_(brk_base) = VG_(brk_limit) = start;
}

/* Valgrind trusts code from a file never to change. But a JIT compiler that keeps writing apart from running
 * maps one file in memory twice. */
static Bool is_rewritable(const NSegment *file)
{
	const HChar *name = VG_(am_get_filename)(file);

	return file->hasW || !name || raw_after(name, "/dev/shm/") || VG_(strstr)(name, " (deleted)");
}

Bool memory_may_be_rewritten(Addr code)
{
	const NSegment *segment = VG_(am_find_nsegment)(code);

	return segment && segment->kind == SkFileC && is_rewritable(segment);
}

Bool memory_is_fixed(Addr code)
{
	const NSegment *segment = VG_(am_find_nsegment)(code);

	return segment && segment->kind == SkFileC && !is_rewritable(segment);
}

/* A library that patches functions, as mocks do, first makes their code writable. */
void memory_protection_changed(Addr start, SizeT size)
{
	const NSegment *segment = VG_(am_find_nsegment)(start);

	if (segment && segment->kind == SkFileC && segment->hasW && segment->hasX)
		VG_(discard_translations)(start, VG_PGROUNDUP(size), "perfward");
}
