/* check.c: perfward check, which judges what was measured on the revision checked out. It can fetch runs
 * first, and it writes the reports; judge/check.h does the judging. */
#include "sharing.h"

struct arguments {
	struct project_options project;
	struct check_options check;
	struct check_selection selection;
	struct check_outputs outputs;
	struct sharing sharing;
};

static int check_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	struct base base;

	arguments->selection.tests = operands;
	TRY(project_open(&project, &arguments->project, diag));
	TRY(sharing_pull(&arguments->sharing, &project, &arguments->check.config, arguments->check.baseline,
			 diag));
	if (arguments->sharing.pull) {
		TRY(sharing_find_base(&arguments->sharing, &project, &arguments->check,
				      (struct base_request){ 0 }, &base, diag));
		TRY(sharing_deepen(&arguments->sharing, &project, &arguments->check, &arguments->selection,
				   diag));
	}
	TRY(check_judge(&project, &arguments->check, &arguments->selection, &judgement, diag));
	TRY(check_publish(&judgement, &arguments->outputs, stdout, diag));
	return check_conclude(&judgement, diag);
}

const struct verb verb_check = {
	.name = "check",
	.operands = "[TEST…]",
	.summary = "judge the revision checked out against its baselines",
	.description = "Compares what was measured on this revision with its base: for a branch, the\n"
		       "merge base, and for a trunk, the nearest ancestor that has the same series.\n"
		       "Without a window, instruction counts may rise by 1% or 10,000, and other metrics\n"
		       "are only shown. TEST may be a glob.\n"
		       "\n"
		       "Exits with 0 for a pass, 1 when a verdict fails, and 125 when it cannot judge,\n"
		       "as when nothing was measured.\n",
	.examples = "perfward check\n"
		    "perfward check --window 'max-rss=+5%' --window 'instructions*=0.5%' 'lexer-*'\n"
		    "perfward check --into release-2 --drift 3%\n"
		    "perfward check --format github --output junit=perf.xml --output json=perf.json\n",
	.groups = {
		{ check_option_specs, offsetof(struct arguments, check) },
		{ selection_option_specs, offsetof(struct arguments, selection) },
		{ pull_option_specs, offsetof(struct arguments, sharing) },
		{ output_option_specs, offsetof(struct arguments, outputs) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
		{ project_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.main = check_main,
};
