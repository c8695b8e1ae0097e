/* launch_wait.c: stands in for a running command, since whoever started us takes us for it. We pass on its
 * signals, stop when it stops, end its tree when its time is up, and collect its status. Every signal is
 * blocked and read from the relay, so there are no handlers. */
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "process/launch.h"
#include "util/array.h"
#include "util/clock.h"

#define NEVER INT64_MAX

/* Most tests are over before a second guard would be worth its fork. */
enum {
	OUTER_GUARD_AFTER_MS = 20,
	TREE_POLL_MS = 10
};

static bool is_waiting(int signal_number)
{
	sigset_t waiting;
	return sigpending(&waiting) == 0 && sigismember(&waiting, signal_number);
}

/* SIGCONT and the stop signals each wipe out a waiting one of the other kind, the guard's copy too. */
static bool is_overtaken(int signal_number)
{
	bool stops = signal_number == SIGTSTP || signal_number == SIGTTIN || signal_number == SIGTTOU;
	if (!stops && signal_number != SIGCONT)
		return false;

	/* This call changes nothing, but blocks until a signal that is being sent to the group has come. */
	setpgid(0, getpgrp());
	return stops ? is_waiting(SIGCONT)
		     : is_waiting(SIGTSTP) || is_waiting(SIGTTIN) || is_waiting(SIGTTOU);
}

static void pass_on(const struct launch *launch, const struct signalfd_siginfo *info)
{
	int signal_number = (int)info->ssi_signo;
	pid_t sender = (pid_t)info->ssi_pid;

	if (signal_number == SIGCHLD && info->ssi_code > 0)
		return;
	bool for_the_group = guard_got_signal(&launch->inner_guard, signal_number, sender);
	if (!launch->pid || (sender && sender == launch->inner_guard.pid) || is_overtaken(signal_number))
		return;
	if (for_the_group && getpgid(launch->pid) == getpgrp())
		return;

	/* Without us the command would have led our group, so the group that it has made stands for ours. */
	if (for_the_group && getpgrp() == getpid() && getpgid(launch->pid) == launch->pid)
		kill(-launch->pid, signal_number);
	else if (info->ssi_code == SI_QUEUE)
		sigqueue(launch->pid, signal_number, (union sigval){ .sival_int = info->ssi_int });
	else
		kill(launch->pid, signal_number);
}

/* Sleeps until something happens or the monotonic clock reaches until_ns, and deals with what did. */
static void serve_once(const struct launch *launch, struct launch_service service, int64_t until_ns)
{
	struct pollfd watched[] = {
		{ .fd = launch->relay->fd, .events = POLLIN },
		{ .fd = service.ready ? service.fd : -1, .events = POLLIN },
	};
	int64_t now_ns = clock_monotonic_ns();
	int64_t left_ns = until_ns > now_ns ? until_ns - now_ns : 0;
	struct timespec left = { left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND };
	struct signalfd_siginfo info;

	ppoll(watched, LENGTH(watched), until_ns == NEVER ? NULL : &left, NULL);
	if (service.ready && watched[1].revents)
		service.ready(service.context);
	while (watched[0].revents && relay_next(launch->relay, &info))
		pass_on(launch, &info);
}

static void record_end(struct launch *launch, int status, const struct rusage *usage, struct launch_end *end)
{
	end->wall_ns = clock_monotonic_ns() - launch->released_ns;
	end->usage = *usage;
	end->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	end->status = end->signal ? 128 + end->signal : WEXITSTATUS(status);
	if (recv(launch->link, &end->exec_error, sizeof(end->exec_error), MSG_DONTWAIT) !=
	    sizeof(end->exec_error))
		end->exec_error = 0;
	launch->pid = 0;
}

static void record_helper_end(struct launch *launch, int status, struct launch_end *end)
{
	end->helper_failed = status != 0;
	launch->helper = 0;
}

/* Reaps what has ended, and records whether the command is stopped. Returns 0 or a negative errno. */
static int reap(struct launch *launch, struct launch_end *end)
{
	int status;

	if (launch->helper && waitpid(launch->helper, &status, WNOHANG) > 0)
		record_helper_end(launch, status, end);
	while (launch->pid) {
		struct rusage usage;
		pid_t pid = wait4(launch->adopts ? -1 : launch->pid, &status,
				  WNOHANG | WUNTRACED | WCONTINUED, &usage);
		if (pid <= 0)
			return pid < 0 ? negative_errno() : 0;

		bool has_ended = WIFEXITED(status) || WIFSIGNALED(status);
		if (pid == launch->pid && has_ended)
			record_end(launch, status, &usage, end);
		else if (pid == launch->pid)
			launch->stopped_by = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
		else if (pid == launch->helper && has_ended)
			record_helper_end(launch, status, end);
	}
	return 0;
}

/* Returns whether we have no children left. */
static bool reap_orphans(void)
{
	pid_t pid;
	while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
		continue;
	return pid < 0;
}

static void await_tree(struct launch *launch, const struct process_tree *tree, struct launch_service service)
{
	int64_t until_ns = clock_monotonic_ns() + LAUNCH_GRACE_MS * NS_PER_MS;
	while (tree_signal(tree, 0) > 0 && clock_monotonic_ns() < until_ns)
		serve_once(launch, service, clock_monotonic_ns() + TREE_POLL_MS * NS_PER_MS);
}

/* We adopt its orphans, so everything that it started descends from us. Older children are not its own: a
 * shell leaves us one for 2> >(tee log). */
static struct process_tree tree_of_command(const struct launch *launch)
{
	return (struct process_tree){
		.root = getpid(),
		.since = launch->birth,
		.spared = { launch->helper, launch->inner_guard.pid, launch->outer_guard.pid },
	};
}

static void end_tree(struct launch *launch, struct launch_service service)
{
	const struct process_tree tree = tree_of_command(launch);

	tree_signal(&tree, SIGTERM);
	tree_signal(&tree, SIGCONT);
	await_tree(launch, &tree, service);
	tree_kill(&tree);
	kill(launch->pid, SIGKILL); /* without /proc, the tree is empty */
	await_tree(launch, &tree, service);
}

int launch_wait(struct launch *launch, struct launch_service service, struct launch_end *ret,
		struct diag *diag)
{
	int64_t timeout_ns = launch->request->timeout_ns;
	int64_t deadline_ns = timeout_ns ? launch->released_ns + timeout_ns : NEVER;
	int64_t outer_guard_ns = launch->released_ns + OUTER_GUARD_AFTER_MS * NS_PER_MS;

	*ret = (struct launch_end){ 0 };
	for (;;) {
		if (reap(launch, ret) < 0)
			return diag_errno(diag, NULL, "cannot wait for '%s'", launch->request->argv[0]);
		if (!launch->pid)
			break;

		if (clock_monotonic_ns() >= deadline_ns) {
			ret->timed_out = true;
			deadline_ns = NEVER;
			end_tree(launch, service);
			continue;
		}
		if (launch->stopped_by || clock_monotonic_ns() >= outer_guard_ns) {
			if (!launch->outer_guard.pid)
				guard_start(&launch->outer_guard, launch->pid, launch->helper, true);
			outer_guard_ns = NEVER;
		}
		/* A shell waits to see its job stop, so we stop with the command. But not while a SIGCONT is
		 * yet to be passed on, which stopping would wipe out. */
		if (launch->stopped_by && !ret->timed_out &&
		    guard_wake_us(&launch->inner_guard, deadline_ns) && !is_waiting(SIGCONT))
			relay_raise(launch->stopped_by);
		serve_once(launch, service, outer_guard_ns < deadline_ns ? outer_guard_ns : deadline_ns);
	}
	guard_dismiss(&launch->inner_guard);
	guard_dismiss(&launch->outer_guard);
	if (ret->timed_out)
		reap_orphans();
	return 0;
}

bool launch_await_orphans(struct launch *launch, int64_t patience_ns)
{
	int64_t until_ns = clock_monotonic_ns() + patience_ns;

	/* Without the guards we usually have no child left, and need not search through all processes. */
	guard_close(&launch->inner_guard);
	guard_close(&launch->outer_guard);

	const struct process_tree tree = tree_of_command(launch);
	while (!reap_orphans() && tree_signal(&tree, 0) > 0) {
		if (clock_monotonic_ns() >= until_ns)
			return false;
		serve_once(launch, (struct launch_service){ 0 }, until_ns);
	}
	return true;
}
