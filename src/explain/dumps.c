/* dumps.c: the helper learns of each dump from inotify, and of each start and stop of a case from the
 * wrapper, by the pipes of model/listener.h. The command waits for its answer meanwhile, and vgdb asks for
 * the dumps. */
#include "explain/dumps.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "model/listener.h"
#include "process/spawn.h"
#include "util/cleanup.h"
#include "util/text.h"

/* A folder for the pipes, which is no dump as its name starts with a dot. */
#define PIPES ".pipes"
#define VGDB_STEM "vgdb"
#define SORTED PIPES "/sorted"

struct mover {
	const char *vgdb, *vgdb_prefix; /* the program, and its option that names the pipes */
	int watch, questions, answers;
	size_t n_moved;
	bool has_marks, is_outside, has_failed;
};

static void set_aside(struct mover *mover, const char *dump)
{
	char name[32];
	snprintf(name, sizeof(name), "%s%zu", mover->is_outside ? DUMP_OUTSIDE : "part", mover->n_moved++);
	rename(dump, name);
}

/* The last dump of a process has no dot in its name, and no other can overwrite it. */
static void move_dumps(struct mover *mover)
{
	char events[4 * (sizeof(struct inotify_event) + NAME_MAX + 1)]
		__attribute__((aligned(__alignof__(struct inotify_event))));

	for (ssize_t size; (size = read(mover->watch, events, sizeof(events))) > 0;) {
		for (ssize_t at = 0; at < size;) {
			const struct inotify_event *event = (const void *)(events + at);
			if (event->len > 0 && (mover->is_outside || strchr(event->name, '.')))
				set_aside(mover, event->name);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
}

/* The name of a process's pipe ends in PID-by-USER-on-HOST. vgdb takes the last two from its variables. */
static bool ask_for_dump(const struct mover *mover, const char *ending)
{
	AUTO_ARENA struct arena arena = { 0 };
	char *rest;
	pid_t pid = (pid_t)strtol(ending, &rest, 10);
	const char *user = text_after_prefix(rest, "-by-"), *host = user ? strstr(user, "-on-") : NULL;
	if (!host || pid <= 0 || kill(pid, 0) < 0)
		return false;

	const struct spawn spawn = {
		WORDS(mover->vgdb, mover->vgdb_prefix, arena_printf(&arena, "--pid=%d", (int)pid),
		      "--max-invoke-ms=5", "--cmd-time-out=30", "dump"),
		.env = WORDS(arena_printf(&arena, "LOGNAME=%.*s", (int)(host - user), user),
			     arena_printf(&arena, "HOST=%s", host + strlen("-on-"))),
	};
	return spawn_run(&spawn, &(struct diag){ 0 }) == 0;
}

/* A process may end before it is asked, so only the silence of all is a failure. */
static void cut_dumps(struct mover *mover)
{
	AUTO_CLOSEDIR DIR *pipes = opendir(PIPES);
	bool has_dumped = false, has_process = false;

	for (const struct dirent *entry; pipes && (entry = readdir(pipes));) {
		const char *ending = text_after_prefix(entry->d_name, VGDB_STEM "-from-vgdb-to-");
		has_process |= ending != NULL;
		has_dumped |= ending && ask_for_dump(mover, ending);
	}
	mover->has_failed = has_process && !has_dumped;
	move_dumps(mover);
}

/* A command is counted until it first speaks of cases. All up to there then turns out to be outside. */
static void begin_marks(struct mover *mover)
{
	mover->has_marks = mover->is_outside = true;
	for (size_t i = 0, count = mover->n_moved; i < count; i++) {
		AUTO_FREE char *name = text_printf("part%zu", i);
		set_aside(mover, name);
	}

	AUTO_CLOSEDIR DIR *folder = opendir(".");
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		struct stat status;
		if (*entry->d_name >= '0' && *entry->d_name <= '9' && stat(entry->d_name, &status) == 0 &&
		    status.st_size > 0)
			set_aside(mover, entry->d_name);
	}
}

static void answer(struct mover *mover)
{
	char mark;
	if (read(mover->questions, &mark, 1) != 1)
		return;
	if (!mover->has_marks && mark == LISTENER_OFF)
		begin_marks(mover);
	if (mover->is_outside == (mark == LISTENER_ON) && !mover->has_failed)
		cut_dumps(mover);
	mover->is_outside = mark != LISTENER_ON;
	if (write(mover->answers, &mark, 1) < 0)
		mover->has_failed = true;
}

static _Noreturn void serve(struct mover *mover, const char *folder, int until)
{
	struct pollfd waited[] = { { until, POLLIN },
				   { mover->questions, POLLIN },
				   { mover->watch, POLLIN } };

	if (chdir(folder) < 0)
		_exit(1);
	while (!waited[0].revents) {
		if (poll(waited, LENGTH(waited), -1) <= 0)
			continue;
		move_dumps(mover);
		if (waited[1].revents)
			answer(mover);
	}
	_exit(mover->has_marks && !mover->has_failed && mkdir(SORTED, 0700) < 0);
}

static int open_pipe(const char *folder, const char *name, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%s", folder, name);
	int fd = mkfifo(path, 0600) < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);
	return fd >= 0 ? fd : diag_errno(diag, NULL, "cannot make the pipe '%s'", path);
}

/* vgdb is installed beside Valgrind. */
static int listen_for_case(struct profiling *profiling, const char *program, struct mover *mover,
			   struct diag *diag)
{
	struct arena *arena = &profiling->arena;
	const char *pipes = arena_printf(arena, "%s/" PIPES, profiling->folder);

	if (mkdir(pipes, 0700) < 0)
		return diag_errno(diag, NULL, "cannot make the folder '%s'", pipes);
	TRY(mover->questions = open_pipe(pipes, LISTENER_QUESTIONS, diag));
	TRY(mover->answers = open_pipe(pipes, LISTENER_ANSWERS, diag));
	mover->vgdb = arena_printf(arena, "%.*svgdb", (int)(basename(program) - program), program);
	mover->vgdb_prefix = arena_printf(arena, "--vgdb-prefix=%s/" VGDB_STEM, pipes);
	string_list_extend(&profiling->prefix, WORDS("--vgdb=yes", mover->vgdb_prefix));
	profiling->listener = pipes;
	return 0;
}

static void mover_close(struct mover *mover)
{
	closep(&mover->watch);
	closep(&mover->questions);
	closep(&mover->answers);
}

int dumps_start_helper(struct profiling *profiling, const char *program, struct diag *diag)
{
	AUTO(mover_close)
	struct mover mover = { .watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
			       .questions = -1,
			       .answers = -1 };
	int ends[2];

	if (mover.watch < 0 || inotify_add_watch(mover.watch, profiling->folder, IN_CLOSE_WRITE) < 0 ||
	    pipe2(ends, O_CLOEXEC) < 0)
		return diag_errno(diag, NULL, "cannot watch '%s'", profiling->folder);

	AUTO_CLOSE int until = ends[0];
	AUTO_CLOSE int ours = ends[1];
	if (profiling->is_of_case)
		TRY(listen_for_case(profiling, program, &mover, diag));
	pid_t helper = fork();
	if (helper < 0)
		return diag_errno(diag, NULL, "cannot start a process");
	if (helper == 0) {
		close(ours);
		serve(&mover, profiling->folder, until);
	}
	profiling->helper = helper;
	profiling->helper_fd = take_fd(&ours);
	return 0;
}

bool dumps_are_sorted(struct profiling *profiling)
{
	return access(arena_printf(&profiling->arena, "%s/" SORTED, profiling->folder), F_OK) == 0;
}
