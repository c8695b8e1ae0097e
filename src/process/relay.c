/* relay.c: blocks every signal and reads them from a signalfd. No signal's action is changed, so the command
 * inherits the actions that we did. */
#include "process/relay.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "process/tree.h"
#include "util/cleanup.h"

int relay_open(struct relay *relay, struct diag *diag)
{
	sigset_t all;

	sigfillset(&all);
	*relay = (struct relay){ .fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK) };
	if (relay->fd < 0)
		return diag_errno(diag, NULL, "cannot watch for signals");
	sigprocmask(SIG_BLOCK, &all, &relay->original_mask);
	return 0;
}

/* Under nohup, a hangup asks nothing of us. */
static bool asks_to_end(const struct relay *relay, int signal_number)
{
	struct sigaction action;

	if (signal_number != SIGHUP && signal_number != SIGINT && signal_number != SIGQUIT &&
	    signal_number != SIGTERM)
		return false;
	sigaction(signal_number, NULL, &action);
	return action.sa_handler != SIG_IGN && !sigismember(&relay->original_mask, signal_number);
}

bool relay_next(struct relay *relay, struct signalfd_siginfo *ret)
{
	do {
		if (read(relay->fd, ret, sizeof(*ret)) != sizeof(*ret))
			return false;
	} while ((pid_t)ret->ssi_pid == getpid());

	if (asks_to_end(relay, (int)ret->ssi_signo))
		relay->interrupt = (int)ret->ssi_signo;
	return true;
}

int relay_drain(struct relay *relay)
{
	struct signalfd_siginfo info;
	while (relay_next(relay, &info))
		continue;
	return relay->interrupt;
}

void relay_await(struct relay *relay, pid_t child)
{
	siginfo_t end = { 0 };
	struct signalfd_siginfo info;

	while (waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid) {
		poll(&(struct pollfd){ .fd = relay->fd, .events = POLLIN }, 1, -1);
		while (relay_next(relay, &info))
			if (asks_to_end(relay, (int)info.ssi_signo))
				tree_signal(&(struct process_tree){ .root = child }, (int)info.ssi_signo);
	}
}

static void unblock(int signal_number, sigset_t *ret_before)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, signal_number);
	sigprocmask(SIG_UNBLOCK, &set, ret_before);
}

void relay_raise(int signal_number)
{
	struct sigaction action;
	sigset_t mask;

	/* Unlike a core limit of zero, this also keeps a crash reporter from being started. */
	prctl(PR_SET_DUMPABLE, 0);
	bool changed = sigaction(signal_number, &(struct sigaction){ .sa_handler = SIG_DFL }, &action) == 0;
	kill(getpid(), signal_number);
	unblock(signal_number, &mask);

	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (changed)
		sigaction(signal_number, &action, NULL);
	prctl(PR_SET_DUMPABLE, 1);
}

void relay_close(struct relay *relay)
{
	if (relay->fd >= 0 && !relay_drain(relay))
		for (int signal_number = 1; signal_number <= SIGTERM; signal_number++)
			if (asks_to_end(relay, signal_number))
				unblock(signal_number, NULL);
	closep(&relay->fd);
}
