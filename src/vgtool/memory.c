/* SPDX-License-Identifier: GPL-2.0-or-later */
/* memory.c: gives the program's calls for memory the kernel's answers where Valgrind has others, and holds
 * the program to its own limits, which the kernel cannot do since it sees Valgrind's memory too. */
#include "vgtool/tool.h"

enum {
	HEAP_BYTES = 1 << 30,
	MAP_NO_REPLACE = 0x100000,
	REMAP_MAY_MOVE = 1,
	REMAP_FIXED = 2,
	CLIENT_KINDS = SkAnonC | SkFileC | SkShmC,
	MAX_SEGMENTS = 1 << 16, /* more than Valgrind can keep */
};

/* Valgrind lets sbrk() give 8 MB. The room that is reserved here costs nothing until it is used. */
void memory_widen_heap(void)
{
	Bool found;
	Addr start = VG_(am_get_advisory_client_simple)(0, HEAP_BYTES, &found);

	if (!found || !VG_(am_create_reservation)(start + VKI_PAGE_SIZE, HEAP_BYTES - VKI_PAGE_SIZE, SmLower,
						  VKI_PAGE_SIZE))
		return;
	if (!sr_isError(VG_(am_mmap_anon_fixed_client)(start, VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE)))
		VG_(brk_base) = VG_(brk_limit) = start;
}

const Addr *memory_segments(UInt kinds)
{
	static Addr starts[MAX_SEGMENTS + 1];
	Int n = VG_(am_get_segment_starts)(kinds, starts, MAX_SEGMENTS);

	tl_assert(n >= 0);
	starts[n] = MEMORY_ALL;
	return starts;
}

/* Of the stack that can grow, which is the first thread's. That thread may end before the others. */
static Addr stack_top;

void memory_start_thread(ThreadId tid)
{
	if (!stack_top)
		stack_top = VG_(thread_get_stack_max)(tid);
}

static Bool is_main_stack(Addr address)
{
	return stack_top - address <= MEMORY_LARGEST_STACK + VKI_PAGE_SIZE;
}

Bool memory_is_beyond_stack(Addr address)
{
	UWord limit = limits_soft(VKI_RLIMIT_STACK);

	return is_main_stack(address) &&
	       stack_top - address >= (limit < MEMORY_LARGEST_STACK ? limit : MEMORY_LARGEST_STACK);
}

/* Valgrind itself grows the stack only near the stack pointer, and not for the frame of every signal. */
Bool memory_grow_stack(ThreadId tid, Addr address)
{
	if (!is_main_stack(address) || memory_is_beyond_stack(address))
		return False;

	const NSegment *segment = VG_(am_find_nsegment)(address);
	return segment && segment->kind == SkResvn && segment->smode == SmUpper &&
	       VG_(extend_stack)(tid, address);
}

/* How much of a range the program has mapped, in the way that counts towards this limit. */
static SizeT bytes_in(Addr start, SizeT size, Int resource)
{
	SizeT sum = 0;

	for (const Addr *each = memory_segments(CLIENT_KINDS); *each != MEMORY_ALL; each++) {
		const NSegment *segment = VG_(am_find_nsegment)(*each);
		Addr first = segment->start > start ? segment->start : start;
		Addr end = segment->end < start + size ? segment->end + 1 : start + size;
		Bool is_data = segment->hasW && !code_is_shared(segment) && !is_main_stack(segment->start);

		if (first < end && (resource == LIMIT_ADDRESS_SPACE || is_data))
			sum += end - first;
	}
	return sum;
}

/* Whether a limit forbids a mapping of this size, in the place of what the old range holds. */
static Bool exceeds_limit(SizeT size, Bool is_data, Addr old, SizeT old_size)
{
	static const Int resources[] = { LIMIT_ADDRESS_SPACE, VKI_RLIMIT_DATA };

	for (Int i = 0; i < (is_data ? 2 : 1); i++) {
		UWord limit = limits_soft(resources[i]);
		if (limit == VKI_RLIM_INFINITY)
			continue;

		SizeT replaced = bytes_in(old, old_size, resources[i]);
		if (size > replaced && bytes_in(0, MEMORY_ALL, resources[i]) + size - replaced > limit)
			return True;
	}
	return False;
}

static Bool is_in_use(Addr start, SizeT size)
{
	for (const Addr *each = memory_segments(CLIENT_KINDS); *each < start + size && *each != MEMORY_ALL;
	     each++)
		if (VG_(am_find_nsegment)(*each)->end >= start)
			return True;
	return False;
}

/* Code is read before it runs, and some CPUs enforce a wish that it only be run. */
static void keep_code_readable(UWord rights)
{
	if (rights == VKI_PROT_EXEC)
		syscalls_change_argument(2, VKI_PROT_EXEC | VKI_PROT_READ);
}

static void before_mmap(Addr start, SizeT size, UWord rights, UWord flags)
{
	Bool is_data = rights & VKI_PROT_WRITE && !(flags & VKI_MAP_SHARED);

	if (flags & MAP_NO_REPLACE && VG_IS_PAGE_ALIGNED(start) && is_in_use(start, size))
		syscalls_answer(-VKI_EEXIST);
	else if (exceeds_limit(size, is_data, start, flags & VKI_MAP_FIXED ? size : 0))
		syscalls_answer(-VKI_ENOMEM);
	else if (flags & MAP_NO_REPLACE)
		syscalls_change_argument(3, flags | VKI_MAP_FIXED); /* Valgrind would take it for a hint. */
	else
		keep_code_readable(rights);
}

void memory_before_call(UInt number, const UWord *args)
{
	Addr heap;

	switch (number) {
	case SYS_mmap:
		before_mmap(args[0], args[1], args[2], args[3]);
		break;
	case SYS_mremap:
		if (exceeds_limit(args[2], client_can_write(args[0], 1), args[0], args[1]))
			syscalls_answer(-VKI_ENOMEM);
		break;
	case SYS_mprotect:
		if (args[2] & VKI_PROT_WRITE && exceeds_limit(args[1], True, args[0], args[1]))
			syscalls_answer(-VKI_ENOMEM);
		else
			keep_code_readable(args[2]);
		break;
	case SYS_brk:
		heap = VG_(brk_base);
		if (args[0] > VG_(brk_limit) && exceeds_limit(args[0] - heap, True, heap, args[0] - heap))
			syscalls_answer((long)VG_(brk_limit));
		break;
	default:
		break;
	}
}

/* mremap() of no bytes maps the same shared pages again. Valgrind takes them for the program's own. */
static void map_again(ThreadId tid, const UWord *args)
{
	const NSegment *old = VG_(am_find_nsegment)(args[0]);
	UInt rights = old->hasR * VKI_PROT_READ | old->hasW * VKI_PROT_WRITE | old->hasX * VKI_PROT_EXEC;
	SizeT size = VG_PGROUNDUP(args[2]);
	Bool found;
	Addr start = VG_(am_get_advisory_client_simple)(args[3] & REMAP_FIXED ? args[4] : 0, size, &found);

	if (found && !sr_isError(VG_(am_mmap_anon_fixed_client)(start, size, rights))) {
		code_discard(start, size);
		guest_set(tid, GUEST_RESULT,
			  RAW(mremap, args[0], 0, size, REMAP_MAY_MOVE | REMAP_FIXED, start));
	}
}

void memory_after_failure(ThreadId tid, UInt number, const UWord *args, UWord error)
{
	Bool has_room = True;

	if (number == SYS_mremap && args[1] == 0 && args[2] && args[3] & REMAP_MAY_MOVE &&
	    VG_(am_is_valid_for_client)(args[0], 1, VKI_PROT_NONE))
		map_again(tid, args);

	if (number == SYS_mmap && error == VKI_EINVAL && args[1])
		VG_(am_get_advisory_client_simple)(args[3] & VKI_MAP_FIXED ? args[0] : 0, args[1], &has_room);
	if ((!has_room && VG_IS_PAGE_ALIGNED(args[0])) || (number == SYS_mmap && error == VKI_ENOMEM)) {
		slot_record_caveat(CAVEAT_ADDRESSES);
		guest_set(tid, GUEST_RESULT, -VKI_ENOMEM);
	}
}
