/* transcript.h: reads what a program printed for people, which may have been caught from a terminal with its
 * colours. Results stand on some of the lines, among any others. */
#pragma once

#include "input/lines.h"

struct transcript_sink {
	/* text is the line without colours and the blanks around it, and is not empty. The sink may change
	 * it. */
	int (*take)(void *context, char *text, const struct lines *lines, struct diag *diag);
	void *context;
};

/* The line is put before any error of the sink. */
int transcript_read(FILE *in, const char *name, const struct transcript_sink *sink, struct diag *diag);

/* Whether any line of head, cleaned in the same way, fits. */
bool transcript_has_line(const char *head, bool (*fits)(char *text));

/* Cuts the next word off *text, in place. Gives "" at the end. */
char *transcript_word(char **text);

/* Whether text is one or more digits. */
bool transcript_is_count(const char *text);
