/* history_options.h: what log and replay share. */
#pragma once

#include "check_options.h"
#include "judge/past.h"

struct history_arguments {
	struct project_options project;
	struct check_options check;
	struct past_options past;
	const char *format;
	bool changes; /* log's */
};

/* Fills a struct history_arguments: --metric, --last and --format. */
extern const struct option_spec history_option_specs[];

/* For the groups of a verb whose arguments are a struct history_arguments. */
/* clang-format off */
#define HISTORY_GROUPS \
	{ history_option_specs, 0 }, \
	{ selection_option_specs, offsetof(struct history_arguments, past.selection) }, \
	{ config_option_specs, offsetof(struct history_arguments, check.config) }, \
	{ commit_option_specs, offsetof(struct history_arguments, project) }, \
	{ store_option_specs, offsetof(struct history_arguments, project) }
/* clang-format on */

/* Fills a zeroed chronicle of the tests, which are NULL-terminated. */
int history_read(struct history_arguments *arguments, const char *const *tests, enum past_depth depth,
		 struct chronicle *ret, struct diag *diag);
