/* checkout.h: the files of one revision, in which tests can be built and run. That is either the user's own
 * work tree or a scratch worktree, and any number of them can be open at once.
 *
 * Plans, perfward.ini and variables all spell paths as they are in the user's work tree. The functions here
 * translate them, and in the user's own checkout they change nothing. Their results live as long as it does.
 */
#pragma once

#include "config/project.h"
#include "git/worktree.h"
#include "process/spawn.h"

/* Start from a zeroed one. */
struct checkout {
	struct project *project;
	struct revision revision;
	bool is_own;  /* it is the user's work tree, and has no worktree */
	bool is_copy; /* it is a scratch worktree with the user's tracked files */
	struct worktree worktree;
	int64_t opened_ns; /* since 1970 */

	/* What git does not track in the user's work tree, ignored or not, by its path from the root. A
	 * folder without tracked files is listed in place of its content, with a slash at the end. */
	string_list leftovers;
	bool has_listed_leftovers;
	string_list tracked; /* the files that it does track there, once they are needed */

	bool built; /* set by whoever has built it, so that it is measured again without another build */
	struct arena arena;
};

/* Checks the commit out in a scratch worktree or, if it is NULL, takes the user's files as they are. */
int checkout_open(struct checkout *checkout, struct project *project, const struct revision *commit,
		  struct diag *diag);

/* Makes a scratch worktree with the user's tracked files as they are, changes included. */
int checkout_open_copy(struct checkout *checkout, struct project *project, struct diag *diag);

/* Fills leftovers, once. Call it before anything is built. */
int checkout_list_leftovers(struct checkout *checkout, struct diag *diag);

/* Gives a tracked file of the user's checkout that matches one of the globs, which end with NULL, and was
 * written after that time; or NULL. Where git cannot list the files, it gives "a file". */
const char *checkout_find_newer(struct checkout *checkout, const char *const *globs, int64_t time_ns);

/* Whether a scratch checkout and the user's differ in a tracked file that matches one of git's patterns. */
bool checkout_differs_in(const struct checkout *checkout, const char *const *patterns);

/* Removes the worktree, if there is one, and leaves the checkout zeroed, so that it can be opened again. */
void checkout_close(struct checkout *checkout);
#define AUTO_CHECKOUT __attribute__((cleanup(checkout_close)))

/* Where an absolute path of the user's work tree lies in this checkout. Other text is returned as it is. */
const char *checkout_path(struct checkout *checkout, const char *path);

/* The same for each word of a list, where a word may also be NAME=VALUE with a list of paths as in PATH. A
 * path in such a value stays if the checkout lacks it, since it may name what only the user has, such as a
 * compiler that was built in the work tree. So call this once the checkout is built. */
void checkout_move_words(struct checkout *checkout, string_list *words);

/* The same for each mention of the work tree, wherever it stands in a text such as a shell line. */
void checkout_move_inside(struct checkout *checkout, string_list *texts);

/* The same for PATH and its kin among the variables, so that they do not find the user's own programs. */
void checkout_move_search_paths(struct checkout *checkout, string_list *variables);

/* Fills an empty list with the variables that programs start from in this checkout. */
void checkout_variables(const struct checkout *checkout, string_list *ret);

/* Runs one step of a build, which what names in a message. It gives -ENOEXEC if the step fails. */
int checkout_build(const struct spawn *step, const char *what, struct diag *diag);
