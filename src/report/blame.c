/* blame.c: causes come from a tag that anyone may have pushed, so a path is taken for a place only if it
 * cannot lead out of the repository. */
#include "report/blame.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "display/human.h"
#include "util/text.h"

enum {
	MOST_UNTOUCHED = 3
};

/* Of the largest cause. A smaller one that the change has not touched would send the reviewer to the wrong
 * line. */
#define LEAST_PART_OF_A_PLACE 0.25

static bool is_in_repository(const char *path)
{
	if (!path || !text_is_utf8(path))
		return false;
	for (const char *at = path; *at; at++)
		if (iscntrl((unsigned char)*at))
			return false;
	for (const char *part = path;; part++) {
		size_t length = strcspn(part, "/");
		if (length <= strlen("..") && strspn(part, ".") == length)
			return false;
		part += length;
		if (!*part)
			return true;
	}
}

static const struct cause *choose(const struct causes *causes, bool needs_place)
{
	const struct cause *first = NULL;
	for (size_t i = 0; causes && i < causes->count; i++) {
		const struct cause *cause = &causes->items[i];
		if ((cause->change < 0) != (causes->items[0].change < 0) ||
		    (needs_place && !is_in_repository(cause->file)))
			continue;
		if (cause->touched)
			return cause;
		if (!first && (i == 0 || cause->change / causes->items[0].change >= LEAST_PART_OF_A_PLACE))
			first = cause;
	}
	return first;
}

const struct cause *blame_main(const struct result *result)
{
	return choose(result->causes, false);
}

const struct cause *blame_placed(const struct result *result)
{
	return choose(result->causes, true);
}

bool blame_is_worth_telling(const struct causes *causes, size_t index)
{
	return index < MOST_UNTOUCHED || causes->items[index].touched;
}

static void write_amount(FILE *out, const struct pen *pen, const struct causes *causes, quantity change)
{
	bool is_time = text_equal(causes->unit, "ns");
	char amount[HUMAN_TEXT_MAX];
	AUTO_FREE char *text = text_printf(
		"%s%s%s%s%s", causes->sampled ? "about " : "", change > 0 ? "+" : "",
		human_quantity(amount, change, is_time ? "ns" : NULL), causes->unit && !is_time ? " " : "",
		causes->unit && !is_time ? causes->unit : "");
	pen->text(out, text);
}

/* A function can account for more than the whole, where others have moved the other way. */
static void write_share(FILE *out, const struct causes *causes, quantity change)
{
	double percent = (double)(100 * change / causes->change);
	const char *whole = causes->change > 0 ? "rise" : "fall";

	if (!isfinite(percent) || percent <= 0)
		return;
	if (percent < 1)
		fprintf(out, " (under 1%% of the %s)", whole);
	else
		fprintf(out, " (%.0f%% of the %s)", percent, whole);
}

static void write_named(FILE *out, const struct pen *pen, const char *words, const char *name)
{
	if (!name)
		return;
	fputs(words, out);
	pen->name(out, name);
}

void blame_write(FILE *out, const struct pen *pen, const struct causes *causes, const struct cause *cause)
{
	AUTO_FREE char *line =
		cause->file && cause->line ? text_printf("%s:%d", cause->file, cause->line) : NULL;

	pen->name(out, cause->function);
	write_named(out, pen, line ? " at " : " in ", line ?: cause->file ?: cause->object);
	fputs(cause->touched ? ", which this change edits: " : ": ", out);
	write_amount(out, pen, causes, cause->change);
	write_share(out, causes, cause->change);
	write_named(out, pen, ", mostly in ", cause->through);
	write_named(out, pen, "; called by ", cause->caller);
}
