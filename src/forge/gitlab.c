/* gitlab.c: GitLab, where a comment is called a note. A merge request belongs to the project that it goes
 * into, which for a fork is not the one in which the pipeline runs. */
#include <limits.h>

#include "forge/forge.h"
#include "forge/http.h"
#include "util/text.h"

static void read_job(struct forge_job *job, struct arena *arena)
{
	(void)arena;
	job->repository = text_getenv("CI_MERGE_REQUEST_PROJECT_ID") ?: text_getenv("CI_PROJECT_ID");
	job->request = (int)forge_number(text_getenv("CI_MERGE_REQUEST_IID"), INT_MAX);
	job->pipeline = forge_number(text_getenv("CI_PIPELINE_ID"), INT64_MAX);
	job->page = text_getenv("CI_PIPELINE_URL");
	job->is_of_push = !job->request && (text_getenv("CI_COMMIT_BRANCH") || text_getenv("CI_COMMIT_TAG"));
	job->built = text_getenv("CI_COMMIT_SHA");

	/* The first is set only where the pipeline runs on a test merge. */
	job->head = text_getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") ?: job->built;
}

static const char *request_path(const struct forge_job *job, struct arena *arena)
{
	const char *project = arena_replace(arena, job->repository, "%2F", "/");
	return arena_printf(arena, "projects/%s/merge_requests/%d", http_encode(project, arena),
			    job->request);
}

static const char *comment_path(const struct forge_job *job, int64_t id, struct arena *arena)
{
	const char *notes = arena_printf(arena, "%s/notes", request_path(job, arena));
	return id ? arena_printf(arena, "%s/%jd", notes, (intmax_t)id) : notes;
}

static struct forge_request read_request(const json_t *json)
{
	return (struct forge_request){ .head = json_text_at(json, "sha") };
}

const struct forge_kind forge_gitlab = {
	.name = "gitlab",
	.title = "GitLab",
	.signs = WORDS("GITLAB_CI", "CI_API_V4_URL", "CI_MERGE_REQUEST_IID"),
	.token_variables = WORDS("GITLAB_TOKEN"),
	.api_variable = "CI_API_V4_URL",
	.repository_variable = "CI_PROJECT_ID",
	.token_advice = "it takes an access token with the scope 'api' and the role Reporter; "
			"CI_JOB_TOKEN cannot write notes",
	.token_header = "PRIVATE-TOKEN: ",
	.other_headers = "Accept: application/json\n",
	.rate_prefix = "RateLimit-",
	.update_method = "PUT",
	.list_query = "order_by=created_at&sort=asc&per_page=100",
	.author_key = "author",
	.login_key = "username",
	.read_job = read_job,
	.request_path = request_path,
	.comment_path = comment_path,
	.read_request = read_request,
};
