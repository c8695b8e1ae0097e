/* escape.c: each kind of document has a table that says what stands for each ASCII character in it. Markdown
 * needs more than that, as some characters are markup only in certain places. */
#include "display/escape.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"

enum {
	ASCII_END = 0x80,
	FENCE_LEAST = 3
};

/* What stands for each ASCII character; NULL where it stands for itself. */
typedef const char *const spelling[ASCII_END];

#define XML_ENTITIES ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"

static spelling xml_text = { XML_ENTITIES };
static spelling xml_lines = { XML_ENTITIES, ['\n'] = "\n" };
static spelling plain_text = { NULL };
static spelling workflow_text = { ['%'] = "%25" };
static spelling workflow_property = { ['%'] = "%25", [':'] = "%3A", [','] = "%2C" };

/* GitHub finds mentions after it has read the escapes, so a space of no width has to part them. */
static spelling markdown_text = {
	['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['|'] = "&#124;", ['@'] = "@&#8203;",
	['\\'] = "\\\\", ['`'] = "\\`",  ['*'] = "\\*",  ['_'] = "\\_",    ['~'] = "\\~",
	['['] = "\\[",   [']'] = "\\]",  ['#'] = "\\#",  ['$'] = "\\$",
};

static bool is_printable(char byte)
{
	return byte >= ' ' && byte <= '~';
}

/* Writes the character at text, and returns its length. */
static size_t write_char(FILE *out, const char *text, spelling spelled)
{
	unsigned char first = *text;
	if (first < ASCII_END && spelled[first]) {
		fputs_unlocked(spelled[first], out);
		return 1;
	}
	if (is_printable(*text)) {
		putc_unlocked(first, out);
		return 1;
	}

	/* U+FFFE and U+FFFF are good UTF-8, but not XML. Taken byte by byte, they are spelled out. */
	bool is_noncharacter =
		text_after_prefix(text, "\xef\xbf\xbe") || text_after_prefix(text, "\xef\xbf\xbf");
	size_t length = is_noncharacter ? 1 : MAX(text_char_length(text), 1);
	char character[sizeof("\U00010000")] = "";
	memcpy(character, text, length);
	text_write_safe(out, character);
	return length;
}

static void write_spelled(FILE *out, const char *text, spelling spelled)
{
	while (*text) {
		size_t plain = 0;
		while (is_printable(text[plain]) && !spelled[(unsigned char)text[plain]])
			plain++;
		fwrite_unlocked(text, 1, plain, out);
		text += plain;
		if (*text)
			text += write_char(out, text, spelled);
	}
}

void xml_write_text(FILE *out, const char *text)
{
	write_spelled(out, text, xml_text);
}

void xml_write_lines(FILE *out, const char *text)
{
	write_spelled(out, text, xml_lines);
}

void workflow_write_text(FILE *out, const char *text)
{
	write_spelled(out, text, workflow_text);
}

void workflow_write_property(FILE *out, const char *text)
{
	write_spelled(out, text, workflow_property);
}

/* Whether the character at here, harmless elsewhere, would start a link or a list. */
static bool is_markup_here(const char *start, const char *here, const char *after_number)
{
	if (*here == ':')
		return here[1] == '/';
	if (*here == '.' && here - start >= 3 && strncasecmp(here - 3, "www", 3) == 0)
		return true;
	return here == after_number && strchr(here == start ? "-+=" : ".)", *here) &&
	       !isdigit((unsigned char)here[1]);
}

void markdown_write_text(FILE *out, const char *text)
{
	const char *after_number = text + strspn(text, "0123456789");
	const char *here = text;

	if (*here == ' ') {
		fputs("&#32;", out);
		here++;
	}
	while (*here) {
		if (is_markup_here(text, here, after_number))
			fputc('\\', out);
		bool may_refer = strchr("#!", *here) && isdigit((unsigned char)here[1]);
		here += write_char(out, here, markdown_text);
		if (may_refer)
			fputs("&#8203;",
			      out); /* #1 and !1 would link to a request, and leave a note there. */
	}
}

void markdown_write_code(FILE *out, const char *text)
{
	/* Renderers differ on what these do to a span between backticks, above all in a table. */
	bool plain = *text && *text != ' ' && !strpbrk(text, "`|\\<>") && !strstr(text, "##");

	fputs(plain ? "`" : "<code>", out);
	if (plain)
		write_spelled(out, text, plain_text);
	else
		markdown_write_text(out, text);
	fputs(plain ? "`" : "</code>", out);
}

static void write_fence(FILE *out, size_t length)
{
	while (length-- > 0)
		fputc('`', out);
	fputc('\n', out);
}

void markdown_write_block(FILE *out, const char *text)
{
	size_t fence = FENCE_LEAST;
	for (const char *run = text; (run = strchr(run, '`'));) {
		size_t length = strspn(run, "`");
		fence = MAX(fence, length + 1);
		run += length;
	}

	write_fence(out, fence);
	text_write_safe_lines(out, text);
	if (!text_ends_with(text, "\n"))
		fputc('\n', out);
	write_fence(out, fence);
}
