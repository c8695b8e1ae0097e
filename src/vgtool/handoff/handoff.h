/* SPDX-License-Identifier: MIT */
/* handoff.h: an execve() that puts the new program under the counting tool. It needs no libc.
 *
 * perfward starts a command this way, and the tool does the same at each exec of that command. The tool gets
 * the program's environment unchanged, and the arguments of enum handoff_argument. */
#pragma once

#include "vgtool/handoff/program.h"

enum handoff_argument {
	HANDOFF_LEDGER_FD = 1,
	HANDOFF_SLOT,
	HANDOFF_PROGRAM_FD,
	HANDOFF_PATH, /* as given to execve() */
	HANDOFF_ARGV, /* and all that follow */
};

struct handoff {
	const char *tool;
	struct ledger *ledger;
	int ledger_fd;
	uint32_t slot;
};

/*
 * Runs what program_open() made of path. A program that Valgrind cannot run is run natively, and the ledger
 * says why. Returns only if the exec fails, with its negative errno and the program closed.
 */
int handoff_exec(const struct handoff *handoff, const struct program *program, const char *path,
		 char *const argv[], char *const envp[]);

/* Records that the count is incomplete. */
void handoff_record_gap(struct ledger *ledger, enum count_gap gap, const char *program, const char *detail);
