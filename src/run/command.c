/* command.c: the arguments, variables and streams that the command gets. They are perfward's own unless the
 * plan asks for a change, such as a clean environment, the pipes for regions or a profiler in front. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "run/job.h"
#include "util/cleanup.h"
#include "util/text.h"
#include "util/variables.h"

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

static void set(struct job *job, const char *name, const char *value)
{
	variables_change(&job->envp, WORDS(arena_printf(&job->arena, "%s=%s", name, value)));
}

static int list_variables(const struct plan *plan, bool cleans, struct arena *arena, string_list *ret,
			  struct diag *diag)
{
	AUTO_ARRAY string_list whole = { 0 };
	variables_copy(&whole, NULL);
	variables_change(&whole, plan->variables.items);
	variables_copy(ret, cleans ? clean_variables : whole.items);
	if (!cleans)
		return 0;

	ARRAY_FOREACH(variable, &whole)
		if (full_keeps_variable(plan, *variable, arena))
			variables_change(ret, WORDS(*variable));
	ARRAY_FOREACH(name, &plan->keep_env) {
		if (strchr(*name, '='))
			return diag_fail(diag, -EINVAL, "set the variable, and give only its name",
					 "--keep-env: '%s' is not a name", *name);
		ARRAY_FOREACH(variable, &whole)
			if (text_matches(*name, arena_strndup(arena, *variable, strcspn(*variable, "="))))
				variables_change(ret, WORDS(*variable));
	}
	return 0;
}

int run_variables(const struct plan *plan, struct arena *arena, string_list *ret, struct diag *diag)
{
	struct job job = { .plan = plan };
	TRY(steady_parts_of(plan, &job.counting.steady, diag));
	return list_variables(plan, job_cleans_variables(&job), arena, ret, diag);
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
	const char *file_option = arena_printf(&job->arena, "-t%s", path_of(job, job->rts_fd));

	for (; *command && !text_equal(*command, "--") && !text_equal(*command, "--RTS"); command++)
		string_list_add(&job->argv, *command);
	string_list_extend(&job->argv, WORDS("+RTS", file_option, "--machine-readable", "-RTS"));
	string_list_extend(&job->argv, command);
}

int job_build_command(struct job *job, struct diag *diag)
{
	const struct plan *plan = job->plan;
	const char *const *command = job->request->words ?: job->request->command;

	TRY(list_variables(plan, job_cleans_variables(job), &job->arena, &job->envp, diag));
	job_steady_runtimes(job);
	variables_change(&job->envp, job->request->changes);
	if (plan->region)
		offer_regions(job);
	if (plan->cases) {
		set(job, "PERFWARD_CASE_CTL", path_of(job, job->channel.control[1]));
		set(job, "PERFWARD_CASE_ACK", path_of(job, job->channel.ack[0]));
	}
	if (job->pairs_fd >= 0)
		set(job, STATS_VARIABLE, path_of(job, job->pairs_fd));

	if (text_equal(plan->profiled_test, plan->name) && text_equal(plan->profiled_phase, plan_phase(plan)))
		string_list_extend(&job->argv, plan->profiler.items);
	if (job->rts_fd >= 0)
		add_rts_options(job, command);
	else
		string_list_extend(&job->argv, command);
	return 0;
}

static bool is_same_file(int a, int b)
{
	struct stat first, second;
	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int streams_open(const struct plan *plan, int streams[3], struct diag *diag)
{
	const struct {
		const char *option;
		const char *path;
		int flags;
	} files[] = {
		{ "--stdin", plan->stdin_path, O_RDONLY },
		{ "--stdout", plan->stdout_path, O_WRONLY | O_CREAT | O_TRUNC },
		{ "--stderr", plan->stderr_path, O_WRONLY | O_CREAT | O_TRUNC },
	};

	for (size_t fd = 0; fd < LENGTH(files); fd++)
		if (files[fd].path &&
		    (streams[fd] = open(files[fd].path, files[fd].flags | O_CLOEXEC, 0666)) < 0)
			return diag_errno(diag, NULL, "%s: cannot open '%s'", files[fd].option,
					  files[fd].path);
	/* One position for both, as after 2>&1, or each would overwrite the other. */
	if (is_same_file(streams[STDOUT_FILENO], streams[STDERR_FILENO]))
		dup3(streams[STDOUT_FILENO], streams[STDERR_FILENO], O_CLOEXEC);
	return 0;
}

void streams_close(int streams[3])
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		closep(&streams[fd]);
}
