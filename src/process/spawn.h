/* spawn.h: starting helper programs, such as git, ssh or a build, from an argv and never through a shell. A
 * command that is measured is started by launch.h instead, which takes more care to stay unnoticed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "util/arena.h"

/* Where one of the child's standard streams leads. */
struct spawn_stream {
	enum {
		SPAWN_NULL,
		SPAWN_INHERIT,
		SPAWN_FD
	} kind;
	int fd; /* with SPAWN_FD; it stays the caller's to close */
};
#define SPAWN_OURS ((struct spawn_stream){ .kind = SPAWN_INHERIT })
#define SPAWN_TO(descriptor) ((struct spawn_stream){ .kind = SPAWN_FD, .fd = (descriptor) })

struct spawn {
	const char *const *argv;          /* argv[0] is looked up in PATH */
	const char *const *variables;     /* the child's, whose PATH counts; NULL for ours */
	const char *const *env;           /* changes to those, as for variables_change(); may be NULL */
	const char *cwd;                  /* NULL for ours */
	struct spawn_stream in, out, err; /* /dev/null unless set */
	const int *pass_fds;              /* close-on-exec descriptors that the child gets all the same */
	size_t n_pass_fds;
	bool own_group;       /* a new process group, out of reach of the terminal's Ctrl-C */
	bool default_signals; /* reset the signals that we ignore; none is ever blocked in the child */
};

/* Starts the child. -ENOENT if there is no such program. */
int spawn_start(const struct spawn *spawn, pid_t *ret_pid, struct diag *diag);

/* Waits for the child. Returns its status as a shell would (128 + N after signal N), or a negative errno. */
int spawn_wait(pid_t pid, struct diag *diag);

/* Both of the above. */
int spawn_run(const struct spawn *spawn, struct diag *diag);

/* A child whose output is collected in memory, so that it never blocks on us. Start from a zeroed one. */
struct capture {
	int status; /* as spawn_wait() gives it */
	char *out;  /* NUL-terminated, and may hold NULs */
	size_t out_size;
	char *err; /* trimmed */

	pid_t pid; /* 0 unless it is running */
	int out_fd, err_fd;
};

/* Starts the child with input (may be NULL) on its stdin. Streams that spawn sets are left as set. */
int capture_start(struct capture *capture, const struct spawn *spawn, const void *input, size_t input_size,
		  struct diag *diag);

/* Waits, and fills status, out and err. A child that fails is no error here. */
int capture_finish(struct capture *capture, struct diag *diag);

/* Both of the above, without input. */
int capture_run(struct capture *capture, const struct spawn *spawn, struct diag *diag);

/* Ends the child if it still runs, and frees the output. */
void capture_free(struct capture *capture);
#define AUTO_CAPTURE __attribute__((cleanup(capture_free)))

/* Where execvp() would find program, for free(). Returns 0 or -ENOENT. */
int spawn_find(const char *program, char **ret_path);

/* Appends the words that run a shell line for a child with these variables. A line that only names a program
 * and its arguments gets no shell, so that a shell's start-up is not measured with it. */
int spawn_add_command(const char *line, const char *const *variables, struct arena *arena, string_list *words,
		      struct diag *diag);

/* Returns the descriptor of a nameless file in memory that holds bytes, rewound, or a negative errno. */
int spawn_memory_file(const void *bytes, size_t size, struct diag *diag);
