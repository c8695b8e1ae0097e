/* option.h: a named option that fills one field of a struct. Tables of these describe every verb's command
 * line, and parsing, --help and the completions all read the same tables. */
#pragma once

#include <stddef.h>

#include "util/array.h"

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
 * { "output", 'o', "FILE", "write the report to a file", OPTION_FIELD(struct arguments, output) } */
struct option_spec {
	const char *name;     /* without the dashes */
	char letter;          /* 0 if there is none */
	const char *argument; /* as --help names it, NULL for a flag; FILE, DIR and PATH complete as paths */
	const char *help;
	size_t offset;
	enum option_type type;
	const char *env;     /* a variable that stands in when the option is not given */
	const char *choices; /* "a|b|c": the only values */
	bool switches_off;   /* a flag that clears its field */
	int least, most;     /* for OPTION_COUNT; a most of 0 is no limit */
};

/* Checks value, and puts it in the option's field of owner. The text is borrowed. A flag is set by any value
 * but "0", and by NULL. */
int option_set(const struct option_spec *option, void *owner, const char *value, struct diag *diag);
