/* node_command.h: reading Node's command line, for both the driver and the harness of node:test. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The number of words that the option at *word takes up, or 0 if Node's options end there. */
size_t node_option_length(const char *const *word);

/* Whether the command starts Node with that option, and without --watch, which never ends. */
bool node_has_option(const char *const *command, const char *option);

/* The file that the command has Node run, or NULL if it is no such command. */
const char *node_script(const char *const *command);
