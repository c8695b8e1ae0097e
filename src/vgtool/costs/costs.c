/* SPDX-License-Identifier: GPL-2.0-or-later */
/* costs.c: switches the counting of costs on if the ledger asks for it, and notes how far they have got at
 * the edge of a region. */
#include "vgtool/tool.h"

_Static_assert(LEDGER_LANES * sizeof(uint64_t) + sizeof(struct slot_costs) <= LEDGER_PAGE - STEADY_SLOT_BYTES,
	       "the costs must fit in a slot");

struct ledger_costs *costs_ledger;

void costs_start(void)
{
	struct ledger *ledger = slot_ledger();

	if (!ledger || !ledger->costs.is_wanted)
		return;
	costs_ledger = &ledger->costs;
	hooks_start();
}

void costs_start_thread(ThreadId tid)
{
	if (!costs_ledger)
		return;
	calls_start_thread(tid);
	heap_start_thread(tid);
}

void costs_mark_region_edge(struct ledger_mark *mark)
{
	if (!costs_ledger)
		return;
	mark->costs = *SLOT_COSTS;
	mark->syscalls = costs_ledger->syscalls;
}
