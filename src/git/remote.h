/* remote.h: fetches from and pushes to another repository. Nothing prompts unless a person is there to
 * answer. */
#pragma once

#include "git/git.h"

#define GIT_DEFAULT_REMOTE "origin"

struct git_remote {
	const struct git *git;
	const char *name;    /* a remote's name, a path or an address */
	const char *shown;   /* the same without credentials */
	const char *address; /* where it leads, without credentials */
	char id[17];         /* a hash of where it leads, fit for a ref's name */
};

/* Uses no network. -ENOENT if name is neither a remote, a path nor an address. */
int git_remote_open(const struct git *git, const char *name, struct arena *arena, struct git_remote *ret,
		    struct diag *diag);

/* -ENOENT unless name is a remote that the user has set up. A name out of the repository's own files must be:
 * as a path, it could lead to a committed repository, whose hooks a push would run. */
int git_remote_require(const struct git *git, const char *name, struct diag *diag);

/* Whether two addresses differ at most by a ".git" at the end. */
bool git_remotes_are_one(const struct git_remote *a, const struct git_remote *b);

/* Both are NULL if there is no such branch. */
struct git_remote_branch {
	const char *name, *commit;
};

/* Asks the remote for the tip of a branch or, if that is NULL, for its default branch. */
int git_remote_find_branch(const struct git_remote *remote, const char *branch, struct arena *arena,
			   struct git_remote_branch *ret, struct diag *diag);

typedef ARRAY(struct git_remote_branch) git_remote_branches;

/* Appends the remote's branches that match one of the globs, which end with NULL. */
int git_remote_list_branches(const struct git_remote *remote, const char *const *globs, struct arena *arena,
			     git_remote_branches *ret, struct diag *diag);

/* Fetches the refspecs, or object names, and touches no other ref. Both vectors are NULL-terminated.
 * -ENOENT if the remote lacks what was asked for. */
int git_remote_fetch(const struct git_remote *remote, const char *const *options, const char *const *refspecs,
		     struct diag *diag);

/* Never forces. -EAGAIN if another writer came between, -EACCES for any other rejection. */
int git_remote_push(const struct git_remote *remote, const char *from, const char *to, struct diag *diag);
