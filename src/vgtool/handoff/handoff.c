/* SPDX-License-Identifier: MIT */
/* handoff.c: execs the tool, and tells it the ledger, the slot and the opened program. If Valgrind cannot run
 * the program, it records the gap and execs the program itself, so that the test behaves as ever. */
#include "vgtool/handoff/handoff.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "vgtool/handoff/raw.h"

#ifndef SYS_mmap
#define SYS_mmap SYS_mmap2
#endif

enum {
	DECIMAL_SIZE = 12
};

/* Below these, Valgrind would die of a limit that the program alone might live with. */
static const struct {
	int resource;
	uint64_t least;
} needs[] = {
	{ RLIMIT_AS, 1 << 30 },
	{ RLIMIT_DATA, 1 << 30 },
	{ RLIMIT_FSIZE, 1 << 12 },
	{ RLIMIT_NOFILE, 32 },
};

void handoff_record_gap(struct ledger *ledger, enum count_gap gap, const char *program, const char *detail)
{
	uint32_t index = __atomic_fetch_add(&ledger->n_gaps, 1, __ATOMIC_SEQ_CST);

	/* The children of a process without a slot have none either, and do not say so. */
	if (index < LEDGER_GAPS)
		ledger->gap_pids[index] = gap == GAP_CROWDED ? 0 : (int32_t)RAW(getpid, 0);
	if (index > 0)
		return;
	ledger->first_gap = gap;
	raw_copy(ledger->program, sizeof(ledger->program), program);
	raw_copy(ledger->detail, sizeof(ledger->detail), detail);
}

static bool is_confined(void)
{
	for (size_t i = 0; i < sizeof(needs) / sizeof(*needs); i++) {
		uint64_t limits[2] = { 0 };
		if (RAW(prlimit64, 0, needs[i].resource, NULL, limits) == 0 && limits[0] < needs[i].least)
			return true;
	}
	return RAW(faccessat, AT_FDCWD, "/proc/self/maps", R_OK) < 0;
}

static const char *decimal(uint32_t value, char buffer[DECIMAL_SIZE])
{
	char *text = buffer + DECIMAL_SIZE - 1;

	*text = '\0';
	do
		*--text = (char)('0' + value % 10);
	while (value /= 10);
	return text;
}

static void add_program_arguments(const char **to, const struct program *program, char *const argv[])
{
	for (int i = program->n_words; i > 0; i--)
		*to++ = program->words[i - 1];
	if (program->n_words == 0)
		*to++ = argv && argv[0] ? argv[0] : "";
	for (size_t i = 1; argv && argv[0] && argv[i]; i++)
		*to++ = argv[i];
}

static void exec_tool(const struct handoff *handoff, const struct program *program, const char *path,
		      char *const argv[], char *const envp[])
{
	size_t argc = 0;
	while (argv && argv[argc])
		argc++;

	size_t size = (HANDOFF_ARGV + program->n_words + argc + 2) * sizeof(char *);
	long memory = RAW(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	if (memory < 0)
		return;

	/* The copy survives the exec. The tool moves it out of the program's sight again. */
	int ledger_fd = RAW(dup, handoff->ledger_fd);
	if (ledger_fd >= 0) {
		char numbers[3][DECIMAL_SIZE];
		const char **arguments = raw_pointer(memory);

		arguments[0] = "perfward-exact";
		arguments[HANDOFF_LEDGER_FD] = decimal(ledger_fd, numbers[0]);
		arguments[HANDOFF_SLOT] = decimal(handoff->slot, numbers[1]);
		arguments[HANDOFF_PROGRAM_FD] = decimal(program->fd, numbers[2]);
		arguments[HANDOFF_PATH] = path;
		add_program_arguments(arguments + HANDOFF_ARGV, program, argv);
		RAW(execve, handoff->tool, arguments, envp);
		RAW(close, ledger_fd);
	}
	RAW(munmap, memory, size);
}

int handoff_exec(const struct handoff *handoff, const struct program *program, const char *path,
		 char *const argv[], char *const envp[])
{
	enum count_gap gap = program->gap;

	if (gap == GAP_NONE) {
		if (!is_confined())
			exec_tool(handoff, program, path, argv, envp);
		gap = GAP_CONFINED;
	}
	if (program->fd >= 0)
		RAW(close, program->fd);

	handoff_record_gap(handoff->ledger, gap, path, "");
	int r = RAW(execve, path, argv, envp);

	/* Nothing ran, so nothing is missing from the count. */
	__atomic_fetch_sub(&handoff->ledger->n_gaps, 1, __ATOMIC_SEQ_CST);
	return r;
}
