/* cpu_clock.c: the task-clock is exact and cheap to read, but containers often forbid it. Then we add up the
 * clocks of the command's processes. A clock is gone with its process, and the kernel shows what a parent has
 * been told of its children only in two figures that are each cut to 10 ms, so that a child of 25 ms may read
 * as 10. The clocks are therefore looked at while they run, and those figures only make up for the children
 * that came and went unseen. */
#include "run/cpu_clock.h"

#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "counter/encoding.h"
#include "util/cleanup.h"
#include "util/clock.h"

enum {
	LOOK_GAP_MS = 2
};

/* Negative if the process is gone, or if the id is that of a further thread. */
static int64_t read_clock_of(pid_t pid)
{
	clockid_t clock;
	struct timespec time;
	return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0
		       ? clock_timespec_ns(time)
		       : -1;
}

static void watch(struct cpu_clock *clock, pid_t pid)
{
	ARRAY_FOREACH(process, &clock->processes)
		if (process->pid == pid)
			return;
	ARRAY_PUSH(&clock->processes, (struct watched_process){ pid });
}

static void find_new_processes(struct cpu_clock *clock)
{
	pid_t newest = tree_newest_id();
	for (pid_t id = MAX(clock->newest, newest - TREE_MOST_NEW_IDS) + 1; id <= newest; id++) {
		struct tree_member found;
		bool is_ours = false;
		if (!tree_look_at(id, &found))
			continue;
		ARRAY_FOREACH(process, &clock->processes)
			is_ours |= process->pid == found.parent;
		if (is_ours)
			watch(clock, id);
	}
	clock->newest = newest;
}

static void add_progress(struct cpu_clock *clock)
{
	size_t n_alive = 0;
	ARRAY_FOREACH(process, &clock->processes) {
		int64_t cpu_ns = read_clock_of(process->pid);
		if (cpu_ns < process->cpu_ns)
			continue;
		clock->sum_ns += cpu_ns - process->cpu_ns;
		clock->processes.items[n_alive++] = (struct watched_process){ process->pid, cpu_ns };
	}
	clock->processes.count = n_alive;
}

static void serve(void *context)
{
	struct cpu_clock *clock = context;
	struct epoll_event event;
	uint64_t n_expired;

	if (epoll_wait(clock->both, &event, 1, 0) != 1)
		return;
	if (event.data.fd != clock->timer) {
		clock->service.ready(clock->service.context);
	} else if (read(clock->timer, &n_expired, sizeof(n_expired)) > 0) {
		find_new_processes(clock);
		add_progress(clock);
	}
}

static bool start_looking(struct cpu_clock *clock)
{
	const struct timespec gap = { .tv_nsec = LOOK_GAP_MS * NS_PER_MS };

	clock->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	clock->both = epoll_create1(EPOLL_CLOEXEC);
	const int fds[] = { clock->timer, clock->service.fd };
	for (const int *fd = fds; fd < fds + LENGTH(fds); fd++)
		if (epoll_ctl(clock->both, EPOLL_CTL_ADD, *fd,
			      &(struct epoll_event){ EPOLLIN, { .fd = *fd } }) < 0)
			return false;
	return timerfd_settime(clock->timer, 0, &(struct itimerspec){ gap, gap }, NULL) == 0;
}

struct launch_service cpu_clock_open(struct cpu_clock *clock, const struct launch *launch,
				     struct launch_service service)
{
	struct perf_event_attr attr;
	bool is_narrowed; /* This event includes the time in the kernel even then. */

	encoding_parse("task-clock", &attr);
	attr.inherit = 1;
	clock->fd = launch->sheds_counters ? -1 : encoding_open(&attr, launch->pid, -1, &is_narrowed);
	if (clock->fd >= 0)
		return service;

	clock->tree = (struct process_tree){ .root = getpid(), .since = launch->birth };
	clock->service = service;
	clock->newest = launch->pid;
	watch(clock, launch->pid);
	return start_looking(clock) ? (struct launch_service){ clock->both, serve, clock } : service;
}

struct visit {
	struct cpu_clock *clock;
	int64_t reaped_ns;
};

static bool add_member(void *context, pid_t pid, const struct tree_member *member)
{
	struct visit *visit = context;
	watch(visit->clock, pid);
	visit->reaped_ns += (int64_t)member->reaped_ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	return true;
}

/* Each of the two sums can only fall short of the truth, so the larger is the better. */
int64_t cpu_clock_read_ns(struct cpu_clock *clock)
{
	struct rusage reaped = { 0 };
	int64_t sum_ns;

	if (clock->fd >= 0 && read(clock->fd, &sum_ns, sizeof(sum_ns)) == sizeof(sum_ns))
		return sum_ns;
	getrusage(RUSAGE_CHILDREN, &reaped);
	struct visit visit = { clock };
	tree_visit(&clock->tree, add_member, &visit);
	add_progress(clock);

	sum_ns = clock_timeval_ns(reaped.ru_utime) + clock_timeval_ns(reaped.ru_stime) + visit.reaped_ns;
	ARRAY_FOREACH(process, &clock->processes)
		sum_ns += process->cpu_ns;
	clock->sum_ns = MAX(clock->sum_ns, sum_ns);
	return clock->sum_ns;
}

void cpu_clock_close(struct cpu_clock *clock)
{
	closep(&clock->fd);
	if (!clock->service.ready)
		return;
	closep(&clock->timer);
	closep(&clock->both);
	array_free(&clock->processes);
}
