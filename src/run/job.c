#include "run/job.h"

#include <fcntl.h>

#include "counter/encoding.h"
#include "run/environment.h"
#include "run/extras.h"
#include "run/remote.h"
#include "util/cleanup.h"
#include "util/text.h"

void run_apply_settings(struct run_options *options, const struct config_settings *settings)
{
	const struct config_measuring *measuring = &settings->measuring;

	options->env = options->env ?: text_getenv("TEST_ENV") ?: settings->env;
	options->counter = options->counter ?: measuring->counter;
	options->repeats = options->repeats ?: measuring->repeats;
	options->clean_env |= settings->clean_env;
	if (options->timeout_s == 0)
		options->timeout_s = measuring->timeout_s;
	if (options->events.count == 0 && measuring->events)
		string_list_add(&options->events, measuring->events);
	ARRAY_FOREACH(name, &settings->keep_env)
		string_list_add(&options->keep_env, *name);
}

static int choose_counter(struct job *job, struct diag *diag)
{
	const struct run_options *options = job->options;

	if (options->events.count == 0)
		TRY(event_list_add(&job->events, EVENTS_DEFAULT, true, diag));
	ARRAY_FOREACH(list, &options->events)
		TRY(event_list_add(&job->events, *list, false, diag));
	if (options->ghc_events)
		TRY(event_list_add(&job->events, EVENTS_OF_GHC_PERF, true, diag));

	job->request = (struct counter_request){
		.events = &job->events,
		.regions = options->region,
		.perf = options->perf,
		.prefers_perf = options->keep_csv || options->perf || options->ghc_events,
	};
	if (remote_is_wanted(options)) {
		job->kind = &counter_perf;
		return 0;
	}
	if (options->uncounted) {
		job->kind = &counter_none;
		return 0;
	}
	return counter_choose(options->counter, &job->request, &job->kind, diag);
}

int run_choose_counter(const struct run_options *options, const char **ret_name, struct diag *diag)
{
	struct job job = { .options = options };
	int result = choose_counter(&job, diag);
	if (result >= 0)
		*ret_name = job.kind->name;
	event_list_free(&job.events);
	return result;
}

/* A counter of instructions alone never looks at the other events, so a misspelt one would go unnoticed. */
static int check_ignored_events(const struct job *job, struct diag *diag)
{
	struct perf_event_attr attr;

	ARRAY_FOREACH(event, &job->events.events)
		if (job->kind->metrics && !event_is_instructions(event->name) &&
		    !encoding_parse(event->name, &attr))
			return diag_fail(diag, -EINVAL, "'perf list' shows this machine's events",
					 "event '%s' does not exist, or takes the perf counter", event->name);
	return 0;
}

int job_open(struct job *job, struct project *project, const struct run_options *options,
	     const char *const *command, struct diag *diag)
{
	*job = (struct job){
		.project = project,
		.options = options,
		.reports = { -1, -1 },
		.cwd_fd = -1,
		.relay.fd = -1,
	};
	/* First of all, for the lowest numbers: a POSIX shell can name only the descriptors up to 9. */
	if (options->region)
		TRY(region_channel_open(&job->channel, diag));
	if (project && project_revision_start(project, diag) < 0) {
		job_defer(job, -EIO, diag);
		job->project = NULL;
	}

	TRY(choose_counter(job, diag));
	if (remote_is_wanted(options))
		return remote_open(job, command, diag);
	TRY(check_ignored_events(job, diag));
	if (options->cwd) {
		job->cwd_fd = open(options->cwd, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (job->cwd_fd < 0 || faccessat(job->cwd_fd, ".", X_OK, 0) < 0)
			return diag_errno(diag, NULL, "--cwd: cannot enter '%s'", options->cwd);
	}
	TRY(extras_prepare(job, command, diag));
	return environment_build(job, command, diag);
}

void job_close(struct job *job)
{
	remote_close(job->remote);
	repeat_retire(job);
	relay_close(&job->relay);
	region_channel_close(&job->channel);
	closep(&job->reports.pairs_fd);
	closep(&job->reports.rts_fd);
	closep(&job->cwd_fd);
	event_list_free(&job->events);
	array_free(&job->argv);
	array_free(&job->envp);
	arena_free(&job->arena);
}

void job_defer(struct job *job, int result, const struct diag *diag)
{
	if (result >= 0 || job->late_error < 0)
		return;
	job->late_error = result;
	job->late_diag = *diag;
}

void job_settle_revision(struct job *job)
{
	struct diag diag;

	if (!job->project)
		return;
	int result = project_revision(job->project, &diag);
	job_defer(job, result, &diag);
	if (result < 0)
		job->project = NULL;
}
