/* log.c: perfward log, which shows each series along history. history/history.h reads the values, and
 * history/views.h writes them. */
#include "history/views.h"
#include "history_options.h"
#include "util/text.h"

static const struct option_spec options[] = {
	{ "changes", 0, NULL, "list the steps of all series by commit",
	  OPTION_FIELD(struct history_arguments, changes) },
	{ 0 },
};

static int log_main(void *context, const char *const *operands, struct diag *diag)
{
	struct history_arguments *arguments = context;
	AUTO(history_free) struct history history = { 0 };

	TRY(history_arguments_read(arguments, operands, HISTORY_VALUES, &history, diag));

	bool json = text_equal(arguments->format, "json");
	if (arguments->changes)
		(json ? changes_write_json : changes_write_text)(stdout, &history);
	else
		(json ? log_write_json : log_write_text)(stdout, &history);
	return 0;
}

const struct verb verb_log = {
	.name = "log",
	.operands = "[TEST…]",
	.summary = "show each series along history",
	.description = "Draws a sparkline for each series along first-parent history, or a plot for a\n"
		       "single test, with the steps, the allowances and the noise level. Outside git it\n"
		       "follows the labels in order of time. TEST may be a glob.\n",
	.examples = "perfward log --metric 'instructions*'\n"
		    "perfward log parse --last 100\n"
		    "perfward log --changes --format json\n",
	.groups = {
		{ options, 0 },
		HISTORY_GROUPS,
	},
	.arguments_size = sizeof(struct history_arguments),
	.main = log_main,
};
