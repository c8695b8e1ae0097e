/* python_heap.c: an allocator for Python's small objects, whose cost does not depend on what was allocated
 * before. Python's own moves a pool between lists whenever it runs full or empty, so the same loop costs up
 * to a quarter more if its one temporary object happens to be the last of a pool. That would let any change
 * fail any case. pytest's plug-in loads this one in its place.
 *
 * Each size has a stretch of addresses and a list of free blocks. A free block holds the distance from its
 * own end to the next, so memory that is still zero is such a list already, and a new block costs what a used
 * one does. Larger blocks, older ones, and those of a size whose stretch is full are the previous
 * allocator's. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
	ALIGNMENT = 16,
	N_SIZES = 32,
	STRETCH_BYTES = 64 << 20,
	DOMAIN_BUFFERS = 1, /* PYMEM_DOMAIN_MEM */
	DOMAIN_OBJECTS = 2, /* PYMEM_DOMAIN_OBJ */
};

#define HEAP_BYTES ((size_t)N_SIZES * STRETCH_BYTES)

/* Python's PyMemAllocatorEx. Our context is the previous allocator. */
struct allocator {
	void *context;
	void *(*allocate)(void *context, size_t size);
	void *(*allocate_zeroed)(void *context, size_t count, size_t size);
	void *(*resize)(void *context, void *block, size_t size);
	void (*release)(void *context, void *block);
};

static char *heap;
static char *first_free[N_SIZES];

/* Each interpreter of a process may have a GIL of its own. */
static bool is_locked;

static void lock(void)
{
	while (__atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE))
		continue;
}

static void unlock(void)
{
	__atomic_clear(&is_locked, __ATOMIC_RELEASE);
}

/* N_SIZES or more for a block that is not ours. */
static size_t index_of(const void *block)
{
	return ((uintptr_t)block - (uintptr_t)heap) / STRETCH_BYTES;
}

static size_t size_at(size_t index)
{
	return (index + 1) * ALIGNMENT;
}

/* NULL if the size is not one of ours, or has run out. */
static inline void *take(size_t size)
{
	size_t index = (size - 1) / ALIGNMENT;
	if (index >= N_SIZES)
		return NULL;

	lock();
	char *block = first_free[index], *end = block + size_at(index);
	bool fits = index_of(end) == index;
	if (fits)
		first_free[index] = end + *(ptrdiff_t *)block;
	unlock();
	return fits ? block : NULL;
}

static void *allocate(void *context, size_t size)
{
	const struct allocator *previous = context;
	return take(size) ?: previous->allocate(previous->context, size);
}

/* Python has checked that the product does not overflow. */
static void *allocate_zeroed(void *context, size_t count, size_t size)
{
	const struct allocator *previous = context;
	void *block = take(count * size);
	return block ? memset(block, 0, count * size)
		     : previous->allocate_zeroed(previous->context, count, size);
}

static void release(void *context, void *block)
{
	const struct allocator *previous = context;
	size_t index = index_of(block);

	if (index >= N_SIZES) {
		previous->release(previous->context, block);
		return;
	}
	lock();
	*(ptrdiff_t *)block = first_free[index] - ((char *)block + size_at(index));
	first_free[index] = block;
	unlock();
}

static void *resize(void *context, void *block, size_t size)
{
	const struct allocator *previous = context;
	size_t index = index_of(block);

	if (index >= N_SIZES)
		return block ? previous->resize(previous->context, block, size) : allocate(context, size);
	if ((size - 1) / ALIGNMENT == index)
		return block;

	void *moved = allocate(context, size);
	if (moved) {
		memcpy(moved, block, size < size_at(index) ? size : size_at(index));
		release(context, block);
	}
	return moved;
}

typedef void allocator_access(int domain, struct allocator *allocator);

/* Takes Python's PyMem_GetAllocator() and PyMem_SetAllocator(). The caller holds the GIL. */
__attribute__((visibility("default"))) void perfward_replace_allocator(allocator_access *get,
								       allocator_access *set);

void perfward_replace_allocator(allocator_access *get, allocator_access *set)
{
	static struct allocator previous[DOMAIN_OBJECTS + 1];

	heap = mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
		    0);
	if (heap == MAP_FAILED)
		return;
	for (size_t i = 0; i < N_SIZES; i++)
		first_free[i] = heap + i * STRETCH_BYTES;
	for (int domain = DOMAIN_BUFFERS; domain <= DOMAIN_OBJECTS; domain++) {
		get(domain, &previous[domain]);
		set(domain,
		    &(struct allocator){ &previous[domain], allocate, allocate_zeroed, resize, release });
	}
}
