/* cxx.h: what the harnesses of C++ have in common: finding one in a program, loading a hook into that
 * program, and making sure that the program is run by its harness before it is given any flag. */
#pragma once

#include "harness/harness.h"
#include "harness/hooks/contract.h"

/* Whether a C++ program has all of these constants, or else takes one of these symbols or libraries from
 * outside. Each is a part of the text that is looked for. It starts nothing. */
bool cxx_contains(struct harness_call *call, const char *const *constants, const char *const *imports);

/* What the dynamic linker makes of a program. */
struct cxx_linking {
	bool takes_hooks;      /* it is neither static nor built with a sanitizer */
	bool binds_now;        /* all its symbols can be bound at its start */
	string_list libraries; /* their paths, in the call's arena */
};

/* Asks the dynamic linker, as ldd does. None of the program's code runs. */
int cxx_read_linking(struct harness_call *call, struct cxx_linking *ret, struct diag *diag);

/* Whether a library's table of dynamic symbols holds that text. */
bool cxx_library_mentions(const char *path, const char *text);

/* Makes the command bind all symbols at its start, if it can, so that no case pays for the first call. */
void cxx_bind_now(struct harness_call *call, const struct cxx_linking *linking,
		  struct harness_command *command);

/* Makes the command load a hook of src/harness/hooks, which gets the setting. */
int cxx_preload(struct harness_call *call, const char *hook, const char *setting,
		struct harness_command *command, struct diag *diag);

/* Fails unless the program hands its command line to the harness that hooks/probe.c knows by that setting.
 * It starts the test's own command. One that takes no hook runs to its end, and must print one of signs. */
int cxx_probe(struct harness_call *call, const struct cxx_linking *linking, const char *setting,
	      const char *const *signs, struct diag *diag);

/* The error for a program that has a harness in it, but was not seen to use it. */
int cxx_fail_unused(struct diag *diag);

/* The XML text between the next opening and closing from *cursor on, decoded, or NULL. Moves the cursor. */
char *cxx_next_text(const char **cursor, const char *opening, const char *closing, struct arena *arena);

/* Makes the listed names unique, as in "name (1 of 2)". One more of that name renames them all, so that none
 * is ever compared with another. It fails if no case is listed. */
int cxx_finish_list(struct harness_call *call, struct diag *diag);
