/* SPDX-License-Identifier: GPL-2.0-or-later */
/* vfork.c: lets posix_spawn() learn that an exec failed. Its child leaves the error in the parent's stack
 * frame, but under Valgrind a vfork does not share memory. So we carry the top of that stack back. */
#include "vgtool/tool.h"

enum {
	FRAME_BYTES = 2048
};

struct frame_copy {
	Bool filled;
	UChar before[FRAME_BYTES];
	UChar after[FRAME_BYTES];
};

/* The parent holds Valgrind's lock until its child execs or exits, so there is one at a time. */
static struct frame_copy *copy;
static UChar *frame;
static SizeT frame_size;
static Int parent;

static void drop_copy(void)
{
	RAW(munmap, copy, sizeof(*copy));
	copy = NULL;
}

void vfork_begin(ThreadId tid, UWord flags, Addr child_stack)
{
	const UWord sharing = VKI_CLONE_VM | VKI_CLONE_VFORK;
	Addr top = VG_(get_SP)(tid);

	copy = NULL;
	if ((flags & sharing) != sharing || !child_stack)
		return;

	frame = raw_pointer(top);
	frame_size = FRAME_BYTES;
	if (!client_can_write(top, frame_size))
		frame_size = VG_PGROUNDUP(top) - top;

	/* Valgrind is not told of this mapping, but never uses the addresses that the kernel chooses. */
	long memory = RAW(mmap, NULL, sizeof(*copy), VKI_PROT_READ | VKI_PROT_WRITE,
			  VKI_MAP_SHARED | VKI_MAP_ANONYMOUS, -1);
	if (memory < 0)
		return;
	copy = raw_pointer(memory);
	parent = VG_(getpid)();
	VG_(memcpy)(copy->before, frame, frame_size);
}

void vfork_child_exits(void)
{
	if (!copy || !client_can_read((Addr)frame, frame_size))
		return;
	VG_(memcpy)(copy->after, frame, frame_size);
	copy->filled = True;
}

void vfork_end(void)
{
	if (!copy || VG_(getpid)() != parent)
		return;
	for (SizeT i = 0; copy->filled && i < frame_size; i++)
		if (copy->after[i] != copy->before[i])
			frame[i] = copy->after[i];
	drop_copy();
}
