/* separator.c: `perf stat -x` takes any text for its separator. This file finds an unusual one, and replaces
 * it with tabs so that line_csv.c can split the line as it does any other. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "perfstat/line.h"
#include "util/text.h"

#define MODIFIERS "ukhIGHpPSDWeb"
#define PART_OF_NAMES "-_./=%<>"

struct separator_gap {
	const char *text;
	size_t length;
};

static bool is_digit(char character)
{
	return isdigit((unsigned char)character);
}

static const char *start_of_digits(const char *row, const char *end)
{
	while (end > row && is_digit(end[-1]))
		end--;
	return end;
}

/* Whether mark is that of the percent in "GAP run-time GAP percent", with GAP or nothing after it. */
static bool find_gap(const char *row, const char *mark, struct separator_gap *ret)
{
	const char *percent = start_of_digits(row, mark);
	if (percent == mark || !is_digit(mark[1]) || !is_digit(mark[2]))
		return false;

	const char *gap = percent;
	while (gap > row && !isalnum((unsigned char)gap[-1]))
		gap--;
	size_t length = percent - gap;
	const char *run_time = start_of_digits(row, gap);
	const char *after = mark + strlen(".00");

	*ret = (struct separator_gap){ gap, length };
	return length > 0 && length <= PERF_SEPARATOR_MAX_BYTES && run_time < gap &&
	       (size_t)(run_time - row) > length && strncmp(run_time - length, gap, length) == 0 &&
	       (!*after || strncmp(after, gap, length) == 0);
}

static bool is_one_of(const char *characters, const char *separator)
{
	const char *at = separator + strspn(separator, " ");
	return *at && strchr(characters, *at) && !at[1 + strspn(at + 1, " ")];
}

bool perf_separator_find(const char *row, char ret[PERF_SEPARATOR_MAX_BYTES + 1])
{
	char found[PERF_SEPARATOR_MAX_BYTES + 1] = "";

	for (const char *mark = row; (mark = strpbrk(mark, ".,")); mark++) {
		struct separator_gap gap;
		if (!find_gap(row, mark, &gap))
			continue;
		*(char *)mempcpy(found, gap.text, gap.length) = '\0';
		if (is_one_of(PERF_PLAIN_SEPARATORS, found))
			return false;
	}
	if (!*found || (!found[1] && strchr(PART_OF_NAMES, *found)))
		return false;
	memcpy(ret, found, sizeof(found));
	return true;
}

/* The blank of "<not counted>" and the colon of "cycles:u" separate nothing. */
static bool is_inside_column(const char *row, const char *at)
{
	if (*at == ' ')
		return (size_t)(at - row) >= strlen("<not") && text_after_prefix(at - strlen("<not"), "<not");
	size_t modifiers = strspn(at + 1, MODIFIERS);
	return *at == ':' && at > row && at[-1] != ':' && modifiers > 0 && at[1 + modifiers] == ':';
}

/* Blanks pad the time; before a derived metric they are empty columns. */
static const char *after_padding(const char *row)
{
	const char *start = row + strspn(row, " ");
	const char *mark = start + strspn(start, "0123456789");
	bool is_time = fnmatch("[.,][0-9][0-9][0-9][0-9][0-9][0-9]*", mark, 0) == 0;
	return is_time || text_after_prefix(start, "summary") ? start : row;
}

char *perf_separator_to_tabs(const char *row, const char *separator)
{
	char *tabbed = text_copy(row);
	char *to = tabbed;
	for (const char *at = after_padding(row); *at;) {
		const char *rest = text_after_prefix(at, separator);
		if (rest && (separator[1] || !is_inside_column(row, at))) {
			*to++ = '\t';
			at = rest;
		} else {
			*to++ = *at++;
		}
	}
	*to = '\0';
	return tabbed;
}
