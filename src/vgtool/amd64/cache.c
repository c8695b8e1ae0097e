/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cache.c: holds the copies and finds them, by the program's address and by a place within them. It links
 * them to each other as their exits are taken, and unlinks those whose code has changed. Copies are only ever
 * appended; when there is no more room, all are dropped. */
#include "vgtool/amd64/copies.h"

enum {
	HOT_BYTES = 44 << 20,
	COLD_BYTES = 56 << 20,
	MAX_ENTRIES = 1 << 20,
	MAX_POSITIONS = 2 << 20,
	MAX_PAGES = 1 << 16,
	BUCKET_BITS = 18,
	DETOUR_BYTES = 36,
};

/* There is one for each address that has had a copy, and one for each page with such addresses. */
struct entry {
	Addr key; /* the address; for a page, with all bits inverted */
	UInt next_in_bucket;
	UInt next_in_page; /* from a page's entry, this leads to the first of its addresses */
	UInt copy;         /* 0 once it has been discarded */
	UInt detour;       /* a jump that leads from the discarded copies to the newest; 0 if none was */
};

static struct {
	UChar hot[HOT_BYTES];
	UChar cold[COLD_BYTES];
	const UChar *indirect[INDIRECT_SLOTS];
	UInt buckets[1 << BUCKET_BITS];
	UInt pages[MAX_PAGES];
} cache __attribute__((aligned(HUGE_PAGE)));

/* Copies do not use these, so they need take none of the low addresses that programs may ask for. */
static struct entry *entries;
static struct position *positions;
static UInt n_entries, n_pages, n_positions;

const UChar **cache_indirect = cache.indirect;
UChar *cache_hot, *cache_cold;

static void begin_empty(void)
{
	cache_hot = cache.hot;
	cache_cold = cache.cold;
	n_entries = 1; /* so that 0 can stand for none */
	n_pages = n_positions = 0;

	for (UInt i = 0; i < INDIRECT_SLOTS; i++)
		cache.indirect[i] = cache_cold;
	emit_give_back(&cache_cold, RCX);
	emit_exit((struct exit){ .reason = EXIT_MISSED });
}

/* The public am_shadow_alloc() does the same, but its type differs between versions of Valgrind. */
static void *allocate(SizeT size)
{
	SysRes mapped = __real_vgPlain_am_mmap_anon_float_valgrind(size);

	tl_assert(!sr_isError(mapped));
	return raw_pointer(sr_Res(mapped));
}

/* One fault for each huge page is much cheaper than 512, and the copies then miss the TLB less. */
void cache_start(void)
{
	RAW(madvise, &cache, sizeof(cache), ADVISE_HUGE_PAGES);
	long r = RAW(mprotect, cache.hot, HOT_BYTES + COLD_BYTES,
		     VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC);
	entries = allocate(MAX_ENTRIES * sizeof(*entries));
	positions = allocate(MAX_POSITIONS * sizeof(*positions));
	tl_assert(r == 0);
	begin_empty();
}

static Bool has_room(void)
{
	/* Each entry keeps room for its detour, which is written when there is no way to refuse. */
	SizeT cold = cache_cold - cache.cold + n_entries * (SizeT)DETOUR_BYTES;

	return cache_hot - cache.hot < HOT_BYTES - COPY_BYTES_AT_MOST &&
	       cold < COLD_BYTES - COPY_BYTES_AT_MOST && n_entries < MAX_ENTRIES - 2 && n_pages < MAX_PAGES &&
	       n_positions < MAX_POSITIONS - 4 * BLOCK_INSTRUCTIONS;
}

static UInt *bucket_of(Addr key)
{
	return &cache.buckets[(key ^ key >> BUCKET_BITS ^ key >> 2 * BUCKET_BITS) % COUNT_OF(cache.buckets)];
}

static struct entry *find(Addr key)
{
	for (UInt i = *bucket_of(key); i; i = entries[i].next_in_bucket)
		if (entries[i].key == key)
			return &entries[i];
	return NULL;
}

static struct entry *add(Addr key)
{
	entries[n_entries] = (struct entry){ key, *bucket_of(key) };
	*bucket_of(key) = n_entries;
	return &entries[n_entries++];
}

static struct entry *add_address(Addr address)
{
	struct entry *page = find(~VG_PGROUNDDN(address));

	if (!page) {
		cache.pages[n_pages++] = n_entries;
		page = add(~VG_PGROUNDDN(address));
	}

	struct entry *entry = add(address);
	entry->next_in_page = page->next_in_page;
	page->next_in_page = entry - entries;
	return entry;
}

const UChar *cache_find(Addr address)
{
	const struct entry *entry = find(address);

	return entry ? raw_pointer(entry->copy) : NULL;
}

/* Other copies still jump to this one, or run on into it. Its first bytes now send them to the detour. */
static void discard(struct entry *entry)
{
	UChar *copy = raw_pointer(entry->copy);

	if (!copy)
		return;
	if (!entry->detour) {
		entry->detour = (Addr)cache_cold;
		emit_jump(&cache_cold, cache_cold);
		emit_exit((struct exit){ entry->key, (Addr)cache_cold, EXIT_UNLINKED });
	}

	UChar *detour_end = raw_pointer(entry->detour + JUMP_BYTES);
	emit_aim(detour_end, detour_end);
	emit_jump(&copy, raw_pointer(entry->detour));
	entry->copy = 0;
}

/* Only a block of one instruction reaches into the next page. */
static void discard_page(const struct entry *page, Addr start)
{
	for (UInt i = page->next_in_page; i; i = entries[i].next_in_page)
		if (entries[i].key + LONGEST_INSTRUCTION > start)
			discard(&entries[i]);
}

void tuned_discard(Addr start, SizeT size)
{
	start = VG_PGROUNDDN(start);

	Addr first = start ? start - VKI_PAGE_SIZE : 0, end = start + size;
	if (size / VKI_PAGE_SIZE > n_pages) {
		for (UInt i = 0; i < n_pages; i++)
			if (~entries[cache.pages[i]].key - first < end - first)
				discard_page(&entries[cache.pages[i]], start);
		return;
	}
	for (Addr address = first; address < end; address += VKI_PAGE_SIZE) {
		const struct entry *page = find(~address);
		if (page)
			discard_page(page, start);
	}
}

/* A jump to what is written next is no longer needed. So copies lie in the order in which they first ran. */
static void link_exit(struct exit exit, const UChar *copy)
{
	UChar *jump_end = raw_pointer(exit.jump_end);

	if (exit.reason == EXIT_MISSED) {
		const UChar **slot = &cache.indirect[exit.target % INDIRECT_SLOTS], *other = *slot;
		*slot = cache_hot;
		copy_landing(exit.target, other);
		if (copy)
			emit_jump(&cache_hot, copy);
	} else if (!copy && jump_end == cache_hot) {
		cache_hot -= JUMP_BYTES;
	} else if (jump_end) {
		emit_aim(jump_end, copy ? copy : cache_hot);
	}
}

const UChar *cache_follow(struct exit exit)
{
	static struct block block;

	if (!has_room()) {
		VG_(memset)(cache.buckets, 0, sizeof(cache.buckets));
		begin_empty();
		exit = (struct exit){ exit.target };
	}

	/* No address of the program's looks like the key of a page. */
	struct entry *entry = (Word)exit.target < 0 ? NULL : find(exit.target);
	if (entry && exit.reason == EXIT_STALE)
		discard(entry);

	const UChar *copy = entry ? raw_pointer(entry->copy) : NULL;
	if (!copy && !copy_read(exit.target, BLOCK_INSTRUCTIONS, &block))
		return NULL;
	link_exit(exit, copy);
	if (copy)
		return copy;

	if (!entry)
		entry = add_address(exit.target);
	copy = cache_hot;
	entry->copy = (Addr)copy;
	copy_block(&block);
	return copy;
}

void cache_add_position(Addr address, Int uncounted, UInt borrowed)
{
	UInt code = (Addr)cache_hot;

	if (n_positions && positions[n_positions - 1].code == code)
		n_positions--;
	positions[n_positions++] = (struct position){ address, code, (Char)uncounted, borrowed };
}

static const struct position *position_before(Addr code)
{
	UInt low = 0, high = n_positions;

	while (high - low > 1) {
		UInt middle = (low + high) / 2;
		*(positions[middle].code <= code ? &low : &high) = middle;
	}
	return &positions[low];
}

Addr cache_block_at(Addr code)
{
	const struct position *position = position_before(code);

	while (position->uncounted > 0)
		position--;
	return position->address;
}

Bool cache_find_position(Addr code, struct position *ret)
{
	if (code < (Addr)cache.hot || code >= (Addr)cache_hot)
		return False;

	*ret = *position_before(code);
	while (ret->borrowed == NOT_BORROWED && ret->code < code) {
		UInt length = decode(raw_pointer(ret->code)).length;
		ret->code += length;
		ret->address += length;
		ret->uncounted++;
	}
	return True;
}
