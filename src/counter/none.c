/* none.c: the counter for a command that runs under a profiler, where any count would be the profiler's, or
 * in a rehearsal. It counts nothing and reports a zero. */
#include "counter/counter.h"

static struct counter idle = { .kind = &counter_none };

static int none_available(const struct counter_request *request, struct diag *diag)
{
	(void)request, (void)diag;
	return 0;
}

static int none_open(const struct counter_request *request, struct counter **ret, struct diag *diag)
{
	*ret = &idle;
	return none_available(request, diag);
}

static int none_read(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag)
{
	(void)counter, (void)arena, (void)diag;
	counts[0] = (struct count){ .state = READING_COUNTED };
	return 0;
}

static int none_toggle(struct counter *counter, bool on, struct diag *diag)
{
	(void)counter, (void)on, (void)diag;
	return 0;
}

static void none_close(struct counter *counter)
{
	(void)counter;
}

const struct counter_kind counter_none = {
	.name = "none",
	.metrics = (const struct counter_metric[]){ { "instructions:none" }, { 0 } },
	.awaits_orphans = true,
	.available = none_available,
	.open = none_open,
	.toggle = none_toggle,
	.split = none_read,
	.read = none_read,
	.close = none_close,
};
