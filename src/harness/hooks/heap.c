/* heap.c: gives each case the same heap to start from. What malloc() costs depends on the free chunks that
 * earlier cases have left, and one call may have to tidy up a million of them. So before each case the hook
 * takes the free chunks for itself, as plugs, and fills the thread's cache. The case is then served from that
 * cache and from fresh memory. This is about glibc's main arena, and any other allocator is left alone. */
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload.h"

#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 33

/* These are glibc's own, also in a program that has replaced malloc(). */
void *__libc_malloc(size_t size);
void __libc_free(void *block);

enum {
	HEADER = sizeof(size_t), /* a chunk is a block with its header */
	CHUNK_STEP = 16,
	SMALLEST_CHUNK = 32,
	LARGEST_CACHED_CHUNK = 1040,
	CACHED_OF_A_SIZE = 7,
	/* glibc raises its threshold for mmap() up to this as it sees large blocks being freed. */
	MMAP_THRESHOLD = 32 << 20,
	/* Less than these cannot move a count by much, and is not worth the time. */
	TOLERATED_HOLE_BYTES = 1024,
	TOLERATED_FRESH_BYTES = 512 << 10,
	SPARE_PLUG_BYTES = 4 << 20,
};

/* Blocks that the hook holds are linked through their first bytes. */
struct block {
	struct block *next;
};

static struct block *plugs;
static size_t plug_bytes;

static bool take(struct block **list, size_t chunk_size)
{
	struct block *block = __libc_malloc(chunk_size - HEADER);

	if (block) {
		block->next = *list;
		*list = block;
	}
	return block;
}

static void give_back(struct block **list)
{
	struct block *block = *list;

	*list = block->next;
	__libc_free(block);
}

/* For each size, takes chunks until one comes from the fresh memory at the heap's top. A small one is kept
 * even then, as it would go to the cache. */
static void plug_holes(const struct mallinfo2 *heap)
{
	uintptr_t bottom = (uintptr_t)sbrk(0) - heap->arena;
	size_t left = heap->fordblks - heap->keepcost;

	for (size_t size = MMAP_THRESHOLD / 2; size >= SMALLEST_CHUNK;
	     size = size > 2 * (size_t)LARGEST_CACHED_CHUNK ? size / 2
		    : size > LARGEST_CACHED_CHUNK           ? LARGEST_CACHED_CHUNK
							    : size - CHUNK_STEP)
		while (size <= left && take(&plugs, size)) {
			bool is_fresh = (uintptr_t)plugs - bottom >= heap->arena - heap->keepcost;
			if (is_fresh && size > LARGEST_CACHED_CHUNK)
				give_back(&plugs);
			else
				plug_bytes += size;
			if (is_fresh)
				break;
			left -= size;
		}
}

static void fix_thresholds(void)
{
	static bool is_done;

	if (!is_done && !getenv("GLIBC_TUNABLES") && !getenv("MALLOC_MMAP_THRESHOLD_") &&
	    !getenv("MALLOC_TRIM_THRESHOLD_")) {
		mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
		mallopt(M_TRIM_THRESHOLD, 2 * MMAP_THRESHOLD);
	}
	is_done = true;
}

/* The plugs are given back whenever they have doubled, so that they do not use up the memory. */
void heap_level(void)
{
	static size_t most_plug_bytes = SPARE_PLUG_BYTES;
	bool starts_over = plug_bytes > most_plug_bytes;
	struct block *cached = NULL;

	fix_thresholds();
	while (starts_over && plugs)
		give_back(&plugs);
	plug_bytes = starts_over ? 0 : plug_bytes;
	for (size_t size = SMALLEST_CHUNK; size <= LARGEST_CACHED_CHUNK; size += CHUNK_STEP)
		for (int i = 0; i < CACHED_OF_A_SIZE; i++)
			take(&cached, size);

	/* A large request makes glibc join the small free chunks. */
	__libc_free(__libc_malloc(2 * (size_t)LARGEST_CACHED_CHUNK));

	struct mallinfo2 heap = mallinfo2();
	if (heap.keepcost > TOLERATED_FRESH_BYTES) {
		malloc_trim(0);
		heap = mallinfo2();
	}
	if (heap.fordblks - heap.keepcost > TOLERATED_HOLE_BYTES)
		plug_holes(&heap);
	if (starts_over)
		most_plug_bytes = 2 * plug_bytes + SPARE_PLUG_BYTES;
	while (cached)
		give_back(&cached);
}

#else

void heap_level(void)
{
}

#endif
