/* history_options.c: both verbs keep their arguments in one kind of struct, so one table of options and one
 * function serve them. */
#include "history_options.h"

#define FIELD(name) OPTION_FIELD(struct history_arguments, name)

const struct option_spec history_option_specs[] = {
	{ "metric", 'm', "GLOB", "only these metrics", FIELD(shown.selection.metric) },
	{ "last", 'n', "N", "how many measured commits; 1,000 by default", FIELD(shown.last), .least = 1 },
	{ "format", 0, "FORMAT", "the form of the output", FIELD(format), .choices = "text|json" },
	{ 0 },
};

int history_arguments_read(struct history_arguments *arguments, const char *const *tests,
			   enum history_detail detail, struct history *ret, struct diag *diag)
{
	AUTO_PROJECT struct project project = { 0 };

	arguments->shown.selection.tests = tests;
	TRY(project_open(&project, &arguments->project, diag));
	return history_read(&project, &arguments->check, &arguments->shown, detail, ret, diag);
}
