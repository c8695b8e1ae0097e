/* junit_command.h: reading a command that starts JUnit's console launcher, for both its driver and its
 * harness.
 */
#pragma once

#include <stdbool.h>

/* The pointers lead into the command. */
struct junit_command {
	const char *const *main;      /* where the JVM's options end: at "-jar", or at the launcher's class */
	const char *const *arguments; /* the launcher's own */
	const char *class_path;       /* the jar, or the JVM's option; NULL if there is neither */
};

/* Whether the command has the launcher run tests. If so, fills *ret. */
bool junit_command_read(const char *const *command, struct junit_command *ret);
