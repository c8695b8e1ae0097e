/* shell.h: turning a shell line into the words of a command without starting a shell. perfward.ini and the
 * store hold commands as lines, but a driver is recognised by its words, and a shell's start-up must not be
 * counted with a test. */
#pragma once

#include "util/arena.h"
#include "util/array.h"

/* Appends the words of line, which live in the arena. Quotes and backslashes work as in a shell, and nothing
 * is expanded. -EINVAL if a quote is left open. */
int shell_split(const char *line, struct arena *arena, string_list *words, struct diag *diag);

/* Whether line is words and quoting alone, so that shell_split() reads it as a shell would. */
bool shell_is_plain(const char *line);

/* Whether the first word is NAME=VALUE. */
bool shell_starts_with_assignment(const char *line);

/* Appends the words of a command that is plain and sets no variable; else /bin/sh -c LINE. This undoes
 * text_shell_join(). */
int shell_add_words(const char *line, struct arena *arena, string_list *words, struct diag *diag);
