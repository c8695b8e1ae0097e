/* census.c: the kernel hands out ids in order, and /proc/loadavg names the newest. So new threads are found
 * by trying only the ids since the last look, and a look costs a few microseconds for each thread. A thread
 * that comes and goes between two looks is missed, which leaves its delay in the wall time as noise. */
#include "timing/census.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/param.h>

#include "process/tree.h"
#include "util/cleanup.h"
#include "util/clock.h"

enum {
	LEAST_GAP_MS = 2,
	LINE_BYTES = 128
};

/* Both are 0 where the kernel does not tell. */
struct thread_times {
	int64_t cpu_ns, delay_ns;
};

static struct thread_times times_of(pid_t id)
{
	char path[LINE_BYTES], line[LINE_BYTES] = "", *rest;
	snprintf(path, sizeof(path), "/proc/%d/schedstat", id);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, line, sizeof(line) - 1) <= 0)
		return (struct thread_times){ 0 };
	int64_t cpu_ns = strtoll(line, &rest, 10);
	return (struct thread_times){ cpu_ns, strtoll(rest, NULL, 10) };
}

int64_t census_delay_of(pid_t id)
{
	return times_of(id).delay_ns;
}

int64_t census_tick_ns(void)
{
	struct timespec tick = { 0 };
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return clock_timespec_ns(tick);
}

void census_open(struct census *census, pid_t command)
{
	ARRAY_PUSH(&census->threads, (struct census_thread){ command });
	census->newest = command;
	census->looked_ns = clock_monotonic_ns();
}

/* Returns whether there is such a thread at all. The parent of a thread is that of its process. */
static bool add_if_ours(struct census *census, pid_t id)
{
	struct tree_member found;
	if (!tree_look_at(id, &found))
		return false;
	bool is_ours = found.parent == getpid();
	ARRAY_FOREACH(thread, &census->threads)
		is_ours |= thread->id == found.parent;
	census->has_several |= is_ours;
	if (is_ours)
		ARRAY_PUSH(&census->threads, (struct census_thread){ id });
	return true;
}

static void find_new_threads(struct census *census)
{
	pid_t newest = tree_newest_id();
	if (census->unborn)
		add_if_ours(census, census->unborn);
	census->unborn = 0;
	for (pid_t id = MAX(census->newest, newest - TREE_MOST_NEW_IDS) + 1; id <= newest; id++)
		if (!add_if_ours(census, id))
			census->unborn = id;
	census->newest = newest;
}

int64_t census_look(struct census *census)
{
	int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t now_ns = clock_monotonic_ns(), span_ns = now_ns - census->looked_ns;
	size_t n_alive = 0;
	int n_ready = 0;
	cpu_set_t usable, of_one;

	census->looked_ns = now_ns;
	find_new_threads(census);
	CPU_ZERO(&usable);
	ARRAY_FOREACH(thread, &census->threads) {
		struct tree_member found;
		if (!tree_look_at(thread->id, &found))
			continue;
		struct thread_times times = times_of(thread->id);
		int64_t delay_ns = times.delay_ns ?: thread->delay_ns;
		int64_t lasting_ns = times.cpu_ns >= census_tick_ns() ? times.cpu_ns : thread->lasting_ns;
		census->delay_ns += delay_ns - thread->delay_ns;
		census->lasting_ns += lasting_ns - thread->lasting_ns;
		census->threads.items[n_alive++] = (struct census_thread){ thread->id, delay_ns, lasting_ns };

		/* Threads that a program has bound to one core are in each other's way by its own doing. */
		if (found.state == 'R' && sched_getaffinity(thread->id, sizeof(of_one), &of_one) == 0) {
			CPU_OR(&usable, &usable, &of_one);
			n_ready++;
		}
	}
	census->threads.count = n_alive;

	int n_cores = MIN(n_ready, CPU_COUNT(&usable));
	census->crowded_ns += span_ns * (n_ready - n_cores);
	census->busy_ns += n_ready > 0 ? span_ns : 0;
	census->cores_ns += span_ns * n_cores;
	int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
	return MAX(LEAST_GAP_MS * NS_PER_MS, CENSUS_GAP_OVER_COST * cost_ns);
}

double census_parallelism(const struct census *census)
{
	return census->busy_ns > 0 ? (double)census->cores_ns / (double)census->busy_ns : 1;
}

int64_t census_held_up_ns(const struct census *census)
{
	return (int64_t)((double)MAX(census->delay_ns - census->crowded_ns, 0) / census_parallelism(census));
}

void census_free(struct census *census)
{
	array_free(&census->threads);
}
