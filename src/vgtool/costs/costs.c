/* SPDX-License-Identifier: GPL-2.0-or-later */
/* costs.c: switches the counting of costs on if the ledger asks for it, and notes how far they have got at
 * the edge of a region. */
#include "vgtool/tool.h"

_Static_assert(LEDGER_LANES * sizeof(uint64_t) + sizeof(struct slot_costs) <= LEDGER_PAGE - STEADY_SLOT_BYTES,
	       "the costs must fit in a slot");

struct ledger_costs *costs_ledger;

void costs_start(void)
{
	struct ledger *ledger = slot_handoff.ledger;

	if (ledger->version != LEDGER_VERSION || !ledger->costs.is_wanted)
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

void costs_mark_region_edge(Int fd, Bool on, struct ledger_mark *mark)
{
	struct vki_stat status = { 0 };

	if (!costs_ledger)
		return;
	mark->costs = *SLOT_COSTS;
	mark->syscalls = costs_ledger->syscalls;

	/* perfward ignores the mark of a program that merely prints the word, but this takes effect at once.
	 */
	if (RAW(fstat, fd, &status) == 0 && status.st_ino == costs_ledger->control_inode &&
	    status.st_dev == costs_ledger->control_device)
		costs_switch(costs_ledger, on);
}
