/* perf_counts.c: perf does not always print an event as it was asked for. It may narrow it to user space,
 * rename it, expand a pattern, or print a row for each kind of core, and each case is traced back here. */
#include "counter/perf_counts.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "counter/encoding.h"
#include "model/unit.h"
#include "perfstat/perf_stat.h"
#include "util/text.h"

#define CLOCK_EVENT "task-clock"

enum {
	EVENT_MAX_BYTES = 128
};

/* Newer perfs refuse to run when they can count none of the events, and they can always count this one. */
static bool needs_clock(const struct event_list *list)
{
	ARRAY_FOREACH(event, &list->events)
		if (text_after_prefix(event->name, CLOCK_EVENT))
			return false;
	return true;
}

void perf_counts_ask(const struct event_list *list, string_list *words)
{
	ARRAY_FOREACH(term, &list->terms)
		string_list_extend(words, WORDS("-e", *term));
	if (needs_clock(list))
		string_list_extend(words, WORDS("-e", CLOCK_EVENT));
}

static bool leaves_out_kernel(const char *name)
{
	const char *last = strrchr(name, '/') ?: strrchr(name, ':');
	return last && !last[1 + strspn(last + 1, "ukhpPGHISDWeb")] && strchr(last, 'u') &&
	       !strchr(last, 'k');
}

static void take_total(const char *name, const struct perf_total *total, struct count *count)
{
	if (total->status == PERF_NOT_SUPPORTED) {
		encoding_explain(-ENOENT, name, count);
	} else if (total->status == PERF_NOT_COUNTED) {
		*count = (struct count){ READING_UNMEASURED, .why = NEVER_COUNTED_WHY,
					 .hint = NEVER_COUNTED_HINT };
	} else {
		*count = (struct count){
			.state = total->status == PERF_SCALED ? READING_SCALED : READING_COUNTED,
			.value = total->value,
			.unit = text_equal(total->unit, UNIT_NS) ? UNIT_NS : NULL,
			.user_only = event_is_narrowed(name, total->event) ||
				     (leaves_out_kernel(total->event) && !leaves_out_kernel(name)),
		};
	}
}

/* A row of perf's file. An event has one, or one for each kind of core, and several events can be printed
 * under the same name, so each row is given to one event. */
struct part {
	const char *printed;
	struct perf_total total; /* of this row alone, under the name that an event of the list may have */
	double percent;
	size_t owner; /* one more than the index of the event that has taken it, or 0 */
};

struct parts {
	const struct event_list *list;
	ARRAY(struct part) rows; /* of one interval, if perf prints any */
	double time_s;
	struct count *sums;        /* of the earlier intervals */
	bool is_begun[EVENTS_MAX]; /* whether any of those had something to count */
	struct arena arena;
};

static void parts_free(struct parts *parts)
{
	array_free(&parts->rows);
	arena_free(&parts->arena);
}

/* Writes instructions:u for PMU/instructions/u and PMU/instructions:u/. False for any other shape. */
static bool drop_pmu(const char *printed, char event[EVENT_MAX_BYTES])
{
	const char *first = strchr(printed, '/');
	const char *last = strrchr(printed, '/');
	if (first == last)
		return false;

	int length = (int)(last - first - 1);
	bool needs_colon = last[1] && last[1] != ':' && !memchr(first, ':', length);
	snprintf(event, EVENT_MAX_BYTES, "%.*s%s%s", length, first + 1, needs_colon ? ":" : "", last + 1);
	return true;
}

static bool was_asked_for(const struct event_list *list, const char *printed)
{
	ARRAY_FOREACH(event, &list->events)
		if (text_equal(event->name, printed) || event_is_narrowed(event->name, printed))
			return true;
	return false;
}

static void add_interval(struct parts *parts);

static int keep_part(void *context, const struct perf_row *row, struct diag *diag)
{
	struct parts *parts = context;
	char event[EVENT_MAX_BYTES];
	bool is_of_core = !was_asked_for(parts->list, row->printed) && drop_pmu(row->printed, event);
	struct part part = {
		row->printed,
		{ is_of_core ? event : row->printed, row->unit, row->status, row->value },
		row->percent,
	};

	(void)diag;
	if (row->run > 0)
		return 0;
	if (row->timed && parts->rows.count > 0 && row->time_s != parts->time_s)
		add_interval(parts);
	parts->time_s = row->time_s;
	arena_keep(&parts->arena, &part.printed);
	arena_keep(&parts->arena, &part.total.event);
	arena_keep(&parts->arena, &part.total.unit);
	ARRAY_PUSH(&parts->rows, part);
	return 0;
}

static int read_parts(const char *text, size_t size, struct parts *parts, struct diag *diag)
{
	AUTO_FCLOSE FILE *in = MEMORY_CHECK(fmemopen((void *)text, size, "r"));
	AUTO_PERF_READER struct perf_reader *reader =
		perf_reader_new("perf's output", (struct perf_row_sink){ keep_part, parts });
	return perf_reader_stream(reader, in, diag);
}

/* The name of the event's rows: its own if such a row is left, else the narrowed one. NULL if there is none.
 */
static const char *find_spelling(const struct parts *parts, const char *name)
{
	const char *narrowed = NULL;
	ARRAY_FOREACH(part, &parts->rows) {
		if (!part->owner && text_equal(part->total.event, name))
			return name;
		if (!part->owner && event_is_narrowed(name, part->total.event))
			narrowed = part->total.event;
	}
	return narrowed;
}

static bool owns_row(const struct parts *parts, size_t owner, const char *printed)
{
	ARRAY_FOREACH(part, &parts->rows)
		if (part->owner == owner && text_equal(part->printed, printed))
			return true;
	return false;
}

/* Gives the event one row for each kind of core, and fills count from them. Returns false if it has none. */
static bool take_parts(struct parts *parts, size_t index, struct count *count)
{
	const char *name = parts->list->events.items[index].name;
	struct perf_total total = { find_spelling(parts, name), .status = PERF_NOT_SUPPORTED };
	quantity weighted = 0, share = 0;
	size_t n_rows = 0;

	ARRAY_FOREACH(part, &parts->rows) {
		if (part->owner || !text_equal(part->total.event, total.event) ||
		    owns_row(parts, index + 1, part->printed))
			continue;
		part->owner = index + 1;
		n_rows++;
		if (!isnan(part->total.value)) {
			total = part->total;
			weighted += part->total.value * part->percent / 100;
			share += (quantity)part->percent / 100;
		} else if (total.status == PERF_NOT_SUPPORTED) {
			total.status = part->total.status;
		}
	}
	/* perf has scaled each kind of core to the whole run, as if the task had run on no other. */
	if (n_rows > 1 && share > 0) {
		total.value = roundl(weighted / share);
		total.status = share >= WHOLE_SHARE ? PERF_COUNTED : PERF_SCALED;
	}
	if (n_rows > 0)
		take_total(name, &total, count);
	return n_rows > 0;
}

/* A pattern of tracepoints, sched:*, stands for their sum. */
static void take_matches(struct parts *parts, size_t index, struct count *count)
{
	*count = (struct count){ READING_UNMEASURED, .why = "perf counted nothing that matches" };
	ARRAY_FOREACH(part, &parts->rows) {
		if (part->owner || fnmatch(parts->list->events.items[index].name, part->printed, 0) != 0 ||
		    owns_row(parts, index + 1, part->printed))
			continue;
		part->owner = index + 1;
		if (part->total.status == PERF_COUNTED)
			*count = (struct count){ READING_COUNTED, .value = count->value + part->total.value };
	}
}

/* perf renames some events, such as those with a name= term, but keeps their order. So an event without a row
 * takes the first that no other has, if there are as many of those rows as of such events. */
static void take_renamed(struct parts *parts, const string_list *names, struct count *const *counts)
{
	size_t n_left = 0, next = 0;
	ARRAY_FOREACH(part, &parts->rows)
		n_left += !part->owner;
	if (n_left != names->count + needs_clock(parts->list))
		return;
	ARRAY_FOREACH(part, &parts->rows) {
		if (!part->owner && next < names->count) {
			take_total(names->items[next], &part->total, counts[next]);
			next++;
		}
	}
}

static void take_counts(struct parts *parts, struct count *counts)
{
	const struct event_list *list = parts->list;
	AUTO_ARRAY string_list renamed = { 0 };
	struct count *of_renamed[EVENTS_MAX];

	for (size_t i = 0; i < list->events.count; i++) {
		const char *name = list->events.items[i].name;
		if (strpbrk(name, "*?") || take_parts(parts, i, &counts[i]))
			continue;
		counts[i] =
			(struct count){ READING_UNMEASURED, .why = "perf did not report it by that name" };
		of_renamed[renamed.count] = &counts[i];
		string_list_add(&renamed, name);
	}
	for (size_t i = 0; i < list->events.count; i++)
		if (strpbrk(list->events.items[i].name, "*?"))
			take_matches(parts, i, &counts[i]);
	take_renamed(parts, &renamed, of_renamed);
}

/* An event is also "not counted" if it was off, or if the command slept, but then for all of no time. */
static bool has_starved_event(const struct parts *parts)
{
	ARRAY_FOREACH(part, &parts->rows)
		if (part->total.status == PERF_NOT_COUNTED && part->percent < 100)
			return true;
	return false;
}

static void add_interval(struct parts *parts)
{
	struct count counts[EVENTS_MAX] = { 0 };
	bool may_be_idle = !has_starved_event(parts);

	take_counts(parts, counts);
	for (size_t i = 0; i < parts->list->events.count; i++) {
		if (!parts->is_begun[i])
			parts->sums[i] = counts[i];
		if (may_be_idle && counts[i].state == READING_UNMEASURED)
			continue;
		if (parts->is_begun[i])
			count_add(&parts->sums[i], &counts[i]);
		parts->is_begun[i] = true;
	}
	parts->rows.count = 0;
}

int perf_counts_read(const struct event_list *list, const char *text, size_t size, struct count *counts,
		     struct diag *diag)
{
	AUTO(parts_free) struct parts parts = { list, .sums = counts };

	TRY(read_parts(text, size, &parts, diag));
	add_interval(&parts);
	return 0;
}

bool perf_counts_complete(const struct event_list *list, const char *text, size_t size)
{
	AUTO_PERF_FILE struct perf_file file = { 0 };
	struct perf_event_attr attr;
	struct diag ignored;

	/* Any other kind of event may have a further row, for another kind of core. */
	const char *last = needs_clock(list) ? CLOCK_EVENT : list->events.items[list->events.count - 1].name;
	if (!encoding_parse(last, &attr) || attr.type != PERF_TYPE_SOFTWARE ||
	    perf_file_parse(text, size, "", &file, &ignored) < 0)
		return false;

	const struct perf_run *run = &file.runs.items[0];
	const char *printed = run->totals[run->n_totals - 1].event;
	return run->n_totals == list->events.count + needs_clock(list) &&
	       (text_equal(last, printed) || event_is_narrowed(last, printed));
}

int perf_counts_explain(const char *complaint, struct diag *diag)
{
	static const char *const refusals[] = { "perf_event_paranoid", "No permission", "Permission denied",
						"not permitted" };
	static const char *const typos[] = { "event syntax error", "nvalid or unsupported event" };

	if (strstr(complaint, "can't access trace events"))
		return diag_fail(diag, -EACCES, "use --as-root, or let this user read /sys/kernel/tracing",
				 "perf lacks the rights for tracepoints");
	for (size_t i = 0; i < LENGTH(refusals); i++)
		if (strstr(complaint, refusals[i]))
			return diag_fail(diag, -EACCES, encoding_rights_hint(),
					 "perf lacks the rights to count");
	if (strstr(complaint, "event is not supported"))
		return diag_fail(diag, -ENOTSUP, PERF_LIST_HINT, NO_COUNTER_WHY);
	for (size_t i = 0; i < LENGTH(typos); i++) {
		const char *line = strstr(complaint, typos[i]);
		if (!line)
			continue;
		const char *quoted = line + strcspn(line, "'\n");
		return diag_fail(diag, -EINVAL, PERF_LIST_HINT, "perf does not know the event %.*s",
				 (int)strcspn(quoted, "\n"), quoted);
	}

	const char *reason = text_after_prefix(complaint, "Error:") ?: complaint;
	reason += strspn(reason, " \t\n");
	return diag_fail(diag, -EIO, "perf 5.9 or newer is needed; --counter native needs none",
			 "perf stopped%s%.*s", *reason ? ": " : "", (int)strcspn(reason, "\n"), reason);
}
