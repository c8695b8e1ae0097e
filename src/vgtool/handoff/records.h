/* SPDX-License-Identifier: MIT */
/* records.h: how perfward asks the tool to attribute its counts, and the file in which each process does so.
 *
 * A process maps its file and counts in it, so nothing is lost when it is killed. The file is a series of
 * records, of which each refers only to earlier ones, by their offsets. Every record begins with a tag that
 * is written last, and a tag of 0 ends the series. A fork and an exec each start a new file. */
#pragma once

#include <stdint.h>

enum {
	RECORDS_PATH = 4096,
	RECORD_ALIGNMENT = 32, /* The size of each record is a multiple of this. */
	RECORD_INSTRUCTIONS = 64,
	RECORD_BLOCKS = 1 << 21, /* The number of a block is above 0 and below this. */
	LABEL_OFF = 0,
};

struct ledger_attribution {
	char folder[RECORDS_PATH]; /* set by perfward; empty if nothing is to be attributed */
	uint32_t n_files;          /* that processes have tried to create; each is named by its number */

	/* One more than the number of the case that is being counted, or LABEL_OFF if that is not wanted or
	 * counting is off. perfward sets it, but a process that switches counting off clears it at once. */
	uint32_t label;
	uint64_t total_size; /* of what the files hold */
};

/* Any lower tag is the number of a block, and begins a struct record_node. */
enum record_tag {
	RECORD_HEADER = RECORD_BLOCKS,
	RECORD_MAPPING,
	RECORD_BLOCK,
	RECORD_FRAME,
	RECORD_SCRIPT,
};

/* What a node counts. */
enum node_kind {
	NODE_RUNS,
	NODE_FIRST_RUNS, /* those with which a call has begun, so each is a call of the frame too */
	NODE_SYSCALLS,
	NODE_COPIED_BYTES,
	NODE_ALLOCATIONS,
	NODE_ALLOCATED_BYTES,
	N_NODE_KINDS,
};

/* One kind of cost of one block in one frame. */
struct record_node {
	uint32_t tag;
	uint32_t frame; /* its offset, with the enum node_kind added */
	int64_t amount;

	/* These spare the tool a search. They are nodes that have come next: two in the same frame, and two
	 * at the start of a function that the block has called. */
	uint32_t links[4];
};

struct record_frame {
	/* Its amount has the calls that no node counts. Its frame is the record itself, or for a recursive
	 * call the earlier frame that stands for it. */
	struct record_node node;
	uint32_t parent; /* 0 if it has none */
	uint32_t label;
	uint32_t depth;
	uint32_t epoch; /* keeps apart the functions that have had one address at different times */
	uint64_t site, entry;
};

/* The first record. */
struct record_header {
	struct record_frame nowhere; /* stands for no frame, and nothing is counted in it */
	int32_t pid;
	uint32_t is_incomplete;  /* the process has run out of room */
	uint32_t has_cut_chains; /* some frames have lost their outer callers, to save room */
	uint32_t unused[5];
};

/* For the records that follow, these addresses hold a part of this file. With an empty path, they hold none.
 */
struct record_mapping {
	uint32_t tag;
	uint32_t size; /* of the record */
	uint64_t start, end, offset;
	char path[];
};

struct record_block {
	uint32_t tag;
	uint32_t number;
	uint64_t address;
	uint64_t origin; /* keeps apart the files that have had one address at different times */
	uint32_t count;
	uint32_t written_to;                      /* the last file of this process that has the record */
	uint8_t lengths[RECORD_INSTRUCTIONS / 2]; /* of the instructions, in four bits each */
};

/* An entry with this bit is no address, but stands for a function of a script. */
#define SCRIPT_ENTRY (UINT64_C(1) << 63)

/* The function that such an entry stands for. It holds for the later files of an execution too. */
struct record_script {
	uint32_t tag;
	uint32_t size; /* of the record */
	uint64_t entry;
	uint64_t interpreter; /* an address in its code */
	uint32_t line;
	char texts[]; /* the function's name, and then its file, each with a NUL */
};

static inline uint32_t record_instruction_length(const struct record_block *block, uint32_t index)
{
	return block->lengths[index / 2] >> index % 2 * 4 & 0xf;
}
