/* write.c: writes the blocks that allow a list of changes, for a report to show and for accept to record. Any
 * name must survive a commit message and be read back as itself, so odd characters are spelled out. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "allow/allow.h"
#include "util/text.h"

/* A ceiling leaves room for the next measurement, and for another machine: a quarter more, and one point. */
#define CEILING_FACTOR 1.25
#define CEILING_EXTRA_PERCENT 1

enum {
	MOST_CASES_NAMED = 20 /* in one block */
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

static int compare_blocks(const struct allow_wish *a, const struct allow_wish *b)
{
	int order = (a->change < 0) - (b->change < 0);
	if (order == 0)
		order = a->is_drift - b->is_drift;
	if (order == 0)
		order = strcmp(a->series.metric, b->series.metric);
	if (order == 0)
		order = strcmp(a->series.env ?: "", b->series.env ?: "");
	return order != 0 ? order : strcmp(a->series.way ?: "", b->series.way ?: "");
}

static int compare_wishes(const void *left, const void *right)
{
	const struct allow_wish *a = left, *b = right;
	return compare_blocks(a, b) ?: strcmp(a->series.test, b->series.test);
}

static void write_option(FILE *out, const char *key, const char *value, bool *is_open)
{
	if (!value)
		return;
	fprintf(out, "%s%s=", *is_open ? ", " : " (", key);
	write_quoted(out, value);
	*is_open = true;
}

/* The cases of one test are neighbours. */
static const char *name_in_block(const struct allow_wish *wishes, size_t count, size_t i)
{
	const char *owner = wishes[i].owner;
	bool has_sibling = owner && ((i > 0 && text_equal(owner, wishes[i - 1].owner)) ||
				     (i + 1 < count && text_equal(owner, wishes[i + 1].owner)));
	return count > MOST_CASES_NAMED && has_sibling ? owner : wishes[i].series.test;
}

static double with_room(double change)
{
	return ceil(change * 100 * CEILING_FACTOR) + CEILING_EXTRA_PERCENT;
}

/* In percent. A rate cannot fall by more than all of it, so a quarter more than a large fall would allow any.
 * Its room is given to the time that the work takes. */
static double ceiling_of(const struct allow_wish *wish)
{
	double size = fabs(wish->change);
	if (!wish->is_rate || wish->change > 0 || size >= 1)
		return with_room(size);
	double slower = with_room(size / (1 - size));
	return ceil(100 * slower / (100 + slower));
}

static void write_block(FILE *out, const struct allow_wish *wishes, size_t count)
{
	double percent = 0;
	for (size_t i = 0; i < count; i++)
		percent = fmax(percent, ceiling_of(&wishes[i]));
	char ceiling[24];
	bool has_ceiling = isfinite(percent) &&
			   snprintf(ceiling, sizeof(ceiling), "%.0f%%", percent) < (int)sizeof(ceiling);

	bool is_open = false;
	fprintf(out, "Metric %s ", wishes->change < 0 ? "Decrease" : "Increase");
	write_quoted(out, wishes->series.metric);
	write_option(out, "test_env", wishes->series.env, &is_open);
	write_option(out, "way", wishes->series.way, &is_open);
	write_option(out, "drift", wishes->is_drift ? "reset" : NULL, &is_open);
	write_option(out, "up_to", has_ceiling ? ceiling : NULL, &is_open);
	fputs(is_open ? "):\n" : ":\n", out);

	for (size_t i = 0; i < count; i++) {
		const char *test = name_in_block(wishes, count, i);
		if (i > 0 && text_equal(test, name_in_block(wishes, count, i - 1)))
			continue;
		fputs("    ", out);
		if (is_plain(test))
			fputs(test, out);
		else
			write_quoted(out, test);
		fputc('\n', out);
	}
}

void allow_write(FILE *out, struct allow_wish *wishes, size_t count)
{
	array_sort(wishes, count, sizeof(*wishes), compare_wishes);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_blocks(&wishes[first], &wishes[end]) == 0)
			end++;
		write_block(out, wishes + first, end - first);
	}
}
