/* measure.c: starts the perfs, lets the command go, and waits. While it waits it passes on signals and asks
 * the target twice a second whether anything is left to measure, which also tells the target that we are
 * still there. It also turns perf's complaints into our own messages. */
#include "target/measure.h"

#include <ctype.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>

#include "process/exec.h"
#include "target/command.h"
#include "target/connection.h"
#include "util/clock.h"
#include "util/number.h"
#include "util/text.h"

#define HEARTBEAT_S 0.5
#define NO_COUNTER_HINT                                                                               \
	"virtual machines often have no hardware counters; 'perf list' shows this one's events, and " \
	"software events such as cpu-clock work anywhere"

static const int passed_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

struct measurement {
	struct target *target;
	struct target_job *job;
	struct target_outcome *outcome;
	struct target_command command;
	string_list alive; /* the request that asks whether there is anything left to look at */
	sigset_t old_mask;
	int signal_fd;
	double deadline_s; /* by now_s(); 0 until the wait begins, and infinite without a time limit */
	struct last_act outer_last_act;
};

static bool is_list(const char *text, const char *separators)
{
	for (;; text++) {
		size_t digits = strspn(text, "0123456789");
		text += digits;
		if (!digits || !*text || !strchr(separators, *text))
			return digits && !*text;
	}
}

int target_scope_check(const struct target_scope *scope, struct diag *diag)
{
	if (scope->pids && !is_list(scope->pids, ","))
		return diag_fail(diag, -EINVAL, "write it as 12,34", "'%s' is not a list of processes",
				 scope->pids);
	if (scope->cpus && !is_list(scope->cpus, ",-"))
		return diag_fail(diag, -EINVAL, "write it as 0,2-3", "'%s' is not a list of CPUs",
				 scope->cpus);
	if (!!scope->pids + !!scope->cpus + scope->all > 1)
		return diag_fail(diag, -EINVAL, NULL, "--pid, --cpu and --all exclude each other");
	return 0;
}

const char *target_perf_file(struct target *target, const struct target_perf *perf, const char *extension)
{
	return arena_printf(&target->arena, "%s/%s.%s", target->dir, perf->name, extension);
}

char *target_perf_condense(char *said)
{
	static const char *const chatter[] = { "Events disabled", "Events enabled", "Error:" };
	char *usage = strstr(said, "Usage: ");
	if (usage)
		*usage = '\0';
	for (size_t i = 0; i < LENGTH(chatter); i++)
		for (char *found; (found = strstr(said, chatter[i]));)
			memset(found, ' ', strlen(chatter[i]));

	char *out = said;
	for (const char *in = said; *in; in++)
		if (!isspace((unsigned char)*in) || !isspace((unsigned char)in[1]))
			*out++ = isspace((unsigned char)*in) ? ' ' : *in;
	*out = '\0';
	return text_trim(said);
}

/* Fails if perf refused an event because the kernel has no PMU of that name. A virtual machine often shows a
 * CPU's model without its PMU. Newer perfs use the same words for a mistake in the event's terms, so the
 * target is asked. */
static int check_named_pmu(struct target *target, const char *said, struct diag *diag)
{
	const char *words = strstr(said, "Cannot find PMU `") ?: strstr(said, "PMU or event on a PMU of '");
	if (!words)
		return 0;

	const char *name = strpbrk(words, "`'") + 1;
	AUTO_FREE char *path = text_printf(TARGET_PMU_FOLDER "/%.*s", (int)strcspn(name, "'"), name);
	int is_missing;
	TRY(is_missing = target_execute(target, WORDS("ls", path), -1, diag));
	if (is_missing)
		return diag_fail(diag, -ENOTSUP, NO_COUNTER_HINT,
				 "%s cannot count that: its kernel has no PMU '%s'", target->link.name,
				 basename(path));
	return 0;
}

int target_perf_blame(struct target *target, const struct target_perf *perf, struct diag *diag)
{
	const char *path = target_perf_file(target, perf, "stderr");
	const char *where = target->link.name;
	AUTO_FREE char *text = NULL;
	TRY(target_fetch_text(target, path, 0, &text, diag));

	const char *said = target_perf_condense(text);
	/* Ubuntu's perf is a script that is there even when the running kernel's perf is not. */
	if (perf->status == EXEC_NOT_FOUND || perf->status == EXEC_CANNOT_RUN ||
	    strstr(said, "perf not found for kernel"))
		return diag_fail(diag, -ENOENT, "install perf there, or name it with --perf",
				 "cannot run '%s' on %s", target_perf(target), where);
	if (strstr(said, "error mapping pages"))
		return diag_fail(diag, -ENOBUFS, "use --as-root, or raise kernel.perf_event_mlock_kb",
				 "the kernel of %s gives this user no more memory for samples", where);
	if (strstr(said, "perf_event_paranoid") || strstr(said, "No permission"))
		return diag_fail(diag, -EACCES, target_rights_hint(target),
				 "the kernel of %s does not let this user count that", where);
	if (strstr(said, "unknown option `control'"))
		return diag_fail(diag, -ENOENT, "install perf 5.9 or later, or name it with --perf",
				 "'%s' on %s is too old", target_perf(target), where);
	TRY(check_named_pmu(target, said, diag));
	if (strstr(said, "event is not supported"))
		return diag_fail(diag, -ENOTSUP, NO_COUNTER_HINT, "%s cannot count that: %s", where, said);
	return diag_fail(diag, -EINVAL, NULL, "perf %s failed on %s with status %d: %s", perf->verb, where,
			 perf->status, said);
}

static int wait_for_perf(struct target *target, struct target_perf *perf, struct diag *diag)
{
	char pid[NUMBER_TEXT_MAX];
	TRY(perf->status = target_execute(target, WORDS("wait", number_format(pid, perf->pid)), -1, diag));
	/* perf answers SIGINT by completing its file and then dying of it. */
	if (perf->status == EXIT_SIGNAL_BASE + SIGINT)
		perf->status = 0;
	return 0;
}

static void add_scope(const struct measurement *m, const char *command_pid, string_list *argv)
{
	const struct target_scope *scope = &m->job->scope;
	if (scope->cpus)
		string_list_extend(argv, WORDS("-a", "-C", scope->cpus));
	else if (scope->all || (!scope->pids && !scope->command))
		string_list_add(argv, "-a");
	else
		string_list_extend(argv, WORDS("-p", scope->pids ?: command_pid));
}

/* Starts a perf, with extras after its own words, and waits until it counts or has failed. */
static int try_perf(struct measurement *m, struct target_perf *perf, const string_list *extras,
		    struct diag *diag)
{
	const char *data = target_perf_file(m->target, perf, "data");

	/* -o stands on both sides of the words, so that nothing in them can lead perf to another file. */
	AUTO_ARRAY string_list argv = { 0 };
	char pid[NUMBER_TEXT_MAX];
	string_list_extend(&argv, WORDS("start_perf", perf->name, target_perf(m->target), perf->verb));
	string_list_extend(&argv, WORDS("-o", data, "--control", "fd:8,9", "-D", "-1"));
	add_scope(m, number_format(pid, m->command.pid), &argv);
	string_list_extend(&argv, perf->words);
	string_list_extend(&argv, WORDS("-o", data));
	ARRAY_FOREACH(word, extras)
		string_list_add(&argv, *word);

	AUTO_FREE char *answer = NULL;
	int status;
	TRY(status = target_capture(m->target, argv.items, &answer, diag));
	perf->pid = (pid_t)strtol(answer, NULL, 10);
	if (perf->pid <= 0)
		return diag_fail(diag, -EIO, NULL, "cannot write in '%s' on %s", m->target->dir,
				 m->target->link.name);
	if (status == 0)
		return 0;
	TRY(wait_for_perf(m->target, perf, diag));
	return target_perf_blame(m->target, perf, diag);
}

static int start_perf(struct measurement *m, struct target_perf *perf, struct diag *diag)
{
	/* After these errors perf record is tried again with one more option. Without rights for the kernel,
	 * perf narrows its events to user space but not their call graphs, which newer kernels refuse too.
	 * And the default buffers of one perf take all the memory that a user may lock. */
	static const struct {
		int error;
		const char *word;
	} retries[] = {
		{ -EACCES, "--user-callchains" },
		{ -ENOBUFS, "--mmap-pages=32" },
		{ -ENOBUFS, "--mmap-pages=8" },
		{ -ENOBUFS, "--mmap-pages=2" },
	};
	AUTO_ARRAY string_list extras = { 0 };

	int result = try_perf(m, perf, &extras, diag);
	for (size_t i = 0; i < LENGTH(retries) && text_equal(perf->verb, "record"); i++) {
		if (result != retries[i].error)
			continue;
		string_list_add(&extras, retries[i].word);
		result = try_perf(m, perf, &extras, diag);
	}
	return result;
}

static int stop_perfs(struct measurement *m, struct diag *diag)
{
	TRY(target_execute(m->target, WORDS("stop_watchdog"), -1, diag));
	for (size_t i = 0; i < m->job->n_perfs; i++)
		TRY(target_signal(m->target, m->job->perfs[i].pid, SIGINT, diag));
	for (size_t i = 0; i < m->job->n_perfs; i++)
		TRY(wait_for_perf(m->target, &m->job->perfs[i], diag));
	TRY(target_execute(m->target, WORDS("forget_perfs"), -1, diag));
	return 0;
}

static int find_processes(struct measurement *m, struct diag *diag)
{
	const char *pids = m->job->scope.pids;
	if (!pids) {
		string_list_add(&m->alive, "perfs_alive");
		return 0;
	}

	char *rest = arena_strdup(&m->target->arena, pids);
	string_list_add(&m->alive, "alive");
	for (const char *pid; (pid = strsep(&rest, ","));) {
		int gone;
		TRY(gone = target_execute(m->target, WORDS("alive", pid), -1, diag));
		if (gone)
			return diag_fail(diag, -ESRCH, NULL, "there is no process %s on %s", pid,
					 m->target->link.name);
		string_list_add(&m->alive, pid);
	}
	return 0;
}

static int catch_signals(struct measurement *m, struct diag *diag)
{
	sigset_t caught;
	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	for (size_t i = 0; i < LENGTH(passed_signals); i++) {
		/* One that we were told to ignore, as by nohup, stays ignored. But a script's background job
		 * always ignores SIGINT, and "kill -INT" is how scripts stop perf. */
		struct sigaction action;
		sigaction(passed_signals[i], NULL, &action);
		if (action.sa_handler != SIG_IGN || (passed_signals[i] == SIGINT && !m->job->scope.command))
			sigaddset(&caught, passed_signals[i]);
	}
	sigprocmask(SIG_BLOCK, &caught, &m->old_mask);
	m->signal_fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	return m->signal_fd < 0 ? diag_errno(diag, NULL, "cannot watch for signals") : 0;
}

static int take_signals(struct measurement *m, struct diag *diag)
{
	struct signalfd_siginfo info;
	while (read(m->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		m->outcome->received = (int)info.ssi_signo;
		if (!m->command.child)
			continue;

		/* The terminal signals its whole foreground group. That includes a command on this machine,
		 * but one on another machine must be told by us. */
		if (info.ssi_code != SI_KERNEL)
			TRY(target_signal(m->target, m->command.pid, m->outcome->received, diag));
		else if (!m->target->link.kind->is_local)
			TRY(target_execute(m->target,
					   WORDS("signal_tree", sigabbrev_np(m->outcome->received)), -1,
					   diag));
	}
	return 0;
}

static double now_s(void)
{
	return (double)clock_monotonic_ns() / NS_PER_SECOND;
}

/* Returns when the command, the processes or the time have ended, or a signal says so. */
static int wait_for_end(struct measurement *m, struct diag *diag)
{
	const struct target_job *job = m->job;
	double step_s = job->tick ? fmin(job->tick_s, HEARTBEAT_S) : HEARTBEAT_S;

	if (m->deadline_s == 0)
		m->deadline_s = job->scope.time_s > 0 ? now_s() + job->scope.time_s : INFINITY;
	for (;;) {
		/* The shell never speaks unasked, so its socket wakes us only by closing. */
		struct pollfd fds[] = { { m->signal_fd, POLLIN, 0 }, { m->target->socket, POLLIN, 0 } };
		poll(fds, LENGTH(fds), (int)ceil(1000 * fmax(0, fmin(step_s, m->deadline_s - now_s()))));
		TRY(take_signals(m, diag));
		if (job->scope.command ? target_command_has_ended(&m->command) : m->outcome->received)
			return 0;
		m->outcome->out_of_time = now_s() >= m->deadline_s;
		if (m->outcome->out_of_time)
			return 0;

		int gone;
		TRY(gone = target_execute(m->target, m->alive.items, -1, diag));
		if (gone && !job->scope.command)
			return 0;
		int result = job->tick ? job->tick(job->context, diag) : 0;
		if (result == -ENOMEM)
			memory_exhausted();
		TRY(result);
	}
}

/* The last act when memory runs out. Were we to exit at once, the target's shell would kill the command. So
 * the command is served to its end, signals and time limit included, by calls that allocate nothing. */
static void see_command_through(void *context)
{
	struct measurement *m = context;
	struct diag ignored;

	m->job->tick = NULL;
	if (wait_for_end(m, &ignored) < 0 || m->outcome->out_of_time)
		target_command_end(&m->command, &ignored);
	else
		target_command_disown(&m->command, &ignored);
	target_hang_up(m->target);
}

static int start(struct measurement *m, struct diag *diag)
{
	TRY(find_processes(m, diag));
	if (m->job->scope.command)
		TRY(target_command_hold(&m->command, m->job, &m->old_mask, diag));
	for (size_t i = 0; i < m->job->n_perfs; i++)
		TRY(start_perf(m, &m->job->perfs[i], diag));
	if (!m->target->link.kind->is_local) {
		char seconds[NUMBER_TEXT_MAX];
		snprintf(seconds, sizeof(seconds), "%d", m->target->link.timeout_s);
		TRY(target_execute(m->target, WORDS("start_watchdog", seconds), -1, diag));
	}
	if (m->job->scope.command) {
		m->outer_last_act = memory_set_last_act((struct last_act){ see_command_through, m });
		TRY(target_command_release(&m->command, diag));
	}
	m->outcome->started = true;
	return 0;
}

static void measurement_free(struct measurement *m)
{
	if (m->command.is_released)
		memory_set_last_act(m->outer_last_act);
	target_command_free(&m->command);
	array_free(&m->alive);
	closep(&m->signal_fd);
	sigprocmask(SIG_SETMASK, &m->old_mask, NULL);
}

int target_measure(struct target *target, struct target_job *job, struct target_outcome *ret,
		   struct diag *diag)
{
	AUTO(measurement_free)
	struct measurement m = {
		.target = target, .job = job, .outcome = ret, .command.target = target, .signal_fd = -1
	};

	*ret = (struct target_outcome){ .wall_ns = -1, .user_ns = -1, .system_ns = -1 };
	TRY(catch_signals(&m, diag));
	TRY(start(&m, diag));
	TRY(wait_for_end(&m, diag));
	TRY(stop_perfs(&m, diag));
	/* A second Ctrl-C while perf was finishing must not cost its data. */
	TRY(take_signals(&m, diag));
	if (!job->scope.command)
		return 0;
	return ret->out_of_time ? target_command_end(&m.command, diag)
				: target_command_collect(&m.command, ret, diag);
}
