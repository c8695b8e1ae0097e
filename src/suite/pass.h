/* pass.h: what the two ways of running a suite share during one round. */
#pragma once

#include "git/worktree.h"
#include "suite/suite.h"

struct pass {
	const struct suite *suite;
	const struct revision *revision;
	const struct worktree *worktree; /* NULL in the user's checkout */
	int attempt;
	bool built;       /* by an earlier turn of this round */
	bool wraps_tests; /* the command turned out to be a driver that gate wires up */
	struct selection selection;
	string_list env; /* changes that make a perfward further down store under this revision */
	struct spawn_stream out, err; /* for what builds and drivers print */
	struct arena arena;
};

/* Where an absolute path of the user's checkout is during this pass. */
const char *pass_path(struct pass *pass, const char *path);

/* The same for each part of a value such as PATH's, in a word that is NAME=VALUE. A part stays if the
 * worktree lacks it, since it may name what only the user has, such as a compiler that was built in the
 * checkout. */
const char *pass_assignment(struct pass *pass, const char *word);

/* Changes perfward's own environment, as spawn.env would a child's, until the turn ends. */
void pass_set_variables(struct pass *pass, const string_list *changes);

/* Once the worktree is built: points PATH and its kin at it, so that they do not find the user's programs. */
void pass_move_search_paths(struct pass *pass);

/* Adds the options of `perfward run` that hold for every test. measuring is what perfward.ini asks for. */
void pass_add_run_options(struct pass *pass, const struct config_measuring *measuring, const char *way,
			  string_list *argv);

/* Runs one step of a build in folder; -ENOEXEC if it fails. what names it in the message. */
int pass_build(struct pass *pass, const char *const *argv, const char *folder, const char *what,
	       struct diag *diag);

/* What to multiply timeouts by. */
double pass_timeout_scale(const struct pass *pass, const char *counter);

/* Adds a formatted word, which lives in the arena. */
void words_add(string_list *words, struct arena *arena, const char *format, ...) PRINTF_LIKE(3);

/* These return 0, or 1 if a test failed. */
int pass_run_driver(struct pass *pass, struct diag *diag);
int pass_run_tests(struct pass *pass, struct diag *diag);
