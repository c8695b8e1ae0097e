/* line_csv.c: finds the columns in a line of `perf stat -x`:
 *
 *   [time | summary] [place [CPU count]] value [unit] event [cgroup] [noise%] [run-time percent [metric…]]
 *
 * Nothing is quoted, yet thread names, raw events and decimal commas can hold the separator. So each layout
 * is tried against the whole line, the strictest first. */
#include <string.h>

#include "perfstat/line.h"
#include "util/text.h"

#define DIGITS "0123456789"
#define WRITE_HINT "write the file with `perf stat -x';' -o FILE`, or with -j"

enum {
	THREAD_NAME_FIELDS = 16,
	TIME_PLACES = 9,
	PERCENT_PLACES = 2
};

/* Neighbouring fields that make one column; none if count is 0. */
struct span {
	size_t first, count;
};

/* One way to read the line. It is copied at each choice, so a choice that fails leaves no trace. */
struct match {
	const struct fields *fields;
	char separator;
	size_t next;
	struct span time, place, value, unit, event, cgroup, noise, percent;
	bool per_cpu;
};

static const char *field(const struct match *match, size_t ahead)
{
	return fields_at(match->fields, match->next + ahead);
}

static size_t fields_left(const struct match *match)
{
	size_t count = fields_count(match->fields);
	return match->next < count ? count - match->next : 0;
}

static struct span take(struct match *match, size_t count)
{
	struct span span = { match->next, count };
	match->next += count;
	return span;
}

static bool is_digits(const char *text)
{
	return *text && !text[strspn(text, DIGITS)];
}

/* The digits after the decimal mark, or NULL if text is not digits, a mark, digits and suffix. */
static const char *fraction_of(const char *text, const char *suffix)
{
	const char *mark = text + strspn(text, DIGITS);
	if (mark == text || (*mark != '.' && *mark != ','))
		return NULL;
	size_t places = strspn(mark + 1, DIGITS);
	return places > 0 && strcmp(mark + 1 + places, suffix) == 0 ? mark + 1 : NULL;
}

/* How many fields the number with a fraction at the cursor takes, or 0. A places of 0 is any. */
static size_t fraction_width(const struct match *match, size_t places)
{
	const char *fraction = fraction_of(field(match, 0), "");
	size_t width = 1;
	if (!fraction && match->separator == ',' && is_digits(field(match, 0)) &&
	    is_digits(field(match, 1))) {
		fraction = field(match, 1);
		width = 2;
	}
	return fraction && (places == 0 || strlen(fraction) == places) ? width : 0;
}

/* '.', ',' or 0 for a number without a fraction. */
static char mark_of(const struct match *match, struct span number)
{
	const char *text = fields_at(match->fields, number.first);
	if (number.count != 1)
		return number.count ? ',' : 0;
	return fraction_of(text, "") ? text[strspn(text, DIGITS)] : 0;
}

static bool is_cpu_group(const char *text)
{
	return !text[strspn(text, DIGITS "-SDCLIN")] &&
	       text_matches_any(WORDS("[SN][0-9]*", "[SN]-1*"), text);
}

static bool is_cpu(const char *text)
{
	const char *number = text_after_prefix(text, "CPU");
	return number && is_digits(number + strspn(number, " "));
}

static bool ends_thread(const char *text)
{
	const char *dash = strrchr(text, '-');
	return dash && is_digits(dash + 1);
}

static bool is_word(const char *text)
{
	return *text && text[strspn(text, DIGITS ".,%+-")];
}

static bool take_value(struct match *match)
{
	const char *text = field(match, 0);
	size_t width = fraction_width(match, 0);
	if (!width && !is_digits(text) && strcmp(text, PERF_NOT_COUNTED_TEXT) != 0 &&
	    strcmp(text, PERF_NOT_SUPPORTED_TEXT) != 0)
		return false;
	match->value = take(match, width ? width : 1);
	return true;
}

/* A raw event runs on to its closing slash. The slash of a breakpoint, mem:ADDRESS/LENGTH, has no partner. */
static bool take_event(struct match *match)
{
	const char *text = field(match, 0);
	if (!is_word(text) || strchr("/<\"'", *text) || strpbrk(text, ";|\t#"))
		return false;

	size_t width = 1;
	const char *slash = strchr(text, '/');
	if (match->separator == ',' && slash && !strchr(slash + 1, '/') && !text_after_prefix(text, "mem:")) {
		do {
			if (width >= fields_left(match) || !*field(match, width))
				return false;
		} while (!strchr(field(match, width++), '/'));
	}
	match->event = take(match, width);
	return true;
}

static void take_noise(struct match *match)
{
	if (text_ends_with(field(match, 0), "%"))
		match->noise = take(match, 1);
	else if (match->separator == ',' && is_digits(field(match, 0)) &&
		 text_ends_with(field(match, 1), "%"))
		match->noise = take(match, 2);
}

/* The ways in which a line can go on after its event and cgroup. */

static bool ends_with_percent(struct match *match)
{
	if (!is_digits(field(match, 0)))
		return false;
	match->next++;
	match->percent = take(match, fraction_width(match, PERCENT_PLACES));
	return match->percent.count > 0;
}

/* As a spreadsheet leaves it, "100" or "85.5", or none at all. */
static bool ends_with_short_percent(struct match *match)
{
	const char *percent = field(match, 1);
	if (!is_digits(field(match, 0)) || fields_left(match) < 2 || strspn(percent, DIGITS) > strlen("100"))
		return false;
	if (*percent && !is_digits(percent) && !fraction_of(percent, ""))
		return false;
	match->next++;
	match->percent = take(match, *percent ? 1 : 0);
	return true;
}

static bool ends_bare(struct match *match)
{
	/* So loose a layout must not take in perf's table for people, or a row that is cut after its
	 * run-time. */
	const char *event = fields_at(match->fields, match->event.first);
	if (strchr(event, ' ') && !text_after_prefix(event, "raw 0x"))
		return false;
	if (match->cgroup.count && is_digits(fields_at(match->fields, match->cgroup.first)))
		return false;
	return fields_are_empty(match->fields, match->next);
}

static bool any_unit(const struct match *match)
{
	return !*field(match, 0) || is_word(field(match, 0));
}

/* Tells "value unit event" from the still older "value event cgroup". */
static bool known_unit(const struct match *match)
{
	return text_matches_any(WORDS("", "[mun]s", "[mun]sec", "Joules", "Watts", "[KMG]iB", "[KMG]B",
				      "[Bb]ytes", "C", "M", "[MG]Hz"),
				field(match, 0));
}

static const struct layout {
	bool (*has_unit)(const struct match *match); /* NULL where there is no such column */
	bool (*ends)(struct match *match);
} layouts[] = {
	{ any_unit, ends_with_percent },
	{ any_unit, ends_with_short_percent },
	{ known_unit, ends_bare },
	{ NULL, ends_bare },
};

static bool match_counter(struct match match, const struct layout *layout, struct match *ret)
{
	if (!take_value(&match) || (layout->has_unit && !layout->has_unit(&match)))
		return false;
	match.unit = take(&match, layout->has_unit ? 1 : 0);
	if (!take_event(&match))
		return false;

	for (size_t cgroups = 0; cgroups <= 1; cgroups++) {
		*ret = match;
		ret->cgroup = take(ret, cgroups);
		take_noise(ret);
		if (!layout->ends(ret))
			continue;
		/* One locale printed both, so another mark in the value would be a thousands separator. */
		char value_mark = mark_of(ret, ret->value);
		char percent_mark = mark_of(ret, ret->percent);
		return !value_mark || !percent_mark || value_mark == percent_mark;
	}
	return false;
}

/* A derived metric leaves the value, the unit and the event empty. A group's heading leaves them out, but
 * for one separator, and may go on with a run-time and a percent. */
static bool match_derived(struct match match, struct match *ret)
{
	size_t empty = 0;
	while (empty < fields_left(&match) && !*field(&match, empty))
		empty++;
	*ret = match;
	match.next += empty;
	if (empty == 0 || empty >= 3)
		return empty > 0;
	return (fields_left(&match) <= 2 && !is_word(field(&match, 0))) || ends_with_percent(&match);
}

static bool match_rest(struct match match, const struct layout *layout, struct match *ret)
{
	return layout ? match_counter(match, layout, ret) : match_derived(match, ret);
}

static bool match_place(struct match match, const struct layout *layout, struct match *ret)
{
	if (match_rest(match, layout, ret))
		return true;

	if (is_cpu(field(&match, 0)) || is_cpu_group(field(&match, 0))) {
		struct match placed = match;
		placed.place = take(&placed, 1);
		placed.per_cpu = true;
		struct match counted = placed;
		take(&counted, 1);
		if (!is_cpu(field(&match, 0)) && is_digits(field(&placed, 0)) &&
		    match_rest(counted, layout, ret))
			return true;
		if (match_rest(placed, layout, ret))
			return true;
	}

	for (size_t width = 1; width <= THREAD_NAME_FIELDS && width < fields_left(&match); width++) {
		struct match placed = match;
		placed.place = take(&placed, width);
		if (ends_thread(field(&match, width - 1)) && match_rest(placed, layout, ret))
			return true;
	}
	return false;
}

/* A NULL layout stands for a line without a counter. */
static bool match_line(struct match match, const struct layout *layout, struct match *ret)
{
	struct match after = match;

	/* No value has as many places, so a damaged row never has its time taken for one. */
	after.time = take(&after, fraction_width(&match, TIME_PLACES));
	if (after.time.count)
		return match_place(after, layout, ret);

	if (layout && strchr(field(&match, 0), '.') && fraction_of(field(&match, 0), ""))
		after.time = take(&after, 1);
	else if (strcmp(field(&match, 0), "summary") == 0 || (!layout && !*field(&match, 0)))
		take(&after, 1);
	return (after.next > 0 && match_place(after, layout, ret)) || match_place(match, layout, ret);
}

static bool has_familiar_event(const struct match *match)
{
	return text_matches_any(WORDS("*-clock*", "*cycles*", "*instructions*", "*cache*", "*branch*",
				      "*faults*", "*-switches*", "*migrations*", "*-load*", "*-store*",
				      "*-prefetch*", "cs", "r[0-9]*", "raw 0x*", "[a-z]*/*/*",
				      "[a-z]*:[a-z]*", "*_*.*"),
				fields_at(match->fields, match->event.first));
}

/* "12,apples" has the shape of the oldest layout, so a run has to show in some way that perf wrote it. */
static bool is_plainly_perf(const struct match *match)
{
	return match->time.count || match->per_cpu || *fields_at(match->fields, match->value.first) == '<' ||
	       has_familiar_event(match);
}

static bool match_in_dialect(struct match start, const struct layout *layout,
			     const struct perf_dialect *dialect, struct match *ret)
{
	if (!layout || layout->ends != ends_bare)
		return match_line(start, layout, ret);
	return !dialect->has_percent && match_line(start, layout, ret) &&
	       (dialect->announced || dialect->separator || is_plainly_perf(ret));
}

/* Perf ends every line with a newline. Without one, only a familiar ending shows that the line is whole. */
static bool ends_whole(const struct match *match, const struct perf_dialect *dialect)
{
	const char *last = fields_at(match->fields, fields_count(match->fields) - 1);

	if (match->percent.count && fields_left(match) == 0)
		return dialect->ends_at_percent && fraction_of(last, "") &&
		       strlen(fraction_of(last, "")) == 2;
	if (match->percent.count && fields_are_empty(match->fields, match->next))
		return fields_left(match) >= 2;
	if (match->event.count && !match->percent.count)
		return text_ends_with(last, "%");
	return text_matches_any(WORDS("* utilized", "*/sec", "GHz", "* per cycle", "* per insn", "* idle",
				      "of all branches", "of all * accesses", "of all * refs"),
				last);
}

/* If so, what was taken for the run-time is part of the event's name, as in name='ports,1,5'. */
static bool has_later_run_time(struct match match)
{
	for (; fields_left(&match) > 0; match.next++) {
		struct match rest = match;
		if (ends_with_percent(&rest))
			return true;
	}
	return false;
}

/* Between commas, an event with name='a,b' looks just like event a in cgroup b. But every row of a run has
 * the cgroup's column or none has, so only the first row needs to show by its words which is meant. */
static bool may_split_a_name(const struct match *match, const struct perf_dialect *dialect)
{
	if (match->separator != ',' || !match->percent.count)
		return false;
	if (has_later_run_time(*match))
		return true;

	bool has_cgroup = match->cgroup.count > 0;
	if (dialect->has_percent)
		return has_cgroup != dialect->has_cgroup;
	return has_cgroup && match->event.count == 1 && !has_familiar_event(match) &&
	       !strchr(fields_at(match->fields, match->cgroup.first), '/');
}

static const char *column(struct fields *fields, struct span span, char separator)
{
	const char *text = span.count ? fields_join(fields, span.first, span.count, separator) : "";
	return *text ? text : NULL;
}

static void fill_line(const struct match *match, struct perf_dialect *dialect, struct fields *fields,
		      struct perf_line *ret)
{
	*ret = (struct perf_line){ .whole = ends_whole(match, dialect), .per_cpu = match->per_cpu };
	if (!match->event.count)
		return;

	dialect->separator = match->separator;
	dialect->has_percent = match->percent.count > 0;
	dialect->has_cgroup = match->cgroup.count > 0;
	dialect->ends_at_percent = dialect->has_percent && fields_left(match) == 0;
	ret->time = column(fields, match->time, match->separator);
	ret->place = column(fields, match->place, match->separator);
	ret->value = column(fields, match->value, match->separator);
	ret->unit = column(fields, match->unit, match->separator);
	ret->event = column(fields, match->event, match->separator);
	ret->cgroup = column(fields, match->cgroup, match->separator);
	ret->percent = column(fields, match->percent, match->separator);
}

/* Returns 1, or 0 if no layout fits. */
static int try_layouts(const char *text, struct perf_dialect *dialect, struct fields *fields,
		       struct perf_line *ret, struct diag *diag)
{
	for (size_t i = 0; i <= LENGTH(layouts); i++) {
		const struct layout *layout = i < LENGTH(layouts) ? &layouts[i] : NULL;
		for (const char *separator = PERF_PLAIN_SEPARATORS; *separator; separator++) {
			if (dialect->separator ? *separator != dialect->separator : !strchr(text, *separator))
				continue;
			TRY(fields_split(fields, text, strlen(text), *separator, diag));

			struct match start = { .fields = fields, .separator = *separator };
			struct match match;
			if (!match_in_dialect(start, layout, dialect, &match))
				continue;
			if (may_split_a_name(&match, dialect))
				return diag_fail(
					diag, -EINVAL, WRITE_HINT,
					"between commas, an event's name that holds a comma cannot be told from "
					"a cgroup or a run-time, here or in an earlier row: '%.100s'",
					text);
			fill_line(&match, dialect, fields, ret);
			return 1;
		}
	}
	return 0;
}

int perf_line_from_csv(const char *text, struct perf_dialect *dialect, struct fields *fields,
		       struct perf_line *ret, struct diag *diag)
{
	if (!dialect->separator && perf_separator_find(text, dialect->odd_separator)) {
		dialect->separator = '\t';
		dialect->has_percent = true;
	}
	AUTO_FREE char *tabbed = NULL;
	if (*dialect->odd_separator)
		tabbed = perf_separator_to_tabs(text, dialect->odd_separator);

	int fits = try_layouts(tabbed ?: text, dialect, fields, ret, diag);
	TRY(fits);
	if (!fits)
		return diag_fail(diag, -EINVAL, WRITE_HINT, "not a whole row of perf stat: '%.100s'", text);
	if (ret->cgroup && strcmp(dialect->odd_separator, ":") == 0)
		return diag_fail(diag, -EINVAL, WRITE_HINT,
				 "between colons, '%.100s:%.100s' may be one event, or an event and a cgroup",
				 ret->event, ret->cgroup);
	return 0;
}
