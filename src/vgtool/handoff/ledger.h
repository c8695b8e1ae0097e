/* SPDX-License-Identifier: MIT */
/* ledger.h: the shared memory into which every process of a command counts.
 *
 * perfward creates it as an anonymous file: a header, then one page for each slot. A process owns a slot from
 * its fork to its exit and adds to it as it runs, so nothing is lost when it is killed. A slot that is given
 * back keeps its count and the next owner adds to it: the total is always the sum of all slots. */
#pragma once

#include <stdint.h>

#include "vgtool/handoff/costs.h"
#include "vgtool/handoff/records.h"
#include "vgtool/handoff/steady.h"

enum {
	LEDGER_VERSION = 6,
#ifdef __aarch64__
	LEDGER_PAGE = 1 << 16, /* the largest page that a kernel may have */
#else
	LEDGER_PAGE = 1 << 12,
#endif
	LEDGER_SLOTS = 1 << 16,
	LEDGER_LANES = 64,
	LEDGER_TEXT = 256,
	LEDGER_GAPS = 64,
	LEDGER_FILES = 1 << 13,
	LEDGER_FILE_BYTES = 384 << 10,
};

/* A gap is a part of the command whose instructions were not counted. These are the causes. */
enum count_gap {
	GAP_NONE,
	GAP_PRIVILEGED,
	GAP_UNREADABLE,
	GAP_FOREIGN,
	GAP_SANITIZED,
	GAP_VALGRIND,
	GAP_TRACED,
	GAP_CONFINED,
	GAP_INSTRUCTION,
	GAP_CROWDED,
	GAP_FAILURE,
};

/* A caveat is something that the command has done, and that Valgrind may have made turn out differently. */
enum count_caveat {
	CAVEAT_FLOATS,
	CAVEAT_LAST_SIGNAL,
	CAVEAT_STACK,
	CAVEAT_FILTER,
	CAVEAT_ADDRESSES,
	N_CAVEATS,
};

/*
 * Where a process stood when it last wrote a line that switches counting. It runs on for a few
 * instructions while perfward wakes up, and a region's count must not depend on who wins that race.
 */
struct ledger_mark {
	uint64_t count;
	struct slot_costs costs;        /* these two only if costs are wanted */
	struct syscall_counts syscalls; /* of all processes */
	uint32_t slot;
	uint32_t fresh; /* set last by the writer, cleared by perfward */
};

/* The pipes through which the command switches counting. perfward sets all but the last two. */
struct ledger_channel {
	uint64_t device, control_inode, ack_inode; /* 0 without regions or cases */
	uint8_t knows_regions, knows_cases;
	uint8_t has_cases;           /* until then the command is counted as a whole, unless it has regions */
	struct ledger_mark marks[2]; /* off, on */
};

/* What a command has done with a file. */
enum file_use {
	FILE_RUN = 'x',   /* ran it, or mapped it as code */
	FILE_READ = 'r',  /* opened it for reading */
	FILE_FOUND = 's', /* looked for it, and found it */
	FILE_FRESH = 'n', /* read or found it, but only after it had changed since started_ns */
};

/* The files that the command has used, as far as there is room. */
struct ledger_files {
	int64_t started_ns;              /* since 1970; set by perfward */
	uint64_t hashes[LEDGER_FILES];   /* a set of the entries, so that each is listed once */
	uint32_t size;                   /* of the entries, with those that did not fit */
	char entries[LEDGER_FILE_BYTES]; /* each is an enum file_use, an absolute path and a NUL */
};

struct ledger {
	uint32_t version;
	uint32_t slots;             /* that the file has room for */
	uint32_t slots_used;        /* none beyond these was ever owned */
	uint32_t n_gaps;            /* met, and not yet known to be over; the first is described below */
	uint32_t first_gap;         /* enum count_gap */
	uint32_t missing_syscall;   /* the last that Valgrind did not know and answered with ENOSYS, or 0 */
	uint8_t caveats[N_CAVEATS]; /* whether each was met */
	uint8_t is_core_alone;      /* whether the tool lacks a tuned part */
	char program[LEDGER_TEXT];
	char detail[LEDGER_TEXT];
	int32_t gap_pids[LEDGER_GAPS]; /* of the first gaps' processes; 0 for a gap that never ends */
	struct ledger_channel channel;
	struct ledger_steady steady;
	struct ledger_costs costs;
	struct ledger_attribution attribution;
	uint8_t owned[LEDGER_SLOTS];
	struct ledger_files files;
};

/* Where a slot is in the file. Slot 0 is the first process's. */
static inline uint64_t ledger_slot_offset(uint32_t slot)
{
	return (sizeof(struct ledger) / LEDGER_PAGE + 1 + (uint64_t)slot) * LEDGER_PAGE;
}

/* A count is spread over several words, so that each addition need not wait for the one before it. */
static inline uint64_t ledger_slot_count(const volatile uint64_t *slot)
{
	uint64_t sum = 0;

	for (int lane = 0; lane < LEDGER_LANES; lane++)
		sum += slot[lane];
	return sum;
}
