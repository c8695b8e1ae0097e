/* lines.h: the lines of a commit message or a pull request's description, and which of them are only quoted.
 * An allowance in a code fence or a block quote is an example or someone else's words, and allows nothing.
 * Only parse.c includes this. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define BLANKS " \t\r"

static inline const char *after(const char *at, const char *characters)
{
	return at + strspn(at, characters);
}

static inline bool ends_line(const char *at)
{
	return *at == '\n' || *at == '\0';
}

const char *next_line(const char *at);

/* In columns. */
size_t indentation(const char *line);

/* What the lines so far have opened. */
struct quotation {
	const char *last_comment_end; /* in the whole text; NULL if there is none */
	const char *previous_line;
	bool in_block_quote;
	const struct quoting_element *element; /* NULL outside one */
	const char *fence;                     /* the marks that opened it; NULL outside one */
	size_t fence_length, fence_column;
};

struct quotation quotation_start(const char *text);

/* Takes the next line. If that is quoted, returns what it stands in, such as "a code fence"; else NULL. */
const char *quotation_follow(struct quotation *quotation, const char *line);

bool starts_fence(const char *line);

/* Whether a "-->" follows the start of this HTML comment. */
bool comment_is_closed(const struct quotation *quotation, const char *comment);
