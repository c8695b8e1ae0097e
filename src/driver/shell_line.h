/* shell_line.h: puts words before the commands of a shell line, such as each one in a loop or a pipeline, and
 * leaves the rest of it to the letter. make's tests are such lines. */
#pragma once

#include "util/arena.h"

/* Gives the line with prefix before each command whose first word has a slash, is the variable of a for loop,
 * or matches one of the globs. So no builtin or function of the shell ever gets it. Gives NULL for a line
 * with a case, a function or a here-document, in which commands cannot be told from other text by their
 * place. */
const char *shell_line_prefix(const char *line, const char *prefix, const char *const *globs,
			      struct arena *arena);
