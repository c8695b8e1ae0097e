/* SPDX-License-Identifier: GPL-2.0-or-later */
/* signals.c: completes the frame in which a handler finds what its signal has interrupted, and takes back
 * what the handler has changed there. Valgrind tells of a frame only before it builds it, so the rest is
 * done when the thread next runs or gets another signal. */
#include "vgtool/tool.h"

static Bool has_new_frame[MAX_THREADS];
static Addr returned_stack;

void signals_complete_frame(ThreadId tid)
{
	if (!has_new_frame[tid])
		return;
	has_new_frame[tid] = False;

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
	(void)signal, (void)on_other_stack;
	signals_complete_frame(tid);
	has_new_frame[tid] = True;
}

void signals_before_return(ThreadId tid)
{
	returned_stack = VG_(get_SP)(tid);
}

void signals_after_return(ThreadId tid)
{
	cpu_leave_handler(tid, returned_stack);
}
