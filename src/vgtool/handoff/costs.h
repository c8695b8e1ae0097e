/* SPDX-License-Identifier: MIT */
/* costs.h: the parts of the ledger through which perfward asks for the costs beside instructions, and gets
 * them: system calls, copied bytes and the use of the heap. docs/costs.md defines each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	COSTS_SYSCALLS = 512, /* The last number stands for all higher ones too. */
	COSTS_TEXT = 256,
	COSTS_CASES = 1 << 20, /* The number of a case is below this. */
};

/* These follow the lanes of each slot. Each owner of the slot adds to the sums. */
struct slot_costs {
	uint64_t copied_bytes;
	uint64_t allocations;
	uint64_t allocated_bytes;
};

/* How often each system call was made, by its number. */
struct syscall_counts {
	uint64_t of[COSTS_SYSCALLS];
};

/* Why the figures for the heap would be misleading. */
enum unseen_heap {
	UNSEEN_NONE,
	UNSEEN_NO_SYMBOLS, /* the program takes memory from the kernel, and no symbol names its malloc */
	UNSEEN_INDIRECT,   /* a function of the allocator is chosen as its file is loaded */
	UNSEEN_NO_ROOM,    /* the tool had no room to keep track of it */

	/* These manage memory of their own. */
	UNSEEN_RUST,
	UNSEEN_GO,
	UNSEEN_JVM,
	UNSEEN_V8,
	UNSEEN_GHC,
	UNSEEN_OCAML,
	UNSEEN_DOTNET,
	UNSEEN_LUAJIT,
	UNSEEN_BOEHM,
	N_UNSEEN_HEAPS,
};

struct ledger_costs {
	uint32_t is_wanted; /* set by perfward */

	/* Goes up by one whenever counting is switched, so it is odd while that is on. A peak cannot be taken
	 * as the difference of two totals, so the processes themselves must know. */
	uint32_t stretch;

	/* The case that the heap's new blocks belong to, or 0; set by perfward while counting is off. */
	uint32_t case_number;
	uint64_t peak_heap; /* the highest of any process, since perfward last took it away */

	uint32_t unseen_heap; /* the first that was met, as enum unseen_heap */
	char unseen_program[COSTS_TEXT];
	struct syscall_counts syscalls; /* of all processes, which add to them atomically */
};

static inline void costs_switch(struct ledger_costs *costs, bool on)
{
	uint32_t stretch = __atomic_load_n(&costs->stretch, __ATOMIC_SEQ_CST);

	if (stretch % 2 != on)
		__atomic_compare_exchange_n(&costs->stretch, &stretch, stretch + 1, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST);
}
