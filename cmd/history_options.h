/* history_options.h: the options that log and replay share, and the call that reads a history as those
 * options ask. */
#pragma once

#include "check_options.h"
#include "history/history.h"

struct history_arguments {
	struct project_options project;
	struct check_options check;
	struct history_options shown;
	const char *format;
	bool changes; /* log's */
};

/* Fills a struct history_arguments: --metric, --last and --format. */
extern const struct option_spec history_option_specs[];

/* For the groups of a verb whose arguments are a struct history_arguments. */
/* clang-format off */
#define HISTORY_GROUPS \
	{ history_option_specs, 0 }, \
	{ selection_option_specs, offsetof(struct history_arguments, shown.selection) }, \
	{ config_option_specs, offsetof(struct history_arguments, check.config) }, \
	{ project_option_specs, offsetof(struct history_arguments, project) }
/* clang-format on */

/* Fills a zeroed history of the tests, which are NULL-terminated. */
int history_arguments_read(struct history_arguments *arguments, const char *const *tests,
			   enum history_detail detail, struct history *ret, struct diag *diag);
