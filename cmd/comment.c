/* comment.c: perfward comment, which puts a report on a pull or merge request. judge/merge.h makes one
 * judgement of the reports of other jobs, and forge/comment.h keeps the comment. */
#include "forge/comment.h"

#include "check_options.h"
#include "judge/merge.h"
#include "report/report.h"
#include "util/text.h"

struct arguments {
	const char *key;
	int reports;
	bool dry_run;
	struct forge_options forge;
	struct project_options project;
	struct check_options check;
	struct check_selection selection;
};

#define FIELD(name) OPTION_FIELD(struct arguments, name)

static const struct option_spec options[] = {
	{ "key", 0, "KEY", "which comment to keep, where several gates each have their own", FIELD(key),
	  .env = "PERFWARD_COMMENT_KEY" },
	{ "reports", 0, "N", "how many reports there must be; shards say so themselves", FIELD(reports),
	  .least = 1 },
	{ "dry-run", 'n', NULL, "print the comment, and call no service", FIELD(dry_run) },
	{ "service", 0, "SERVICE", "where the request is; by default where the job runs",
	  FIELD(forge.service), .choices = FORGE_NAMES },
	{ "api", 0, "URL", "the address of its API; by default GITHUB_API_URL or CI_API_V4_URL",
	  FIELD(forge.api) },
	{ "repository", 0, "NAME", "OWNER/NAME, or on GitLab the project's path or id",
	  FIELD(forge.repository) },
	{ "request", 0, "N", "the number of the request", FIELD(forge.request), .least = 1 },
	{ "head", 0, "COMMIT", "the full name of the push that the report is for; a later push wins",
	  FIELD(forge.head) },
	{ "token-file", 0, "FILE", "holds the token, in place of GITHUB_TOKEN, GH_TOKEN or GITLAB_TOKEN",
	  FIELD(forge.token_file) },
	{ "author", 0, "NAME", "who the token posts as, if it is that of a GitHub App", FIELD(forge.author) },
	{ "wait", 0, "SECONDS", "how long to wait in all for rate limits and outages; 180 by default",
	  FIELD(forge.wait_s) },
	{ 0 },
};

static int judge_revision(struct arguments *arguments, struct judgement *ret, struct diag *diag)
{
	AUTO_PROJECT struct project project = { 0 };
	TRY(project_open(&project, &arguments->project, diag));
	return check_judge(&project, &arguments->check, &arguments->selection, ret, diag);
}

/* The reports must be of the commit that --commit names, or else of one that the job is for. */
static int merge_files(const struct arguments *arguments, const struct forge_job *job,
		       const char *const *paths, struct judgement *ret, struct diag *diag)
{
	const char *named = arguments->project.commit;
	const char *const commits[] = { named ?: job->built, named ? NULL : job->head, NULL };
	return merge_reports(&(struct merge_options){ paths, arguments->reports, commits }, ret, diag);
}

static int post(struct forge *forge, const struct comment *comment, struct diag *diag)
{
	static const char *const sentences[] = {
		[COMMENT_POSTED] = "Posted a comment on request",
		[COMMENT_UPDATED] = "Updated the comment on request",
		[COMMENT_UNCHANGED] = "The comment is up to date on request",
		[COMMENT_LATE] = "Nothing was posted: a later push or pipeline has taken over request",
	};
	int outcome = comment_post(forge, comment, diag);
	TRY(outcome);
	if (outcome == COMMENT_NO_REQUEST)
		puts("Nothing was posted: no open request has this job's commit as its head.");
	else
		printf("%s %d.\n", sentences[outcome], forge->job.request);
	return 0;
}

static int comment_main(void *context, const char *const *paths, struct diag *diag)
{
	struct arguments *arguments = context;
	AUTO_FORGE struct forge forge = { 0 };
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	AUTO_TEXT_BUFFER struct text_buffer markdown = { 0 };

	TRY(comment_check_key(arguments->key, diag));
	TRY(forge_open(&forge, &arguments->forge, diag));
	if (!arguments->dry_run && forge.job.is_of_push && !forge.job.request) {
		puts("Nothing was posted: this job is for a branch or a tag, and not for a request.");
		return 0;
	}
	if (!arguments->dry_run)
		TRY(forge_check(&forge, diag));

	/* A report that falls short is posted too, or the comment of an earlier push would stay green. */
	struct diag flaw;
	if (!*paths)
		TRY(judge_revision(arguments, &judgement, diag));
	int flawed = *paths ? merge_files(arguments, &forge.job, paths, &judgement, &flaw)
			    : check_conclude(&judgement, &flaw);
	TRY(report_write("markdown", text_buffer_open(&markdown), &judgement, NULL, diag));

	const struct comment comment = { arguments->key, text_buffer_flush(&markdown), judgement.commit };
	if (arguments->dry_run)
		puts(comment_text(&forge, &comment));
	else
		TRY(post(&forge, &comment, diag));
	if (flawed >= 0)
		return 0;
	fflush(stdout);
	*diag = flaw;
	return flawed;
}

const struct verb verb_comment = {
	.name = "comment",
	.operands = "[REPORT…]",
	.summary = "post a report on a pull or merge request, or update the one posted",
	.description = "Keeps one comment on a GitHub pull request or a GitLab merge request. A REPORT is\n"
		       "a file from 'gate -o json=FILE', a folder of such files, or - for standard input.\n"
		       "Several, such as the shards of a suite, are merged. With none, it reports what\n"
		       "check finds for the revision checked out, and takes check's options.\n"
		       "\n"
		       "In a CI job the request and the token come from the service's variables. The job\n"
		       "of an earlier push posts nothing. It needs the curl program.\n"
		       "\n"
		       "Exits with 0 whatever the verdicts, and with 125 if it cannot post. If a report\n"
		       "is missing, unreadable or of another commit, or has measured nothing, it posts a\n"
		       "comment that says so, and then exits with 125.\n",
	.examples = "perfward comment perf.json\n"
		    "perfward comment --key arm64 reports/\n"
		    "perfward comment --dry-run\n",
	.groups = {
		{ options, 0 },
		{ check_option_specs, offsetof(struct arguments, check) },
		{ selection_option_specs, offsetof(struct arguments, selection) },
		{ config_option_specs, offsetof(struct arguments, check.config) },
		{ project_option_specs, offsetof(struct arguments, project) },
	},
	.arguments_size = sizeof(struct arguments),
	.main = comment_main,
};
