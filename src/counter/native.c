/* native.c: the counter that calls perf_event_open() itself, and so needs no perf program. It opens each
 * event on the held command, once for each kind of core, and the command's children inherit it. */
#include <sys/ioctl.h>

#include "counter/encoding.h"
#include "util/cleanup.h"

struct native_event {
	struct perf_event_attr attr;
	int fds[CORE_KINDS_MAX]; /* one for each kind of core; -1 where there is none */
	bool leads[CORE_KINDS_MAX];
	struct raw_count at_split[CORE_KINDS_MAX];
	size_t n_parts;
	int error; /* of opening it */
	bool narrowed;
};

struct native {
	struct counter counter;
	const struct event_list *list;
	struct native_event events[];
};

static int native_available(const struct counter_request *request, struct diag *diag)
{
	struct perf_event_attr attr;

	ARRAY_FOREACH(event, &request->events->events)
		if (!encoding_parse(event->name, &attr))
			return diag_fail(
				diag, -EINVAL,
				"generic, cache, software and rNNN events work without perf; see 'perf list'",
				"event '%s' does not exist, or takes the perf counter", event->name);
	return 0;
}

static int native_open(const struct counter_request *request, struct counter **ret, struct diag *diag)
{
	const struct event_list *list = request->events;
	TRY(native_available(request, diag));

	struct native *native =
		memory_alloc(1, sizeof(*native) + list->events.count * sizeof(*native->events));
	native->counter.kind = &counter_native;
	native->list = list;
	for (size_t i = 0; i < list->events.count; i++)
		encoding_parse(list->events.items[i].name, &native->events[i].attr);
	*ret = &native->counter;
	return 0;
}

/* The first member of the event's group that is open for that kind of core, or -1. On a hybrid CPU, a
 * software event counts on all kinds, so it cannot join hardware events. */
static int find_leader(const struct native *native, size_t index, size_t part)
{
	const struct event *events = native->list->events.items;

	for (size_t i = 0; events[index].group && i < index; i++) {
		const struct native_event *other = &native->events[i];
		if (events[i].group == events[index].group &&
		    other->n_parts == native->events[index].n_parts && other->fds[part] >= 0)
			return other->fds[part];
	}
	return -1;
}

static void open_parts(struct native *native, size_t index, const struct core_kinds *kinds, pid_t child)
{
	struct native_event *event = &native->events[index];
	struct perf_event_attr attrs[CORE_KINDS_MAX];

	event->n_parts = encoding_spread(&event->attr, kinds, attrs);
	for (size_t part = 0; part < event->n_parts; part++) {
		int leader_fd = find_leader(native, index, part);
		event->leads[part] = leader_fd < 0;
		attrs[part].disabled = leader_fd < 0;
		attrs[part].inherit = 1;
		attrs[part].read_format = RAW_COUNT_FORMAT;

		int fd = encoding_open(&attrs[part], child, leader_fd, &event->narrowed);
		event->fds[part] = fd < 0 ? -1 : fd;
		if (fd < 0)
			event->error = fd;
	}
}

static bool is_open(const struct native_event *event)
{
	for (size_t part = 0; part < event->n_parts; part++)
		if (event->fds[part] >= 0)
			return true;
	return false;
}

static int native_attach(struct counter *counter, pid_t child, struct diag *diag)
{
	struct native *native = (struct native *)counter;
	struct core_kinds kinds;

	(void)diag;
	encoding_find_core_kinds(PMU_FOLDER, &kinds);
	counter->is_refused = true;
	for (size_t i = 0; i < native->list->events.count; i++) {
		open_parts(native, i, &kinds, child);
		/* Arm's kernels before 6.6 do not take a kind of core with a generic event. */
		if (native->events[i].n_parts > 1 && !is_open(&native->events[i]))
			open_parts(native, i, &(struct core_kinds){ 0 }, child);
		counter->is_refused &= !is_open(&native->events[i]);
	}
	return 0;
}

static int native_toggle(struct counter *counter, bool on, struct diag *diag)
{
	const struct native *native = (struct native *)counter;

	for (size_t i = 0; i < native->list->events.count; i++) {
		const struct native_event *event = &native->events[i];
		for (size_t part = 0; part < event->n_parts; part++)
			if (event->fds[part] >= 0 && event->leads[part] &&
			    ioctl(event->fds[part], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) <
				    0)
				return diag_fail(diag, -EIO, NULL, "cannot switch counters: %m");
	}
	return 0;
}

/* Gives what has been counted since the last call. */
static void read_event(struct native_event *event, const char *name, struct count *count)
{
	struct raw_count parts[CORE_KINDS_MAX] = { 0 };

	for (size_t part = 0; part < event->n_parts; part++) {
		struct raw_count now, *before = &event->at_split[part];

		/* A pinned event that lost its place reads as empty. */
		if (event->fds[part] < 0 || read(event->fds[part], &now, sizeof(now)) != sizeof(now))
			continue;
		parts[part] =
			(struct raw_count){ now.value - before->value, now.enabled_ns - before->enabled_ns,
					    now.running_ns - before->running_ns };
		*before = now;
	}
	if (!is_open(event)) {
		encoding_explain(event->error, name, count);
		return;
	}
	encoding_total(parts, event->n_parts, count);
	count->unit = encoding_unit(&event->attr);
	count->user_only = event->narrowed;
	if (count->state == READING_UNMEASURED) {
		count->why = NEVER_COUNTED_WHY;
		count->hint = NEVER_COUNTED_HINT;
	}
}

static int native_read(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag)
{
	struct native *native = (struct native *)counter;

	(void)arena;
	TRY(native_toggle(counter, false, diag));
	for (size_t i = 0; i < native->list->events.count; i++)
		read_event(&native->events[i], native->list->events.items[i].name, &counts[i]);
	return 0;
}

static void native_close(struct counter *counter)
{
	struct native *native = (struct native *)counter;

	for (size_t i = 0; i < native->list->events.count; i++)
		for (size_t part = 0; part < native->events[i].n_parts; part++)
			closep(&native->events[i].fds[part]);
	free(native);
}

const struct counter_kind counter_native = {
	.name = "native",
	.available = native_available,
	.open = native_open,
	.attach = native_attach,
	.toggle = native_toggle,
	.split = native_read,
	.read = native_read,
	.close = native_close,
};
