/* ghc_notes.h: GHC's note lines, env<TAB>test<TAB>way<TAB>metric<TAB>value. */
#pragma once

#include <stdio.h>

#include "input/numeral.h"
#include "model/run.h"

struct notes_input {
	FILE *in;                 /* lines.h opens bytes as a stream */
	const char *name;         /* for messages */
	struct revision revision; /* that the lines belong to */
	struct numeral_style style;
	bool skip_bad_lines; /* warn of each on stderr, and read the rest */
};

/* Gives the sink a run of one sample for each line, with an id and a time of 0.
 * Returns how many lines were skipped. A failure of the sink is never skipped. */
int notes_read(const struct notes_input *input, const struct run_sink *sink, struct diag *diag);

/* Writes a line for each sample. A note cannot mark a run as failed, so such a run gives none.
 * -EINVAL, with nothing written, if a name holds a tab or a line break. */
int notes_write(FILE *out, const struct run *run, struct diag *diag);
