/* report.c: perfward report. */
#include "check_options.h"
#include "judge/past.h"
#include "report/chronicle.h"
#include "util/file.h"

enum {
	DEFAULT_COMMITS = 200
};

struct arguments {
	struct project_options project;
	struct check_options check;
	struct past_options past;
	const char *output;
};

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", "the page to write; - is standard output",
	  OPTION_FIELD(struct arguments, output) },
	{ "last", 'n', "N", "how many measured commits a chart shows; 200 by default",
	  OPTION_FIELD(struct arguments, past.last), .least = 1 },
	{ 0 },
};

static int report_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	struct past_options *past = &arguments->past;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	AUTO_CHRONICLE struct chronicle chronicle = { 0 };
	AUTO_OUTPUT struct output output = { 0 };

	if (!arguments->output)
		return diag_fail(diag, -EINVAL, "write it as: perfward report -o FILE.html",
				 "report needs a file to write");
	past->selection.tests = operands;
	past->last = past->last ?: DEFAULT_COMMITS;
	TRY(project_open(&project, &arguments->project, diag));
	TRY(check_judge(&project, &arguments->check, &past->selection, &judgement, diag));

	/* Either verdicts or history make a page. */
	past->may_be_empty = judgement.results.count > 0;
	TRY(past_read(&project, &arguments->check, past, PAST_BANDS, &chronicle, diag));
	TRY(output_open(&output, arguments->output, diag));
	TRY(page_write(output.stream, &judgement, &chronicle, diag));
	return output_commit(&output, diag);
}

const struct verb verb_report = {
	.name = "report",
	.operands = "[TEST…]",
	.summary = "write the verdicts and their history as one HTML page",
	.description = "Writes one page that works offline: the verdicts of check, worst first, and for\n"
		       "each series a chart of its history, with the window's band and the steps.\n"
		       "\n"
		       "Exits with 0 whatever the verdicts.\n",
	.examples = "perfward report -o perf.html\n"
		    "perfward report -o perf.html --window learned --last 500\n",
	.groups = {
		{ options, 0 },
		{ check_option_specs, offsetof(struct arguments, check) },
		{ selection_option_specs, offsetof(struct arguments, past.selection) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
		{ commit_option_specs, offsetof(struct arguments, project) },
		{ store_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.most_operands = OPERANDS_ANY,
	.main = report_main,
};
