/* SPDX-License-Identifier: GPL-2.0-or-later */
/* internals.h: Valgrind's interface for tools, and the internals that we use beyond it.
 *
 * meson.build checks at configure time that each internal's name exists, and the programs in check/ show
 * after the build that they still do what we expect. A function named __wrap_NAME takes the calls that other
 * object files of Valgrind make to NAME, and reaches the original as __real_NAME. */
#pragma once

#include <pub_tool_basics.h>

#include <pub_tool_vki.h>
#include <pub_tool_xarray.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_clientstate.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>

#include "vgtool/handoff/raw.h"

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

extern Addr VG_(brk_base), VG_(brk_limit);
extern UWord *VG_(client_auxv);
extern Int VG_(cl_exec_fd);
extern Int VG_(fd_hard_limit); /* descriptors from here on are Valgrind's own */
extern Int VG_(fd_soft_limit);
extern Bool VG_(in_generated_code);
extern VexControl vex_control;
extern struct log_sink {
	Int fd; /* more members follow */
} VG_(log_output_sink);

Int VG_(safe_fd)(Int fd);
void VG_(discard_translations)(Addr start, ULong range, const HChar *who);
Bool VG_(extend_stack)(ThreadId tid, Addr address);
void VG_(poll_signals)(ThreadId tid);
Addr VG_(am_get_advisory_client_simple)(Addr start, SizeT length, Bool *ret_found);
Bool VG_(am_create_reservation)(Addr start, SizeT length, ShrinkMode mode, SSizeT extra);
SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT length, UInt prot);
SysRes __real_vgPlain_am_mmap_anon_float_valgrind(SizeT size);
SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT length, UInt prot, Int fd, Off64T offset);
SysRes VG_(do_sys_sigaction)(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old);
SysRes VG_(do_sys_sigprocmask)(ThreadId tid, Int how, vki_sigset_t *set, vki_sigset_t *old);
SysRes VG_(mk_SysRes_Success)(UWord result);

static inline Bool client_can_read(Addr address, SizeT size)
{
	return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ);
}

static inline Bool client_can_write(Addr address, SizeT size)
{
	return VG_(am_is_valid_for_client)(address, size, VKI_PROT_WRITE);
}

static inline Bool client_has_string(Addr address)
{
	for (Addr start = address;; address++) {
		if ((address == start || VG_IS_PAGE_ALIGNED(address)) && !client_can_read(address, 1))
			return False;
		if (!*(const HChar *)raw_pointer(address))
			return True;
	}
}

/* All is zero if the descriptor is not open. */
static inline struct vki_stat status_of(UWord fd)
{
	struct vki_stat status = { 0 };

	RAW(fstat, fd, &status);
	return status;
}

static inline UWord guest_get(ThreadId tid, Int offset)
{
	UWord value;

	VG_(get_shadow_regs_area)(tid, (UChar *)&value, 0, offset, sizeof(value));
	return value;
}

static inline void guest_set(ThreadId tid, Int offset, UWord value)
{
	VG_(set_shadow_regs_area)(tid, 0, offset, sizeof(value), (const UChar *)&value);
}
