/* SPDX-License-Identifier: MIT */
/* check.c: runs programs through a build of the tool, and says where it is wrong.
 *
 *     check TOOL PROGRAM COUNT [PROGRAM COUNT]...
 *
 * Each program must end with status 0 and have that count. With a COUNT of 0, it must print what it prints on
 * the CPU instead, unless the tool itself says that its floating point may differ. */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "vgtool/handoff/handoff.h"

enum {
	SLOTS = 16,
	OUTPUT_BYTES = 1024,
	PATIENCE_S = 120,
};

struct outcome {
	int status;
	char output[OUTPUT_BYTES];
};

static pid_t running;

static void end_running(int number)
{
	(void)number;
	kill(-running, SIGKILL); /* NOLINT(bugprone-signal-handler): POSIX lists it as safe */
}

/* Without a handoff, the program runs on the CPU. Its output ends only when its orphans have ended too. */
static struct outcome run(char *path, const struct handoff *handoff)
{
	struct outcome outcome = { 0 };
	int ends[2];

	if (pipe(ends) < 0 || (running = fork()) < 0)
		err(1, "cannot start %s", path);
	if (running == 0) {
		char *argv[] = { path, NULL }, *envp[] = { NULL };
		struct program program;

		setpgid(0, 0);
		dup2(ends[1], STDOUT_FILENO);
		if (!handoff)
			execve(path, argv, envp);
		else if (program_open(path, envp, &program) == 0)
			handoff_exec(handoff, &program, path, argv, envp);
		_exit(127);
	}

	close(ends[1]);
	alarm(PATIENCE_S);
	FILE *output = fdopen(ends[0], "r");
	outcome.output[fread(outcome.output, 1, OUTPUT_BYTES - 1, output)] = '\0';
	fclose(output);
	waitpid(running, &outcome.status, 0);
	alarm(0);
	return outcome;
}

static bool is_right(const char *tool, char *path, uint64_t known)
{
	struct handoff handoff = { .tool = tool, .ledger_fd = memfd_create("ledger", MFD_CLOEXEC) };
	size_t size = ledger_slot_offset(SLOTS);
	struct ledger *ledger = handoff.ledger =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, handoff.ledger_fd, 0);
	if (ledger == MAP_FAILED || ftruncate(handoff.ledger_fd, (off_t)size) < 0)
		err(1, "cannot create shared memory");
	ledger->version = LEDGER_VERSION;
	ledger->slots = SLOTS;

	struct outcome outcome = run(path, &handoff);
	uint64_t count = 0;
	for (uint32_t slot = 0; slot < SLOTS; slot++)
		count += ledger_slot_count((const uint64_t *)((char *)ledger + ledger_slot_offset(slot)));

	if (outcome.status || ledger->n_gaps || !count)
		warnx("%s fails under the tool, with wait status %#x. %s", path, outcome.status,
		      ledger->detail);
	else if (known && count != known)
		warnx("%s runs %" PRIu64 " instructions, but the tool counts %" PRIu64, path, known, count);
	else if (!known && !ledger->caveats[CAVEAT_FLOATS] &&
		 strcmp(run(path, NULL).output, outcome.output) != 0)
		warnx("%s computes something else under the tool", path);
	else
		return true;
	return false;
}

int main(int argc, char **argv)
{
	bool all_right = true;

	if (argc < 4 || argc % 2)
		errx(2, "usage: check TOOL PROGRAM COUNT [PROGRAM COUNT]...");
	signal(SIGALRM, end_running);
	for (int i = 2; i < argc; i += 2)
		all_right &= is_right(argv[1], argv[i], strtoull(argv[i + 1], NULL, 10));
	return !all_right;
}
