/* SPDX-License-Identifier: GPL-2.0-or-later */
/* untuned.c: takes the place of a tuned part, and leaves all work to the core. */
#include "vgtool/tuned.h"

const Bool tuned_is_present = False;

void tuned_start(void)
{
}

void tuned_start_thread(ThreadId tid)
{
	(void)tid;
}

const UChar *tuned_claim(Addr address)
{
	(void)address;
	return NULL;
}

IRSB *tuned_block(IRSB *in, Addr address, const VexArchInfo *host)
{
	(void)in, (void)address, (void)host;
	return NULL;
}

void tuned_discard(Addr start, SizeT size)
{
	(void)start, (void)size;
}

Bool tuned_takes_fault(Int signal, const vki_siginfo_t *info, struct vki_ucontext *context)
{
	(void)signal, (void)info, (void)context;
	return False;
}

void tuned_enter_handler(ThreadId tid, struct vki_ucontext *context)
{
	(void)tid, (void)context;
}

void tuned_leave_handler(ThreadId tid, const struct vki_ucontext *context)
{
	(void)tid, (void)context;
}
