/* stopwatch.c: each run has a keeper, a fork of ours in a process group of its own. The keeper starts the
 * command, adopts its orphans, takes the census, and sends the lap back on a socket. When that socket closes
 * or a signal asks it to end, it kills all that descends from it. */
#include "timing/stopwatch.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "process/exec.h"
#include "process/interrupt.h"
#include "process/tree.h"
#include "run/run.h"
#include "timing/census.h"
#include "timing/placement.h"
#include "util/cleanup.h"
#include "util/clock.h"

#define TIMEOUT_MAX_S 1e9
#define LONG_WAIT_FACTOR 1.5

struct keeper {
	const struct stopwatch_request *request;
	int link, signals;
	pid_t command;
	struct census census;
	struct keyset code;
	int64_t next_code_ns; /* when to look at it again */
	struct lap lap;
};

/* Kills what is left of the command, and reaps it. */
static void clear_away(void)
{
	while (waitpid(-1, NULL, WNOHANG) >= 0) {
		tree_kill(&(struct process_tree){ .root = getpid() });
		poll(NULL, 0, 1);
	}
}

/* Sleeps until a child ends or the time is up. If perfward is gone or wants to end, it does not return. */
static void doze(const struct keeper *keeper, int64_t most_ns)
{
	struct pollfd watched[] = { { keeper->link, POLLIN }, { keeper->signals, POLLIN } };
	struct signalfd_siginfo info = { .ssi_signo = SIGCHLD };

	most_ns = MAX(most_ns, 0);
	ppoll(watched, LENGTH(watched),
	      &(struct timespec){ most_ns / NS_PER_SECOND, most_ns % NS_PER_SECOND }, NULL);
	bool has_signal = watched[1].revents && read(keeper->signals, &info, sizeof(info)) > 0;
	if (watched[0].revents || (has_signal && info.ssi_signo != SIGCHLD)) {
		clear_away();
		_exit(EXIT_OURS);
	}
}

/* Returns 0, or the status that a shell would give. */
static int start_command(struct keeper *keeper)
{
	const struct stopwatch_request *request = keeper->request;
	const struct plan *script = request->script;
	struct diag diag;
	AUTO_CLOSE int input = open(script->stdin_path ?: "/dev/null", O_RDONLY | O_CLOEXEC);
	if (input < 0) {
		dprintf(request->errors, "cannot open its input: %m\n");
		return EXEC_CANNOT_RUN;
	}

	struct spawn spawn = {
		script->driver.items,  script->variables.items,          .cwd = script->cwd,
		.in = SPAWN_TO(input), .out = SPAWN_TO(request->output), .err = SPAWN_TO(request->errors),
		.own_group = true
	};
	int result = spawn_start(&spawn, &keeper->command, &diag);

	/* As a shell does with a script that has no "#!". */
	AUTO_ARRAY string_list words = { 0 };
	if (result == -ENOEXEC) {
		string_list_extend(&words, WORDS("/bin/sh", "-c", "exec \"$0\" \"$@\""));
		string_list_extend(&words, script->driver.items);
		spawn.argv = words.items;
		result = spawn_start(&spawn, &keeper->command, &diag);
	}
	if (result >= 0)
		return 0;
	dprintf(request->errors, "%s\n", diag.cause);
	return result == -ENOENT ? EXEC_NOT_FOUND : EXEC_CANNOT_RUN;
}

static bool has_ended(pid_t pid)
{
	siginfo_t info = { 0 };
	return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

/* The command is not in the terminal's foreground, so using the terminal stops it for good. */
static void refuse_terminal(const struct keeper *keeper)
{
	siginfo_t info = { 0 };
	if (waitid(P_PID, keeper->command, &info, WSTOPPED | WNOHANG) < 0 ||
	    (info.si_status != SIGTTIN && info.si_status != SIGTTOU))
		return;
	dprintf(keeper->request->errors,
		"perfward: the command uses the terminal, which it cannot while it is timed\n");
	kill(keeper->command, SIGKILL);
}

static void look_at_code(struct keeper *keeper)
{
	int64_t now_ns = clock_monotonic_ns();
	if (!keeper->request->code_report || now_ns < keeper->next_code_ns)
		return;
	ARRAY_FOREACH(thread, &keeper->census.threads)
		placement_look_at(thread->id, &keeper->code, keeper->request->code_report);
	keeper->next_code_ns = now_ns + CENSUS_GAP_OVER_COST * (clock_monotonic_ns() - now_ns);
}

/* Follows the command to its end or its timeout, and returns when that was. */
static int64_t follow(struct keeper *keeper, int64_t started_ns)
{
	const struct stopwatch_request *request = keeper->request;
	double timeout_s = request->timeout_s > 0 ? fmin(request->timeout_s, TIMEOUT_MAX_S) : TIMEOUT_MAX_S;
	int64_t deadline_ns = started_ns + (int64_t)(timeout_s * NS_PER_SECOND);
	int64_t gap_ns = request->core < 0 ? NS_PER_MS : INT64_MAX;

	census_open(&keeper->census, keeper->command);
	for (;;) {
		/* The keeper may have to wait for a core too, before it sees the end. */
		int64_t delay_before_ns = census_delay_of(getpid());
		doze(keeper, MIN(gap_ns, deadline_ns - clock_monotonic_ns()));
		bool is_over = has_ended(keeper->command);
		int64_t now_ns = clock_monotonic_ns();
		int64_t late_ns = is_over ? census_delay_of(getpid()) - delay_before_ns : 0;

		if (request->core < 0)
			gap_ns = census_look(&keeper->census);
		keeper->lap.timed_out = !is_over && now_ns >= deadline_ns;
		if (is_over || keeper->lap.timed_out)
			return now_ns - late_ns;
		refuse_terminal(keeper);
		look_at_code(keeper);
	}
}

/* What the command has left running is its work too. It gets as long as under any counter. */
static void await_orphans(const struct keeper *keeper)
{
	int64_t until_ns = clock_monotonic_ns() + RUN_ORPHAN_PATIENCE_MS * NS_PER_MS;
	for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0 && clock_monotonic_ns() < until_ns;)
		if (pid == 0)
			doze(keeper, until_ns - clock_monotonic_ns());
}

/* The one switch that a thread makes without ever waiting is its exit. That is not always counted in time, so
 * a single long wait is told by the clock. Several threads may well end without waiting for each other. */
static void fill_times(struct keeper *keeper, double elapsed_ns)
{
	struct lap *lap = &keeper->lap;
	struct rusage usage;

	lap->held_up_ns = (double)census_held_up_ns(&keeper->census);
	double own_ns = elapsed_ns - lap->held_up_ns;
	getrusage(RUSAGE_CHILDREN, &usage);
	lap->cpu_ns = fmax((double)(clock_timeval_ns(usage.ru_utime) + clock_timeval_ns(usage.ru_stime)), 1);
	lap->kernel_ns = (double)clock_timeval_ns(usage.ru_stime);
	lap->brief_ns = fmax(lap->cpu_ns - (double)keeper->census.lasting_ns, 0);
	lap->never_waited =
		usage.ru_nvcsw <= 1 && !keeper->census.has_several && lap->cpu_ns < elapsed_ns + NS_PER_MS &&
		(keeper->request->core >= 0 || own_ns < LONG_WAIT_FACTOR * lap->cpu_ns + NS_PER_MS);
	lap->parallelism =
		lap->never_waited ? 1 : fmax(census_parallelism(&keeper->census), lap->cpu_ns / elapsed_ns);
	lap->wall_ns = lap->never_waited ? lap->cpu_ns : fmax(own_ns, lap->cpu_ns / lap->parallelism);
}

static void take_lap(struct keeper *keeper)
{
	struct lap *lap = &keeper->lap;
	cpu_set_t all, one;

	sched_getaffinity(0, sizeof(all), &all);
	if (keeper->request->core >= 0) {
		CPU_ZERO(&one);
		CPU_SET(keeper->request->core, &one);
		sched_setaffinity(0, sizeof(one), &one);
	}
	int64_t started_ns = clock_monotonic_ns();
	lap->status = start_command(keeper);
	sched_setaffinity(0, sizeof(all), &all);
	if (lap->status != 0)
		return;

	double elapsed_ns = fmax((double)(follow(keeper, started_ns) - started_ns), 1);
	if (lap->timed_out) {
		lap->status = RUN_TIMED_OUT;
		return;
	}
	lap->status = spawn_wait(keeper->command, &(struct diag){ 0 });
	await_orphans(keeper);
	clear_away();
	fill_times(keeper, elapsed_ns);
}

static _Noreturn void keep(const struct stopwatch_request *request, int link)
{
	sigset_t signals;
	sigemptyset(&signals);
	for (const int *number = (const int[]){ SIGCHLD, SIGINT, SIGTERM, SIGHUP, 0 }; *number; number++)
		sigaddset(&signals, *number);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	setpgid(0, 0);
	prctl(PR_SET_NAME, "pw-keeper");
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	struct keeper keeper = { request, link, signalfd(-1, &signals, SFD_CLOEXEC) };
	if (keeper.signals < 0)
		_exit(EXIT_OURS);
	take_lap(&keeper);
	clear_away();
	send(link, &keeper.lap, sizeof(keeper.lap), MSG_NOSIGNAL);
	_exit(0);
}

int stopwatch_start(struct stopwatch *stopwatch, const struct stopwatch_request *request, struct diag *diag)
{
	int ends[2];
	TRY(interrupt_check(diag));
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return diag_errno(diag, NULL, "cannot start '%s'", request->script->driver.items[0]);
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];

	int64_t started_ns = clock_monotonic_ns();
	pid_t pid = fork();
	if (pid < 0)
		return diag_errno(diag, NULL, "cannot start '%s'", request->script->driver.items[0]);
	if (pid == 0) {
		closep(&ours);
		keep(request, theirs);
	}
	*stopwatch = (struct stopwatch){ pid, take_fd(&ours), started_ns };
	return 0;
}

int stopwatch_read(struct stopwatch *stopwatch, struct lap *ret, struct diag *diag)
{
	AUTO_CLOSE int link = stopwatch->link;
	int status = interrupt_wait(&stopwatch->keeper, 1, &(size_t){ 0 }, diag);
	pid_t keeper = stopwatch->keeper;
	stopwatch->keeper = 0;
	TRY(status);
	TRY(interrupt_check(diag));
	if (recv(link, ret, sizeof(*ret), MSG_DONTWAIT) != sizeof(*ret))
		return diag_fail(diag, -ECHILD, NULL, "the process that timed a run ended with status %d",
				 status);
	ret->keeper = keeper;
	ret->from_ns = stopwatch->started_ns;
	ret->until_ns = clock_monotonic_ns();
	return 0;
}

void stopwatch_close(struct stopwatch *stopwatch)
{
	if (!stopwatch->keeper)
		return;
	shutdown(stopwatch->link, SHUT_RDWR);
	spawn_wait(stopwatch->keeper, &(struct diag){ 0 });
	close(stopwatch->link);
	stopwatch->keeper = 0;
}
