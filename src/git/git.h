/* git.h: finds the repository, and runs git in it. The other files of this room build on it, each for one
 * kind of question. */
#pragma once

#include <stdbool.h>

#include "process/spawn.h"
#include "util/arena.h"

/* Of an object name that is shown to people. */
enum {
	GIT_SHORT_LENGTH = 10
};

/* Changes to the environment that let git in another folder find that folder's repository, also in a hook. */
#define GIT_FORGET_REPOSITORY "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"

/* Both paths are absolute. */
struct git {
	const char *root;       /* the top of the work tree, or a bare repository's own folder */
	const char *common_dir; /* shared by all linked worktrees */
	bool bare;
	const char *const *env; /* NULL, or GIT_DIR and GIT_WORK_TREE where the environment chose them */
};

/* Looks for the repository around the working directory, usually without starting a process.
 * Returns 1 and fills *ret, or 0 outside git. */
int git_discover(struct arena *arena, struct git *ret, struct diag *diag);

/* One call of git, in the C locale and without optional locks. */
struct git_call {
	const char *const *words; /* after "git"; put --end-of-options or -- before anything of the user's */
	const void *input;        /* may be NULL */
	size_t input_size;
	const char *const *env;      /* as in struct spawn */
	struct spawn_stream in, out; /* where set, in place of input and of capture->out */
	bool may_fail;               /* a failure is left in capture->status, and is no error */
};

/* Runs git at the root. Unless call->may_fail, a failure is -EIO with git's own message. */
int git_run(const struct git *git, const struct git_call *call, struct capture *capture, struct diag *diag);

/* The two halves of git_run(), to overlap git with other work. */
int git_start(const struct git *git, const struct git_call *call, struct capture *capture, struct diag *diag);
int git_finish(const struct git_call *call, struct capture *capture, struct diag *diag);

/* Whether text is a full SHA-1 or SHA-256 object name, in lower case. */
bool git_is_object_name(const char *text);

/* How many bytes of a commit or label to show: printf("%.*s", GIT_SHOWN(commit)). */
int git_shown_length(const char *commit);
#define GIT_SHOWN(commit) git_shown_length(commit), (commit)

bool git_is_shallow(const struct git *git);
