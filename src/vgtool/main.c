/* SPDX-License-Identifier: GPL-2.0-or-later */
/* main.c: the entry of the Valgrind tool behind the exact counter, which counts instructions and, if asked, a
 * few other costs. docs/exact.md is the tool's manual. */
#include "vgtool/tool.h"

static void in_new_thread(ThreadId tid)
{
	memory_start_thread(tid);
	seccomp_start_thread(tid);
	steady_start_thread(tid);
	costs_start_thread(tid);
	attribution_start_thread(tid);
	tuned_start_thread(tid);
}

static void before_running(ThreadId tid, ULong blocks_so_far)
{
	(void)blocks_so_far;
	attribution_resume(tid);
	signals_complete_frame(tid);
	cpu_resume(tid);
	heap_resume(tid);
}

static void in_forked_child(ThreadId tid)
{
	slot_claim_after_fork(tid);
	steady_after_fork(tid);
	attribution_after_fork();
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
	VG_(track_pre_thread_first_insn)(in_new_thread);
	VG_(track_pre_deliver_signal)(signals_before_delivery);
	VG_(track_start_client_code)(before_running);
	VG_(atfork)(NULL, NULL, in_forked_child);

	/* Chasing merges both arms of a branch into one block, where skipped instructions would count. */
	VG_(clo_vex_control).guest_chase = False;

	/* The next level unrolls loops, which costs more than it saves, and would make a REP look like
	 * several. */
	VG_(clo_vex_control).iropt_level = 1;
	startup_finish();
	memory_widen_heap();
	syscalls_start();
	code_start();
	cpu_start();
	steady_start();
	costs_start();
	attribution_start();
	tuned_start();
}

VG_DETERMINE_INTERFACE_VERSION(before_options)
