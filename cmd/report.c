/* report.c: perfward report, which writes one HTML page from two things: the judgement of check, and a
 * history with the bounds that each commit had. */
#include "check_options.h"
#include "history/views.h"
#include "util/file.h"

enum {
	DEFAULT_COMMITS = 200
};

struct arguments {
	struct project_options project;
	struct check_options check;
	struct history_options shown;
	const char *output;
	const char *forge_url;
};

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", "the page to write; - is standard output",
	  OPTION_FIELD(struct arguments, output) },
	{ "last", 'n', "N", "how many measured commits a chart shows; 200 by default",
	  OPTION_FIELD(struct arguments, shown.last), .least = 1 },
	{ "forge-url", 0, "URL",
	  "where commits link to: the project's page, an address with {commit} in it, or none; by default from the remote",
	  OPTION_FIELD(struct arguments, forge_url), .env = "PERFWARD_FORGE_URL" },
	{ 0 },
};

static int report_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	struct history_options *shown = &arguments->shown;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	AUTO(history_free) struct history history = { 0 };
	AUTO_OUTPUT struct output output = { 0 };
	struct links links;

	if (!arguments->output)
		return diag_fail(diag, -EINVAL, "write it as: perfward report -o FILE.html",
				 "report needs a file to write");
	shown->selection.tests = operands;
	shown->last = shown->last ?: DEFAULT_COMMITS;
	TRY(project_open(&project, &arguments->project, diag));
	TRY(links_find(project.git, arguments->forge_url, &project.arena, &links, diag));
	TRY(check_judge(&project, &arguments->check, &shown->selection, &judgement, diag));

	/* Either verdicts or history make a page. */
	shown->may_be_empty = judgement.results.count > 0;
	TRY(history_read(&project, &arguments->check, shown, HISTORY_BOUNDS, &history, diag));
	TRY(output_open(&output, arguments->output, diag));
	page_write(output.stream, &judgement, &history, &links);
	return output_commit(&output, diag);
}

const struct verb verb_report = {
	.name = "report",
	.operands = "[TEST…]",
	.summary = "write the verdicts and their history as one HTML page",
	.description = "Writes one page that works offline: the verdicts of check, worst first, and for\n"
		       "each series a chart of its history, with the window's bounds, the steps, the\n"
		       "allowances, the changes of conditions and the causes that gate --explain found.\n"
		       "\n"
		       "Exits with 0 whatever the verdicts.\n",
	.examples = "perfward report -o perf.html\n"
		    "perfward report -o perf.html --window learned --last 500\n",
	.groups = {
		{ options, 0 },
		{ check_option_specs, offsetof(struct arguments, check) },
		{ selection_option_specs, offsetof(struct arguments, shown.selection) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
		{ project_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.main = report_main,
};
