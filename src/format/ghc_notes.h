/* ghc_notes.h: reads and writes the lines of GHC's notes, in which its test suite keeps measurements: env,
 * test, way, metric and value, with tabs between. Our own notes are in run_note.h. */
#pragma once

#include <stdio.h>

#include "input/numeral.h"
#include "model/run.h"

struct ghc_notes_input {
	FILE *in;                 /* lines.h opens bytes as a stream */
	const char *name;         /* for messages */
	struct revision revision; /* that the lines belong to */
	struct numeral_style style;
	/* Nobody can mend a git note or comments out its lines, so a bad line is skipped with a warning, and
	 * a
	 * '#' is part of a name. */
	bool from_git;
};

/* Gives the sink a run of one sample for each line, with an id and a time of 0.
 * Returns how many lines were skipped. A failure of the sink is never skipped. */
int ghc_notes_read(const struct ghc_notes_input *input, const struct run_sink *sink, struct diag *diag);

/* Writes a line for each sample. A line cannot mark a run as failed, so such a run gives none.
 * -EINVAL, with nothing written, if a name holds a tab or a line break. */
int ghc_notes_write(FILE *out, const struct run *run, struct diag *diag);
