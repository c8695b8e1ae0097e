/* options.h: filling a verb's arguments from its command line and its variables. main() does this before it
 * calls the verb, and --help and the completions use the same list of options. */
#pragma once

#include <stdio.h>

#include "verb.h"

enum {
	VERB_MAX_OPTIONS = 96
};

/* A verb's options in one list, with offsets from the start of its arguments. */
struct option_list {
	struct option_spec items[VERB_MAX_OPTIONS];
	const struct plan_field *fields[VERB_MAX_OPTIONS]; /* for each item; NULL unless it is the plan's */
	size_t count;
};

void options_list(const struct verb *verb, struct option_list *ret);

struct invocation {
	const struct verb *verb;
	void *arguments;
	const char *const *operands;
	bool wants_help;
};

/* argv[0] is the verb's name. Call options_free() whatever the result. */
int options_parse(const struct verb *verb, int argc, char **argv, struct invocation *ret, struct diag *diag);
void options_free(struct invocation *invocation);

/* help.c. What --help shows, for perfward as a whole and for one verb. */
void help_overview(FILE *out);
void help_verb(FILE *out, const struct verb *verb);
