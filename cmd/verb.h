/* verb.h: the description of a verb. Each verb's file defines one, which main.c lists. Its tables of options
 * are all that parsing, --help, the man pages and the completions know about it. */
#pragma once

#include <stddef.h>

#include "plan/plan.h"

enum {
	EXIT_VERDICT = 1 /* a verdict or a test failed */
};

/* A table of options, and where in the verb's arguments the struct that they fill lies. */
struct option_group {
	const struct option_spec *options;
	size_t offset;
};

enum {
	VERB_MAX_GROUPS = 10
};

struct verb {
	const char *name;
	const char *operands;    /* as the usage line shows them: "[TEST…]" */
	const char *summary;     /* one line, lower case, no full stop */
	const char *description; /* lines of at most 80 columns, each ending in a newline */
	const char *examples;    /* the same, not indented */
	struct option_group groups[VERB_MAX_GROUPS];
	enum plan_use plan_use; /* it also takes the flags of the plan's fields with this use; may be 0 */
	size_t plan_offset;     /* of the plan in the arguments */
	size_t arguments_size;  /* of the struct that the options fill, which starts zeroed */
	int least_operands; /* the most is any number if operands has a "…", else one; none if it is NULL */
	bool takes_command; /* options end at the first operand */
	bool defers_interrupts; /* Ctrl-C is put off until main has tidied up; see process/interrupt.h */

	/* operands is NULL-terminated. Returns the exit code, or a negative errno with diag filled. */
	int (*main)(void *arguments, const char *const *operands, struct diag *diag);
};

/* Every verb, in the order of --help, then NULL. */
extern const struct verb *const verbs[];

/* Fills a struct config_options. */
extern const struct option_spec config_option_specs[];

/* Fill a struct project_options: --db alone, and with --commit for the verbs that work on one commit. */
extern const struct option_spec store_option_specs[];
extern const struct option_spec project_option_specs[];
