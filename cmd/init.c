/* init.c: `perfward init`, which writes a first perfward.ini. The text for each build system is in
 * config/starter.c, and this file only tells the user what to do next. */
#include <stdio.h>

#include "config/config.h"
#include "config/starter.h"
#include "verb.h"

static int init_main(void *arguments, const char *const *operands, struct diag *diag)
{
	const char *system;
	(void)arguments, (void)operands;

	TRY(starter_write(&system, diag));
	printf("Wrote " CONFIG_FILE_NAME " for %s. Look it over, then run 'perfward gate --full'.\n",
	       system ?: "a project of no known build system");
	return 0;
}

const struct verb verb_init = {
	.name = "init",
	.summary = "write a starter perfward.ini for the build system here",
	.description = "Knows meson, CMake, cargo, nextest, Go, node:test, pytest, automake and make.\n"
		       "An existing file is left alone.\n",
	.examples = "perfward init && perfward gate --full\n",
	.main = init_main,
};
