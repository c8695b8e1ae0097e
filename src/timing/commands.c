/* commands.c: paired timing of two shell lines. The first run of each warms the caches and is no sample. It
 * is also the only one whose output is shown, unless a later one fails. */
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "timing/timed.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"
#include "util/variables.h"

enum {
	N_STREAMS = 2 /* standard output and error */
};

/* What a run has printed on one stream. */
struct printed {
	int fd;
	char *bytes;
	size_t size;
};

struct first_output {
	struct printed streams[N_TIMED_SIDES][N_STREAMS];
};

static void printed_map(struct printed *printed)
{
	off_t size = lseek(printed->fd, 0, SEEK_END);
	char *bytes = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, printed->fd, 0) : MAP_FAILED;
	printed->bytes = bytes == MAP_FAILED ? NULL : bytes;
	printed->size = printed->bytes ? (size_t)size : 0;
}

static void printed_unmap(struct printed *printed)
{
	if (printed->bytes)
		munmap(printed->bytes, printed->size);
}

static void first_output_free(struct first_output *output)
{
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		for (size_t i = 0; i < N_STREAMS; i++) {
			printed_unmap(&output->streams[side][i]);
			closep(&output->streams[side][i].fd);
		}
	}
}

/* A compressor's output would only garble a terminal. */
static void show(const struct printed *printed, int to)
{
	if (printed->bytes && !(isatty(to) && memchr(printed->bytes, '\0', printed->size)))
		file_write_all(to, printed->bytes, printed->size);
}

static void show_once(const struct printed *before, const struct printed *after, int to)
{
	if (before->bytes &&
	    (before->size != after->size || memcmp(before->bytes, after->bytes, before->size) != 0))
		show(before, to);
	show(after, to);
}

/* If one line needs a shell, both get one, so that its start-up is on both sides. */
static int write_scripts(struct timing *timing, struct timed_test *test,
			 const char *const lines[N_TIMED_SIDES], struct diag *diag)
{
	bool needs_shell = false;
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		struct plan *script = &test->sides[side].script;
		plan_inherit(script, timing->request->plan, PLAN_TIME);
		variables_copy(&script->variables, NULL);
		TRY(spawn_add_command(lines[side], NULL, &timing->arena, &script->driver, diag));
		needs_shell |= script->driver.count == 3 && text_equal(script->driver.items[2], lines[side]);
	}
	for (enum side side = 0; needs_shell && side < N_TIMED_SIDES; side++) {
		test->sides[side].script.driver.count = 0;
		string_list_extend(&test->sides[side].script.driver, WORDS("/bin/sh", "-c", lines[side]));
	}
	return 0;
}

static int run_first(struct timing *timing, struct timed_test *test, int to, struct diag *diag)
{
	AUTO(first_output_free) struct first_output output = { { { { -1 }, { -1 } }, { { -1 }, { -1 } } } };

	for (enum side side = 0; side < N_TIMED_SIDES && !test->why; side++) {
		AUTO(stopwatch_close) struct stopwatch stopwatch = { 0 };
		struct timed_side *one = &test->sides[side];
		struct printed *streams = output.streams[side];
		for (size_t i = 0; i < N_STREAMS; i++)
			TRY(streams[i].fd = spawn_memory_file(NULL, 0, diag));

		const struct stopwatch_request request = { &one->script, streams[0].fd, streams[1].fd, -1,
							   one->script.timeout_s };
		progress_show(&timing->progress, 0, 0, "Warming up");
		TRY(stopwatch_start(&stopwatch, &request, diag));
		TRY(stopwatch_read(&stopwatch, &one->first, diag));
		for (size_t i = 0; i < N_STREAMS; i++)
			printed_map(&streams[i]);
		if (one->first.timed_out || one->first.status != one->script.expect_exit)
			timing_give_up(timing, test, side, &one->first);
	}
	progress_clear(&timing->progress);
	for (size_t i = 0; i < N_STREAMS && (test->why || !timing->request->breakdown); i++)
		show_once(&output.streams[SIDE_BEFORE][i], &output.streams[SIDE_AFTER][i],
			  i ? STDERR_FILENO : to);
	return 0;
}

int timing_commands(const struct timing_request *request, const char *const lines[N_TIMED_SIDES],
		    const struct revision *revision, int output, struct diag *diag)
{
	const struct plan *plan = request->plan;
	AUTO(timing_free) struct timing timing;
	TRY(timing_open(&timing, request, diag));
	const struct run run = {
		.revision = *revision, .env = plan->env, .test = plan->name, .way = DEFAULT_WAY
	};
	ARRAY_PUSH(&timing.tests, ((struct timed_test){ run, PHASE_RUN }));

	struct timed_test *test = timing.tests.items;
	TRY(write_scripts(&timing, test, lines, diag));
	TRY(run_first(&timing, test, output, diag));
	int result = timing_run(&timing, diag);
	if (!test->why)
		return result;

	enum side side = test->run.failed ? SIDE_AFTER : SIDE_BEFORE;
	AUTO(printed_unmap) struct printed last = { timing.logs[side] };
	printed_map(&last);
	show(&last, STDERR_FILENO);
	if (side == SIDE_AFTER || result < 0)
		return result;
	return diag_fail(diag, -ENOEXEC, "if it is meant to fail, give --expect-exit N",
			 "there is nothing to compare with: %s", test->why);
}
