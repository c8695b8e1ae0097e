/* counter.c: the table of counters, and the choice among them for this machine and these events. It probes
 * the kernel with perf_event_open() and starts no process, since every wrapped test pays for the choice. */
#include "counter/counter.h"

#include <sys/param.h>
#include <unistd.h>

#include "counter/encoding.h"
#include "model/unit.h"
#include "util/cleanup.h"
#include "util/text.h"

#define ROW(name) &counter_##name,
const struct counter_kind *const counter_kinds[] = { COUNTER_KINDS(ROW) NULL };

const struct counter_metric counter_native_metrics[] = {
	{ "max-rss", UNIT_BYTES },
	{ "page-faults" },
	{ "system-time", UNIT_NS },
	{ "task-clock", UNIT_NS },
	{ "user-time", UNIT_NS },
	{ "wall-time", UNIT_NS },
	{ 0 },
};

const struct counter_kind *counter_named(const char *name)
{
	const struct counter_kind *const *kind = counter_kinds;
	while (*kind && !text_equal((*kind)->name, name))
		kind++;
	return *kind;
}

bool counter_slows(const char *name)
{
	return counter_named(name) && counter_named(name)->slows;
}

bool counter_is_ghc(const char *name)
{
	return text_equal(name, COUNTER_GHC) || counter_is_ghc_ci(name);
}

bool counter_is_ghc_ci(const char *name)
{
	return text_equal(name, COUNTER_GHC_CI);
}

const struct counter_kind *counter_of_metric(const char *name)
{
	for (const struct counter_kind *const *kind = counter_kinds; *kind; kind++)
		for (const struct counter_metric *metric = (*kind)->metrics; metric && metric->name; metric++)
			if (text_equal(metric->name, name))
				return *kind;
	return NULL;
}

static int probe(const char *event, struct diag *diag)
{
	struct perf_event_attr attr;
	struct raw_count seen;
	struct count failure;
	bool narrowed;

	encoding_parse(event, &attr);
	attr.read_format = RAW_COUNT_FORMAT;
	AUTO_CLOSE int fd = encoding_open(&attr, 0, -1, &narrowed);
	if (fd < 0) {
		encoding_explain(fd, event, &failure);
		return diag_fail(diag, fd, failure.hint, "cannot count %s: %s", event, failure.why);
	}
	if (read(fd, &seen, sizeof(seen)) == sizeof(seen) && seen.running_ns > 0 && seen.value == 0)
		return diag_fail(diag, -ENOTSUP, NO_PMU_HINT, "cannot count %s: " DEAD_PMU_WHY, event);
	return 0;
}

int counter_probe_pmu(struct diag *diag)
{
	return probe("instructions:u", diag);
}

int counter_probe_rights(struct diag *diag)
{
	return probe("task-clock:u", diag);
}

static bool is_available(const struct counter_kind *kind, const struct counter_request *request)
{
	struct diag ignored;
	return kind->available(request, &ignored) >= 0;
}

const char *counter_hint_beyond_cachegrind(void)
{
	struct diag ignored;

	if (counter_probe_pmu(&ignored) == 0)
		return "use --counter perf or native";
	if (is_available(&counter_exact, &(struct counter_request){ 0 }))
		return "use --counter exact";
	if (COUNTER_EXACT_IS_PORTED)
		return "build perfward again with Valgrind's development files, which gives it the exact counter";
	return "count it where this user may use a PMU, or measure other events with --counter native";
}

static bool names_any_event(const struct counter_request *request, bool but_instructions)
{
	ARRAY_FOREACH(event, &request->events->events)
		if (!event->optional && !(but_instructions && event_is_instructions(event->name)))
			return true;
	return false;
}

/* Whether instructions were named, or are a default while nothing else was named. The exact counter counts
 * no other event, so it must not be chosen for a default at the cost of what the user asked for. */
static bool wants_instructions(const struct counter_request *request)
{
	bool by_default = false;

	ARRAY_FOREACH(event, &request->events->events) {
		if (event_is_instructions(event->name) && !event->optional)
			return true;
		by_default |= event_is_instructions(event->name);
	}
	return by_default && !names_any_event(request, false);
}

static const struct counter_kind *exact_or_stand_in(const struct counter_request *request)
{
	bool stands_in = !is_available(&counter_exact, request) &&
			 (!COUNTER_EXACT_IS_PORTED || is_available(&counter_cachegrind, request));
	return stands_in ? &counter_cachegrind : &counter_exact;
}

static const struct counter_kind *choose_for_machine(const struct counter_request *request)
{
	struct diag ignored;

	ARRAY_FOREACH(event, &request->events->events)
		if (counter_of_metric(event->name))
			return counter_of_metric(event->name);
	if (request->named_costs && !names_any_event(request, false) && is_available(&counter_exact, request))
		return &counter_exact;

	bool has_perf = is_available(&counter_perf, request);
	/* Only perf can tell whether any other name is an event at all. */
	if (!is_available(&counter_native, request))
		return has_perf ? &counter_perf : &counter_native;
	if (request->prefers_perf && has_perf && counter_probe_rights(&ignored) == 0)
		return &counter_perf;

	if (request->steady & STEADY_PARTS_OF_THE_TOOL && wants_instructions(request) &&
	    !names_any_event(request, true) && is_available(&counter_exact, request))
		return &counter_exact;
	if (wants_instructions(request) && counter_probe_pmu(&ignored) < 0) {
		const struct counter_kind *exact = exact_or_stand_in(request);
		if (is_available(exact, request) && (exact->toggle || !request->regions))
			return exact;
	}
	return has_perf ? &counter_perf : &counter_native;
}

static bool is_named_by(const struct counter_metric *metric, const char *event)
{
	return text_equal(metric->name, event) ||
	       (metric->event && event_counts_user_space(event, metric->event));
}

bool counter_covers_event(const struct counter_kind *kind, const char *event)
{
	for (const struct counter_metric *metric = kind->metrics; metric && metric->name; metric++)
		if (is_named_by(metric, event))
			return true;
	return event_is_instructions(event);
}

bool counter_is_asked_for(const struct counter_metric *metric, const struct counter_request *request)
{
	ARRAY_FOREACH(event, &request->events->events)
		if (!event->optional && is_named_by(metric, event->name))
			return true;
	return !metric->on_request || request->costs & counter_cost_named(metric->name);
}

unsigned counter_cost_named(const char *name)
{
	for (size_t i = 0; i < N_COSTS; i++)
		if (text_equal(counter_costs[i].name, name))
			return 1U << i;
	return 0;
}

bool counter_lacks_costs(const struct counter_kind *kind, const struct counter_request *request)
{
	return request->costs && kind != &counter_exact && kind != &counter_none;
}

/* A perf can be there and yet not work, such as Ubuntu's script without the tools for this kernel. */
const struct counter_kind *counter_stand_in(const struct counter_kind *failed,
					    const struct counter_request *request)
{
	return failed == &counter_perf && is_available(&counter_native, request) ? &counter_native : NULL;
}

bool counter_is_auto(const char *name)
{
	return !name || text_equal(name, "auto");
}

int counter_choose(const char *name, const struct counter_request *request, const struct counter_kind **ret,
		   struct diag *diag)
{
	*ret = counter_is_auto(name) ? choose_for_machine(request) : counter_named(name);
	if (!*ret)
		return diag_fail(diag, -EINVAL, "the counters are " COUNTER_CHOICES,
				 "there is no counter '%s'", name);
	if (*ret == &counter_exact && !counter_is_auto(name))
		*ret = exact_or_stand_in(request);
	return 0;
}

bool count_has_value(const struct count *count)
{
	return count->state == READING_COUNTED || count->state == READING_SCALED;
}

void count_add(struct count *sum, const struct count *part)
{
	if (!count_has_value(sum))
		return;

	quantity value = !part->is_peak ? sum->value + part->value : MAX(sum->value, part->value);
	if (part->state != READING_COUNTED || (sum->state == READING_COUNTED && !sum->why))
		*sum = *part;
	sum->value = value;
}
