#include "run/environment.h"

#include <string.h>

#include "process/spawn.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	PID_MAX_DIGITS = 7
};

static const char *const clean_variables[] = {
	"PATH=/usr/local/bin:/usr/bin:/bin",
	"LC_ALL=C",
	"TZ=UTC0",
	"PYTHONHASHSEED=0",
	"PERL_HASH_SEED=0",
	"PERL_PERTURB_KEYS=0",
	NULL,
};

/* A path under which other processes can open a descriptor of ours. It needs no cleaning up, and slashes pad
 * it, because the length of a command's strings moves its counts. */
static const char *path_of(struct job *job, int fd)
{
	int digits = snprintf(NULL, 0, "%d", getpid());
	return arena_printf(&job->arena, "/proc/%d%.*s/fd/%d", getpid(), PID_MAX_DIGITS - digits, "//////",
			    fd);
}

/* Replaces the variable of that name, or adds it. */
static void set(struct job *job, const char *name, const char *value)
{
	const char *variable = value ? arena_printf(&job->arena, "%s=%s", name, value) : NULL;

	ARRAY_FOREACH(old, &job->envp) {
		if (strncmp(*old, variable, strlen(name) + 1) == 0) {
			*old = variable;
			return;
		}
	}
	string_list_add(&job->envp, variable);
}

static int start_clean(struct job *job, struct diag *diag)
{
	string_list_extend(&job->envp, clean_variables);
	ARRAY_FOREACH(name, &job->options->keep_env) {
		if (strchr(*name, '='))
			return diag_fail(diag, -EINVAL, "set the variable, and give only its name",
					 "--keep-env: '%s' is not a name", *name);
		if (getenv(*name))
			set(job, *name, getenv(*name));
	}
	return 0;
}

static void offer_regions(struct job *job)
{
	int control_fd = job->channel.control[1];
	int ack_fd = job->channel.ack[0];

	set(job, "PERF_CTL_FD", arena_printf(&job->arena, "%d", control_fd));
	set(job, "PERF_ACK_FD", arena_printf(&job->arena, "%d", ack_fd));
	set(job, "PERF_CTL_FIFO", path_of(job, control_fd));
	set(job, "PERF_ACK_FIFO", path_of(job, ack_fd));
}

/* GHC's runtime stops looking for its options at "--" and "--RTS". */
static void add_rts_options(struct job *job, const char *const *command)
{
	const char *path = path_of(job, job->reports.rts_fd);
	const char *file_option = path ? arena_printf(&job->arena, "-t%s", path) : NULL;

	for (; *command && !text_equal(*command, "--") && !text_equal(*command, "--RTS"); command++)
		string_list_add(&job->argv, *command);
	string_list_extend(&job->argv, WORDS("+RTS", file_option, "--machine-readable", "-RTS"));
	string_list_extend(&job->argv, command);
}

int environment_build(struct job *job, const char *const *command, struct diag *diag)
{
	if (job->options->clean_env)
		TRY(start_clean(job, diag));
	else
		spawn_environment(NULL, &job->envp);
	if (job->options->region)
		offer_regions(job);
	if (job->reports.pairs_fd >= 0)
		set(job, STATS_VARIABLE, path_of(job, job->reports.pairs_fd));
	if (job->reports.rts_fd >= 0) {
		add_rts_options(job, command);
		return 0;
	}
	string_list_extend(&job->argv, command);
	return 0;
}
