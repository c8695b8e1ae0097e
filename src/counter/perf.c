/* perf.c: the counter that attaches perf stat to the held command, and switches it through perf's control
 * pipe. As the command's parent, perf would change its environment and lose its status. perf's file lives in
 * memory, so that nothing is left behind however we end.
 *
 * No word makes perf say what it has counted so far. For cases it therefore prints an interval each
 * millisecond, and is kept stopped except when we need it, so that it neither disturbs the command nor fills
 * its file. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "counter/perf_counts.h"
#include "perfstat/perf_stat.h"
#include "process/spawn.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

enum {
	PERF_PATIENCE_MS = 60 * 1000,
	DEATH_NOTICE_MS = 50,
	OUTPUT_MAX_BYTES = 64 << 20,
	QUICK_OUTPUT_BYTES = 4096,
	QUICK_GLANCES = 20,
	GLANCE_NS = 150 * 1000
};

struct perf {
	struct counter counter;
	const struct counter_request *request;
	int control[2]; /* we keep the reading end too, so a write never raises SIGPIPE */
	int ack_fd;
	int csv_fd;
	int complaints_fd;
	int lifeline_fd; /* for cases: perf goes on until this is closed */
	bool answered;
	bool on;
	off_t split_offset; /* in perf's file: what comes before has been given away */
};

static int perf_available(const struct counter_request *request, struct diag *diag)
{
	AUTO_FREE char *path = NULL;
	if (spawn_find(request->perf ?: "perf", &path) < 0)
		return diag_fail(diag, -ENOENT,
				 "install linux-perf (on Ubuntu, linux-tools), or use --counter native",
				 "cannot find '%s'", request->perf ?: "perf");
	return 0;
}

/* False once it has been reaped, here or with the command's orphans: its pid may then be another's. */
static bool signal_perf(struct perf *perf, int signal_number)
{
	if (perf->counter.helper && waitpid(perf->counter.helper, NULL, WNOHANG) != 0)
		perf->counter.helper = 0;
	return perf->counter.helper && kill(-perf->counter.helper, signal_number) == 0;
}

static void perf_close(struct counter *counter)
{
	struct perf *perf = (struct perf *)counter;

	if (signal_perf(perf, SIGKILL))
		TEMP_FAILURE_RETRY(waitpid(counter->helper, NULL, 0));
	closep(&perf->control[0]);
	closep(&perf->control[1]);
	closep(&perf->ack_fd);
	closep(&perf->csv_fd);
	closep(&perf->complaints_fd);
	closep(&perf->lifeline_fd);
	free(perf);
}

static int perf_open(const struct counter_request *request, struct counter **ret, struct diag *diag)
{
	(void)diag;
	struct perf *perf = memory_alloc(1, sizeof(*perf));
	*perf = (struct perf){ { .kind = &counter_perf }, request, { -1, -1 }, -1, -1, -1, -1 };
	*ret = &perf->counter;
	return 0;
}

static int start(struct perf *perf, pid_t child, int ack_fd, struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	char csv[32], pid[16], control[32];
	int lifeline[2] = { -1, -1 };

	snprintf(csv, sizeof(csv), "/proc/self/fd/%d", perf->csv_fd);
	snprintf(pid, sizeof(pid), "%d", child);
	snprintf(control, sizeof(control), "fd:%d,%d", perf->control[0], ack_fd);
	string_list_extend(&words, WORDS(perf->request->perf ?: "perf", "stat", "-x;", "-o", csv));
	perf_counts_ask(perf->request->events, &words);
	string_list_extend(&words, WORDS("-p", pid, "-D", "-1", "--control", control));

	/* Without a child of its own, perf would end with the command, and not print the last interval. */
	if (perf->request->cases) {
		if (pipe2(lifeline, O_CLOEXEC) < 0)
			return diag_errno(diag, NULL, "cannot make a pipe to perf");
		perf->lifeline_fd = lifeline[1];
		string_list_extend(&words, WORDS("-I", "1", "--", "/bin/sh", "-c", "read line; exit 0"));
	}
	AUTO_CLOSE int input_fd = lifeline[0];

	const int passed[] = { perf->csv_fd, perf->control[0], ack_fd };
	const struct spawn spawn = {
		.argv = words.items,
		.env = PERF_COUNTS_VARIABLES,
		.in = input_fd >= 0 ? SPAWN_TO(input_fd) : (struct spawn_stream){ SPAWN_NULL },
		.err = SPAWN_TO(perf->complaints_fd),
		.pass_fds = passed,
		.n_pass_fds = LENGTH(passed),
		.own_group = true,
		.default_signals = true,
	};
	return spawn_start(&spawn, &perf->counter.helper, diag) < 0 ? -ENOENT : 0;
}

static int perf_attach(struct counter *counter, pid_t child, struct diag *diag)
{
	struct perf *perf = (struct perf *)counter;
	int ack[2];

	TRY(perf->csv_fd = spawn_memory_file(NULL, 0, diag));
	TRY(perf->complaints_fd = spawn_memory_file(NULL, 0, diag));
	if (pipe2(perf->control, O_CLOEXEC) < 0 || pipe2(ack, O_CLOEXEC) < 0)
		return diag_errno(diag, NULL, "cannot make a pipe to perf");
	perf->ack_fd = ack[0];
	AUTO_CLOSE int their_ack_fd = ack[1];

	int result = start(perf, child, their_ack_fd, diag);
	return result == -ENOENT ? perf_available(perf->request, diag) ?: result : result;
}

/* The child that perf has for cases would keep its pipe open after its death. */
static bool await_event(struct perf *perf, short events, int64_t patience_ns)
{
	struct pollfd watched = { .fd = perf->ack_fd, .events = events };
	int64_t step_ns =
		perf->lifeline_fd >= 0 ? MIN(patience_ns, DEATH_NOTICE_MS * NS_PER_MS) : patience_ns;
	struct timespec step = { step_ns / NS_PER_SECOND, step_ns % NS_PER_SECOND };

	for (int64_t waited_ns = 0; waited_ns < patience_ns; waited_ns += step_ns) {
		if (TEMP_FAILURE_RETRY(ppoll(&watched, 1, &step, NULL)) != 0)
			return true;
		if (perf->lifeline_fd >= 0 && !signal_perf(perf, 0))
			closep(&perf->lifeline_fd);
	}
	return false;
}

/* Reads an ack. Returns 1, or 0 if perf has gone, or -ETIMEDOUT. */
static int await_ack(struct perf *perf, struct diag *diag)
{
	char answer[16];
	ssize_t size;

	do {
		if (!await_event(perf, POLLIN, PERF_PATIENCE_MS * NS_PER_MS))
			return diag_fail(diag, -ETIMEDOUT, "try --counter native", "perf does not answer");
		size = read(perf->ack_fd, answer, sizeof(answer));
	} while (size > 0 && !memchr(answer, '\n', size));
	return size > 0;
}

static int explain_end(const struct perf *perf, struct diag *diag)
{
	char complaint[4096] = "";

	if (perf->answered || pread(perf->complaints_fd, complaint, sizeof(complaint) - 1, 0) < 0)
		return diag_fail(diag, -EIO, NULL, "perf died while the command ran");
	return perf_counts_explain(text_after_prefix(complaint, "Events disabled\n") ?: complaint, diag);
}

static int send_word(const struct perf *perf, bool on)
{
	const char *word = on ? "enable\n" : "disable\n";
	return file_write_all(perf->control[1], word, strlen(word));
}

static int ask(struct perf *perf, bool on, struct diag *diag)
{
	send_word(perf, on);
	if (perf->request->cases)
		signal_perf(perf, SIGCONT);

	int answered = await_ack(perf, diag);
	TRY(answered);
	if (!answered)
		return explain_end(perf, diag);
	perf->answered = true;
	perf->on = on;
	return 0;
}

/* Not its whole group, since perf ends at any news of its child. */
static void stop_perf(const struct perf *perf)
{
	pid_t pid = perf->counter.helper;

	if (pid && kill(pid, SIGSTOP) == 0)
		TEMP_FAILURE_RETRY(waitid(P_PID, pid, &(siginfo_t){ 0 }, WSTOPPED | WEXITED | WNOWAIT));
}

static int perf_toggle(struct counter *counter, bool on, struct diag *diag)
{
	struct perf *perf = (struct perf *)counter;

	if (!perf->request->cases)
		return ask(perf, on, diag);
	if (perf->answered && perf->on == on)
		return 0;
	TRY(ask(perf, on, diag));
	stop_perf(perf);
	return 0;
}

static off_t size_of_file(const struct perf *perf)
{
	struct stat status;
	return fstat(perf->csv_fd, &status) == 0 ? status.st_size : 0;
}

/* perf does one thing at a time. So an interval that appears after the first answer was read while counting
 * was off, and the second answer shows that it is whole. */
static int await_interval(struct perf *perf, struct diag *diag)
{
	TRY(ask(perf, false, diag));
	off_t size = size_of_file(perf);
	for (int64_t waited_ns = 0; size_of_file(perf) == size; waited_ns += GLANCE_NS) {
		if (await_event(perf, 0, GLANCE_NS))
			return explain_end(perf, diag);
		if (waited_ns > PERF_PATIENCE_MS * NS_PER_MS)
			return diag_fail(diag, -ETIMEDOUT, "try --counter native", "perf prints no counts");
	}
	return ask(perf, false, diag);
}

static int perf_split(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag)
{
	struct perf *perf = (struct perf *)counter;

	TRY(await_interval(perf, diag));
	stop_perf(perf);

	size_t size = size_of_file(perf) - perf->split_offset;
	char *text = arena_alloc(arena, size + 1, 1);
	if (pread(perf->csv_fd, text, size, perf->split_offset) != (ssize_t)size)
		return diag_errno(diag, NULL, "cannot read perf's output");

	/* A later interval may be on its way, but it is empty. */
	char *end = strrchr(text, '\n');
	size = end ? end + 1 - text : 0;
	perf->split_offset += (off_t)size;
	return perf_counts_read(perf->request->events, text, size, counts, diag);
}

static bool has_written_all(const struct perf *perf)
{
	char text[QUICK_OUTPUT_BYTES];
	ssize_t size = pread(perf->csv_fd, text, sizeof(text), 0);
	return size > 0 && size < (ssize_t)sizeof(text) &&
	       perf_counts_complete(perf->request->events, text, size);
}

/* A script around perf may yet add to the file, or rewrite it. */
static bool is_perf_itself(pid_t pid)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	return readlink(link, path, sizeof(path) - 1) > 0 && text_after_prefix(basename(path), "perf");
}

/* Waits until perf's file is complete. perf takes milliseconds to exit after writing it, so with may_glance
 * we first look at the file itself a few times. */
static int await_file(struct perf *perf, bool may_glance, struct diag *diag)
{
	int answered;

	for (int glance = 0; may_glance && glance < QUICK_GLANCES; glance++)
		if (await_event(perf, 0, GLANCE_NS) || has_written_all(perf))
			return 0;
	while ((answered = await_ack(perf, diag)) > 0)
		continue;
	return answered;
}

static int perf_read(struct counter *counter, struct count *counts, struct arena *arena, struct diag *diag)
{
	struct perf *perf = (struct perf *)counter;
	AUTO_FREE char *text = NULL;
	size_t size;

	bool may_glance = is_perf_itself(counter->helper);
	if (perf->request->cases) {
		TRY(perf_split(counter, counts, arena, diag));
		closep(&perf->lifeline_fd);
		signal_perf(perf, SIGCONT);
		TRY(await_file(perf, false, diag));
	} else if (signal_perf(perf, SIGINT)) {
		/* This wakes it, should the signal fall just before its poll(). */
		send_word(perf, false);
		TRY(await_file(perf, may_glance, diag));
	}
	TRY(file_read_fd(perf->csv_fd, "perf's output", OUTPUT_MAX_BYTES, &text, &size, diag));
	int result =
		perf->request->cases ? 0 : perf_counts_read(perf->request->events, text, size, counts, diag);
	if (result == -ENODATA)
		return explain_end(perf, diag);
	counter->file = arena_strndup(arena, text, size);
	return result;
}

const struct counter_kind counter_perf = {
	.name = PERF_STAT_COUNTER,
	.program = "perf",
	.available = perf_available,
	.open = perf_open,
	.attach = perf_attach,
	.toggle = perf_toggle,
	.split = perf_split,
	.read = perf_read,
	.close = perf_close,
};
