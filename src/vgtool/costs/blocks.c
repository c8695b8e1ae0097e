/* SPDX-License-Identifier: GPL-2.0-or-later */
/* blocks.c: remembers the size of each block of the heap.
 *
 * Most blocks are small and aligned. The size of such a one is a byte in a map of the address space, so the
 * blocks that a program uses together are found in the same few lines of the cache. All others are in a hash
 * table, where an entry lies at its home or in the next free place. */
#include "vgtool/tool.h"

enum {
	/* The map has a byte for each grain, and comes in sheets that are made when they are first needed. */
	GRAIN = 16,
	SHEET_GRAINS = 1 << 20,
	N_SHEETS = 1 << 13, /* They cover the addresses that Valgrind gives to a program. */

	/* A byte of the map is one of these, or else one more than the size. */
	NOTHING = 0,
	IN_TABLE = 0xff,

	FIRST_BITS = 8,
};

struct entry {
	Addr address; /* 0 if the place is free */
	SizeT size;
};

static UChar *sheets[N_SHEETS];

/* The table doubles when it is half full. */
static struct entry first_entries[1 << FIRST_BITS], *entries = first_entries;
static UWord mask = (1 << FIRST_BITS) - 1, n_entries;
static UInt bits = FIRST_BITS;

/* Valgrind never uses the addresses that the kernel chooses, so this moves none of the program's mappings. */
static void *allocate(SizeT size)
{
	long memory = RAW(mmap, NULL, size, VKI_PROT_READ | VKI_PROT_WRITE,
			  VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS, -1);

	if (memory >= 0)
		return raw_pointer(memory);
	heap_record_unseen(UNSEEN_NO_ROOM);
	return NULL;
}

static UWord home_of(Addr address)
{
	return address * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

/* Where the address is, or else where it belongs. */
static UWord place_of(Addr address)
{
	UWord place = home_of(address);

	while (entries[place].address && entries[place].address != address)
		place = (place + 1) & mask;
	return place;
}

static Bool grow(void)
{
	struct entry *old = entries, *larger = allocate(2 * (mask + 1) * sizeof(*entries));
	UWord n_old = mask + 1;

	if (!larger)
		return False;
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

__attribute__((noinline)) static void add_to_table(Addr address, SizeT size)
{
	if (n_entries > mask / 2 && !grow())
		return;
	entries[place_of(address)] = (struct entry){ address, size };
	n_entries++;
}

__attribute__((noinline)) static SizeT take_from_table(Addr address)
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

/* NULL for an address that the map does not cover. */
static inline UChar *byte_of(Addr address)
{
	UWord grain = address / GRAIN;
	if (address % GRAIN || grain / SHEET_GRAINS >= N_SHEETS)
		return NULL;

	UChar **sheet = &sheets[grain / SHEET_GRAINS];
	if (!*sheet)
		*sheet = allocate(SHEET_GRAINS);
	return *sheet ? *sheet + grain % SHEET_GRAINS : NULL;
}

static inline SizeT take_with(UChar *byte, Addr address)
{
	UChar known = byte ? *byte : IN_TABLE;

	if (byte)
		*byte = NOTHING;
	return known == IN_TABLE ? take_from_table(address) : known == NOTHING ? NO_BLOCK : known - 1U;
}

SizeT blocks_take(Addr address)
{
	return take_with(byte_of(address), address);
}

SizeT blocks_put(Addr address, SizeT size)
{
	UChar *byte = byte_of(address);
	SizeT before = take_with(byte, address);
	Bool fits = byte && size < IN_TABLE - 1;

	if (byte)
		*byte = fits ? size + 1 : IN_TABLE;
	if (!fits)
		add_to_table(address, size);
	return before;
}
