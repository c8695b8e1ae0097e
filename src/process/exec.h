/* exec.h: replacing this process with a user's command, the way a shell does it. The search of PATH, the
 * handling of a script without "#!", and the statuses 126 and 127 all match a shell's. */
#pragma once

#include <stdbool.h>

#include "util/diag.h"

enum {
	EXEC_CANNOT_RUN = 126,
	EXEC_NOT_FOUND = 127
};

/* Stands in for execve(), and returns its negative errno. A zeroed one is execve() itself. */
struct exec_hook {
	int (*call)(void *context, const char *path, char *const argv[], char *const envp[]);
	void *context;
};

/* Looks program up in our PATH. Returns 0 and a path for free(), or the negative errno of running it. */
int exec_find(const char *program, char **ret_path);

/* Runs the file, through /bin/sh if it is a script without "#!". Returns only a negative errno. */
int exec_file(const char *path, const char *const *argv, const char *const *envp, struct exec_hook hook);

/* Explains an error of the two above, and returns the status that a shell gives for it. */
int exec_explain(const char *program, int error, struct diag *diag);

/* All of the three, with these variables. Returns only if that failed, and has then printed why. */
int exec_become(const char *const *argv, const char *const *envp, struct diag *diag);

/* Whether running the file gives a process other rights, or code that it may not read. The kernel takes
 * every perf counter off such a process. */
bool exec_sheds_counters(const char *path);
