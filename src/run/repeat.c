/* repeat.c: one execution on this machine. It opens the counter, starts the command in a held state, attaches
 * the counter, lets the command go and reads the counts. A counter that fails is dropped, and the command
 * runs all the same. */
#include "run/repeat.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "counter/mappings.h"
#include "model/series.h"
#include "process/spawn.h"
#include "run/terms.h"
#include "util/cleanup.h"
#include "util/clock.h"

#define TIMEOUT_MAX_S 1e9

/* What one execution holds while it lasts. */
struct execution {
	struct job *job;
	struct launch_request request;
	struct launch launch;
	int region_fds[2];
	struct counter *counter; /* NULL if there is none to be had */
	bool counting;           /* it got as far as the command's start */
	struct mappings mappings;
	struct regions regions;
	struct launch_service service;
	struct diag trouble; /* why it is gone */
};

static void drop_counter(struct execution *execution)
{
	if (execution->counter)
		execution->counter->kind->close(execution->counter);
	execution->counter = NULL;
}

void repeat_retire(struct job *job)
{
	AUTO_FREE struct execution *execution = TAKE(job->execution);
	if (!execution)
		return;
	launch_close(&execution->launch);
	drop_counter(execution);
	mappings_close(&execution->mappings);
	streams_close(execution->request.streams);
}

static int exec_under_counter(void *context, const char *path, char *const argv[], char *const envp[])
{
	struct counter *counter = context;
	return counter->kind->exec(counter, path, argv, envp);
}

static void describe_launch(struct execution *execution, bool is_last)
{
	const struct job *job = execution->job;
	const struct plan *plan = job->plan;
	struct launch_request *request = &execution->request;

	request->argv = job->argv.items;
	request->envp = job->envp.items;
	request->cwd_fd = job->cwd_fd;
	request->timeout_ns = (int64_t)ceil(fmin(plan->timeout_s, TIMEOUT_MAX_S) * NS_PER_SECOND);
	request->fixed_addresses = job_cleans_variables(job);
	request->adopt_orphans = execution->counter && job->kind->awaits_orphans;
	/* The file of -o may be one of those pipes too. */
	request->hand_over = is_last && !job->request->keeps_pipes && !plan->output;
	if (execution->counter && job->kind->exec)
		request->exec = (struct exec_hook){ exec_under_counter, execution->counter };
	if (plan->region) {
		execution->region_fds[0] = job->channel.control[1];
		execution->region_fds[1] = job->channel.ack[0];
		request->pass_fds = execution->region_fds;
		request->n_pass_fds = LENGTH(execution->region_fds);
	}
}

/* Only a wrong request is an error. After any other failure the command runs without the counter. */
static int bear(struct execution *execution, int result, struct diag *diag)
{
	if (result < 0)
		drop_counter(execution);
	if (result != -EINVAL)
		return 0;
	*diag = execution->trouble;
	return result;
}

static int open_counter(struct execution *execution)
{
	const struct job *job = execution->job;

	if (job->counting.regions && !job->kind->toggle)
		return diag_fail(&execution->trouble, -ENOTSUP, counter_hint_beyond_cachegrind(),
				 "the %s counter cannot count regions", job->kind->name);
	return job->kind->open(&job->counting, &execution->counter, &execution->trouble);
}

static int start_counter(struct execution *execution)
{
	struct job *job = execution->job;
	struct counter *counter = execution->counter;

	if (counter && counter->kind->attach)
		TRY(counter->kind->attach(counter, execution->launch.pid, &execution->trouble));
	/* These go on while perf starts up. The first repeat tells what every one loads. */
	if (counter && !counter->is_refused && !counter->kind->list_files && job->n_finished == 0 &&
	    execution->mappings.rings.count == 0)
		mappings_attach(&execution->mappings, execution->launch.pid);
	launch_guard(&execution->launch, counter ? counter->helper : 0);
	job_settle_revision(job);
	if (counter && counter->kind->toggle)
		TRY(counter->kind->toggle(counter, !job->counting.regions, &execution->trouble));
	return 0;
}

static int start(struct execution *execution, bool is_last, struct diag *diag)
{
	struct job *job = execution->job;

	TRY(streams_open(job->plan, execution->request.streams, diag));
	/* Only now: opening a FIFO can wait for ever, and a signal must end that. */
	if (job->relay.fd < 0)
		TRY(relay_open(&job->relay, diag));
	TRY(bear(execution, open_counter(execution), diag));
	describe_launch(execution, is_last);
	TRY(launch_hold(&execution->launch, &execution->request, &job->relay, diag));
	streams_close(execution->request.streams);

	/* Each turn but the last loses a counter, or some events. */
	for (int result; (result = start_counter(execution)) < 0;) {
		TRY(bear(execution, result, diag));
		const struct counter_kind *stand_in = counter_stand_in(job->kind, &job->counting);
		if (stand_in && counter_is_auto(job->plan->counter))
			job->kind = stand_in;
		else if (!job_drop_uncountable(job, result))
			continue;
		TRY(bear(execution, open_counter(execution), diag));
	}
	execution->counting = execution->counter != NULL;
	return 0;
}

void repeat_mark_all(const struct job *job, enum reading_state state, const struct diag *why,
		     struct repeat *repeat)
{
	struct count count = { state, .why = why->cause, .hint = *why->hint ? why->hint : NULL };

	arena_keep(&repeat->arena, &count.why);
	arena_keep(&repeat->arena, &count.hint);
	for (size_t i = 0; i < job->n_counts; i++)
		repeat->counts[i] = count;
	case_tallies_spoil(&repeat->cases, count, true);
}

/* Once the command has spoken of cases, the counter has only what came after the last split. */
static void take_unnamed_regions(const struct job *job, struct repeat *repeat)
{
	const struct case_tally *unnamed = &repeat->cases.unnamed;

	if (repeat->cases.has_clash)
		case_tallies_spoil(&repeat->cases,
				   (struct count){ READING_UNMEASURED, .why = CLASH_WHY, .hint = CLASH_HINT },
				   false);
	if (!unnamed->counts)
		return;
	memcpy(repeat->counts, unnamed->counts, job->n_counts * sizeof(*repeat->counts));
	repeat->syscalls = unnamed->syscalls;
}

static void remark_on_daemon(struct repeat *repeat)
{
	struct count *count = &repeat->counts[0];

	count->why =
		repeat->cases.has_begun
			? "the command left a process running, whose work counts for each case that it overlaps"
			: arena_printf(&repeat->arena,
				       "the command left a process running, which is counted only up to "
				       "%d ms after the command's end",
				       RUN_ORPHAN_PATIENCE_MS);
	count->hint = "have the test wait for it or end it, and the count will be steady";
}

static void read_counter(struct execution *execution, struct repeat *repeat)
{
	const struct job *job = execution->job;
	struct counter *counter = execution->counter;
	bool has_daemon = execution->request.adopt_orphans &&
			  !launch_await_orphans(&execution->launch, RUN_ORPHAN_PATIENCE_MS * NS_PER_MS);

	if (!counter) {
		bool is_lacking = !execution->counting && !job->kind->metrics;
		repeat_mark_all(job, is_lacking ? READING_UNAVAILABLE : READING_UNMEASURED,
				&execution->trouble, repeat);
		return;
	}
	if (counter->kind->attach && execution->launch.sheds_counters) {
		diag_set(
			&execution->trouble, "test a readable copy without those rights",
			"the kernel does not count a program that is setuid, setgid, unreadable or has capabilities");
		repeat_mark_all(job, READING_UNMEASURED, &execution->trouble, repeat);
		case_tallies_spoil(&repeat->cases, repeat->counts[0], false);
		return;
	}
	if (counter->kind->read(counter, repeat->counts, &repeat->arena, &execution->trouble) < 0) {
		repeat_mark_all(job, READING_UNMEASURED, &execution->trouble, repeat);
		return;
	}

	repeat->syscalls = counter->syscalls;
	take_unnamed_regions(job, repeat);
	if (repeat->counts[0].only_if_failed && job->end->passed)
		repeat->counts[0].why = repeat->counts[0].hint = NULL;
	if (has_daemon && !repeat->counts[0].why)
		remark_on_daemon(repeat);
	execution->job->causes |= counter->causes;
	execution->job->attribution = counter->attribution;
	arena_keep(&execution->job->arena, &execution->job->attribution);
	repeat->file = counter->file;
	repeat->version = counter->version;
	arena_keep(&repeat->arena, &repeat->version);
}

/* The last act while the command runs: it is seen through to its end, uncounted, and its failure is passed
 * on. */
static void wait_out(void *context)
{
	struct execution *execution = context;
	struct launch_end end;
	struct diag ignored;

	execution->regions.counter = NULL;
	if (launch_wait(&execution->launch, execution->service, &end, &ignored) >= 0)
		job_note_end(execution->job, &end);
	job_pass_on_failure(execution->job);
}

static void start_listening(struct execution *execution, struct cpu_clock *cpu_clock, struct repeat *repeat)
{
	const struct job *job = execution->job;
	size_t prefix_bytes = strlen(job->plan->name) + strlen(CASE_SEPARATOR);
	bool needs_cpu_time = job->plan->rehearsal && job->counting.cases;

	repeat->cases =
		(struct case_tallies){ job->request->cases, job->n_counts,
				       NAME_MAX_BYTES - MIN(prefix_bytes, NAME_MAX_BYTES), job->plan };
	execution->regions = (struct regions){ &job->channel, execution->counter, &job->counting,
					       &repeat->cases, needs_cpu_time ? cpu_clock : NULL };
	regions_begin(&execution->regions);
	execution->service =
		(struct launch_service){ job->channel.control[0], regions_serve, &execution->regions };
	if (needs_cpu_time)
		execution->service = cpu_clock_open(cpu_clock, &execution->launch, execution->service);
}

static int follow(struct execution *execution, struct repeat *repeat, struct diag *diag)
{
	struct job *job = execution->job;
	struct regions *regions = &execution->regions;
	bool listens = job->counting.regions || job->counting.cases;
	AUTO(cpu_clock_close) struct cpu_clock cpu_clock = { .fd = -1 };

	if (listens)
		start_listening(execution, &cpu_clock, repeat);
	struct last_act before = memory_set_last_act((struct last_act){ wait_out, execution });
	launch_release(&execution->launch);
	int result = launch_wait(&execution->launch, execution->service, &repeat->end, diag);
	memory_set_last_act(before);
	TRY(result);

	job_note_end(job, &repeat->end);
	if (listens)
		regions_end(regions);
	if (job->counting.regions) {
		repeat->region_opened = regions->opened;
		repeat->end.wall_ns = repeat->cases.unnamed.wall_ns;
	}

	/* A perf that was interrupted leaves a file that looks whole, but covers only part of the run. */
	if (repeat->end.helper_failed)
		diag_set(&execution->trouble, NULL, "%s died while the command ran", job->kind->name);
	else if (regions->error < 0)
		execution->trouble = regions->diag;
	if (repeat->end.helper_failed || regions->error < 0)
		drop_counter(execution);
	return 0;
}

/* The program itself comes first, under the name that it was given. It may be a script, which is not mapped.
 */
static void list_files(struct execution *execution)
{
	struct job *job = execution->job;
	AUTO_FREE char *program = NULL;

	if (execution->counter && job->kind->list_files) {
		job->kind->list_files(execution->counter, &job->files);
		if (job->attribution)
			terms_keep_code(job->attribution, &job->files);
		return;
	}
	if (!job->plan->cwd && spawn_find(job->argv.items[0], &program) == 0)
		keyset_add(&job->files, arena_printf(&job->arena, "%c%s", FILE_RUN, program), NULL);
	mappings_list(&execution->mappings, &job->files);
}

int repeat_measure(struct job *job, bool is_last, struct repeat *ret, struct diag *diag)
{
	repeat_retire(job);
	struct execution *execution = job->execution = memory_alloc(1, sizeof(*execution));
	*execution = (struct execution){ .job = job };
	for (size_t fd = 0; fd < LENGTH(job->streams); fd++)
		execution->request.streams[fd] = take_fd(&job->streams[fd]);

	TRY(start(execution, is_last, diag));
	TRY(follow(execution, ret, diag));

	read_counter(execution, ret);
	list_files(execution);
	return 0;
}

void repeat_free(struct repeat *repeat)
{
	case_tallies_free(&repeat->cases);
	arena_free(&repeat->arena);
}
