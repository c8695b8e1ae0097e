/* naming.h: what to call a test that `perfward run` was given no name for. A harness or a build may start
 * perfward for every command, so the name must come out the same on every machine and in every checkout. */
#pragma once

#include "config/project.h"
#include "plan/plan.h"

/* Where a test's name came from, which tells what a second command of that name means. */
enum name_source {
	NAME_OF_COMMAND, /* -n, or the program */
	NAME_OF_SOURCE,  /* the file that is compiled, which a build may do in several ways */
	NAME_OF_TEST,    /* a harness's test that is this one command, and may be tried again */
	NAME_OF_SCRIPT,  /* a harness's test that can measure several commands in turn */
};

/* Sets plan->name, unless it is set. project may be NULL. */
enum name_source naming_choose(struct plan *plan, const struct project *project, const char *const *command,
			       struct arena *arena);

/* Whether the call is a harness's or a build's question, such as --list or --version, and so is no test. */
bool naming_is_no_test(const struct plan *plan, const char *const *command);

/* The length of a program's base name without the hash that cargo gives a test; 0 if it has no such hash. */
size_t naming_cargo_stem_length(const char *program);

/* The name of the test that nextest has started us for; NULL if its variables tell none. */
const char *naming_nextest_test(struct arena *arena);
