/* SPDX-License-Identifier: GPL-2.0-or-later */
/* calls.c: counts the program's system calls. A call counts as it begins, since some never end. Those that
 * the program makes only because it runs under Valgrind are left out, and so is the second beginning of a
 * call that a signal has interrupted. */
#include "vgtool/tool.h"

enum {
	/* A bit for each clock that the vDSO reads: REALTIME, MONOTONIC, MONOTONIC_RAW, the two COARSE ones,
	 * BOOTTIME and TAI. */
	VDSO_CLOCKS = 1 << 0 | 1 << 1 | 1 << 4 | 1 << 5 | 1 << 6 | 1 << 7 | 1 << 11,
};

/* A call that has been counted and has not ended. Its stack pointer is 0 if there is none. */
struct call {
	Addr stack;
	UInt number;
};

static struct {
	struct call current;
	struct call interrupted; /* It begins again if the handler returns. */
} threads[MAX_THREADS];

static Bool is_served_by_vdso(UInt number, const UWord *args)
{
	switch (number) {
	case SYS_clock_gettime:
	case SYS_clock_getres:
		return (UInt)args[0] < 32 && VDSO_CLOCKS >> (UInt)args[0] & 1;
	case SYS_gettimeofday:
#ifdef VGA_amd64
	case SYS_time:
	case SYS_getcpu:
#endif
		return True;
	default:
		return False;
	}
}

static void add(UInt number, Long amount)
{
	UInt index = number < COSTS_SYSCALLS ? number : COSTS_SYSCALLS - 1;

	__atomic_fetch_add(&costs_ledger->syscalls.of[index], amount, __ATOMIC_RELAXED);
	if (attribution_is_wanted)
		tree_charge(NODE_SYSCALLS, tree_last_block(), amount);
}

void calls_start_thread(ThreadId tid)
{
	threads[tid].current.stack = threads[tid].interrupted.stack = 0;
}

void calls_begin(ThreadId tid, UInt number, const UWord *args)
{
	if (!costs_ledger || is_served_by_vdso(number, args))
		return;

	struct call call = { VG_(get_SP)(tid), number }, *current = &threads[tid].current;
	if (current->stack != call.stack || current->number != call.number)
		add(number, 1);
	*current = call;
}

void calls_end(ThreadId tid, UInt number, UWord error)
{
	if (!costs_ledger)
		return;
	threads[tid].current.stack = 0;

	/* Valgrind refuses this one, and the C library then does the same with clone(). */
	if (number == SYSCALL_CLONE3 && error == VKI_ENOSYS)
		add(number, -1);
	if (number == SYS_rt_sigreturn && threads[tid].interrupted.stack == VG_(get_SP)(tid)) {
		threads[tid].current = threads[tid].interrupted;
		threads[tid].interrupted.stack = 0;
	}
}

void calls_interrupt(ThreadId tid)
{
	if (!costs_ledger)
		return;

	/* If the thread is back at the depth of an interrupted call, that call's handler has jumped away. */
	if (threads[tid].current.stack || threads[tid].interrupted.stack == VG_(get_SP)(tid))
		threads[tid].interrupted = threads[tid].current;
	threads[tid].current.stack = 0;
}
