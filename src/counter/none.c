/* none.c: the counter for a command that runs under a profiler, where any count would be the profiler's, or
 * in a rehearsal. It counts nothing and reports a zero, but it tells the profiler when it is switched. */
#include <fcntl.h>

#include "counter/counter.h"
#include "model/listener.h"
#include "util/cleanup.h"

static struct counter idle = { .kind = &counter_none };
static const char *listener;

static int none_available(const struct counter_request *request, struct diag *diag)
{
	(void)request, (void)diag;
	return 0;
}

static int none_open(const struct counter_request *request, struct counter **ret, struct diag *diag)
{
	*ret = &idle;
	listener = request->listener;
	return none_available(request, diag);
}

static int none_read(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag)
{
	(void)counter, (void)arena, (void)diag;
	counts[0] = (struct count){ .state = READING_COUNTED };
	return 0;
}

/* Neither pipe is waited for if the listener has gone. */
static int none_toggle(struct counter *counter, bool on, struct diag *diag)
{
	(void)counter;
	if (!listener)
		return 0;

	char mark = on ? LISTENER_ON : LISTENER_OFF;
	AUTO_CLOSE int folder = open(listener, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int questions = openat(folder, LISTENER_QUESTIONS, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_CLOSE int answers = openat(folder, LISTENER_ANSWERS, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (questions < 0 || answers < 0 || fcntl(answers, F_SETFL, 0) < 0 ||
	    write(questions, &mark, 1) < 0 || TEMP_FAILURE_RETRY(read(answers, &mark, 1)) < 0)
		return diag_errno(diag, NULL, "cannot tell the profiler where the case starts and stops");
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
