/* SPDX-License-Identifier: GPL-2.0-or-later */
/* core.h: Valgrind's interface for tools, and the internals that we use beyond it.
 *
 * meson.build checks at configure time that each internal's name exists, but not its type or meaning. A
 * function named __wrap_NAME takes the calls that other object files of Valgrind make to NAME, and reaches
 * the original as __real_NAME. */
#pragma once

#include <pub_tool_basics.h>

#include <pub_tool_vki.h>
#include <pub_tool_xarray.h>

#include <libvex_guest_amd64.h>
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
#define GUEST(name) ((Int) __builtin_offsetof(VexGuestAMD64State, guest_##name))

/* The values of CC_OP, which says what kind of instruction last set the flags. VEX does not publish them. */
enum {
	FLAGS_COPY = 0,
	FLAGS_ADD_8 = 1,
	FLAGS_SUBTRACT_32 = 7,
	FLAGS_SUBTRACT_64 = 8,
	FLAGS_LOGIC_8 = 17,
	FLAGS_LOGIC_64 = 20,
	FLAGS_INCREMENT_8 = 21,
	FLAGS_DECREMENT_64 = 28,
};

/* A word of the guest state that x86-64 Linux never reads. A store to it keeps a computation alive. */
#define GUEST_SCRATCH GUEST(NRADDR)

extern Addr VG_(brk_base), VG_(brk_limit);
extern UWord *VG_(client_auxv);
extern struct vki_rlimit VG_(client_rlimit_data);
extern struct vki_rlimit VG_(client_rlimit_stack);
extern Int VG_(cl_exec_fd);
extern Int VG_(fd_hard_limit); /* descriptors from here on are Valgrind's own */
extern Int VG_(fd_soft_limit);
extern Bool VG_(in_generated_code);
extern UChar VG_(tt_fast)[];
extern VexControl vex_control;
extern struct log_sink {
	Int fd; /* more members follow */
} VG_(log_output_sink);

void VG_(disp_cp_xindir)(void);
Int VG_(safe_fd)(Int fd);
void VG_(discard_translations)(Addr start, ULong range, const HChar *who);
Addr VG_(am_get_advisory_client_simple)(Addr start, SizeT length, Bool *ret_found);
Bool VG_(am_create_reservation)(Addr start, SizeT length, ShrinkMode mode, SSizeT extra);
SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT length, UInt prot);
SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT length, UInt prot, Int fd, Off64T offset);
SysRes VG_(do_sys_sigaction)(Int signal, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old);
SysRes VG_(do_sys_sigprocmask)(ThreadId tid, Int how, vki_sigset_t *set, vki_sigset_t *old);
SysRes VG_(mk_SysRes_Error)(UWord error);
SysRes VG_(mk_SysRes_Success)(UWord result);

static inline Bool client_can_read(Addr address, SizeT size)
{
	return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ);
}

static inline void guest_set(ThreadId tid, Int offset, UWord value)
{
	VG_(set_shadow_regs_area)(tid, 0, offset, sizeof(value), (const UChar *)&value);
}
