/* compare.c: perfward compare, which judges one commit, way or env against another and writes the same
 * reports as check. judge/check.h does the judging. */
#include "check_options.h"

struct arguments {
	struct compare_sides sides;
	struct project_options project;
	struct check_options check;
	struct check_selection selection;
	struct check_outputs outputs;
};

static const struct option_spec compare_option_specs[] = {
	{ "by", 0, "WHAT", "what A and B name; by default the first of these that has runs of both",
	  OPTION_FIELD(struct arguments, sides.axis), .choices = COMPARE_AXIS_NAMES },
	{ 0 },
};

static int compare_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_JUDGEMENT struct judgement judgement = { 0 };

	arguments->sides.expected = operands[0];
	arguments->sides.actual = operands[1];
	arguments->selection.tests = operands + 2;
	TRY(project_open(&project, &arguments->project, diag));
	TRY(compare_judge(&project, &arguments->sides, &arguments->check, &arguments->selection, &judgement,
			  diag));
	TRY(check_publish(&judgement, &arguments->outputs, stdout, diag));
	return check_conclude(&judgement, diag);
}

const struct verb verb_compare = {
	.name = "compare",
	.operands = "A B [TEST…]",
	.summary = "set two commits, ways or envs side by side",
	.description = "Judges B against A, with the windows and the exit codes of check. Ways and\n"
		       "envs are those of the revision checked out, or of --commit.\n",
	.examples = "perfward compare v1.0 HEAD\n"
		    "perfward compare --by way normal optimised --format markdown\n"
		    "perfward compare --by env x86_64 aarch64 --window always 'parse*'\n",
	.groups = {
		{ compare_option_specs, 0 },
		{ verdict_option_specs, offsetof(struct arguments, check) },
		{ selection_option_specs, offsetof(struct arguments, selection) },
		{ output_option_specs, offsetof(struct arguments, outputs) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
		{ project_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.least_operands = 2,
	.main = compare_main,
};
