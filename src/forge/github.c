/* github.c: GitHub, where a comment on a pull request is one on its issue.
 *
 * A job of the event workflow_run follows a fork's job, and is not told the request. The event does say which
 * commit, branch and repository that job ran for, and the fork cannot forge those. */
#include <limits.h>
#include <string.h>

#include "forge/api.h"
#include "forge/http.h"
#include "util/text.h"

static const char *text_in(const json_t *object, const char *outer, const char *key)
{
	return json_text_at(json_object_get(object, outer), key);
}

static int number_of(const json_t *request)
{
	json_int_t number = json_integer_value(json_object_get(request, "number"));
	return number > 0 && number <= INT_MAX ? (int)number : 0;
}

static void read_earlier_run(const json_t *run, struct forge_job *job, struct arena *arena)
{
	job->is_of_push = text_equal(json_text_at(run, "event"), "push");
	job->pipeline = json_integer_value(json_object_get(run, "id"));
	job->head = arena_strdup(arena, json_text_at(run, "head_sha") ?: "");
	job->head_branch = arena_strdup(arena, json_text_at(run, "head_branch") ?: "");
	job->head_repository = arena_strdup(arena, text_in(run, "head_repository", "full_name") ?: "");
}

static void read_own_run(const json_t *event, struct forge_job *job, struct arena *arena)
{
	const json_t *request = json_object_get(event, "pull_request");
	const char *ref = text_getenv("GITHUB_REF") ?: "", *in_ref = text_after_prefix(ref, "refs/pull/");

	job->request = number_of(request) ?: number_of(event);
	if (!job->request && in_ref)
		job->request = (int)forge_number(arena_strndup(arena, in_ref, strcspn(in_ref, "/")), INT_MAX);
	job->is_of_push = !job->request && *ref && !in_ref;
	job->pipeline = forge_number(text_getenv("GITHUB_RUN_ID"), INT64_MAX);
	job->built = in_ref ? text_getenv("GITHUB_SHA") : NULL;
	job->head = text_in(request, "head", "sha");
	arena_keep(arena, &job->head);
}

static void read_job(struct forge_job *job, struct arena *arena)
{
	const char *path = text_getenv("GITHUB_EVENT_PATH"), *server = text_getenv("GITHUB_SERVER_URL");
	AUTO_JSON json_t *event = path ? json_load_file(path, JSON_ALLOW_NUL, NULL) : NULL;
	const json_t *run = json_object_get(event, "workflow_run");

	job->repository = text_getenv("GITHUB_REPOSITORY");
	if (run)
		read_earlier_run(run, job, arena);
	else
		read_own_run(event, job, arena);
	if (server && job->repository && job->pipeline > 0)
		job->page = arena_printf(arena, "%s/%s/actions/runs/%jd", server, job->repository,
					 (intmax_t)job->pipeline);
}

static const char *repository_path(const struct forge_job *job, struct arena *arena)
{
	return arena_printf(arena, "repos/%s",
			    arena_replace(arena, http_encode(job->repository, arena), "%2F", "/"));
}

static const char *request_path(const struct forge_job *job, struct arena *arena)
{
	return arena_printf(arena, "%s/pulls/%d", repository_path(job, arena), job->request);
}

static const char *comment_path(const struct forge_job *job, int64_t id, struct arena *arena)
{
	const char *repository = repository_path(job, arena);
	return id ? arena_printf(arena, "%s/issues/comments/%jd", repository, (intmax_t)id)
		  : arena_printf(arena, "%s/issues/%d/comments", repository, job->request);
}

static struct forge_request read_request(const json_t *json)
{
	return (struct forge_request){ text_in(json, "head", "sha"), json_text_at(json, "merge_commit_sha") };
}

struct search {
	const struct forge_job *job;
	int found, other;
};

static void consider_request(void *context, const json_t *request)
{
	struct search *search = context;
	const struct forge_job *job = search->job;
	const json_t *head = json_object_get(request, "head");

	if (text_equal(json_text_at(head, "sha"), job->head) &&
	    text_equal(text_in(head, "repo", "full_name"), job->head_repository) &&
	    (!job->request || job->request == number_of(request)))
		*(search->found ? &search->other : &search->found) = number_of(request);
}

/* The list of a commit's requests will not do, since it leaves out those from forks. */
static int find_request(struct forge *forge, struct diag *diag)
{
	const struct forge_job *job = &forge->job;
	struct arena *arena = &forge->arena;
	struct search search = { job };

	const char *branch = arena_printf(arena, "%.*s:%s", (int)strcspn(job->head_repository, "/"),
					  job->head_repository, job->head_branch);
	const char *path = arena_printf(arena, "%s/pulls?state=open&head=%s&per_page=100",
					repository_path(job, arena), http_encode(branch, arena));
	TRY(api_list(forge, path, consider_request, &search, diag));
	if (search.other)
		return diag_fail(diag, -EINVAL, "close one of them, or give --request",
				 "the report may be of request %d or of %d, which have the same head",
				 search.found, search.other);
	return search.found;
}

const struct forge_kind forge_github = {
	.name = "github",
	.title = "GitHub",
	.signs = WORDS("GITHUB_ACTIONS", "GITHUB_API_URL", "GITHUB_EVENT_PATH"),
	.token_variables = WORDS("GITHUB_TOKEN", "GH_TOKEN"),
	.api_variable = "GITHUB_API_URL",
	.repository_variable = "GITHUB_REPOSITORY",
	.token_advice =
		"the token needs the permission 'pull-requests: write', which a fork's job never has; "
		"comment on those from a workflow_run job",
	.token_header = "Authorization: Bearer ",
	/* Later versions of the API have no merge_commit_sha. */
	.other_headers = "Accept: application/vnd.github+json\nX-GitHub-Api-Version: 2022-11-28\n",
	.rate_prefix = "X-RateLimit-",
	.update_method = "PATCH",
	.list_query = "per_page=100",
	.author_key = "user",
	.login_key = "login",
	.job_author = "github-actions[bot]",
	.read_job = read_job,
	.request_path = request_path,
	.comment_path = comment_path,
	.read_request = read_request,
	.find_request = find_request,
};
