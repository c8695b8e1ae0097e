/* run_note.h: the text of a note in refs/notes/perfward, with one run a line, as docs/sharing.md defines it.
 * Each line stands alone and holds its run's id, so a union of two notes loses and doubles nothing. */
#pragma once

#include <stdio.h>

#include "model/run.h"

#define RUN_NOTE_VERSION "pw1"

/* Any bytes; no NUL need follow them. */
struct note_text {
	const char *bytes;
	size_t size;
};

struct run_note_reader {
	const char *commit; /* that the note is attached to */
	struct run_sink sink;
	/* Told of each line that is skipped; may be NULL. It gets the sink's context. */
	void (*skip)(void *context, size_t line, const char *cause);
};

/* Gives the sink each run. A line that is malformed, of another version, or refused by the sink with -EINVAL
 * is skipped. Does no I/O. */
int run_note_read(struct note_text note, const struct run_note_reader *reader, struct diag *diag);

/* Writes the run's line. Its commit is left to the note, and runs on modified files have no place in one. */
void run_note_write(FILE *out, const struct run *run);

/* Writes the distinct lines of both notes in order, those that cannot be read too. */
void run_note_merge(struct note_text a, struct note_text b, FILE *out);
