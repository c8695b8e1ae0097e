/* costs.c: the run's side of --costs. Most of it is the extra execution under the exact counter, which must
 * get the input that the repeats got, and must add nothing to the test's output or change its status. */
#include "run/costs.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "model/conditions.h"
#include "model/series.h"
#include "run/repeat.h"
#include "stats/basic.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"
#include "util/variables.h"

#define CONDITION_COSTS_COUNTER "counter of costs"
#define PYTHON_PART "Python's objects of up to 512 bytes; set PYTHONMALLOC=malloc to count them"

enum {
	FAR_LESS_FACTOR = 3,
	FAR_LESS_INSTRUCTIONS = 1000000,
};

/* Programs that take a part of their heap from the kernel themselves, by the start of their file's name. */
static const struct {
	const char *program, *part;
	bool obeys_pythonmalloc;
} partial_heaps[] = {
	{ "python", PYTHON_PART, true },
	{ "libpython", PYTHON_PART, true },
	{ "cc1", "the memory that GCC's collector manages" },
};

void run_costs_take_request(bool all, struct event_list *events, struct counter_request *request)
{
	for (size_t i = events->events.count; i-- > 0;) {
		unsigned cost = counter_cost_named(events->events.items[i].name);
		request->named_costs |= cost;
		if (cost)
			event_list_remove(events, i);
	}
	request->costs = all ? ALL_COSTS : request->named_costs;
}

static bool needs_extra_execution(const struct job *job)
{
	return counter_lacks_costs(job->kind, &job->counting);
}

static const char *path_of_stream(const struct plan *plan, int fd)
{
	static const char *const inherited[] = { "/proc/self/fd/0", "/proc/self/fd/1", "/proc/self/fd/2" };
	const char *const given[] = { plan->stdin_path, plan->stdout_path, plan->stderr_path };

	return given[fd] ?: inherited[fd];
}

static bool is_plain_device(const struct plan *plan, int fd)
{
	struct stat status, null;

	/* The devices for memory, which include /dev/zero and /dev/urandom, share their major number. */
	return stat(path_of_stream(plan, fd), &status) == 0 && stat("/dev/null", &null) == 0 &&
	       S_ISCHR(status.st_mode) && major(status.st_rdev) == major(null.st_rdev);
}

/* The kernel does not report every way of reading, so the bytes that are waiting serve as a second sign. */
static void watch_input(const struct plan *plan, struct run_costs *costs)
{
	costs->watch_fd = inotify_init1(IN_CLOEXEC);
	if (inotify_add_watch(costs->watch_fd, path_of_stream(plan, STDIN_FILENO), IN_ACCESS | IN_ONESHOT) <
	    0) {
		closep(&costs->watch_fd);
		costs->input = INPUT_UNKNOWN;
		return;
	}
	costs->input = INPUT_STREAM;
	costs->waiting_fd = -1;
	if (!plan->stdin_path && ioctl(STDIN_FILENO, FIONREAD, &costs->n_waiting) == 0 &&
	    costs->n_waiting > 0)
		costs->waiting_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

void job_prepare_costs(struct job *job)
{
	const struct plan *plan = job->plan;
	struct run_costs *costs = &job->costs;
	struct stat input;

	if (!needs_extra_execution(job))
		return;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		costs->discards[fd] = is_plain_device(plan, fd);
	if (stat(path_of_stream(plan, STDIN_FILENO), &input) < 0)
		return;
	if (S_ISREG(input.st_mode) || is_plain_device(plan, STDIN_FILENO)) {
		costs->input = INPUT_FILE;
		costs->input_offset = plan->stdin_path ? 0 : lseek(STDIN_FILENO, 0, SEEK_CUR);
	} else {
		watch_input(plan, costs);
	}
}

static bool has_read_stream(const struct run_costs *costs)
{
	int n_waiting;

	return poll(&(struct pollfd){ .fd = costs->watch_fd, .events = POLLIN }, 1, 0) > 0 ||
	       (ioctl(costs->waiting_fd, FIONREAD, &n_waiting) == 0 && n_waiting < costs->n_waiting);
}

/* A stream of which the repeats have read nothing becomes an empty one. */
static int open_input(const struct job *job, int *ret, struct diag *diag)
{
	const struct run_costs *costs = &job->costs;
	int ends[2];

	if (costs->input == INPUT_CLOSED)
		return 0;
	if (costs->input == INPUT_FILE) {
		*ret = open(path_of_stream(job->plan, STDIN_FILENO), O_RDONLY | O_CLOEXEC);
		if (*ret < 0 || (costs->input_offset > 0 && lseek(*ret, costs->input_offset, SEEK_SET) < 0))
			return diag_errno(diag, ONE_EXECUTION,
					  "cannot read the command's input a second time");
		return 0;
	}
	if (costs->input == INPUT_UNKNOWN || has_read_stream(costs))
		return diag_fail(
			diag, -ESPIPE, "give it a file with --stdin; " ONE_EXECUTION,
			"the command %s a pipe or terminal, and cannot be given that input a second time",
			costs->input == INPUT_UNKNOWN ? "may have read" : "has read");
	if (pipe2(ends, O_CLOEXEC) < 0)
		return diag_errno(diag, NULL, "cannot make a pipe");
	close(ends[1]);
	*ret = ends[0];
	return 0;
}

/* Some programs notice that their output goes to /dev/null, and save themselves the work. */
static int open_output(bool discards, int *ret, struct diag *diag)
{
	AUTO_SCRATCH char *folder = NULL;

	if (!discards)
		TRY(file_make_scratch(&folder, diag));

	AUTO_FREE char *path = discards ? text_copy("/dev/null") : text_printf("%s/output", folder);
	*ret = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return *ret < 0 ? diag_errno(diag, NULL, "cannot open '%s'", path) : 0;
}

/* The second job borrows nearly all of the first, so the command gets the same words, variables and pipes. */
static int execute(struct job *job, struct run_end *end, struct repeat *repeat, struct diag *diag)
{
	struct plan plan = *job->plan;
	struct job second = *job;

	plan.timeout_s *= run_valgrind_scale(&plan);
	plan.stdin_path = plan.stdout_path = plan.stderr_path = NULL;
	second.plan = &plan;
	second.kind = &counter_exact;
	second.n_counts = 1 + N_COSTS;
	second.end = end;
	second.files = (struct keyset){ 0 };
	second.arena = (struct arena){ 0 };

	int result = open_input(job, &second.streams[STDIN_FILENO], diag);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && result >= 0; fd++)
		result = open_output(job->costs.discards[fd], &second.streams[fd], diag);
	if (result >= 0)
		result = repeat_measure(&second, false, repeat, diag);

	job->relay = second.relay;
	job->causes = second.causes;
	repeat_retire(&second);
	streams_close(second.streams);
	keyset_free(&second.files);
	arena_free(&second.arena);
	return result;
}

/* The first execution has used up what the earlier stages left, such as a folder without the test's output.
 */
static int prepare_again(struct job *job, struct diag *diag)
{
	ARRAY_FOREACH(line, &job->plan->preparations) {
		AUTO_CAPTURE struct capture capture = { 0 };
		TRY(job_capture(job, *line, &capture, diag));
	}
	return 0;
}

bool run_costs_show_far_less(const struct readings *readings, const struct count *instructions,
			     quantity iterations)
{
	ARRAY_FOREACH(entry, &readings->entries) {
		const char *name = entry->reading.metric;
		bool is_alike = metric_is_named(name, "instructions:u") ||
				(metric_is_named(name, "instructions") && entry->reading.user_only);
		if (is_alike && entry->samples.count > 0 && instructions->state == READING_COUNTED)
			return entry->samples.items[0] * (iterations > 0 ? iterations : 1) >
			       FAR_LESS_FACTOR * instructions->value + FAR_LESS_INSTRUCTIONS;
	}
	return false;
}

/* An error says why the costs are unmeasured. */
static int measure_apart(struct job *job, struct repeat *repeat, struct diag *diag)
{
	struct run_end end = { 0 };

	if (!job->end->passed)
		return diag_fail(diag, -ECANCELED, NULL, "the command failed or was interrupted");
	TRY(counter_exact.available(&job->counting, diag));
	repeat_retire(job);
	TRY(prepare_again(job, diag));
	TRY(execute(job, &end, repeat, diag));

	if (relay_drain(&job->relay)) {
		job_note_interrupt(job);
		return diag_fail(diag, -EINTR, NULL, "the command was interrupted");
	}
	if (repeat->end.timed_out)
		return diag_fail(diag, -ETIME, "raise its timeout, or gate's --timeout-scale",
				 "the command timed out when it ran again, under the exact counter");
	if (!end.passed && (repeat->counts[0].state == READING_COUNTED || repeat->cases.has_begun))
		return diag_fail(
			diag, -EIO,
			"make it able to run twice in a row; with --counter exact, it runs only once "
			"and its output is shown",
			"the command ended with status %d when it ran again, under the exact counter",
			end.status);
	if (run_costs_show_far_less(&job->readings, &repeat->counts[0], 1))
		return diag_fail(diag, -EIO, "have it remove what it leaves behind; " ONE_EXECUTION,
				 "the command did far less work when it ran again, under the exact counter");
	return 0;
}

enum reading_state job_state_without_costs(const struct job *job)
{
	return plan_implies(job->plan, "costs") ? READING_UNAVAILABLE : READING_UNMEASURED;
}

int job_finish_costs(struct job *job, struct diag *diag)
{
	AUTO(repeat_free) struct repeat repeat = { 0 };
	struct count counts[1 + N_COSTS] = { 0 }, *costs = counts + 1;
	struct diag why;

	if (!needs_extra_execution(job))
		return 0;
	repeat.counts = counts;
	if (measure_apart(job, &repeat, &why) < 0) {
		job->cases.extra_trouble = why;
		repeat.region_opened = true;
		for (size_t i = 0; i < N_COSTS; i++)
			costs[i] = (struct count){ job_state_without_costs(job), .why = why.cause,
						   .hint = *why.hint ? why.hint : NULL };
	} else {
		job_note_costs(job, &repeat);
		job->cases.extra = repeat.cases;
		repeat.cases = (struct case_tallies){ 0 };
		job->costs.version = repeat.version;
		arena_keep(&job->arena, &job->costs.version);
	}
	job->readings.quiet |= !job->end->passed;
	return job->cases.has_own_counts ? repeat_add_declared(job, &repeat, counter_costs, costs, diag) : 0;
}

void job_note_costs(struct job *job, const struct repeat *repeat)
{
	if (repeat->syscalls)
		ARRAY_PUSH(&job->costs.calls,
			   ((struct repeat_calls){ repeat->counts[1 + COST_SYSCALLS].value,
						   arena_strdup(&job->arena, repeat->syscalls) }));
}

/* The median of an even number may be that of no repeat. */
const char *run_costs_typical_calls(const repeat_calls_list *calls, struct arena *arena)
{
	if (calls->count == 0)
		return NULL;

	quantity *totals = arena_alloc(arena, calls->count, sizeof(*totals));
	for (size_t i = 0; i < calls->count; i++)
		totals[i] = calls->items[i].total;

	quantity median = stats_median(totals, calls->count);
	ARRAY_FOREACH(item, calls)
		if (item->total == median)
			return item->by_name;
	return calls->items[0].by_name;
}

static const char *find_lacking_heap(const struct job *job)
{
	bool uses_malloc = text_after_prefix(variables_get(job->envp.items, "PYTHONMALLOC") ?: "", "malloc");

	for (size_t i = 0; i < LENGTH(partial_heaps); i++)
		ARRAY_FOREACH(file, &job->files.keys)
			if (file->bytes[0] == FILE_RUN &&
			    !(partial_heaps[i].obeys_pythonmalloc && uses_malloc) &&
			    text_after_prefix(basename(file->bytes), partial_heaps[i].program))
				return partial_heaps[i].part;
	return NULL;
}

void job_describe_costs(struct job *job)
{
	const char **text = &job->run.machine.conditions;

	*text = conditions_with(*text, CONDITION_COSTS_COUNTER, job->costs.version, &job->arena);
	if (job->counting.costs && (job->costs.version || job->kind == &counter_exact))
		*text = conditions_with(*text, TAG_HEAP_LACKS, find_lacking_heap(job), &job->arena);
	job->cases.conditions = *text;
	*text = conditions_with(*text, TAG_SYSCALLS, run_costs_typical_calls(&job->costs.calls, &job->arena),
				&job->arena);
}

void run_costs_free(struct run_costs *costs)
{
	array_free(&costs->calls);
	if (costs->input != INPUT_STREAM)
		return;
	closep(&costs->watch_fd);
	closep(&costs->waiting_fd);
}
