/* command.h: a run's command in a form that is the same in every checkout, so that the commands of two runs
 * can be compared. */
#pragma once

#include "model/conditions.h"

/* The command, which may be NULL, with "." for the path of its checkout and "BUILD" for that of a build
 * folder elsewhere. Of a path under /tmp or in go's work folder only the last part is kept, and cargo's
 * hashes are dropped. */
const char *command_portable(const char *command, const struct conditions *conditions, struct arena *arena);

/* The same with only the last part of every path. Use it where one side has not recorded its conditions. */
const char *command_bare(const char *command, struct arena *arena);

/* The length of a test binary's name without the hash that cargo adds; 0 if it has none. */
size_t command_cargo_stem_length(const char *name, size_t length);

/* Whether a path lies in the folder that go makes for the products of one command, under a random name. */
bool command_is_in_go_work_folder(const char *path, size_t length);
