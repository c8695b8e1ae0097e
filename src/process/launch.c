/* launch.c: starts a command. The child does all its preparation and then waits on a socket, so that a
 * counter can attach to it and count nothing of ours. launch_wait.c has the rest of the command's life. */
#include "process/launch.h"

#include <fcntl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "process/inherited.h"
#include "util/cleanup.h"
#include "util/clock.h"

#define PERSONALITY_QUERY 0xffffffffUL

static int prepare_child(const struct launch_request *request, char **ret_path)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (request->streams[fd] >= 0 && dup2(request->streams[fd], fd) < 0)
			return negative_errno();
	for (size_t i = 0; i < request->n_pass_fds; i++)
		fcntl(request->pass_fds[i], F_SETFD, 0);
	if (request->cwd_fd >= 0 && fchdir(request->cwd_fd) < 0)
		return negative_errno();
	/* Containers often forbid this. */
	if (request->fixed_addresses)
		personality(personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE);
	inherited_restore();
	return exec_find(request->argv[0], ret_path);
}

/* All that follows the release is counted as the command's, so the work comes before it. */
static _Noreturn void be_child(const struct launch_request *request, const sigset_t *mask, int link)
{
	char *path = NULL;
	int error = prepare_child(request, &path);
	bool byte = error >= 0 && exec_sheds_counters(path);

	if (write(link, &byte, 1) != 1 || read(link, &byte, 1) != 1)
		_exit(EXEC_CANNOT_RUN);
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (error >= 0)
		error = exec_file(path, request->argv, request->envp, request->exec);
	send(link, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(EXEC_CANNOT_RUN);
}

/* Files stay open, because closing one would drop the locks that we inherited on it. */
static bool is_inherited_channel(int fd)
{
	struct stat status;
	return fcntl(fd, F_GETFD) == 0 && fstat(fd, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static void hand_over_channels(void)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *folder = null_fd < 0 ? NULL : opendir("/proc/self/fd");

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		if (fd != STDERR_FILENO && is_inherited_channel(fd))
			dup3(null_fd, fd, O_CLOEXEC);
	}
}

int launch_hold(struct launch *launch, const struct launch_request *request, struct relay *relay,
		struct diag *diag)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return diag_errno(diag, NULL, "cannot start '%s'", request->argv[0]);
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];

	bool adopts = request->adopt_orphans || request->timeout_ns;
	if (adopts)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid_t pid = fork();
	if (pid < 0)
		return diag_errno(diag, NULL, "cannot start '%s'", request->argv[0]);
	if (pid == 0) {
		closep(&ours);
		be_child(request, &relay->original_mask, theirs);
	}
	closep(&theirs);
	*launch = (struct launch){ .pid = pid, .request = request, .relay = relay, .link = take_fd(&ours) };
	launch->adopts = adopts;
	if (adopts)
		launch->birth = tree_birth_of(pid);
	if (request->hand_over)
		hand_over_channels();

	if (TEMP_FAILURE_RETRY(read(launch->link, &launch->sheds_counters, 1)) != 1)
		return diag_fail(diag, -ECHILD, NULL, "'%s' was killed before it could start",
				 request->argv[0]);
	return 0;
}

void launch_guard(struct launch *launch, pid_t helper)
{
	guard_close(&launch->inner_guard);
	launch->helper = helper;
	guard_start(&launch->inner_guard, launch->pid, helper, false);
}

void launch_release(struct launch *launch)
{
	launch->released_ns = clock_monotonic_ns();
	send(launch->link, "", 1, MSG_NOSIGNAL);
}

void launch_close(struct launch *launch)
{
	if (!launch->request)
		return;
	guard_close(&launch->inner_guard);
	guard_close(&launch->outer_guard);
	if (launch->pid && kill(launch->pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
	close(launch->link);
	*launch = (struct launch){ 0 };
}
