/* SPDX-License-Identifier: GPL-2.0-or-later */
/* heap.c: follows the calls to the program's own allocator, and counts the blocks that they give.
 *
 * A call is noted at its entry, and counted when something returns from the same depth of the stack to the
 * same address. That also holds after a tail call. A call that is left by an exception or a longjmp() stays
 * noted and does no harm, since nothing is ignored for being inside another call. Instead, a call that hands
 * on the block of an inner one, as new does with that of malloc, is known by its result. */
#include "vgtool/tool.h"

enum {
	MAX_DEPTH = 8, /* With more calls than these in progress, the outermost are forgotten. */
	SIZE_BITS =
		40, /* blocks.c is given a block's size, with the number of its case above so many bits. */
};

struct heap_block {
	Addr address; /* 0 if there is none */
	SizeT size;
	UInt case_number; /* of the case that was being counted when it was allocated, or 0 */
};

struct call {
	Addr stack; /* 0 if this is no call */
	Addr return_address;
	UInt hook;
	UInt entry; /* the block to which it is attributed */
	SizeT size;
	Addr place;              /* where posix_memalign() leaves its block */
	struct heap_block old;   /* what realloc() was given, which stays if it fails */
	struct heap_block inner; /* the latest that a call within this one has given */
};

static struct thread_calls {
	struct call ring[MAX_DEPTH];
	UInt latest;
} threads[MAX_THREADS], *running;

UWord heap_awaited;

/* By how many bytes this process's blocks have grown in regions without a name, and how they have changed
 * since the last. A forked child inherits both. */
static Long growth, change_outside;
static Bool was_in_region;
static UInt stretch;

/* The bytes of each case's own blocks. What a case frees of the others' does not lower its peak. */
static Long live_in_case[COSTS_CASES];

static enum unseen_heap unseen;

static struct call *latest_call(void)
{
	return &running->ring[running->latest % MAX_DEPTH];
}

void heap_start_thread(ThreadId tid)
{
	for (UInt i = 0; i < MAX_DEPTH; i++)
		threads[tid].ring[i].stack = 0;
}

void heap_resume(ThreadId tid)
{
	if (!costs_ledger)
		return;
	running = &threads[tid];
	heap_awaited = -latest_call()->stack;
}

void heap_record_unseen(enum unseen_heap why)
{
	uint32_t none = UNSEEN_NONE;

	unseen = unseen ?: why;
	if (__atomic_compare_exchange_n(&costs_ledger->unseen_heap, &none, why, False, __ATOMIC_SEQ_CST,
					__ATOMIC_SEQ_CST))
		raw_copy(costs_ledger->unseen_program, COSTS_TEXT, startup_path);
}

void heap_recall_unseen(void)
{
	if (unseen && costs_ledger->unseen_heap == UNSEEN_NONE)
		heap_record_unseen(unseen);
}

/* The number of the case that is being counted, or 0. The program could have scribbled on it. */
static UInt counted_case(void)
{
	return costs_ledger->stretch % 2 ? costs_ledger->case_number % COSTS_CASES : 0;
}

/* What earlier regions have left counts towards the peak of the next, less what has been freed between them.
 */
static void change_live_bytes(UInt case_number, Long change)
{
	UInt now = __atomic_load_n(&costs_ledger->stretch, __ATOMIC_RELAXED);

	if (now != stretch) {
		was_in_region = now % 2 && !costs_ledger->case_number;
		stretch = now;
		if (was_in_region) {
			growth += change_outside < 0 ? change_outside : 0;
			growth = growth > 0 ? growth : 0;
			change_outside = 0;
		}
	}
	*(case_number ? &live_in_case[case_number] : was_in_region ? &growth : &change_outside) += change;
}

/* Takes what blocks.c has known of an address out of the live bytes. */
static struct heap_block forget(Addr address, SizeT known)
{
	if (known == NO_BLOCK)
		return (struct heap_block){ 0 };

	struct heap_block block = { address, known % (1UL << SIZE_BITS), known >> SIZE_BITS };
	change_live_bytes(block.case_number, -(Long)block.size);
	return block;
}

static struct heap_block take(Addr address)
{
	return forget(address, address ? blocks_take(address) : NO_BLOCK);
}

/* If the address has a block already, that was freed by a function that we do not know. */
static void put(struct heap_block block)
{
	if (!block.address)
		return;

	SizeT size = block.size % (1UL << SIZE_BITS);
	forget(block.address, blocks_put(block.address, size | (SizeT)block.case_number << SIZE_BITS));
	change_live_bytes(block.case_number, (Long)size);
}

static SizeT product(UWord count, UWord size)
{
	SizeT bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? NO_BLOCK : bytes;
}

static SizeT size_asked(UWord hook, UWord first, UWord second, UWord third)
{
	switch (hook) {
	case HOOK_CALLOC:
		return product(first, second);
	case HOOK_MEMALIGN:
	case HOOK_REALLOC:
		return second;
	case HOOK_POSIX_MEMALIGN:
		return third;
	case HOOK_REALLOCARRAY:
		return product(second, third);
	default:
		return first;
	}
}

void heap_enter(UWord first, UWord second, UWord third, UWord hook, Addr stack, Addr return_address)
{
	UInt entry = hook >> HOOK_BITS;

	hook %= 1 << HOOK_BITS;
	if (hook == HOOK_FREE) {
		take(first);
		return;
	}
	if (hook >= HOOK_UNSEEN) {
		heap_record_unseen(hook - HOOK_UNSEEN);
		return;
	}

	/* A call at the same depth has passed its work on to this one, or was left without a return. */
	if (latest_call()->stack == stack)
		put(latest_call()->old);
	else
		running->latest++;

	struct call *call = latest_call();
	call->stack = stack;
	call->return_address = return_address;
	call->hook = hook;
	call->entry = entry;
	call->size = size_asked(hook, first, second, third);
	call->place = first;
	call->inner.address = 0;
	heap_awaited = -stack;

	/* Another thread may be given the old block's address before this call has returned. */
	call->old = take(hook == HOOK_REALLOC || hook == HOOK_REALLOCARRAY ? first : 0);
}

static void raise_peak(Long bytes)
{
	uint64_t seen = __atomic_load_n(&costs_ledger->peak_heap, __ATOMIC_RELAXED);

	while (bytes > (Long)seen && !__atomic_compare_exchange_n(&costs_ledger->peak_heap, &seen, bytes,
								  False, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		continue;
}

static void count(struct heap_block block)
{
	volatile struct slot_costs *costs = SLOT_COSTS;

	put(block);
	costs->allocations++;
	costs->allocated_bytes += block.size;
	if (block.case_number || was_in_region)
		raise_peak(block.case_number ? live_in_case[block.case_number] : growth);
}

/* Returns whether there was such a block. */
static Bool uncount(Addr address)
{
	struct heap_block block = take(address);

	SLOT_COSTS->allocations -= block.address != 0;
	SLOT_COSTS->allocated_bytes -= block.size;
	return block.address != 0;
}

/* Counts the block of a call in which another has succeeded, and gives the one that stands for both. */
static struct heap_block count_outer(const struct call *call, struct heap_block block)
{
	struct heap_block inner = call->inner;
	Bool is_within = block.address > inner.address && block.address - inner.address <= inner.size;

	/* A new that puts a header before its block has a delete that gives the whole to free(). */
	if (call->hook == HOOK_NEW &&
	    (is_within || (block.address == inner.address && block.size == inner.size)))
		return inner;
	if (!uncount(block.address) && is_within)
		uncount(inner.address);
	count(block);
	return block;
}

void heap_return(UWord result, Addr return_address)
{
	struct call *call = latest_call();

	if (return_address != call->return_address)
		return;
	call->stack = 0;
	running->latest--;
	heap_awaited = -latest_call()->stack;

	struct heap_block block = { result, call->size, counted_case() };
	if (call->hook == HOOK_POSIX_MEMALIGN)
		block.address = (Int)result == 0 ? *(const Addr *)raw_pointer(call->place) : 0;
	if (!block.address) {
		/* With a size of 0, realloc() has not failed, but freed the block. */
		if (block.size)
			put(call->old);
		return;
	}

	struct slot_costs before = *SLOT_COSTS;
	if (call->inner.address)
		block = count_outer(call, block);
	else
		count(block);
	latest_call()->inner = block;
	if (!attribution_is_wanted)
		return;

	/* The return has not ended the allocator's frame yet. */
	tree_charge(NODE_ALLOCATIONS, call->entry, (Long)(SLOT_COSTS->allocations - before.allocations));
	tree_charge(NODE_ALLOCATED_BYTES, call->entry,
		    (Long)(SLOT_COSTS->allocated_bytes - before.allocated_bytes));
}
