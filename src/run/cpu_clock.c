/* cpu_clock.c: the task-clock is exact and cheap to read, but containers often forbid it. Then we add up the
 * clocks of the command's processes, and what each has been told of the children that it has waited for. */
#include "run/cpu_clock.h"

#include "counter/encoding.h"
#include "util/cleanup.h"
#include "util/clock.h"

void cpu_clock_open(struct cpu_clock *clock, const struct launch *launch)
{
	struct perf_event_attr attr;
	bool is_narrowed; /* This event includes the time in the kernel even then. */

	encoding_parse("task-clock", &attr);
	attr.inherit = 1;
	clock->fd = launch->sheds_counters ? -1 : encoding_open(&attr, launch->pid, -1, &is_narrowed);
	clock->tree = (struct process_tree){ .root = getpid(), .since = launch->birth };
}

static bool add_time(void *sum_ns, pid_t pid, const struct tree_member *member)
{
	clockid_t clock;
	struct timespec own = { 0 };

	if (clock_getcpuclockid(pid, &clock) == 0)
		clock_gettime(clock, &own);
	*(int64_t *)sum_ns += clock_timespec_ns(own) +
			      (int64_t)member->reaped_ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	return true;
}

int64_t cpu_clock_read_ns(const struct cpu_clock *clock)
{
	struct rusage reaped = { 0 };
	int64_t sum_ns;

	if (clock->fd >= 0 && read(clock->fd, &sum_ns, sizeof(sum_ns)) == sizeof(sum_ns))
		return sum_ns;
	getrusage(RUSAGE_CHILDREN, &reaped);
	sum_ns = clock_timeval_ns(reaped.ru_utime) + clock_timeval_ns(reaped.ru_stime);
	tree_visit(&clock->tree, add_time, &sum_ns);
	return sum_ns;
}

void cpu_clock_close(struct cpu_clock *clock)
{
	closep(&clock->fd);
}
