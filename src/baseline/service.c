/* service.c: one function for each service reads its variables and, for GitHub, the file that describes the
 * event. Any of those may be absent, as under a tool that runs workflows locally. */
#include "baseline/service.h"

#include <string.h>

#include "util/json.h"
#include "util/text.h"

/* The text at a path of keys, which ends with NULL; or NULL. */
static const char *text_in(const json_t *json, const char *const *keys, struct arena *arena)
{
	for (; *keys; keys++)
		json = json_object_get(json, *keys);
	const char *text = json_string_value(json);
	return text && *text ? arena_strdup(arena, text) : NULL;
}

static const char *without_heads(const char *ref)
{
	return ref ? text_after_prefix(ref, "refs/heads/") ?: ref : NULL;
}

/* A queue's branch is gh-readonly-queue/TARGET/pr-NUMBER-COMMIT. */
static const char *target_of_queue(const char *branch, struct arena *arena)
{
	const char *rest = branch ? text_after_prefix(branch, "gh-readonly-queue/") : NULL;
	const char *end = rest ? strrchr(rest, '/') : NULL;
	return end ? arena_strndup(arena, rest, end - rest) : NULL;
}

static bool read_github(const char *commit, struct service *ret, struct arena *arena)
{
	const char *ref = text_getenv("GITHUB_REF") ?: "", *path = text_getenv("GITHUB_EVENT_PATH");
	const char *built = text_getenv("GITHUB_SHA"), *branch = text_after_prefix(ref, "refs/heads/");
	AUTO_JSON json_t *event = path ? json_load_file(path, 0, NULL) : NULL;
	const json_t *request = json_object_get(event, "pull_request");

	const char *queued = without_heads(text_in(event, WORDS("merge_group", "base_ref"), arena))
				     ?: target_of_queue(branch ?: text_getenv("GITHUB_REF_NAME"), arena);
	*ret = (struct service){
		.name = "GitHub",
		.default_branch = text_in(event, WORDS("repository", "default_branch"), arena),
		.into = queued ?: text_getenv("GITHUB_BASE_REF") ?: text_in(request, WORDS("base", "ref"), arena),
		.landmark = text_in(request, WORDS("base", "sha"), arena),
		.upstream = text_in(request, WORDS("base", "repo", "clone_url"), arena),
		.fork = text_in(request, WORDS("head", "repo", "clone_url"), arena),
		.is_test_merge = text_equal(built, commit) && text_matches("refs/pull/*/merge", ref),
		.is_queue = queued != NULL,
	};
	if (!ret->fork || text_equal(ret->fork, ret->upstream))
		ret->upstream = NULL;
	if (!ret->into && (!built || text_equal(built, commit))) {
		ret->is_tag = text_after_prefix(ref, "refs/tags/") ||
			      text_equal(text_getenv("GITHUB_REF_TYPE"), "tag");
		ret->branch = *ref || ret->is_tag ? branch : text_getenv("GITHUB_REF_NAME");
		ret->is_protected = text_equal(text_getenv("GITHUB_REF_PROTECTED"), "true");
	}
	return *ref || ret->into || ret->branch || text_getenv("GITHUB_ACTIONS");
}

static bool read_gitlab(const char *commit, struct service *ret, struct arena *arena)
{
	const char *kind = text_getenv("CI_MERGE_REQUEST_EVENT_TYPE"), *built = text_getenv("CI_COMMIT_SHA");
	const char *project = text_getenv("CI_PROJECT_ID"),
		   *target = text_getenv("CI_MERGE_REQUEST_PROJECT_ID");
	const char *address = text_getenv("CI_MERGE_REQUEST_PROJECT_URL");

	*ret = (struct service){
		.name = "GitLab",
		.default_branch = text_getenv("CI_DEFAULT_BRANCH"),
		.into = text_getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
				?: text_getenv("CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"),
		.landmark = text_getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
		.is_test_merge = text_equal(built, commit) && text_equal(kind, "merged_result"),
		.is_queue = text_equal(kind, "merge_train"),
	};
	/* In a train, this is the car ahead, which the branch does not have yet. */
	if (!ret->is_queue)
		ret->landmark = text_getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") ?: ret->landmark;
	if (address && project && target && !text_equal(project, target))
		ret->upstream = arena_printf(arena, "%s.git", address);
	if (!ret->into && (!built || text_equal(built, commit))) {
		ret->branch = text_getenv("CI_COMMIT_BRANCH");
		ret->is_protected = text_equal(text_getenv("CI_COMMIT_REF_PROTECTED"), "true");
		ret->is_tag = text_getenv("CI_COMMIT_TAG") != NULL;
	}
	return ret->into || ret->branch || ret->default_branch || text_getenv("GITLAB_CI");
}

struct service service_read(const char *commit, struct arena *arena)
{
	struct service service;
	if (read_github(commit, &service, arena) || read_gitlab(commit, &service, arena))
		return service;
	return (struct service){ 0 };
}
