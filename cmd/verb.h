/* verb.h: a verb and its options, as tables that parsing, --help and the completions all read. */
#pragma once

#include <stddef.h>

#include "util/array.h"

enum {
	EXIT_VERDICT = 1 /* a verdict or a test failed */
};

/* Follows from the type of the field. */
enum option_type {
	OPTION_FLAG,   /* bool */
	OPTION_TEXT,   /* const char *, never empty */
	OPTION_LIST,   /* string_list: the option can be repeated */
	OPTION_COUNT,  /* int, from least to most */
	OPTION_NUMBER, /* double, over zero */
};

#define OPTION_FIELD(owner, field) \
	.offset = offsetof(owner, field),                                            \
	.type = _Generic(((owner *)0)->field, bool: OPTION_FLAG, const char *: OPTION_TEXT, \
			 string_list: OPTION_LIST, int: OPTION_COUNT, double: OPTION_NUMBER)

/* A table of these ends with a zeroed row:
 * { "name", 'n', "NAME", "the test's name", OPTION_FIELD(struct run_options, name) } */
struct option_spec {
	const char *name;     /* without the dashes */
	char letter;          /* 0 if there is none */
	const char *argument; /* as --help names it, NULL for a flag; FILE, DIR and PATH complete as paths */
	const char *help;
	size_t offset;
	enum option_type type;
	const char *env;     /* a variable that stands in when the option is not given */
	const char *choices; /* "a|b|c": the only values */
	int least, most;     /* for OPTION_COUNT; a most of 0 is no limit */
};

/* A table of options, and where in the verb's arguments the struct that they fill lies. */
struct option_group {
	const struct option_spec *options;
	size_t offset;
};

enum {
	VERB_MAX_GROUPS = 10,
	OPERANDS_ANY = -1
};

struct verb {
	const char *name;
	const char *operands;    /* as the usage line shows them: "[TEST…]" */
	const char *summary;     /* one line, lower case, no full stop */
	const char *description; /* lines of at most 80 columns, each ending in a newline */
	const char *examples;    /* the same, not indented */
	struct option_group groups[VERB_MAX_GROUPS];
	size_t arguments_size; /* of the struct that the options fill, which starts zeroed */
	int least_operands, most_operands;
	bool takes_command; /* options end at the first operand */

	/* operands is NULL-terminated. Returns the exit code, or a negative errno with diag filled. */
	int (*main)(void *arguments, const char *const *operands, struct diag *diag);
};

/* Every verb, in the order of --help, then NULL. */
extern const struct verb *const verbs[];

/* Fill a struct project_options: --db alone, and --commit for the verbs that store or judge one commit. */
extern const struct option_spec store_option_specs[];
extern const struct option_spec commit_option_specs[];
