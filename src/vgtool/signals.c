/* SPDX-License-Identifier: GPL-2.0-or-later */
/* signals.c: lets signals arrive in time, completes the frame in which a handler finds what was interrupted,
 * and takes back what the handler has changed there. */
#include "vgtool/tool.h"

enum {
	FRAME_BYTES_AT_MOST = 16 << 10
};

static Bool has_new_frame[MAX_THREADS];
static Addr interrupted[MAX_THREADS]; /* the instruction before which the new frame's signal came */
static Addr returned_stack;

/* The stack pointer of the call that has let a signal go first. It does so once, or a quick timer would keep
 * it waiting for ever. */
static Addr waiting_calls[MAX_THREADS];

static Bool has_deliverable_signal(ThreadId tid)
{
	vki_sigset_t pending = { 0 }, blocked;

	RAW(rt_sigpending, &pending, sizeof(pending));
	if (!pending.sig[0])
		return False;
	VG_(do_sys_sigprocmask)(tid, VKI_SIG_SETMASK, NULL, &blocked);
	return (pending.sig[0] & ~blocked.sig[0] & ~(1UL << (LAST_SIGNAL - 1))) != 0;
}

/* Valgrind looks for signals only between timeslices and in calls that can block. Any other call might then
 * overtake a signal, and remove its handler, for instance. So the timeslice ends early. */
UWord signals_come_first(void)
{
	ThreadId tid = VG_(get_running_tid)();

	if (waiting_calls[tid] == VG_(get_SP)(tid)) {
		waiting_calls[tid] = 0;
		return False;
	}
	if (!has_deliverable_signal(tid))
		return False;

	waiting_calls[tid] = VG_(get_SP)(tid);
	guest_end_timeslice(tid);
	slot_page[0]--; /* The block has counted the call already, and will do so again. */
	attribution_take_back(1);
	return True;
}

/* Valgrind tells of a frame only before it builds it, so this waits until the thread runs or gets another. */
void signals_complete_frame(ThreadId tid)
{
	if (!has_new_frame[tid])
		return;
	has_new_frame[tid] = False;
	attribution_enter_handler(tid, interrupted[tid]);

	vki_siginfo_t *info = raw_pointer(guest_get(tid, GUEST_SIGNAL_INFO));
	if (!client_can_write((Addr)info, sizeof(*info)))
		return;

	/* Valgrind takes the room that it has reserved, such as the first page, for memory without rights. */
	if (info->si_signo == VKI_SIGSEGV && info->si_code == VKI_SEGV_ACCERR &&
	    !VG_(am_is_valid_for_client)((Addr)info->_sifields._sigfault._addr, 1, VKI_PROT_NONE))
		info->si_code = VKI_SEGV_MAPERR;
	cpu_enter_handler(tid, info);
}

void signals_before_delivery(ThreadId tid, Int signal, Bool on_other_stack)
{
	(void)signal;
	calls_interrupt(tid);
	if (!on_other_stack)
		memory_grow_stack(tid, VG_(get_SP)(tid) - FRAME_BYTES_AT_MOST);
	signals_complete_frame(tid);
	has_new_frame[tid] = True;
	interrupted[tid] = VG_(get_IP)(tid);
}

void signals_before_return(ThreadId tid)
{
	returned_stack = VG_(get_SP)(tid);
}

void signals_after_return(ThreadId tid)
{
	cpu_leave_handler(tid, returned_stack);
}
