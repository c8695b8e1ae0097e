/* guard.c: a guard is a fork of ours that answers requests on a socket. When that socket closes we have died,
 * and it kills the command. To dismiss a guard we therefore kill it first. */
#include "process/guard.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "process/tree.h"
#include "util/cleanup.h"
#include "util/clock.h"

enum {
	STOPPED_POLL_MS = 50,
	LINK = 0
};

struct guard_request {
	int signal_number; /* whether this one came; 0 asks the guard to wake us */
	pid_t sender;
	int64_t deadline_ns;
};

static bool take_signal(const struct guard_request *request)
{
	sigset_t set;
	siginfo_t info;

	sigemptyset(&set);
	sigaddset(&set, request->signal_number);
	while (sigtimedwait(&set, &info, &(struct timespec){ 0 }) > 0)
		if (info.si_pid == request->sender)
			return true;
	return false;
}

static void wake_parent(pid_t parent, pid_t command, int64_t deadline_ns)
{
	/* Again and again, as the parent may not have stopped yet. */
	while (poll(&(struct pollfd){ .fd = LINK, .events = POLLIN }, 1, STOPPED_POLL_MS) <= 0)
		if (!tree_is_stopped(command) || clock_monotonic_ns() >= deadline_ns)
			kill(parent, SIGCONT);
}

static _Noreturn void keep_watch(pid_t parent, pid_t command, pid_t helper)
{
	struct guard_request request;

	/* Under our name, a signal sent to every perfward would look like one for the group. */
	prctl(PR_SET_NAME, "pw-guard");
	while (TEMP_FAILURE_RETRY(recv(LINK, &request, sizeof(request), 0)) == sizeof(request)) {
		if (request.signal_number) {
			bool seen = take_signal(&request);
			send(LINK, &seen, sizeof(seen), MSG_NOSIGNAL);
		} else {
			wake_parent(parent, command, request.deadline_ns);
		}
	}
	if (helper)
		kill(helper, SIGKILL);
	tree_kill(&(struct process_tree){ .root = command });
	_exit(0);
}

void guard_start(struct guard *guard, pid_t command, pid_t helper, bool own_group)
{
	int ends[2];
	pid_t parent = getpid();

	*guard = (struct guard){ 0 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return;

	pid_t pid = fork();
	/* On both sides, so that it has left the group as soon as either of them goes on. */
	if (own_group && pid >= 0)
		setpgid(pid, pid);
	if (pid == 0) {
		dup2(ends[1], LINK);
		closefrom(LINK + 1);
		keep_watch(parent, command, helper);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return;
	}
	*guard = (struct guard){ pid, ends[0] };
}

static bool ask(const struct guard *guard, struct guard_request request)
{
	return guard->pid && send(guard->link, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request);
}

bool guard_got_signal(const struct guard *guard, int signal_number, pid_t sender)
{
	/* The kernel signals the newest member of a group first, so the guard has it before we do. */
	if (!ask(guard, (struct guard_request){ .signal_number = signal_number, .sender = sender }))
		return false;

	/* The group may have been stopped, and we alone continued. */
	while (poll(&(struct pollfd){ .fd = guard->link, .events = POLLIN }, 1, STOPPED_POLL_MS) <= 0)
		if (tree_is_stopped(guard->pid))
			kill(guard->pid, SIGCONT);

	bool seen = false;
	return recv(guard->link, &seen, sizeof(seen), 0) > 0 && seen;
}

bool guard_wake_us(const struct guard *guard, int64_t deadline_ns)
{
	return ask(guard, (struct guard_request){ .deadline_ns = deadline_ns });
}

/* If it was reaped along with orphans, its pid may be another's by now. */
static bool kill_guard(const struct guard *guard)
{
	return waitpid(guard->pid, NULL, WNOHANG) == 0 && kill(guard->pid, SIGKILL) == 0;
}

void guard_dismiss(struct guard *guard)
{
	if (!guard->pid)
		return;
	if (!kill_guard(guard))
		guard->pid = 0;
	closep(&guard->link);
}

void guard_close(struct guard *guard)
{
	guard_dismiss(guard);
	if (guard->pid)
		TEMP_FAILURE_RETRY(waitpid(guard->pid, NULL, 0));
	guard->pid = 0;
}
