/* metrics.c: which metrics a repeat becomes: the counter's own or one for each event, and the times and
 * memory of the command unless the counter has distorted those. */
#include "counter/encoding.h"
#include "counter/raw_events.h"
#include "model/series.h"
#include "model/unit.h"
#include "run/repeat.h"
#include "util/clock.h"

enum {
	BYTES_PER_KIB = 1024
};

static int add(struct job *job, const struct repeat *repeat, const char *name, struct count count,
	       struct diag *diag)
{
	static const struct count never_opened = {
		READING_UNMEASURED,
		.why = "the command opened no region",
		.hint = "it must write 'enable' to PERF_CTL_FD or PERF_CTL_FIFO; or leave out --region",
	};

	if (repeat->of_case)
		return readings_add(repeat->of_case, name, "", &count, diag);
	if (!job->plan->region)
		return readings_add(&job->readings, name, "", &count, diag);
	if (!repeat->region_opened && count.state != READING_UNAVAILABLE)
		count = never_opened;
	return readings_add(&job->readings, name, REGION_SUFFIX, &count, diag);
}

/* A PMU that does not work, or lacks a raw event, gives a zero in place of an error. */
static void doubt_zero(struct job *job, const char *event, struct count *count)
{
	if (event_is_instructions(event))
		*count = (struct count){ READING_UNMEASURED, .why = DEAD_PMU_WHY, .hint = NO_PMU_HINT };
	else if (raw_event_is_raw(event) &&
		 raw_event_is_lacking(event, job->on_target ? on_target_list_events(job->on_target)
							    : raw_events_list(&job->arena)))
		*count = (struct count){ READING_UNMEASURED, .why = RAW_EVENT_LACKING_WHY,
					 .hint = PERF_LIST_HINT };
}

int job_add_uncountable(struct job *job, const struct event *event, struct count count, struct diag *diag)
{
	count.state = event->optional ? READING_UNAVAILABLE : READING_UNMEASURED;
	return readings_add(&job->readings, event->name, job->plan->region ? REGION_SUFFIX : "", &count,
			    diag);
}

static int add_events(struct job *job, const struct repeat *repeat, struct diag *diag)
{
	for (size_t i = 0; i < job->events.events.count; i++) {
		const struct event *event = &job->events.events.items[i];
		struct count count = repeat->counts[i];
		if ((count.state == READING_COUNTED || count.state == READING_SCALED) && count.value == 0)
			doubt_zero(job, event->name, &count);
		if (count.state == READING_UNAVAILABLE && !event->optional)
			count.state = READING_UNMEASURED;
		TRY(add(job, repeat, event->name, count, diag));
	}
	return 0;
}

int repeat_add_declared(struct job *job, const struct repeat *repeat, const struct counter_metric *metrics,
			const struct count *counts, struct diag *diag)
{
	for (size_t i = 0; metrics[i].name; i++) {
		struct count count = counts[i];
		if (count.state == READING_UNAVAILABLE &&
		    job->counting.named_costs & counter_cost_named(metrics[i].name))
			count.state = READING_UNMEASURED;
		if (counter_is_asked_for(&metrics[i], &job->counting))
			TRY(add(job, repeat, metrics[i].name, count, diag));
	}
	return 0;
}

static int add_declared_metrics(struct job *job, const struct repeat *repeat, struct diag *diag)
{
	static const struct count left_out = {
		READING_UNMEASURED,
		.why = "under Valgrind, only instructions are counted",
		.hint = "measure the other events in a run of their own, with --counter perf or native",
	};

	TRY(repeat_add_declared(job, repeat, job->kind->metrics, repeat->counts, diag));
	ARRAY_FOREACH(event, &job->events.events)
		if (!event->optional && !counter_covers_event(job->kind, event->name))
			TRY(add(job, repeat, event->name, left_out, diag));
	return 0;
}

int repeat_add_readings(struct job *job, const struct repeat *repeat, struct diag *diag)
{
	const struct rusage *usage = &repeat->end.usage;
	const struct {
		const char *name;
		quantity value;
		const char *unit;
		bool known_for_regions;
	} resources[] = {
		{ "wall-time", repeat->end.wall_ns, UNIT_NS, true },
		{ "user-time", clock_timeval_ns(usage->ru_utime), UNIT_NS, false },
		{ "system-time", clock_timeval_ns(usage->ru_stime), UNIT_NS, false },
		{ "max-rss", (quantity)usage->ru_maxrss * BYTES_PER_KIB, UNIT_BYTES, false },
	};

	TRY((job->kind->metrics ? add_declared_metrics : add_events)(job, repeat, diag));
	for (size_t i = 0; !job->kind->slows && i < LENGTH(resources); i++) {
		const struct count count = { READING_COUNTED, resources[i].value, resources[i].unit };
		if (count.value >= 0 &&
		    (!(job->plan->region || repeat->of_case) || resources[i].known_for_regions))
			TRY(add(job, repeat, resources[i].name, count, diag));
	}
	return 0;
}
