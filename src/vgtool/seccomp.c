/* SPDX-License-Identifier: GPL-2.0-or-later */
/* seccomp.c: lets a program restrict its own system calls. The kernel would hold Valgrind to the same rules,
 * so the strict mode is enforced here. A filter goes to the kernel, and the ledger says so. */
#include "vgtool/tool.h"

enum {
	PRCTL_SET_SECCOMP = 22,
	PRCTL_STRICT = 1,
	PRCTL_FILTER = 2,
	SECCOMP_STRICT = 0,
};

static Bool is_strict[MAX_THREADS];

void seccomp_start_thread(ThreadId tid)
{
	is_strict[tid] = False;
}

void seccomp_before_call(ThreadId tid, UInt number, const UWord *args)
{
	Bool by_prctl = number == SYS_prctl && args[0] == PRCTL_SET_SECCOMP;

	if (is_strict[tid] && number != SYS_read && number != SYS_write && number != SYS_exit &&
	    number != SYS_rt_sigreturn)
		RAW(kill, VG_(getpid)(), VKI_SIGKILL);

	if ((by_prctl && args[1] == PRCTL_STRICT) ||
	    (number == SYS_seccomp && args[0] == SECCOMP_STRICT && !args[1] && !args[2])) {
		is_strict[tid] = True;
		syscalls_answer(0);
	} else if (by_prctl && args[1] == PRCTL_FILTER && args[2]) {
		slot_record_caveat(CAVEAT_FILTER);
	}
}
