/* accept.c: perfward accept, which judges as check does and then prints or records the allowance for what
 * fails. Outside git it pins the values instead. */
#include "judge/accept.h"

#include "check_options.h"
#include "util/text.h"

struct arguments {
	bool amend;
	bool file;
	struct project_options project;
	struct check_options check;
	struct check_selection selection;
};

static const struct option_spec accept_option_specs[] = {
	{ "amend", 0, NULL, "add the allowance to the message of HEAD",
	  OPTION_FIELD(struct arguments, amend) },
	{ "file", 0, NULL, "write the allowance to a new file under " ALLOWANCE_DIR "/",
	  OPTION_FIELD(struct arguments, file) },
	{ 0 },
};

static int pin(struct project *project, const struct arguments *arguments, struct diag *diag)
{
	if (arguments->amend || arguments->file || *arguments->selection.tests || arguments->selection.way)
		return diag_fail(diag, -EINVAL,
				 "plain 'perfward accept' makes all of the values the baseline",
				 "--amend, --file, --way and test names need a git repository with a commit");
	size_t count;
	TRY(accept_pin(project, &count, diag));
	printf("Pinned %zu series of '", count);
	text_write_safe(stdout, project->revision.commit);
	puts("' as the baseline.");
	return 0;
}

static int record(struct project *project, const struct arguments *arguments, const char *allowance,
		  struct diag *diag)
{
	const char *place;
	if (arguments->amend) {
		TRY(accept_amend(project, allowance, &place, diag));
		fprintf(stderr, "Added to the message of HEAD, which is now %.*s:\n", GIT_SHORT_LENGTH,
			place);
	} else if (arguments->file) {
		TRY(accept_file(project, allowance, &place, diag));
		fprintf(stderr, "Written to %s; commit it with the change:\n", place);
	}
	fputs(allowance, stdout);
	return 0;
}

/* Whoever runs accept has decided that the change is intended, so the allowance is given all the same. */
static void warn_of_luck(const struct judgement *judgement)
{
	ARRAY_FOREACH(result, &judgement->results) {
		if (result->pass || !result_may_be_luck(result))
			continue;
		diag_warn(result->unsteady->diagnosis.cure,
			  "'%s' is unsteady, so this may allow a change that nobody made",
			  result->series.test);
		return;
	}
}

static void warn_of_the_rest(const struct judgement *judgement)
{
	size_t count = 0;
	ARRAY_FOREACH(result, &judgement->results)
		count += !result->pass && !result_can_be_allowed(result);
	if (count > 0)
		diag_warn(
			"'perfward check' lists them",
			"%zu series will still fail: no allowance covers what is unmeasured, new, missing or inconclusive",
			count);
	else if (!judgement->allowance)
		diag_warn(NULL, "nothing fails, so there is nothing to accept");
}

static int accept_main(void *context, const char *const *operands, struct diag *diag)
{
	struct arguments *arguments = context;
	if (arguments->amend && arguments->file)
		return diag_fail(diag, -EINVAL, "choose one of them",
				 "--amend and --file exclude each other");
	arguments->selection.tests = operands;
	arguments->check.allows_luck = true;

	AUTO_PROJECT struct project project = { 0 };
	TRY(project_open(&project, &arguments->project, diag));
	TRY(project_revision(&project, diag));
	if (!project.git)
		return pin(&project, arguments, diag);

	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	TRY(check_judge(&project, &arguments->check, &arguments->selection, &judgement, diag));
	TRY(check_conclude(&judgement, diag));
	if (judgement.allowance)
		TRY(record(&project, arguments, judgement.allowance, diag));
	warn_of_luck(&judgement);
	warn_of_the_rest(&judgement);
	return 0;
}

const struct verb verb_accept = {
	.name = "accept",
	.operands = "[TEST…]",
	.summary = "print or record the allowance for what fails",
	.description = "Judges as check does, so give it the same windows, and prints the block that\n"
		       "lets the failing changes pass. Outside git it makes the current values the\n"
		       "baseline instead.\n",
	.examples = "perfward accept\n"
		    "perfward accept --amend\n"
		    "perfward accept --file --window 2% parse\n",
	.groups = {
		{ accept_option_specs, 0 },
		{ check_option_specs, offsetof(struct arguments, check) },
		{ selection_option_specs, offsetof(struct arguments, selection) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
		{ project_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.main = accept_main,
};
