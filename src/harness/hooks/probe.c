/* probe.c: the hook that tells whether a program hands its command line to Catch2 or doctest. A program may
 * contain either and have a main() of its own, and neither takes its options from variables. The probe ends
 * the program as soon as it knows, which is before any case has run. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

KEEP_REAL(strstr)
KEEP_REAL(strlen)
KEEP_REAL(sigaction)

static bool awaits_catch2, awaits_doctest, has_read_command;

__attribute__((constructor)) static void begin(void)
{
	const char *setting = preload_begin() ?: "";

	awaits_catch2 = strcmp(setting, PROBE_CATCH2) == 0;
	awaits_doctest = strcmp(setting, PROBE_DOCTEST) == 0;
}

static void succeed(void)
{
	preload_print(HOOK_SUCCESS);
	_exit(0);
}

/* doctest looks for each of its options in each word of the command, the first included. */
STAND_IN char *strstr(const char *text, const char *part)
{
	if (awaits_doctest && strcmp(part, "dt-source-file=") == 0 &&
	    strcmp(text, program_invocation_name) == 0)
		succeed();
	return REAL(strstr)(text, part);
}

/* Catch2 makes a string of each word of the command. */
STAND_IN size_t strlen(const char *text)
{
	has_read_command |= text == program_invocation_name;
	return REAL(strlen)(text);
}

/* Before a case, it then moves the fatal signals to a stack of their own, and starts with this one. */
STAND_IN int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	if (awaits_catch2 && has_read_command && number == SIGINT && action && action->sa_flags == SA_ONSTACK)
		succeed();
	return REAL(sigaction)(number, action, old);
}
