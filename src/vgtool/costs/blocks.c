/* SPDX-License-Identifier: GPL-2.0-or-later */
/* blocks.c: a hash table from the address of each block of the heap to its size. An entry lies at its home or
 * in the next free place, and the table doubles before it is half full. */
#include "vgtool/tool.h"

enum {
	FIRST_BITS = 10,

	/* Blocks that are neighbours tend to be used together, so those within so many bytes get homes that
	 * are neighbours too. Larger groups would run into each other, and make searches long. */
	GROUP_SHIFT = 8,
	PLACE_SHIFT = 5,
};

struct entry {
	Addr address; /* 0 if the place is free */
	SizeT size;
};

static struct entry first_entries[1 << FIRST_BITS], *entries = first_entries;
static UWord mask = (1 << FIRST_BITS) - 1, n_entries;
static UInt bits = FIRST_BITS;

/* Valgrind never uses the addresses that the kernel chooses, so this moves none of the program's mappings. */
static void *map(SizeT size)
{
	long memory = RAW(mmap, NULL, size, VKI_PROT_READ | VKI_PROT_WRITE,
			  VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS, -1);

	if (memory < 0)
		return NULL;
	RAW(madvise, memory, size, ADVISE_HUGE_PAGES);
	return raw_pointer(memory);
}

static UWord home_of(Addr address)
{
	UWord group = (address >> GROUP_SHIFT) * 0x9e3779b97f4a7c15ULL >> (64 - bits);

	return (group + (address % (1 << GROUP_SHIFT) >> PLACE_SHIFT)) & mask;
}

/* Where the address is, or else where it belongs. */
static UWord place_of(Addr address)
{
	UWord place = home_of(address);

	while (entries[place].address && entries[place].address != address)
		place = (place + 1) & mask;
	return place;
}

__attribute__((noinline)) static Bool grow(void)
{
	struct entry *old = entries, *larger = map(2 * (mask + 1) * sizeof(*entries));
	UWord n_old = mask + 1;

	if (!larger) {
		heap_record_unseen(UNSEEN_NO_ROOM);
		return False;
	}
	entries = larger;
	mask = 2 * mask + 1;
	bits++;
	for (UWord i = 0; i < n_old; i++)
		if (old[i].address)
			entries[place_of(old[i].address)] = old[i];
	if (old != first_entries)
		RAW(munmap, old, n_old * sizeof(*old));
	return True;
}

SizeT blocks_put(Addr address, SizeT size)
{
	if (n_entries > mask / 2 && !grow())
		return NO_BLOCK;

	struct entry *entry = &entries[place_of(address)];
	SizeT before = entry->address ? entry->size : NO_BLOCK;

	n_entries += !entry->address;
	*entry = (struct entry){ address, size };
	return before;
}

SizeT blocks_take(Addr address)
{
	UWord hole = place_of(address);
	SizeT size = entries[hole].size;

	if (!entries[hole].address)
		return NO_BLOCK;

	/* A search stops at a hole, so each entry that had to pass this one moves into it. */
	for (UWord next = (hole + 1) & mask; entries[next].address; next = (next + 1) & mask) {
		if (((next - home_of(entries[next].address)) & mask) >= ((next - hole) & mask)) {
			entries[hole] = entries[next];
			hole = next;
		}
	}
	entries[hole].address = 0;
	n_entries--;
	return size;
}
