/* heap.c: gives each case the same heap to start from. What malloc() costs depends on the free blocks that
 * earlier cases have left, and one call may have to tidy up a million of them. So before each case the hook
 * takes every free block for itself, as a plug, and the case is served from fresh memory at a page's start.
 * This is about glibc's main arena. Any other allocator is left alone. */
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload.h"

#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 33

/* These are glibc's own, also in a program that has replaced malloc(). */
void *__libc_malloc(size_t size); /* NOLINT(bugprone-reserved-identifier) */
void __libc_free(void *block);    /* NOLINT(bugprone-reserved-identifier) */

enum {
	HEADER = sizeof(size_t), /* a chunk is a block with its header */
	CHUNK_STEP = 16,
	SMALLEST_CHUNK = 32,
	LARGEST_CACHED_CHUNK = 1040,
	PAGE = 4096,
	/* glibc raises its threshold for mmap() up to this as it sees large blocks being freed. */
	MMAP_THRESHOLD = 32 << 20,
	/* With more plugs than this, taking them anew for each case would be slow, and they stay. */
	MOST_PLUGS = 2000,
};

struct plug {
	struct plug *next;
};

static struct plug *plugs;
static size_t n_plugs;

static uintptr_t add_plug(size_t chunk_size)
{
	struct plug *plug = __libc_malloc(chunk_size - HEADER);

	if (plug) {
		plug->next = plugs;
		plugs = plug;
		n_plugs++;
	}
	return (uintptr_t)plug;
}

static void remove_plug(void)
{
	struct plug *plug = plugs;

	plugs = plug->next;
	n_plugs--;
	__libc_free(plug);
}

/* Takes chunks of one size until one comes from fresh memory, which starts at top. A small one stays, as it
 * would otherwise go to the thread's cache. */
static void plug_holes(size_t chunk_size, uintptr_t bottom, uintptr_t top)
{
	uintptr_t plug;

	do
		plug = add_plug(chunk_size);
	while (plug >= bottom && plug < top);
	if (plug && chunk_size > LARGEST_CACHED_CHUNK)
		remove_plug();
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

void heap_level(void)
{
	fix_thresholds();
	if (n_plugs > MOST_PLUGS) {
		plugs = NULL;
		n_plugs = 0;
	}
	while (plugs)
		remove_plug();
	malloc_trim(0);

	struct mallinfo2 heap = mallinfo2();
	uintptr_t end = (uintptr_t)sbrk(0), bottom = end - heap.arena, top = end - heap.keepcost;
	if (heap.arena == 0 || heap.arena > end)
		return;
	for (size_t size = MMAP_THRESHOLD / 2; size > LARGEST_CACHED_CHUNK; size /= 2)
		if (size <= heap.fordblks - heap.keepcost)
			plug_holes(size, bottom, top);
	for (size_t size = LARGEST_CACHED_CHUNK; size >= SMALLEST_CHUNK; size -= CHUNK_STEP)
		plug_holes(size, bottom, top);

	/* The string functions take other ways near the end of a page. */
	uintptr_t next = add_plug(PAGE);
	add_plug(2 * (size_t)PAGE - next % PAGE);
}

#else

void heap_level(void)
{
}

#endif
