/* go_flags.h: reading the flags of "go test" and of the test binaries that it builds. Both follow Go's flag
 * package: one dash or two, and a value after "=" or, unless the flag is a switch, in the next word. */
#pragma once

#include "util/arena.h"

struct go_flag {
	const char *name;  /* without dashes, and without "test." before one of the testing package's */
	const char *value; /* NULL for a bare switch, and for a flag that we do not know */
	size_t n_words;
};

enum go_reader {
	GO_READER_COMMAND, /* "go test", which has flags of its own and takes -run for -test.run */
	GO_READER_BINARY,  /* a test binary, to which -run is a flag of the user's, and gets no name here */
};

/* Reads the flag at the start of a NULL-terminated vector. A word that is no flag has the name "". Returns
 * false where the flags end: at the last word, at "--" and, for the command, at -args. */
bool go_flag_read(const char *const *words, enum go_reader reader, struct arena *arena, struct go_flag *ret);
