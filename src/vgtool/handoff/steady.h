/* SPDX-License-Identifier: MIT */
/* steady.h: the part of the ledger through which perfward asks for a steady run, and learns what could have
 * made a count unsteady. */
#pragma once

#include <stdint.h>

/* The things that --steady holds still, as bits. The first three are also the causes of noise. */
enum steady_part {
	STEADY_RANDOM = 1 << 0,
	STEADY_CLOCK = 1 << 1,
	STEADY_THREADS = 1 << 2,
	STEADY_CORES = 1 << 3,
	STEADY_RUNTIMES = 1 << 4,
	STEADY_VARIABLES = 1 << 5,
};

enum {
	STEADY_PARTS_OF_THE_TOOL = STEADY_RANDOM | STEADY_CLOCK | STEADY_THREADS | STEADY_CORES,
	STEADY_N_CORES = 2,

	/* So many bytes at the end of each slot hold what a steady process keeps across an exec. */
	STEADY_SLOT_BYTES = 128,
};

/* These make the JVM compile in the foreground and without profiles, and size its heap alike everywhere. */
#define STEADY_JAVA_OPTIONS "-Xbatch -XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:MaxRAM=16g"

struct ledger_steady {
	uint32_t parts;   /* that are to be held still; set by perfward */
	uint32_t causes;  /* of noise that the command has met, whether or not they were held still */
	int64_t clock_ns; /* the furthest that the steady clock of any process has got */
};
