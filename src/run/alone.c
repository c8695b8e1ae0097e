/* alone.c: tries events one at a time, after the counter has failed to count them together. perf does not
 * start at all if one event is refused, and neither perf nor the kernel says why a member of a group was not
 * counted. A run in which all goes well never comes here. */
#include <string.h>

#include "counter/encoding.h"
#include "counter/perf_counts.h"
#include "process/spawn.h"
#include "run/repeat.h"
#include "util/text.h"

/* Returns 0 if the job's perf starts with just this event, and gives what it said. Else says why not. */
static int ask_perf(struct job *job, const char *event, const char **ret_said, struct diag *why)
{
	const char *const *argv = WORDS(job->plan->perf ?: "perf", "stat", "-x;", "-e", event, "true");
	AUTO_CAPTURE struct capture perf = { 0 };

	if (job->on_target)
		return on_target_try_perf(job, argv, ret_said, why);
	TRY(capture_run(&perf, &(struct spawn){ .argv = argv, .env = PERF_COUNTS_VARIABLES }, why));
	*ret_said = arena_strdup(&job->arena, perf.err);
	return perf.status == 0 ? 0 : perf_counts_explain(perf.err, why);
}

/* Gives a count that has a reason if, and only if, the event cannot be counted even alone. */
static struct count try_alone(struct job *job, const char *event)
{
	struct count count = { 0 };
	struct perf_event_attr attr;
	struct diag why = { 0 };
	const char *said = "";
	bool narrowed;

	if (job->kind != &counter_perf) {
		encoding_parse(event, &attr);
		AUTO_CLOSE int fd = encoding_open(&attr, 0, -1, &narrowed);
		if (fd < 0)
			encoding_explain(fd, event, &count);
	} else if (ask_perf(job, event, &said, &why) < 0) {
		count = (struct count){ READING_UNAVAILABLE, .why = arena_strdup(&job->arena, why.cause),
					.hint = *why.hint ? arena_strdup(&job->arena, why.hint) : NULL };
	} else if (strstr(said, "<not supported>")) {
		encoding_explain(-ENOENT, event, &count);
	}
	return count;
}

bool job_drop_uncountable(struct job *job, int failure)
{
	struct event_list *list = &job->events;
	struct count alone[EVENTS_MAX];
	size_t n_events = list->events.count, n_dropped = 0;

	if (job->kind != &counter_perf || (failure != -EACCES && failure != -ENOTSUP) || n_events < 2 ||
	    try_alone(job, "task-clock:u").why)
		return false;
	for (size_t i = 0; i < n_events; i++) {
		alone[i] = try_alone(job, list->events.items[i].name);
		n_dropped += alone[i].why != NULL;
	}
	if (n_dropped == 0 || n_dropped == n_events)
		return false;

	for (size_t i = 0, kept = 0; i < n_events; i++) {
		if (!alone[i].why) {
			kept++;
			continue;
		}
		job_add_uncountable(job, &list->events.items[kept], alone[i]);
		event_list_remove(list, kept);
	}
	job->n_counts = list->events.count;
	return true;
}

static bool group_has(const struct job *job, const struct count *counts, int group, const char *why)
{
	for (size_t i = 0; i < job->n_counts; i++)
		if (job->events.events.items[i].group == group && text_equal(counts[i].why, why))
			return true;
	return false;
}

void job_explain_groups(struct job *job, struct count *counts)
{
	static const struct count no_room = {
		READING_UNMEASURED,
		.why = "its group needs more counters at once than the CPU has free",
		.hint = "split the group, or switch off kernel.nmi_watchdog",
	};
	static const struct count spoiled = {
		READING_UNMEASURED,
		.why = "perf counts nothing of a group if the machine lacks one of its events",
		.hint = "take that event out of the group, or use --counter native",
	};
	const struct event *events = job->events.events.items;

	if (job->kind->metrics)
		return;
	for (size_t i = 0; i < job->n_counts; i++)
		if (events[i].group && text_equal(counts[i].why, NO_COUNTER_WHY) &&
		    !try_alone(job, events[i].name).why)
			counts[i] = no_room;
	for (size_t i = 0; i < job->n_counts; i++) {
		if (!events[i].group || !text_equal(counts[i].why, NEVER_COUNTED_WHY))
			continue;
		bool is_spoiled =
			job->kind == &counter_perf && group_has(job, counts, events[i].group, NO_COUNTER_WHY);
		counts[i] = is_spoiled ? spoiled : no_room;
	}
}
