/* cachegrind.c: the profiler that takes costs from stock cachegrind, where the exact counter is not built. It
 * knows neither objects nor stacks, a child inherits its parent's counts, and exec drops them.
 *
 * Each process leaves a log when it starts, and a file of costs when it ends. */
#include <string.h>

#include "explain/costs.h"
#include "util/cleanup.h"
#include "util/text.h"

#define LOG_PREFIX "log."
#define COSTS_PREFIX "costs."

static int cachegrind_prepare(struct profiling *profiling, const char *program, bool wants_stacks,
			      struct diag *diag)
{
	struct arena *arena = &profiling->arena;
	const char *log = arena_printf(arena, "--log-file=%s/" LOG_PREFIX "%%p", profiling->folder);
	const char *file =
		arena_printf(arena, "--cachegrind-out-file=%s/" COSTS_PREFIX "%%p", profiling->folder);

	if (strchr(profiling->folder, '%'))
		return diag_fail(diag, -EINVAL, "set TMPDIR to another folder",
				 "Valgrind cannot write to '%s', because of the percent sign",
				 profiling->folder);
	if (wants_stacks)
		diag_warn("--profiler perf gives stacks",
			  "cachegrind does not follow calls, so the flame graph has one level");

	/* Debian's valgrind is a script around valgrind.bin that changes the environment. */
	const char *binary = arena_printf(arena, "%s.bin", program);
	profiling->unit = "instructions";
	string_list_extend(&profiling->prefix,
			   WORDS(access(binary, X_OK) == 0 ? binary : program, "--command-line-only=yes",
				 "--vgdb=no", "--trace-children=yes", "--vex-guest-chase=no",
				 "--tool=cachegrind", "--cache-sim=no", "--branch-sim=no",
				 "--show-below-main=yes", log, file, "--"));
	return 0;
}

/* A function comes once for each file that was inlined into it, so the files are left out. */
static void add_function(struct costs *costs, char *name, quantity cost)
{
	if (!name || cost == 0)
		return;
	costs_add(costs, *symbols_tidy_name(name) ? "" : "unknown", "", name, cost);
	if (costs->wants_stacks)
		stacks_add(&costs->stacks, WORDS(*name ? name : "[unknown]"), 1, cost);
}

/* Returns whether the file is whole. Sets *has_forked if another had the same command. */
static bool read_costs(char *text, struct costs *costs, struct keyset *commands, bool *has_forked)
{
	char *name = NULL;
	quantity cost = 0;

	for (char *line; (line = strsep(&text, "\n"));) {
		if (text_after_prefix(line, "cmd:")) {
			*has_forked |= !keyset_add(commands, line, NULL);
		} else if (*line >= '0' && *line <= '9') {
			cost += strtoull(line + strcspn(line, " "), NULL, 10);
		} else if (text_after_prefix(line, "fn=") || text_after_prefix(line, "summary:")) {
			add_function(costs, name, cost);
			if (*line == 's')
				return true;
			name = line + strlen("fn=");
			cost = 0;
		}
	}
	return false;
}

static int cachegrind_read(struct profiling *profiling, struct costs *costs, struct diag *diag)
{
	AUTO_CLOSEDIR DIR *folder = opendir(profiling->folder);
	AUTO_KEYSET struct keyset commands = { 0 };
	size_t n_started = 0, n_whole = 0;
	bool has_forked = false;

	if (!folder)
		return diag_errno(diag, NULL, "cannot read cachegrind's files in '%s'", profiling->folder);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		AUTO_FREE char *text = NULL;
		/* Valgrind puts its core files beside its logs, as log.PID.core.PID. */
		const char *pid = text_after_prefix(entry->d_name, LOG_PREFIX);
		n_started += pid && !strchr(pid, '.');
		if (!text_after_prefix(entry->d_name, COSTS_PREFIX))
			continue;
		TRY(costs_read_text(profiling->folder, entry->d_name, &text, diag));
		n_whole += read_costs(text, costs, &commands, &has_forked);
	}
	costs->n_lost = n_started > n_whole ? n_started - n_whole : 0;
	if (has_forked)
		diag_warn("--profiler perf counts it once",
			  "several processes ran the same command: cachegrind counts the work "
			  "before a fork again in the child");
	if (costs->total > 0)
		return 0;
	return diag_fail(diag, -ENODATA, "check the test's name, or try --profiler perf",
			 "cachegrind left no profile");
}

const struct profiler profiler_cachegrind = {
	.name = "valgrind",
	.prepare = cachegrind_prepare,
	.read = cachegrind_read,
};
