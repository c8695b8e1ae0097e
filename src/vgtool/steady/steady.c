/* SPDX-License-Identifier: GPL-2.0-or-later */
/* steady.c: records which causes of noise the command meets. */
#include "vgtool/tool.h"

enum {
	MALLOC_KEY_BYTES = 8, /* which glibc draws in every program, and which decide nothing */
};

UInt steady_parts;

static void note_cause(enum steady_part cause)
{
	struct ledger *ledger = slot_handoff.ledger;

	if (ledger && ledger->version == LEDGER_VERSION && !(ledger->steady.causes & cause))
		__atomic_fetch_or(&ledger->steady.causes, cause, __ATOMIC_SEQ_CST);
}

void steady_start(void)
{
}

void steady_start_thread(ThreadId tid)
{
	if (tid > 1)
		note_cause(STEADY_THREADS);
}

void steady_after_fork(ThreadId tid)
{
	(void)tid;
}

void steady_before_call(ThreadId tid, UInt number, const UWord *args)
{
	(void)tid;
	if (number == SYS_getrandom && args[1] != MALLOC_KEY_BYTES)
		note_cause(STEADY_RANDOM);
	if (number == SYS_clock_gettime || number == SYS_gettimeofday)
		note_cause(STEADY_CLOCK);
#ifdef SYS_time
	if (number == SYS_time)
		note_cause(STEADY_CLOCK);
#endif
}

void steady_enter_call(ThreadId tid, UInt number, const UWord *args)
{
	(void)tid, (void)number, (void)args;
}

void steady_after_call(ThreadId tid, UInt number, const UWord *args, SysRes result)
{
	(void)tid, (void)number, (void)args, (void)result;
}
