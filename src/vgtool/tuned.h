/* SPDX-License-Identifier: GPL-2.0-or-later */
/* tuned.h: where a part that is tuned for one CPU can take work from the core. amd64/ has one, and untuned.c
 * stands in where the core works alone. */
#pragma once

#include "vgtool/internals.h"

extern const Bool tuned_is_present;

void tuned_start(void);
void tuned_start_thread(ThreadId tid);

/* If the tuned part takes the block at this address, gives the code that VEX is to translate for it. */
const UChar *tuned_claim(Addr address);

/* What is to run in the place of VEX's block if that has been claimed, and else NULL. */
IRSB *tuned_block(IRSB *in, Addr address, const VexArchInfo *host);

/* The code in this range may have changed or gone. */
void tuned_discard(Addr start, SizeT size);

/* For a signal's handler. If the fault is in the tuned part's code, it calls fault_deliver() later. */
Bool tuned_takes_fault(Int signal, const vki_siginfo_t *info, struct vki_ucontext *context);

/* As cpu_enter_handler() and cpu_leave_handler(), for the state that the tuned part keeps. */
void tuned_enter_handler(ThreadId tid, struct vki_ucontext *context);
void tuned_leave_handler(ThreadId tid, const struct vki_ucontext *context);
