/* parse.c: cuts perfward.ini into headings and KEY = VALUE entries, and hands them to sections.c and keys.c.
 * The usual INI libraries cannot do that here: a value is a shell line of any length, in which " ;" starts no
 * comment, and two sections may have the same heading. */
#include <string.h>

#include "config/keys.h"
#include "util/cleanup.h"
#include "util/text.h"

struct ini_lines {
	char *next; /* NULL after the last */
	int number; /* of the last one taken */
};

/* Takes a line that ends in LF, CRLF or CR. */
static char *take_line(struct ini_lines *lines)
{
	char *line = lines->next;
	char *end = strpbrk(line, "\r\n");

	lines->number++;
	lines->next = end ? end + (text_after_prefix(end, "\r\n") ? 2 : 1) : NULL;
	if (end)
		*end = '\0';
	return line;
}

/* The length of line without trailing blanks and the backslash that continues it, or -1 if none does. */
static ssize_t continued_length(const char *line)
{
	size_t length = strlen(line);
	while (length > 0 && strchr(" \t", line[length - 1]))
		length--;

	size_t backslashes = 0;
	while (backslashes < length && line[length - 1 - backslashes] == '\\')
		backslashes++;
	return backslashes % 2 == 1 ? (ssize_t)length - 1 : -1;
}

/* Appends the lines that continue line, in place, as a shell would. */
static int join_continued(struct ini_lines *lines, char *line, struct diag *diag)
{
	for (ssize_t length; (length = continued_length(line)) >= 0;) {
		if (!lines->next || !*lines->next)
			return diag_fail(diag, -EINVAL, "is the file cut off?", "no line follows the '\\'");
		const char *more = take_line(lines);
		line += length;
		memmove(line, more, strlen(more) + 1);
	}
	return 0;
}

/* A name may hold brackets, so the heading ends at the first ']' that only a comment follows. */
static char *find_heading_end(char *line)
{
	for (char *end = line; (end = strchr(end, ']')); end++) {
		size_t blanks = strspn(end + 1, " \t");
		char next = end[1 + blanks];
		if (!next || (blanks > 0 && (next == ';' || next == '#')))
			return end;
	}
	return NULL;
}

static int read_heading(struct config_reader *reader, char *line, struct diag *diag)
{
	char *end = find_heading_end(line);
	if (!end)
		return diag_fail(diag, -EINVAL, "a heading has a line to itself: [test NAME]",
				 "'%.200s' does not end with ']'", line);
	*end = '\0';

	char *name = text_trim(line + 1);
	const char *kind = strsep(&name, " \t");
	return config_section_open(reader, kind, name ? text_trim(name) : NULL, diag);
}

static int read_entry(struct config_reader *reader, char *line, struct diag *diag)
{
	char *separator = strpbrk(line, "=:");
	if (!separator || separator == line + strspn(line, " \t"))
		return diag_fail(
			diag, -EINVAL,
			"a comment starts with '#'; to go on with a value, end the line before with '\\'",
			"expected KEY = VALUE or a [section], not '%.200s'", line);
	*separator = '\0';
	return config_key_set(reader, text_trim(line), text_trim(separator + 1), diag);
}

static int check_characters(const char *line, struct diag *diag)
{
	if (!text_is_utf8(line))
		return diag_fail(diag, -EINVAL, "save the file as UTF-8", "the line is not UTF-8");
	/* It comes with text copied from a web page, and would be part of a name or a command, unseen. */
	if (strstr(line, "\u00a0"))
		return diag_fail(diag, -EINVAL, "type a plain space in its place",
				 "the line holds a no-break space");
	return 0;
}

static int read_lines(struct config_reader *reader, char *text, struct diag *diag)
{
	struct ini_lines lines = { .next = text };

	TRY(config_section_open(reader, config_section_name(SECTION_SETTINGS), NULL, diag));
	while (lines.next) {
		char *line = text_after_bom(take_line(&lines));
		line += strspn(line, " \t\f\v");
		if (!*line || *line == '#' || *line == ';')
			continue;

		reader->line = lines.number;
		TRY(join_continued(&lines, line, diag));
		TRY(check_characters(line, diag));
		TRY(*line == '[' ? read_heading(reader, text_trim(line), diag)
				 : read_entry(reader, line, diag));
	}
	return config_sections_finish(reader, diag);
}

static void reader_free(struct config_reader *reader)
{
	keyset_free(&reader->claims);
	array_free(&reader->claim_lines);
	array_free(&reader->way_uses);
}

static int refuse_binary(struct config_reader *reader, char *text_before_nul, struct diag *diag)
{
	struct ini_lines lines = { .next = text_before_nul };
	while (lines.next)
		take_line(&lines);
	reader->line = lines.number;
	return diag_fail(diag, -EINVAL, "save the file as UTF-8, not UTF-16", "the line holds a NUL byte");
}

int config_parse(struct config *config, const char *name, const char *bytes, size_t size, struct diag *diag)
{
	if (size > CONFIG_MAX_BYTES)
		return diag_fail(diag, -EFBIG, NULL, "'%s' is over the limit of %d MiB", name,
				 CONFIG_MAX_BYTES >> 20);

	char *text = arena_strndup(&config->arena, bytes, size);
	config->path = arena_strdup(&config->arena, name);
	config->index = arena_alloc(&config->arena, 1, sizeof(*config->index));

	AUTO(reader_free) struct config_reader reader = { .config = config };
	int result =
		strlen(text) < size ? refuse_binary(&reader, text, diag) : read_lines(&reader, text, diag);
	if (result < 0)
		diag_prefix(diag, "%s:%d", name, reader.line);
	return result;
}
