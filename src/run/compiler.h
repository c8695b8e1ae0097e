/* compiler.h: reading a compiler's command line. A build that has `perfward run --compile` as its compiler
 * launcher sends every call through it, and each must be named after its source or left unmeasured. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

/* The file that the call is about: its one source, else its output, else its first source, else NULL. */
const char *compiler_main_file(const char *const *command);

/* Whether the call builds nothing of the project's: a question such as --version, preprocessing alone, or a
 * probe of configure, CMake or meson. */
bool compiler_is_asked(const char *const *command);

/* A name for the file at path, seen from the folder cwd (NULL for ours), that is the same wherever the tree
 * and its build folder lie. root is the top of our own checkout, or NULL. */
const char *compiler_name_file(const char *path, const char *cwd, const char *root, struct arena *arena);
