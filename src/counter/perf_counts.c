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

static const struct perf_total *find_total(const struct event_list *list, size_t index,
					   const struct perf_run *run)
{
	const char *name = list->events.items[index].name;
	const struct perf_total *total = perf_run_find(run, name);

	for (size_t i = 0; !total && i < run->n_totals; i++)
		if (event_is_narrowed(name, run->totals[i].event))
			total = &run->totals[i];
	/* perf renames some events, such as those with a name= term, but keeps their order. */
	if (!total && run->n_totals == list->events.count + needs_clock(list))
		total = &run->totals[index];
	return total;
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
		encoding_explain(-ENOENT, count);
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

/* A pattern of tracepoints, sched:*, stands for their sum. */
static void take_matches(const char *pattern, const struct perf_run *run, struct count *count)
{
	*count = (struct count){ READING_UNMEASURED, .why = "perf counted nothing that matches" };
	for (size_t i = 0; i < run->n_totals; i++)
		if (run->totals[i].status == PERF_COUNTED && fnmatch(pattern, run->totals[i].event, 0) == 0)
			*count = (struct count){ READING_COUNTED,
						 .value = count->value + run->totals[i].value };
}

static bool is_shared(const struct perf_total *const *totals, size_t count, size_t index)
{
	for (size_t i = 0; i < count; i++)
		if (i != index && totals[i] == totals[index])
			return true;
	return false;
}

/* The rows of one event on a hybrid CPU. The reader of perf's files sums only Intel's cpu_core and cpu_atom,
 * so other kinds of core, such as Arm's big and little ones, are summed here. */
struct core_rows {
	const char *name;
	bool any_unfolded;
	size_t count;
	quantity weighted;
	struct perf_total total; /* the plain sum */
	char event[EVENT_MAX_BYTES];
};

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

static int take_core_row(void *context, const struct perf_row *row, struct diag *diag)
{
	struct core_rows *rows = context;
	char event[EVENT_MAX_BYTES];

	(void)diag;
	if (!drop_pmu(row->printed, event) ||
	    !(text_equal(event, rows->name) || event_is_narrowed(rows->name, event)))
		return 0;
	memcpy(rows->event, event, sizeof(event));
	rows->any_unfolded |= !row->hybrid;
	rows->count++;
	if (isnan(row->value)) {
		if (rows->total.status == PERF_NOT_SUPPORTED)
			rows->total.status = row->status;
		return 0;
	}
	rows->total.value += row->value;
	rows->weighted += row->value * row->percent / 100;
	if (rows->total.status != PERF_SCALED)
		rows->total.status = row->status;
	return 0;
}

/* Returns 1 if the event has such rows, and then fills count. */
static int take_cores(const char *name, const char *text, size_t size, struct count *count, struct diag *diag)
{
	struct core_rows rows = { .name = name, .total = { rows.event, .status = PERF_NOT_SUPPORTED } };
	AUTO_PERF_READER struct perf_reader *reader = NULL;
	AUTO_FCLOSE FILE *in = MEMORY_CHECK(fmemopen((void *)text, size, "r"));

	reader = perf_reader_new("perf's output", (struct perf_row_sink){ take_core_row, &rows });
	TRY(perf_reader_stream(reader, in, diag));
	if (!rows.any_unfolded)
		return 0;
	/* perf has scaled each kind of core to the whole run. */
	if (rows.count > 1)
		rows.total.value = roundl(rows.weighted);
	take_total(name, &rows.total, count);
	return 1;
}

static bool has_pmu_rows(const struct perf_run *run)
{
	for (size_t i = 0; i < run->n_totals; i++)
		if (strchr(run->totals[i].event, '/'))
			return true;
	return false;
}

static bool names_a_pmu(const struct event_list *list)
{
	ARRAY_FOREACH(event, &list->events)
		if (strchr(event->name, '/'))
			return true;
	return false;
}

int perf_counts_read(const struct event_list *list, const char *text, size_t size, struct count *counts,
		     struct diag *diag)
{
	AUTO_PERF_FILE struct perf_file file = { 0 };
	const struct perf_total *totals[EVENTS_MAX];

	TRY(perf_file_parse(text, size, "perf's output", &file, diag));
	const struct perf_run *run = &file.runs.items[0];
	for (size_t i = 0; i < list->events.count; i++)
		totals[i] = find_total(list, i, run);

	/* Where the user named a PMU, its rows are that event's. */
	bool perf_named_pmus = has_pmu_rows(run) && !names_a_pmu(list);
	for (size_t i = 0; i < list->events.count; i++) {
		const char *name = list->events.items[i].name;
		int taken = perf_named_pmus ? take_cores(name, text, size, &counts[i], diag) : 0;
		TRY(taken);
		if (taken)
			continue;
		if (strpbrk(name, "*?"))
			take_matches(name, run, &counts[i]);
		else if (!totals[i])
			counts[i] = (struct count){ READING_UNMEASURED,
						    .why = "perf did not report it by that name" };
		else if (is_shared(totals, list->events.count, i))
			counts[i] = (struct count){ READING_UNMEASURED,
						    .why = "perf gave two events the same name",
						    .hint = "ask for only one of them" };
		else
			take_total(name, totals[i], &counts[i]);
	}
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
	for (size_t i = 0; i < LENGTH(refusals); i++) {
		if (strstr(complaint, refusals[i])) {
			struct count refused;
			encoding_explain(-EACCES, &refused);
			return diag_fail(diag, -EACCES, refused.hint, "perf lacks the rights to count");
		}
	}
	for (size_t i = 0; i < LENGTH(typos); i++) {
		const char *line = strstr(complaint, typos[i]);
		if (!line)
			continue;
		const char *quoted = line + strcspn(line, "'\n");
		return diag_fail(diag, -EINVAL, "'perf list' shows this machine's events",
				 "perf does not know the event %.*s", (int)strcspn(quoted, "\n"), quoted);
	}

	const char *reason = text_after_prefix(complaint, "Error:") ?: complaint;
	reason += strspn(reason, " \t\n");
	return diag_fail(diag, -EIO, "perf 5.9 or newer is needed; --counter native needs none",
			 "perf stopped%s%.*s", *reason ? ": " : "", (int)strcspn(reason, "\n"), reason);
}
