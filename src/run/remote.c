#include "run/remote.h"

#include <string.h>

#include "counter/perf_counts.h"
#include "run/extras.h"
#include "run/streams.h"
#include "target/measure.h"
#include "util/clock.h"
#include "util/cpuinfo.h"
#include "util/text.h"

struct remote {
	struct target_options options;
	struct target *target;
	struct target_facts facts;
	bool lacks_perf;     /* or the rights for it */
	struct diag trouble; /* why */
};

bool remote_is_wanted(const struct run_options *options)
{
	return target_is_remote(&options->target) || options->target.as_root;
}

static int refuse_local_options(const struct job *job, struct diag *diag)
{
	const struct run_options *options = job->options;
	const struct {
		const char *name;
		bool given;
	} local[] = {
		{ "a --counter other than perf",
		  !counter_is_auto(options->counter) && !text_equal(options->counter, "perf") },
		{ "--region", options->region },
		{ "--clean-env", options->clean_env },
		{ "--stats", options->stats_file },
		{ "--stat-size", options->stat_sizes.count > 0 },
		{ "--stat-command", options->stat_commands.count > 0 },
		{ "--rts", options->rts },
	};

	for (size_t i = 0; i < LENGTH(local); i++)
		if (local[i].given)
			return diag_fail(diag, -EINVAL, "leave it out, or install perfward on the target",
					 "%s does not work with --target or --as-root", local[i].name);
	return 0;
}

int remote_open(struct job *job, const char *const *command, struct diag *diag)
{
	TRY(refuse_local_options(job, diag));
	TRY(extras_prepare(job, command, diag));
	struct remote *remote = job->remote = arena_alloc(&job->arena, 1, sizeof(*remote));

	string_list_extend(&job->argv, command);
	remote->options = job->options->target;
	remote->options.perf = job->options->perf;
	TRY(target_open(&remote->options, &remote->target, diag));
	return target_describe(remote->target, &job->arena, &remote->facts, diag);
}

void remote_close(struct remote *remote)
{
	if (remote && remote->target)
		target_close(TAKE(remote->target));
}

void remote_describe(const struct remote *remote, struct machine *machine, struct arena *arena)
{
	const struct target_facts *facts = &remote->facts;

	*machine = (struct machine){
		.cpu = cpuinfo_model(facts->cpuinfo, arena),
		.kernel = *facts->kernel ? facts->kernel : NULL,
		.tools = *facts->tools ? facts->tools : NULL,
	};
	arena_keep(arena, &machine->kernel);
	arena_keep(arena, &machine->tools);
}

/* Without perf, or the rights for it, the command still runs, as it does on this machine. */
static int execute(struct remote *remote, struct target_job *work, struct target_outcome *outcome,
		   struct diag *diag)
{
	if (!remote->lacks_perf) {
		int result = target_measure(remote->target, work, outcome, diag);
		if (outcome->started || (result != -ENOENT && result != -EACCES))
			return result;
		remote->lacks_perf = true;
		remote->trouble = *diag;
		remote_close(remote);
		TRY(target_open(&remote->options, &remote->target, diag));
	}
	work->n_perfs = 0;
	return target_measure(remote->target, work, outcome, diag);
}

static int fetch_counts(const struct job *job, const struct target_perf *perf, struct repeat *repeat,
			struct diag *diag)
{
	struct target *target = job->remote->target;
	const char *path = target_perf_file(target, perf, "data");
	AUTO_FREE char *text = NULL;

	if (perf->status != 0)
		return target_perf_blame(target, perf, diag);
	TRY(target_fetch_text(target, path, 0, &text, diag));
	TRY(perf_counts_read(&job->events, text, strlen(text), repeat->counts, diag));
	repeat->file = text;
	arena_keep(&repeat->arena, &repeat->file);
	return 0;
}

static int read_counts(const struct job *job, const struct target_perf *perf, struct repeat *repeat,
		       struct diag *diag)
{
	if (job->remote->lacks_perf) {
		repeat_mark_all(job, READING_UNAVAILABLE, &job->remote->trouble, repeat);
		return 0;
	}

	int result = fetch_counts(job, perf, repeat, diag);
	if (result >= 0 || result == -ECONNRESET)
		return result;
	const struct diag why = *diag;
	repeat_mark_all(job, READING_UNMEASURED, &why, repeat);
	return 0;
}

/* Negative stays negative, which means unknown. */
static struct timeval timeval_of(int64_t ns)
{
	if (ns < 0)
		return (struct timeval){ .tv_sec = -1 };
	return (struct timeval){ ns / NS_PER_SECOND, ns % NS_PER_SECOND / NS_PER_US };
}

static void close_streams(struct target_job *work)
{
	streams_close(work->streams);
}

int remote_measure(struct job *job, struct repeat *ret, struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	string_list_add(&words, "-x;");
	perf_counts_ask(&job->events, &words);
	ret->counts = arena_alloc(&ret->arena, job->events.events.count, sizeof(*ret->counts));

	struct target_perf perf = { .name = "run", .verb = "stat", .words = words.items };
	AUTO(close_streams)
	struct target_job work = {
		.scope = { .command = job->argv.items, .time_s = job->options->timeout_s },
		.perfs = &perf,
		.n_perfs = 1,
		.cwd = job->options->cwd,
		.streams = { -1, -1, -1 },
	};
	struct target_outcome outcome;
	TRY(streams_open(job->options, work.streams, diag));
	job_settle_revision(job);
	TRY(execute(job->remote, &work, &outcome, diag));

	if (outcome.received != SIGUSR1 && outcome.received != SIGUSR2)
		job->relay.interrupt = outcome.received;
	ret->end = (struct launch_end){
		.status = outcome.status,
		.signal = outcome.signal,
		.timed_out = outcome.out_of_time,
		.wall_ns = outcome.wall_ns,
		.usage.ru_utime = timeval_of(outcome.user_ns),
		.usage.ru_stime = timeval_of(outcome.system_ns),
		.usage.ru_maxrss = -1,
	};
	return read_counts(job, &perf, ret, diag);
}
