/* write.c: writes the blocks that allow a list of changes, for a report to show and for accept to record. Any
 * name must survive a commit message and be read back as itself, so odd characters are spelled out. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "allow/blocks.h"
#include "util/text.h"

enum {
	MOST_LISTED = 10, /* names that each get a line */
	LINE_CHARS = 100,
};

static bool is_plain(const char *name)
{
	/* A test called "Metric" could start a line that looks like a block's first. */
	if (!isalnum((unsigned char)name[0]) || text_ends_with(name, ":") || strcasecmp(name, "metric") == 0)
		return false;
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_-./:+@", *at))
			return false;
	return true;
}

/* Control characters, and with a few harmless neighbours the noncharacters, which git commit takes for
 * Latin-1. */
static bool needs_spelling(const char *text, size_t length)
{
	const unsigned char *bytes = (const unsigned char *)text;
	if (length <= 1)
		return length == 0 || iscntrl(bytes[0]) || text_starts_log_command(text);
	if (length == 2)
		return bytes[0] == 0xc2 && bytes[1] < 0xa0;
	return (bytes[length - 2] == 0xbf && bytes[length - 1] >= 0xbe) ||
	       text_after_prefix(text, "\xef\xb7");
}

static void write_quoted(FILE *out, const char *text)
{
	fputc('\'', out);
	while (*text) {
		size_t length = text_char_length(text);
		if (needs_spelling(text, length)) {
			fprintf(out, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		if (*text == '\'' || *text == '\\')
			fputc('\\', out);
		fwrite(text, 1, length, out);
		text += length;
	}
	fputc('\'', out);
}

static void write_option(FILE *out, const char *key, const char *value, bool *is_open)
{
	if (!value)
		return;
	fprintf(out, "%s%s=", *is_open ? ", " : " (", key);
	write_quoted(out, value);
	*is_open = true;
}

static void write_head(FILE *out, const struct draft_block *block)
{
	const struct allow_wish *wish = block->first;
	bool is_list = block->metrics.count > 1, is_open = false;
	char ceiling[24];
	bool has_ceiling = isfinite(block->highest) && snprintf(ceiling, sizeof(ceiling), "%.0f%%",
								block->highest) < (int)sizeof(ceiling);

	fprintf(out, "Metric %s %s", wish->change < 0 ? "Decrease" : "Increase", is_list ? "[" : "");
	ARRAY_FOREACH(metric, &block->metrics) {
		fputs(metric > block->metrics.items ? ", " : "", out);
		write_quoted(out, *metric);
	}
	fputs(is_list ? "]" : "", out);
	write_option(out, "test_env", wish->series.env, &is_open);
	write_option(out, "way", wish->series.way, &is_open);
	write_option(out, "drift", wish->is_drift ? "reset" : NULL, &is_open);
	write_option(out, "up_to", has_ceiling ? ceiling : NULL, &is_open);
	fputs(is_open ? "):" : ":", out);
}

static void write_block(FILE *out, const struct draft_block *block, bool fills_lines)
{
	size_t used = LINE_CHARS;

	write_head(out, block);
	ARRAY_FOREACH(name, &block->names) {
		size_t width = strlen(*name) + strlen(is_plain(*name) ? " " : " ''");
		bool breaks = !fills_lines || used + width > LINE_CHARS;
		fputs(breaks ? "\n    " : " ", out);
		used = (breaks ? strlen("   ") : used) + width;
		if (is_plain(*name))
			fputs(*name, out);
		else
			write_quoted(out, *name);
	}
	fputc('\n', out);
}

void allow_write(FILE *out, struct allow_wish *wishes, size_t count)
{
	AUTO_BLOCKS block_list blocks = { 0 };
	size_t names = 0;

	blocks_draft(&blocks, wishes, count);
	ARRAY_FOREACH(block, &blocks)
		names += block->names.count;
	ARRAY_FOREACH(block, &blocks)
		write_block(out, block, names > MOST_LISTED);
}
