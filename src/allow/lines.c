/* lines.c: quotations are Markdown's, with two differences. A fence may be indented by any amount, as git
 * indents the messages in a squash merge. And a row of tildes under a heading, as GHC's authors write it, is
 * no fence. */
#include "allow/lines.h"

#include "util/array.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	TAB_COLUMNS = 8,
	FENCE_LEAST = 3,
	CONTENT_COLUMNS = 4, /* marks that are indented so much further than their fence do not close it */
};

#define LIST_MARKS BLANKS "-*+.)0123456789"

/* Each runs from the line that starts with it to the line that closes it. */
static const struct quoting_element {
	const char *start, *end, *name;
} elements[] = {
	{ "<pre", "</pre>", "a <pre> element" },
	{ "<code", "</code>", "a <code> element" },
	{ "<blockquote", "</blockquote>", "a block quote" },
	{ "<!--", "-->", "an HTML comment that is not closed" },
};

const char *next_line(const char *at)
{
	at = strchrnul(at, '\n');
	return *at ? at + 1 : at;
}

size_t indentation(const char *line)
{
	size_t column = 0;
	for (; *line == ' ' || *line == '\t'; line++)
		column += *line == '\t' ? TAB_COLUMNS - column % TAB_COLUMNS : 1;
	return column;
}

static size_t count_marks(const char *marks)
{
	return strspn(marks, (char[]){ *marks, '\0' });
}

/* A language may follow the marks, but no more of them: that would be inline code, or a compiler's
 * "~~~^~~~". The >>> with which GitLab fences a block quote stands alone. */
bool starts_fence(const char *line)
{
	const char *marks = after(line, LIST_MARKS), *rest = marks + count_marks(marks);
	if (rest - marks < FENCE_LEAST || !strchr("`~>", *marks))
		return false;
	if (*marks == '>')
		return ends_line(after(rest, BLANKS));
	return ends_line(rest + strcspn(rest, *marks == '`' ? "`\n" : "~^\n"));
}

/* Whether the line is tildes under "Note [TITLE]", or under a title of its own length. */
static bool is_underline(const char *line, const char *previous)
{
	const char *marks = after(line, BLANKS), *title = previous ? after(previous, BLANKS) : "";
	size_t length = count_marks(marks);
	size_t title_length = 0;
	const char *at = title;
	for (; *at && !strchr("\r\n", *at); at += text_char_length(at) ?: 1)
		title_length++;
	return *marks == '~' && length > FENCE_LEAST && ends_line(after(marks + length, BLANKS)) &&
	       (text_after_prefix(title, "Note [") || (title_length == length && at[-1] != ':'));
}

static bool closes_fence(const struct quotation *quotation, const char *line)
{
	const char *marks = after(line, BLANKS);
	size_t length = count_marks(marks);
	return *marks == *quotation->fence && length >= quotation->fence_length &&
	       ends_line(after(marks + length, BLANKS)) &&
	       indentation(line) < quotation->fence_column + CONTENT_COLUMNS;
}

bool comment_is_closed(const struct quotation *quotation, const char *comment)
{
	return quotation->last_comment_end && quotation->last_comment_end > comment;
}

struct quotation quotation_start(const char *text)
{
	struct quotation quotation = { 0 };
	for (const char *end = text; (end = strstr(end, "-->")); end++)
		quotation.last_comment_end = end;
	return quotation;
}

static void open_quotation(struct quotation *quotation, const char *line)
{
	const char *text = after(line, BLANKS), *marks = after(line, LIST_MARKS);
	if (starts_fence(line) && !is_underline(line, quotation->previous_line)) {
		quotation->fence = marks;
		quotation->fence_length = count_marks(marks);
		quotation->fence_column = indentation(line) + (marks - text);
		quotation->in_block_quote = false;
		return;
	}

	/* A quoted paragraph goes on without its >, up to a blank line or a rule. */
	bool follows_bullet = marks - text > 1 && marks[-1] == ' ' && strchr("-*+.)", marks[-2]);
	quotation->in_block_quote = (*marks == '>' && (marks == text || follows_bullet)) ||
				    (quotation->in_block_quote && !ends_line(after(text, BLANKS "-=")));
	if (text_after_prefix(text, "<!--") && comment_is_closed(quotation, text)) {
		quotation->in_block_quote = false;
		return;
	}
	for (size_t i = 0; i < LENGTH(elements); i++) {
		size_t length = strlen(elements[i].start);
		if (strncasecmp(text, elements[i].start, length) == 0 &&
		    (text[1] == '!' || text[length] == '>' || text[length] == ' '))
			quotation->element = &elements[i];
	}
}

const char *quotation_follow(struct quotation *quotation, const char *line)
{
	const char *fence = quotation->fence;
	if (fence && closes_fence(quotation, line))
		quotation->fence = NULL;
	else if (!fence && !quotation->element)
		open_quotation(quotation, line);
	quotation->previous_line = line;

	const struct quoting_element *element = quotation->element;
	AUTO_FREE char *content = element ? text_copy_n(line, strcspn(line, "\n")) : NULL;
	if (element && strcasestr(content, element->end))
		quotation->element = NULL;
	if (element)
		return element->name;
	fence = fence ?: quotation->fence;
	if (fence && *fence != '>')
		return "a code fence";
	return fence || quotation->in_block_quote ? "a block quote" : NULL;
}
