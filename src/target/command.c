/* command.c: on this machine the command is our own child, which waits for a byte on a socket. On another it
 * runs under a script, over a second connection that carries its streams, and the script leaves its status
 * and times in a file. */
#include "target/command.h"

#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "process/exec.h"
#include "process/inherited.h"
#include "target/connection.h"
#include "util/clock.h"
#include "util/number.h"
#include "util/text.h"

enum {
	POLL_STEP_MS = 10,
	GRACE_MS = 1000,
};

/* Execs argv in a forked child, with the command's streams and signal mask. */
static _Noreturn void become(const char *const *argv, const struct target_job *job, const sigset_t *mask)
{
	for (int fd = 0; fd < 3; fd++)
		if (job->streams[fd] > 0)
			dup2(job->streams[fd], fd);
	inherited_restore();
	sigprocmask(SIG_SETMASK, mask, NULL);
	_exit(exec_become(argv, (const char *const *)environ, &(struct diag){ 0 }));
}

static int fork_child(struct target_command *command, struct diag *diag)
{
	fflush(NULL);
	pid_t pid = fork();
	if (pid < 0)
		return diag_errno(diag, NULL, "cannot start a process");
	command->child = pid;
	return 0;
}

static int hold_here(struct target_command *command, const struct target_job *job, const sigset_t *mask,
		     struct diag *diag)
{
	if (job->cwd && access(job->cwd, X_OK) < 0)
		return diag_fail(diag, -ENOTDIR, NULL, "cannot enter '%s': %s", job->cwd, strerror(errno));

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return diag_errno(diag, NULL, "cannot create a socket pair");
	AUTO_CLOSE int theirs = ends[1];
	command->release_fd = ends[0];

	TRY(fork_child(command, diag));
	if (command->child == 0) {
		char byte;
		close(command->release_fd);
		if (read(theirs, &byte, 1) != 1 || (job->cwd && chdir(job->cwd) < 0))
			_exit(EXEC_CANNOT_RUN);
		become(job->scope.command, job, mask);
	}

	char pid[NUMBER_TEXT_MAX];
	command->pid = command->child;
	TRY(target_execute(command->target, WORDS("adopt", number_format(pid, command->pid)), -1, diag));
	return 0;
}

/* The words travel in a file, so that no shell but the target's sh ever reads them. */
static int send_script(struct target *target, const struct target_job *job, struct diag *diag)
{
	const char *cwd = job->cwd ?: ".";
	AUTO_FREE char *path = text_printf("%s%s", *cwd == '/' ? "" : "./", cwd);
	AUTO_FREE char *enter = text_shell_join(WORDS("cd", path));
	AUTO_FREE char *words = text_shell_join(job->scope.command);
	AUTO_FREE char *script = text_printf("%s || exit\nset -- %s\n%s", job->cwd ? enter : ":", words,
					     target_script_command);
	if (*job->scope.command[0] == '-')
		return diag_fail(diag, -EINVAL, "put ./ before it", "'%s' is not a program's name",
				 job->scope.command[0]);

	int status;
	TRY(status = target_execute(target, WORDS("test", "-d", path), -1, diag));
	if (status != 0)
		return diag_fail(diag, -ENOTDIR, NULL, "there is no folder '%s' on %s", cwd,
				 target->link.name);
	TRY(status = target_execute(target, WORDS("put", ".command", script), -1, diag));
	if (status == 0)
		TRY(status = target_execute(target, WORDS("prepare_command"), -1, diag));
	return status ? diag_fail(diag, -EIO, NULL, "cannot write in '%s' on %s", target->dir,
				  target->link.name)
		      : 0;
}

static int hold_there(struct target_command *command, const struct target_job *job, const sigset_t *mask,
		      struct diag *diag)
{
	struct target *target = command->target;
	AUTO_FREE char *script = text_printf("%s/.command", target->dir);
	AUTO_FREE char *line = text_shell_join(WORDS("exec", "sh", script));

	AUTO_ARRAY string_list argv = { 0 };
	string_list_extend(&argv, target->link.argv.items);
	string_list_add(&argv, line);
	TRY(send_script(target, job, diag));
	TRY(fork_child(command, diag));
	if (command->child == 0) {
		/* Ctrl-C is for the command and must not end ssh. Unlike a background group, a new session
		 * can still read from the terminal. */
		setsid();
		become(argv.items, job, mask);
	}

	while (!target_command_has_ended(command)) {
		AUTO_FREE char *answer = NULL;
		TRY(target_capture(target, WORDS("find_command"), &answer, diag));
		command->pid = (pid_t)strtol(answer, NULL, 10);
		if (command->pid > 0)
			return 0;
		poll(NULL, 0, POLL_STEP_MS);
	}
	return target_lost(target, diag);
}

int target_command_hold(struct target_command *command, const struct target_job *job, const sigset_t *mask,
			struct diag *diag)
{
	return (command->target->link.kind->is_local ? hold_here : hold_there)(command, job, mask, diag);
}

/* Reads what PRINT_CLOCKS wrote. Gives the date if it has nanoseconds, else the uptime, else -1. */
static int64_t parse_clocks_ns(const char *text)
{
	char *end;
	double uptime_s = strtod(text, &end);
	int64_t date_ns = strtoll(end, &end, 10);

	if (*end == '\n' && date_ns > NS_PER_SECOND * NS_PER_SECOND)
		return date_ns;
	return uptime_s > 0 && uptime_s < NS_PER_SECOND ? llround(uptime_s * 1000) * NS_PER_MS : -1;
}

int target_command_release(struct target_command *command, struct diag *diag)
{
	command->is_released = true;
	if (command->release_fd > 0) {
		command->released_ns = clock_monotonic_ns();
		/* If it has died meanwhile, its status will tell. */
		send(command->release_fd, "", 1, MSG_NOSIGNAL);
		return 0;
	}

	AUTO_FREE char *answer = NULL;
	TRY(target_capture(command->target, WORDS("release_command"), &answer, diag));
	command->released_ns = parse_clocks_ns(answer);
	return 0;
}

bool target_command_has_ended(struct target_command *command)
{
	if (command->child > 0 &&
	    wait4(command->child, &command->wait_status, WNOHANG, &command->usage) != 0) {
		command->child = 0;
		command->ended_ns = clock_monotonic_ns();
	}
	return command->child == 0;
}

/* Reads "1m2.5s" as the times built-in prints it, with the locale's decimal mark, and moves past it. */
static int64_t parse_times_ns(char **text)
{
	char *comma = strchr(*text, ',');
	if (comma)
		*comma = '.';
	double minutes = strtod(*text, text);
	if (**text != 'm')
		return -1;
	double seconds = strtod(*text + 1, text);
	*text += **text == 's';
	return llround((minutes * 60 + seconds) * NS_PER_SECOND);
}

/* Reads the report of target_script_command: the status, whether the shell told of a fatal signal, the
 * shell's own two times, its children's two, and the clocks. */
static int collect_there(struct target_command *command, struct target_outcome *outcome, struct diag *diag)
{
	struct target *target = command->target;
	AUTO_FREE char *path = text_printf("%s/.ended", target->dir);
	AUTO_FREE char *report = NULL;

	/* The script itself always succeeds, so any other status is the link's, and output may be missing. */
	if (command->wait_status != 0 || target_fetch_text(target, path, 0, &report, diag) < 0 || !*report)
		return target_lost(target, diag);

	char *text = report;
	outcome->status = (int)strtol(text, &text, 10);
	bool shell_told_of_signal = strtol(text, &text, 10);
	int number = outcome->status - EXIT_SIGNAL_BASE;
	/* Shells keep quiet about SIGINT and SIGPIPE. */
	if (number > 0 && number < NSIG &&
	    (shell_told_of_signal || (number == SIGINT && outcome->received == SIGINT)))
		outcome->signal = number;

	parse_times_ns(&text);
	parse_times_ns(&text);
	outcome->user_ns = parse_times_ns(&text);
	outcome->system_ns = parse_times_ns(&text);
	int64_t ended_ns = parse_clocks_ns(text);
	if (command->released_ns >= 0 && ended_ns >= command->released_ns)
		outcome->wall_ns = ended_ns - command->released_ns;
	return 0;
}

static void collect_here(const struct target_command *command, struct target_outcome *outcome)
{
	outcome->signal = WIFSIGNALED(command->wait_status) ? WTERMSIG(command->wait_status) : 0;
	outcome->status =
		outcome->signal ? EXIT_SIGNAL_BASE + outcome->signal : WEXITSTATUS(command->wait_status);
	outcome->wall_ns = command->ended_ns - command->released_ns;
	outcome->user_ns = clock_timeval_ns(command->usage.ru_utime);
	outcome->system_ns = clock_timeval_ns(command->usage.ru_stime);
}

int target_command_collect(struct target_command *command, struct target_outcome *outcome, struct diag *diag)
{
	if (command->target->link.kind->is_local)
		collect_here(command, outcome);
	else
		TRY(collect_there(command, outcome, diag));
	return target_command_disown(command, diag);
}

int target_command_disown(struct target_command *command, struct diag *diag)
{
	TRY(target_execute(command->target, WORDS("adopt", ""), -1, diag));
	return 0;
}

int target_command_end(struct target_command *command, struct diag *diag)
{
	struct target *target = command->target;
	int64_t deadline_ns = clock_monotonic_ns() + GRACE_MS * NS_PER_MS;

	TRY(target_execute(target, WORDS("signal_tree", "TERM"), -1, diag));
	for (int gone = 0; !gone && clock_monotonic_ns() < deadline_ns; poll(NULL, 0, POLL_STEP_MS))
		TRY(gone = target_execute(target, WORDS("tree_alive"), -1, diag));
	TRY(target_execute(target, WORDS("kill_tree"), -1, diag));

	if (command->child > 0)
		target_reap(command->child, GRACE_MS);
	command->child = 0;
	return 0;
}

void target_command_free(struct target_command *command)
{
	if (command->release_fd > 0)
		close(command->release_fd);
	/* Here the child is the command itself, and its descendants must be found before it is killed. */
	struct diag ignored;
	if (command->child > 0 && command->target->link.kind->is_local)
		target_command_end(command, &ignored);
	if (command->child > 0)
		target_reap(command->child, 0);
}
