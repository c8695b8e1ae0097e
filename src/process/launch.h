/* launch.h: running a user's command so that it cannot tell, and neither can whoever started us.
 *
 *   launch_hold, [attach a counter], launch_release, launch_wait, [launch_await_orphans], launch_close
 *
 * The command is our own child, in our process group, with all that we inherited. */
#pragma once

#include <sys/resource.h>

#include "process/exec.h"
#include "process/guard.h"
#include "process/relay.h"
#include "process/tree.h"

/* Between the SIGTERM and the SIGKILL of a timeout. */
enum {
	LAUNCH_GRACE_MS = 1000
};

struct launch_request {
	const char *const *argv;
	const char *const *envp;
	int cwd_fd;          /* -1 for ours */
	int streams[3];      /* -1 for ours */
	const int *pass_fds; /* close-on-exec descriptors that it gets all the same */
	size_t n_pass_fds;
	struct exec_hook exec;
	int64_t timeout_ns;   /* 0 for none */
	bool fixed_addresses; /* no address randomisation, where that is allowed */
	bool adopt_orphans;

	/* Give up our copies of inherited pipes and sockets, but for stderr, so that their other ends notice
	 * when the command closes them. No later command can have them. */
	bool hand_over;
};

/* A descriptor to serve while the command runs. A NULL ready is none. */
struct launch_service {
	int fd;
	void (*ready)(void *context);
	void *context;
};

struct launch_end {
	int status;         /* as a shell gives it */
	int signal;         /* that killed it, else 0 */
	int exec_error;     /* a negative errno if it never became the command */
	bool timed_out;     /* then its whole tree was ended */
	bool helper_failed; /* it ended badly before the command did, and has been reaped */
	int64_t wall_ns;
	struct rusage usage;
};

/* Start from a zeroed one. */
struct launch {
	pid_t pid;           /* 0 once it has been reaped */
	bool sheds_counters; /* as exec_sheds_counters() says of the command */

	const struct launch_request *request;
	struct relay *relay;
	bool adopts;             /* its orphans become our children, so that they can be awaited or ended */
	struct tree_birth birth; /* of the command, if we adopt */
	int link;                /* to the child, until its exec */
	int stopped_by;          /* the signal, while the command is stopped */
	pid_t helper;
	struct guard inner_guard; /* in our process group */
	struct guard outer_guard; /* outside it, in case the command leaves a group that is killed */
	int64_t released_ns;
};

/* Forks, and returns when the child has only its exec left to do. request and relay must outlive launch. */
int launch_hold(struct launch *launch, const struct launch_request *request, struct relay *relay,
		struct diag *diag);

/* Before the release: makes the command's tree, and helper unless it is 0, die if we are killed. */
void launch_guard(struct launch *launch, pid_t helper);

void launch_release(struct launch *launch);

/* Waits for the command. Meanwhile it passes on the signals that the command did not get itself, and stops
 * whenever the command does. With a timeout or adopt_orphans it reaps any child of ours that ends. */
int launch_wait(struct launch *launch, struct launch_service service, struct launch_end *ret,
		struct diag *diag);

/* With adopt_orphans: whether all that the command left behind has ended within the time. */
bool launch_await_orphans(struct launch *launch, int64_t patience_ns);

/* Kills the command if it is still there, and waits for the guards to be gone. */
void launch_close(struct launch *launch);
