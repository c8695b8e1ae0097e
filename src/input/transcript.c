/* transcript.c: takes a terminal's control sequences out of each line. A carriage return ends a line already,
 * so a progress line that was overwritten is just one more line. */
#include "input/transcript.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

#define BLANKS " \t"

/* A sequence is ESC, perhaps '[' and parameters, then intermediate bytes, and one final byte. */
static const char *after_sequence(const char *at)
{
	bool has_parameters = *++at == '[';
	at += has_parameters;
	while (*at >= ' ' && *at <= (has_parameters ? '?' : '/'))
		at++;
	return at + (*at != '\0');
}

static char *clean(char *line)
{
	char *to = line;
	for (const char *from = line; *from;)
		if (*from == '\033')
			from = after_sequence(from);
		else
			*to++ = *from++;
	*to = '\0';
	return text_trim(line);
}

int transcript_read(FILE *in, const char *name, const struct transcript_sink *sink, struct diag *diag)
{
	AUTO_LINES struct lines lines = { .in = in, .name = name };
	int more;
	while ((more = lines_next(&lines, diag)) > 0) {
		char *text = clean(lines.text);
		if (*text)
			TRY(at_line(name, lines.number, sink->take(sink->context, text, &lines, diag), diag));
	}
	return more;
}

bool transcript_has_line(const char *head, bool (*fits)(char *text))
{
	AUTO_FREE char *copy = text_copy(head);
	for (char *rest = copy; rest;)
		if (fits(clean(strsep(&rest, "\r\n"))))
			return true;
	return false;
}

char *transcript_word(char **text)
{
	char *word = *text + strspn(*text, BLANKS);
	*text = word + strcspn(word, BLANKS);
	if (**text)
		*(*text)++ = '\0';
	return word;
}

bool transcript_is_count(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}
