/* SPDX-License-Identifier: GPL-2.0-or-later */
/* slot.c: gives each process its own slot of the ledger, the memory that it shares with perfward. The slot is
 * mapped at a fixed address, so a forked child can switch to a new one and keep its translations. */
#include "vgtool/tool.h"

struct handoff slot_handoff = { .tool = "/proc/self/exe" };
volatile uint64_t slot_page[LEDGER_PAGE / sizeof(uint64_t)] __attribute__((aligned(LEDGER_PAGE)));

/* For a process that found no slot. Its instructions go to private memory, and the ledger says so. */
static Bool has_no_slot;

static void map_page(UWord flags, Int fd, ULong offset)
{
	long r = RAW(mmap, slot_page, LEDGER_PAGE, VKI_PROT_READ | VKI_PROT_WRITE, flags | VKI_MAP_FIXED, fd,
		     offset);
	tl_assert(r >= 0);
}

static void map_slot(UInt slot)
{
	slot_handoff.slot = slot;
	map_page(VKI_MAP_SHARED, slot_handoff.ledger_fd, ledger_slot_offset(slot));
}

struct ledger *slot_ledger(void)
{
	struct ledger *ledger = slot_handoff.ledger;

	return ledger && ledger->version == LEDGER_VERSION ? ledger : NULL;
}

Addr slot_next_lane(void)
{
	static UInt lane;

	return (Addr)&slot_page[lane++ % LEDGER_LANES];
}

void slot_attach(Int ledger_fd, UInt slot)
{
	SysRes header = VG_(am_shared_mmap_file_float_valgrind)(ledger_slot_offset(0),
								VKI_PROT_READ | VKI_PROT_WRITE, ledger_fd, 0);
	tl_assert(!sr_isError(header));

	slot_handoff.ledger = raw_pointer(sr_Res(header));
	slot_handoff.ledger_fd = ledger_fd;
	if (!slot_ledger()) {
		/* The layout may differ, so we count nowhere. perfward takes zero for unmeasured. */
		has_no_slot = True;
		return;
	}
	slot_handoff.ledger->is_core_alone = !tuned_is_present;
	map_slot(slot);
}

static void raise_to(uint32_t *shared, uint32_t value)
{
	uint32_t seen = __atomic_load_n(shared, __ATOMIC_SEQ_CST);

	while (seen < value &&
	       !__atomic_compare_exchange_n(shared, &seen, value, False, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		continue;
}

void slot_claim_after_fork(ThreadId tid)
{
	struct ledger *ledger = slot_handoff.ledger;

	(void)tid;
	if (has_no_slot)
		return;
	for (UInt slot = 1; slot < ledger->slots; slot++) {
		if (ledger->owned[slot] || __atomic_exchange_n(&ledger->owned[slot], 1, __ATOMIC_SEQ_CST))
			continue;
		raise_to(&ledger->slots_used, slot + 1);
		map_slot(slot);
		return;
	}
	has_no_slot = True;
	map_page(VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS, -1, 0);
	slot_record_gap(GAP_CROWDED, "");
}

void slot_release(void)
{
	if (!has_no_slot)
		__atomic_store_n(&slot_handoff.ledger->owned[slot_handoff.slot], 0, __ATOMIC_SEQ_CST);
}

void slot_record_gap(enum count_gap gap, const HChar *detail)
{
	if (slot_handoff.ledger)
		handoff_record_gap(slot_handoff.ledger, gap, startup_path, detail);
}

void slot_record_caveat(enum count_caveat caveat)
{
	if (slot_ledger())
		slot_ledger()->caveats[caveat] = True;
}
