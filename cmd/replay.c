/* replay.c: perfward replay, which tries windows on the stored history. history/history.h judges each commit,
 * and history/views.h writes the failures and the suggested windows. */
#include "history/views.h"
#include "history_options.h"
#include "util/text.h"

static const struct option_spec options[] = {
	{ "catch-steps", 0, NULL, "suggest windows that fit the noise alone, and so still fail at real steps",
	  OPTION_FIELD(struct history_arguments, shown.catch_steps) },
	{ 0 },
};

static int replay_main(void *context, const char *const *operands, struct diag *diag)
{
	struct history_arguments *arguments = context;
	AUTO(history_free) struct history history = { 0 };

	TRY(history_arguments_read(arguments, operands, HISTORY_SUGGESTIONS, &history, diag));
	(text_equal(arguments->format, "json") ? replay_write_json : replay_write_text)(stdout, &history);
	return 0;
}

const struct verb verb_replay = {
	.name = "replay",
	.operands = "[TEST…]",
	.summary = "try windows on the stored history, and suggest tighter ones",
	.description = "Judges each measured commit as check would have, allowances included, and lists\n"
		       "those that would have failed. Then suggests for each series the tightest window\n"
		       "that stays quiet. All of the text can be pasted at the end of perfward.ini.\n"
		       "\n"
		       "Exits with 0 whatever would have failed.\n",
	.examples = "perfward replay --window 2%\n"
		    "perfward replay --window learned --metric wall-time --last 200\n"
		    "perfward replay --metric 'instructions*' --catch-steps >> perfward.ini\n",
	.groups = {
		{ policy_option_specs, offsetof(struct history_arguments, check) },
		{ options, 0 },
		HISTORY_GROUPS,
	},
	.arguments_size = sizeof(struct history_arguments),
	.main = replay_main,
};
