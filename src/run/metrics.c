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

static int add_as_it_is(struct job *job, const struct repeat *repeat, const char *name,
			const struct count *count, struct diag *diag)
{
	if (repeat->of_case.readings)
		return readings_add(repeat->of_case.readings, name, "", count, diag);
	return readings_add(&job->readings, name, job->plan->region ? REGION_SUFFIX : "", count, diag);
}

static int add(struct job *job, const struct repeat *repeat, const char *name, struct count count,
	       struct diag *diag)
{
	static const struct count never_opened = {
		READING_UNMEASURED,
		.why = "the command opened no region",
		.hint = "it must write 'enable' to PERF_CTL_FD or PERF_CTL_FIFO; or leave out --region",
	};

	bool lacks_region = job->plan->region && !repeat->region_opened && !repeat->of_case.readings;
	return add_as_it_is(job, repeat, name,
			    lacks_region && count.state != READING_UNAVAILABLE ? &never_opened : &count,
			    diag);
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

void job_add_uncountable(struct job *job, const struct event *event, struct count count)
{
	count.state = event->optional ? READING_UNAVAILABLE : READING_UNMEASURED;
	ARRAY_PUSH(&job->uncountable,
		   ((struct uncountable){ arena_strdup(&job->arena, event->name), count }));
}

static int add_events(struct job *job, const struct repeat *repeat, struct diag *diag)
{
	for (size_t i = 0; i < job->events.events.count; i++) {
		const struct event *event = &job->events.events.items[i];
		struct count count = repeat->counts[i];
		if (count_has_value(&count) && count.value == 0)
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

/* Nothing tells a case's time in the kernel from the rest, and a rehearsal only needs their sum. */
static int add_times_of_case(struct job *job, const struct repeat *repeat, struct diag *diag)
{
	struct count wall = repeat->of_case.wall, cpu = repeat->of_case.cpu;

	wall.unit = cpu.unit = UNIT_NS;
	TRY(add(job, repeat, "wall-time", wall, diag));
	return job->plan->rehearsal ? add(job, repeat, "user-time", cpu, diag) : 0;
}

static int add_resources(struct job *job, const struct repeat *repeat, struct diag *diag)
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

	for (size_t i = 0; i < LENGTH(resources); i++) {
		const struct count count = { READING_COUNTED, resources[i].value, resources[i].unit };
		if (count.value >= 0 && (!job->plan->region || resources[i].known_for_regions))
			TRY(add(job, repeat, resources[i].name, count, diag));
	}
	return 0;
}

int repeat_add_readings(struct job *job, const struct repeat *repeat, struct diag *diag)
{
	ARRAY_FOREACH(event, &job->uncountable)
		TRY(add_as_it_is(job, repeat, event->name, &event->count, diag));
	TRY((job->kind->metrics ? add_declared_metrics : add_events)(job, repeat, diag));
	if (job->kind->slows)
		return 0;
	return (repeat->of_case.readings ? add_times_of_case : add_resources)(job, repeat, diag);
}
