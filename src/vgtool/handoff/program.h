/* SPDX-License-Identifier: MIT */
/* program.h: finds out what execve() would make of a file, and whether Valgrind can run that. It needs no
 * libc, since both perfward and the tool use it. */
#pragma once

#include "vgtool/handoff/ledger.h"

enum {
	PROGRAM_SCRIPT_DEPTH = 5, /* the kernel's limits on "#!" */
	PROGRAM_SCRIPT_LINE = 256,
};

struct program {
	int fd;             /* the ELF file to load, inherited by an exec; -1 if Valgrind cannot run it */
	enum count_gap gap; /* why it cannot */

	/* For a script, what takes the place of argv[0], last word first. They point into lines. */
	const char *words[2 * PROGRAM_SCRIPT_DEPTH + 3];
	int n_words;
	char lines[PROGRAM_SCRIPT_DEPTH + 1][PROGRAM_SCRIPT_LINE + 1];
};

/* Fails with the negative errno that execve() would give, where that is certain. The caller closes fd. */
int program_open(const char *path, char *const envp[], struct program *ret);
