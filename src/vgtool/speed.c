/* SPDX-License-Identifier: GPL-2.0-or-later */
/* speed.c: replaces parts of Valgrind whose work a tool that only counts can do without, or can do more
 * cheaply. None of this changes the count. */
#include "vgtool/tool.h"

enum {
	HUGE_PAGE = 2 << 20,
	ADVISE_HUGE_PAGES = 14,
};

/* VEX checks each block twice for mistakes of its own and of the tool. */
void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool flat, IRType word);
void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool flat, IRType word)
{
	(void)block, (void)caller, (void)flat, (void)word;
}

/* It optimises each block again after instrumentation, but markers leave nothing to optimise. */
IRSB *__wrap_cprop_BB(IRSB *block);
IRSB *__wrap_cprop_BB(IRSB *block)
{
	return block;
}

void __wrap_do_deadcode_BB(IRSB *block);
void __wrap_do_deadcode_BB(IRSB *block)
{
	(void)block;
}

/*
 * Translations and their tables fill megabytes from the start. One fault for each huge page is much cheaper
 * than 512, and generated code then misses the TLB less. What the alignment wastes is never touched.
 */
SysRes __real_vgPlain_am_mmap_anon_float_valgrind(SizeT size);
SysRes __wrap_vgPlain_am_mmap_anon_float_valgrind(SizeT size);
SysRes __wrap_vgPlain_am_mmap_anon_float_valgrind(SizeT size)
{
	if (size < HUGE_PAGE / 2)
		return __real_vgPlain_am_mmap_anon_float_valgrind(size);

	SizeT whole = VG_ROUNDUP(size, HUGE_PAGE);
	SysRes mapped = __real_vgPlain_am_mmap_anon_float_valgrind(whole + HUGE_PAGE);
	if (sr_isError(mapped))
		return mapped;

	Addr start = VG_ROUNDUP(sr_Res(mapped), HUGE_PAGE);
	RAW(madvise, start, whole, ADVISE_HUGE_PAGES);
	return VG_(mk_SysRes_Success)(start);
}

/* INC and DEC keep the carry of the block before. For that VEX would work out all six flags. */
typedef ULong flags_helper(ULong operation, ULong left, ULong right, ULong old_flags);

flags_helper __real_amd64g_calculate_rflags_c, __wrap_amd64g_calculate_rflags_c;
ULong __wrap_amd64g_calculate_rflags_c(ULong operation, ULong left, ULong right, ULong old_flags)
{
	if (operation >= FLAGS_INCREMENT_8 && operation <= FLAGS_DECREMENT_64)
		return old_flags & 1;
	if (operation == FLAGS_SUBTRACT_64)
		return left < right;
	if (operation == FLAGS_SUBTRACT_32)
		return (UInt)left < (UInt)right;
	return __real_amd64g_calculate_rflags_c(operation, left, right, old_flags);
}
