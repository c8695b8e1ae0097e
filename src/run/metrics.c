/* metrics.c: which metrics a repeat's counts and resource usage become. */
#include "counter/encoding.h"
#include "model/series.h"
#include "model/unit.h"
#include "run/repeat.h"
#include "util/clock.h"

enum {
	BYTES_PER_KIB = 1024
};

static int add(const struct job *job, const struct repeat *repeat, const char *name, struct count count,
	       struct tally *tally, struct diag *diag)
{
	static const struct count never_opened = {
		READING_UNMEASURED,
		.why = "the command opened no region",
		.hint = "it must write 'enable' to PERF_CTL_FD or PERF_CTL_FIFO; or leave out --region",
	};

	if (!job->options->region)
		return tally_add(tally, name, "", &count, diag);
	if (!repeat->region_opened && count.state != READING_UNAVAILABLE)
		count = never_opened;
	return tally_add(tally, name, REGION_SUFFIX, &count, diag);
}

static int add_events(const struct job *job, const struct repeat *repeat, struct tally *tally,
		      struct diag *diag)
{
	for (size_t i = 0; i < job->events.events.count; i++) {
		const struct event *event = &job->events.events.items[i];
		struct count count = repeat->counts[i];
		if (count.state == READING_COUNTED && count.value == 0 && event_is_instructions(event->name))
			count = (struct count){ READING_UNMEASURED, .why = DEAD_PMU_WHY,
						.hint = NO_PMU_HINT };
		if (count.state == READING_UNAVAILABLE && !event->optional)
			count.state = READING_UNMEASURED;
		TRY(add(job, repeat, event->name, count, tally, diag));
	}
	return 0;
}

static int add_instructions_alone(const struct job *job, const struct repeat *repeat, struct tally *tally,
				  struct diag *diag)
{
	static const struct count left_out = {
		READING_UNMEASURED,
		.why = "under Valgrind, only instructions are counted",
		.hint = "measure the other events in a run of their own, with --counter perf or native",
	};

	TRY(add(job, repeat, job->kind->metrics->name, repeat->counts[0], tally, diag));
	ARRAY_FOREACH(event, &job->events.events)
		if (!event->optional && !event_is_instructions(event->name))
			TRY(add(job, repeat, event->name, left_out, tally, diag));
	return 0;
}

int repeat_tally(const struct job *job, const struct repeat *repeat, struct tally *tally, struct diag *diag)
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

	TRY((job->kind->metrics ? add_instructions_alone : add_events)(job, repeat, tally, diag));
	for (size_t i = 0; !job->kind->slows && i < LENGTH(resources); i++) {
		const struct count count = { READING_COUNTED, resources[i].value, resources[i].unit };
		if (count.value >= 0 && (!job->options->region || resources[i].known_for_regions))
			TRY(add(job, repeat, resources[i].name, count, tally, diag));
	}
	return 0;
}
