/* SPDX-License-Identifier: GPL-2.0-or-later */
/* main.c: the entry of the Valgrind tool behind the exact counter, which counts instructions and does nothing
 * else. It registers the tool, and hands each system call of interest to the file that deals with it.
 * docs/exact.md is the tool's manual. */
#include "vgtool/fpu.h"
#include "vgtool/tool.h"

static Int exec_error;

static void before_syscall(ThreadId tid, UInt number, UWord *args, UInt n_args)
{
	(void)n_args;
	switch (number) {
	case SYS_write:
		slot_mark_region_edge(args[1], args[2]);
		break;
	case SYS_execve:
		exec_error = exec_at(tid, VKI_AT_FDCWD, args[0], args[1], args[2], 0);
		break;
	case SYS_execveat:
		exec_error = exec_at(tid, (Int)args[0], args[1], args[2], args[3], args[4]);
		break;
	case SYS_clone:
		vfork_begin(tid, args[0], args[1]);
		break;
	default:
		break;
	}
}

static void after_syscall(ThreadId tid, UInt number, UWord *args, UInt n_args, SysRes result)
{
	(void)n_args;
	if (!sr_isError(result))
		files_note_call(number, args);
	switch (number) {
	case SYS_execve:
	case SYS_execveat:
		guest_set(tid, GUEST(RAX), exec_error);
		break;
	case SYS_clone:
		vfork_end();
		break;
	case SYS_rt_sigaction:
		fault_handler_changed((Int)args[0]);
		stop_handler_changed((Int)args[0]);
		if (!sr_isError(result))
			exec_correct_action((Int)args[0], raw_pointer(args[2]));
		break;
	case SYS_mprotect:
		if (!sr_isError(result))
			memory_protection_changed(args[0], args[1]);
		break;
	case SYS_ptrace:
		if (args[0] == VKI_PTRACE_TRACEME && !sr_isError(result))
			exec_expect_tracer(True);
		break;
	case SYS_getdents64:
		if (!sr_isError(result))
			descriptors_hide((Int)args[0], args[1], sr_Res(result));
		break;
	case SYS_getrlimit:
		if (args[0] == VKI_RLIMIT_NOFILE)
			descriptors_limit_call(tid, 0, args[1]);
		break;
	case SYS_setrlimit:
		if (args[0] == VKI_RLIMIT_NOFILE)
			descriptors_limit_call(tid, args[1], 0);
		break;
	case SYS_prlimit64:
		if (args[1] == VKI_RLIMIT_NOFILE && (args[0] == 0 || (Int)args[0] == VG_(getpid)()))
			descriptors_limit_call(tid, args[2], args[3]);
		break;
	default:
		if (sr_isError(result) && sr_Err(result) == VKI_ENOSYS)
			unknown_retry(tid, number, args);
		break;
	}
}

static void in_forked_child(ThreadId tid)
{
	slot_claim_after_fork(tid);
	exec_expect_tracer(False);
}

static void after_options(void)
{
}

static void at_exit(Int status)
{
	(void)status;
	vfork_child_exits();
	slot_release();
	quiet_expect_exit();
}

static void before_options(void)
{
	VG_(details_name)("perfward");
	VG_(details_description)("an instruction counter");
	VG_(details_copyright_author)("Part of perfward, under the GNU GPL, version 2 or later.");
	VG_(details_bug_reports_to)("perfward's maintainers");
	VG_(details_avg_translation_sizeB)(200);

	VG_(basic_tool_funcs)(after_options, instrument, at_exit);
	VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
	VG_(track_post_reg_write)(fpu_register_written);
	VG_(atfork)(NULL, NULL, in_forked_child);

	/* Chasing merges both arms of a branch into one block, where skipped instructions would count. */
	VG_(clo_vex_control).guest_chase = False;
	startup_finish();
	memory_widen_heap();
}

VG_DETERMINE_INTERFACE_VERSION(before_options)
