/* time_recorder.c: the event is the kernel's cpu-clock, which needs no PMU and counts in nanoseconds. perf
 * narrows it to user code by itself where the user has no rights for the kernel. It also ends by itself when
 * we do. */
#include "explain/time_recorder.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "counter/perf_counts.h"
#include "explain/costs.h"
#include "process/interrupt.h"
#include "target/measure.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define SAMPLES_FILE "samples"

enum {
	WANTED_SAMPLES = 40000,
	LEAST_RATE_HZ = 100,
	MOST_RATE_HZ = 4000, /* each sample slows the test by some microseconds */
	PATIENCE_MS = 60 * 1000,
};

static int complain(int log, const char *verb, struct diag *diag)
{
	char said[sizeof(diag->cause)] = "";
	bool has_said = pread(log, said, sizeof(said) - 1, 0) > 0;
	return diag_fail(diag, -ENOTSUP, NULL, "perf %s does not work here%s%s", verb, has_said ? ": " : "",
			 target_perf_condense(said));
}

static void stop(struct recorder *recorder, int signal_number)
{
	if (!recorder->perf)
		return;
	kill(recorder->perf, signal_number);
	spawn_wait(recorder->perf, &(struct diag){ 0 });
	close(recorder->control);
	recorder->perf = 0;
}

/* perf answers on its control pipe only once its events are open. */
static int await_perf(struct recorder *recorder, int ack, int log, struct diag *diag)
{
	char answer[16];

	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ ack, POLLIN }, 1, PATIENCE_MS));
	if (read(ack, answer, sizeof(answer)) > 0)
		return 0;
	stop(recorder, SIGKILL);
	return complain(log, "record", diag);
}

int recorder_start(struct recorder *recorder, double cpu_ns, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	double rate_hz = fmin(fmax(WANTED_SAMPLES * NS_PER_SECOND / cpu_ns, LEAST_RATE_HZ), MOST_RATE_HZ);
	int control[2] = { -1, -1 }, ack[2] = { -1, -1 };
	bool has_pipes = pipe2(control, O_CLOEXEC) == 0 && pipe2(ack, O_CLOEXEC | O_NONBLOCK) == 0;
	AUTO_CLOSE int their_control = control[0];
	AUTO_CLOSE int our_control = control[1];
	AUTO_CLOSE int our_ack = ack[0];
	AUTO_CLOSE int their_ack = ack[1];

	if (!has_pipes || file_write_all(our_control, "enable\n", strlen("enable\n")) < 0)
		return diag_errno(diag, NULL, "cannot make a pipe to perf");
	AUTO_CLOSE int log = spawn_memory_file(NULL, 0, diag);
	TRY(log);
	TRY(file_make_scratch(&recorder->folder, diag));

	const int passed[] = { their_control, their_ack };
	const struct spawn spawn = {
		WORDS("perf", "record", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock", "-F",
		      arena_printf(&arena, "%.0f", rate_hz), "-g", "--user-callchains", "-k", "monotonic",
		      "-o", arena_printf(&arena, "%s/data", recorder->folder), "-p",
		      arena_printf(&arena, "%d", getpid()), "--control",
		      arena_printf(&arena, "fd:%d,%d", their_control, their_ack)),
		.env = PERF_COUNTS_VARIABLES,
		.err = SPAWN_TO(log),
		.pass_fds = passed,
		.n_pass_fds = LENGTH(passed),
		.own_group = true,
		.default_signals = true,
	};
	int result = spawn_start(&spawn, &recorder->perf, diag);
	if (result == -ENOENT)
		return diag_fail(diag, result, NULL, "perf is not installed");
	TRY(result);
	recorder->control = take_fd(&our_control);
	closep(&their_ack);
	return await_perf(recorder, our_ack, log, diag);
}

int recorder_finish(struct recorder *recorder, bool wants_stacks, char **ret, struct diag *diag)
{
	AUTO_FREE char *data = text_printf("%s/data", recorder->folder);
	AUTO_FREE char *path = text_printf("%s/" SAMPLES_FILE, recorder->folder);

	stop(recorder, SIGINT);
	AUTO_CLOSE int out = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (out < 0)
		return diag_errno(diag, NULL, "cannot write '%s'", path);
	AUTO_CLOSE int log = spawn_memory_file(NULL, 0, diag);
	TRY(log);

	const struct spawn spawn = { WORDS("perf", "script", "-f", "-i", data, "--ns", "--no-inline",
					   "--show-task-events", "--show-lost-events", "--max-stack",
					   wants_stacks ? "127" : "1", "-F",
					   "pid,misc,time,period,ip,sym,dso"),
				     .env = PERF_COUNTS_VARIABLES, .out = SPAWN_TO(out),
				     .err = SPAWN_TO(log) };
	int status = interrupt_run(&spawn, diag);
	TRY(status);
	return status == 0 ? costs_read_text(recorder->folder, SAMPLES_FILE, ret, diag)
			   : complain(log, "script", diag);
}

void recorder_free(struct recorder *recorder)
{
	stop(recorder, SIGKILL);
	file_remove_scratch(&recorder->folder);
}
