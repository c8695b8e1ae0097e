/* lines.h: opens a text file and reads it line by line, whatever its line ends. The errors that several
 * readers share are here too, with the way to say in which line one arose. */
#pragma once

#include <stdio.h>

#include "util/array.h"

enum {
	LINE_MAX_BYTES = 1 << 20
};

/* Set in and name, and leave the rest zeroed. Lines end in LF, CRLF or CR. */
struct lines {
	FILE *in;
	const char *name;
	size_t number; /* of the line last read, from 1 */
	char *text;    /* that line, without its end or a byte-order mark; the caller may change it */
	bool ended;    /* it had a line end */

	bool after_cr, overlong;
	ARRAY(char) buffer;
};

/* Returns 1, or 0 at the end. A line that is too long or holds a NUL is -EINVAL, and the next call goes on
 * after it. */
int lines_next(struct lines *lines, struct diag *diag);

void lines_free(struct lines *lines);
#define AUTO_LINES __attribute__((cleanup(lines_free)))

/* Returns result. If that is negative, puts "NAME:LINE: " before the cause. */
int at_line(const char *name, size_t line, int result, struct diag *diag);

/* The error for a NUL byte, which comes of UTF-16 or of a binary file. */
int refuse_binary(struct diag *diag);

/* Fails if the first cell of what is otherwise a sample starts with '#', unless it is like #123. */
int refuse_commented_out(const char *cell, struct diag *diag);

/* Opens bytes for reading. They must outlive the stream. */
FILE *open_bytes(const char *bytes, size_t size);

/* Opens a file for reading; "-" gives a copy of standard input. */
int open_input(const char *path, FILE **ret, struct diag *diag);

/* How messages name that path. */
const char *input_name(const char *path);
