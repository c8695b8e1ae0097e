/* symbols.h: from a place in code to its function and its source line. */
#pragma once

#include <stdint.h>

#include "util/arena.h"
#include "util/diag.h"

/* A line of source, and the function whose text it is in. */
struct source_line {
	const char *function; /* as people write it: demangled, and without a hash or a compiler's ending */
	const char *file;     /* absolute where the debug information allows that; NULL if it is unknown */
	int line;             /* 0 if it is unknown */
};

/* What is known of one instruction. */
struct symbol {
	/* The function that holds it in the machine code, with the line at which that is defined. Its name is
	 * NULL if no symbol covers the instruction. An entry of a PLT is named "NAME@plt". */
	struct source_line function;

	/* The instruction's own line comes first. If that is in an inlined function, the line that calls it
	 * follows, and so on out to the function above. There are none without debug information. */
	const struct source_line *lines;
	size_t n_lines;
};

struct symbols_request {
	const char *path; /* of a program or library, in which the offsets count from the start of the file */

	/* If path is NULL, the offsets are addresses of code that this process made as it ran. Its runtime
	 * has left a map of them in the folder of the execution's attribution. */
	int pid;
	const char *folder;

	const uint64_t *offsets; /* in rising order */
	size_t count;
};

/* Sorts offsets as a request wants them. */
static inline int symbols_compare_offsets(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

/* Fills one zeroed symbol for each offset, with texts that live in the arena. A file that is gone or has no
 * symbols is no error, and leaves them zeroed. An error says why no names can be had at all, with the
 * remedy. */
int symbols_resolve(const struct symbols_request *request, struct symbol *ret, struct arena *arena,
		    struct diag *diag);
