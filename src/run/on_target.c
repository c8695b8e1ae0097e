/* on_target.c: the repeats of a run on a target, or here with perf as root. perf stat runs the command there,
 * and its file is fetched and read here, so only what perf can count is available. */
#include "run/repeat.h"

#include <string.h>

#include "counter/perf_counts.h"
#include "target/measure.h"
#include "util/clock.h"
#include "util/cpuinfo.h"

struct on_target {
	struct target_options options;
	struct target *target;
	struct target_facts facts;
	bool lacks_perf;     /* or the rights for it */
	struct diag trouble; /* why */
};

static int refuse_local_options(const struct job *job, struct diag *diag)
{
	const struct plan *plan = job->plan;
	const struct {
		const char *name;
		bool given;
	} local[] = {
		{ "a --counter other than perf",
		  !counter_is_auto(plan->counter) && counter_named(plan->counter) != job->kind },
		{ "--region", plan->region },
		{ "--cases", plan->cases },
		{ "--clean-env", plan->clean_env },
		{ "--steady", plan->steady },
		{ "--costs", job->counting.costs != 0 },
		{ "--stats", plan->stats },
		{ "--stat-size", plan->stat_sizes.count > 0 },
		{ "--stat-command", plan->stat_commands.count > 0 },
		{ "--rts", plan->rts },
	};

	for (size_t i = 0; i < LENGTH(local); i++)
		if (local[i].given)
			return diag_fail(diag, -EINVAL, "leave it out, or install perfward on the target",
					 "%s does not work with --target or --as-root", local[i].name);
	return 0;
}

int on_target_open(struct job *job, struct diag *diag)
{
	job->kind = &counter_perf;
	TRY(refuse_local_options(job, diag));
	TRY(job_prepare_statistics(job, diag));
	struct on_target *on_target = job->on_target = arena_alloc(&job->arena, 1, sizeof(*on_target));

	string_list_extend(&job->argv, job->request->command);
	on_target->options = *job->request->target;
	on_target->options.perf = job->plan->perf;
	TRY(target_open(&on_target->options, &on_target->target, diag));
	return target_describe(on_target->target, &job->arena, &on_target->facts, diag);
}

void on_target_close(struct on_target *on_target)
{
	if (on_target && on_target->target)
		target_close(TAKE(on_target->target));
}

void on_target_describe(const struct on_target *on_target, struct machine *machine, struct arena *arena)
{
	const struct target_facts *facts = &on_target->facts;

	*machine = (struct machine){
		.cpu = cpuinfo_model(facts->cpuinfo, arena),
		.kernel = *facts->kernel ? facts->kernel : NULL,
		.conditions = *facts->tools ? facts->tools : NULL,
	};
	arena_keep(arena, &machine->kernel);
	arena_keep(arena, &machine->conditions);
}

const char *on_target_list_events(const struct on_target *on_target)
{
	return on_target->facts.arm_events;
}

int on_target_try_perf(struct job *job, const char *const *argv, const char **ret_said, struct diag *why)
{
	struct target *target = job->on_target->target;
	AUTO_FREE char *out = NULL, *said = NULL;
	int status;

	TRY(status = target_capture(target, argv, &out, why));
	TRY(target_capture(target, WORDS("complaint"), &said, why));
	*ret_said = arena_strdup(&job->arena, said);
	int result = status == 0 ? 0 : perf_counts_explain(said, why);
	if (result == -EACCES)
		diag_hint(why, "%s", target_rights_hint(target));
	return result;
}

/* Without perf, or the rights for it, the command still runs, as it does on this machine. words are those of
 * the work's perf. */
static int execute(struct job *job, struct target_job *work, string_list *words,
		   struct target_outcome *outcome, struct diag *diag)
{
	struct on_target *on_target = job->on_target;

	/* Each turn but the last loses some events, or perf. */
	while (!on_target->lacks_perf) {
		words->count = 0;
		string_list_add(words, "-x;");
		perf_counts_ask(&job->events, words);
		*work->perfs = (struct target_perf){ .name = "run", .verb = "stat", .words = words->items };

		int result = target_measure(on_target->target, work, outcome, diag);
		if (outcome->started || (result != -ENOENT && result != -EACCES && result != -ENOTSUP))
			return result;
		on_target->trouble = *diag;
		on_target_close(on_target);
		TRY(target_open(&on_target->options, &on_target->target, diag));

		bool has_dropped = job_drop_uncountable(job, result);
		if (!has_dropped && result == -ENOTSUP) {
			*diag = on_target->trouble;
			return result;
		}
		on_target->lacks_perf = !has_dropped;
	}
	work->n_perfs = 0;
	return target_measure(on_target->target, work, outcome, diag);
}

static int fetch_counts(const struct job *job, const struct target_perf *perf, struct repeat *repeat,
			struct diag *diag)
{
	struct target *target = job->on_target->target;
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
	if (job->on_target->lacks_perf) {
		repeat_mark_all(job, READING_UNAVAILABLE, &job->on_target->trouble, repeat);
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

int on_target_measure(struct job *job, struct repeat *ret, struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	struct target_perf perf = { 0 };
	AUTO(close_streams)
	struct target_job work = {
		.scope = { .command = job->argv.items, .time_s = job->plan->timeout_s },
		.perfs = &perf,
		.n_perfs = 1,
		.cwd = job->plan->cwd,
		.streams = { -1, -1, -1 },
	};
	struct target_outcome outcome;
	TRY(streams_open(job->plan, work.streams, diag));
	job_settle_revision(job);
	TRY(execute(job, &work, &words, &outcome, diag));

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
	TRY(read_counts(job, &perf, ret, diag));
	job_note_end(job, &ret->end);
	return 0;
}
