/* comment.c: neither forge can make a comment only if there is none yet. So the comments are listed again
 * after each POST. That finds one whose answer was lost, and one that another job has made in the same
 * moment. Of several, the oldest is kept. */
#include "forge/comment.h"

#include <string.h>
#include <sys/param.h>

#include "display/human.h"
#include "forge/api.h"
#include "forge/http.h"
#include "util/text.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define MARKER_START "<!-- perfward comment key=%s "
#define DEFAULT_KEY "default"

enum {
	KEY_MAX_BYTES = 64,
	COMMIT_MAX_BYTES = 64,
	PAGE_MAX_BYTES = 160,
};

struct own_comment {
	int64_t id;
	const char *head;
	int64_t pipeline;
	bool is_up_to_date;
};

struct posting {
	struct forge *forge;
	const char *marker; /* its start, up to the key */
	const char *text;
	const char *head;         /* that the text is of; "" if that is not known */
	struct forge_request now; /* zeroed if the forge does not tell */

	const char *author;
	bool author_is_guessed;
	ARRAY(struct own_comment) own; /* the oldest first */
	int64_t newest_id;             /* of all comments seen */
	int64_t lost_after_id;         /* what that was before a POST got no answer; else -1 */
	int64_t posted_id;
};

static void posting_free(struct posting *posting)
{
	array_free(&posting->own);
}

static bool is_made_of(const char *text, const char *characters, size_t most)
{
	return strlen(text) <= most && !text[strspn(text, characters)];
}

int comment_check_key(const char *key, struct diag *diag)
{
	if (!key || is_made_of(key, LETTERS_AND_DIGITS "-_./:+", KEY_MAX_BYTES))
		return 0;
	return diag_fail(diag, -EINVAL, NULL, "--key takes up to %d letters, digits and any of -_./:+",
			 KEY_MAX_BYTES);
}

/* A report's commit may be any text. */
static const char *head_of(const struct forge *forge, const struct comment *comment)
{
	const char *head = forge->job.head ?: comment->commit ?: "";
	return is_made_of(head, LETTERS_AND_DIGITS, COMMIT_MAX_BYTES) ? head : "";
}

/* Older renderers end an HTML comment at two hyphens. */
static const char *marker_of(const struct comment *comment, struct arena *arena)
{
	return arena_printf(arena, MARKER_START,
			    arena_replace(arena, comment->key ?: DEFAULT_KEY, "--", "=="));
}

const char *comment_text(struct forge *forge, const struct comment *comment)
{
	const struct forge_job *job = &forge->job;
	struct arena *arena = &forge->arena;
	const char *head = head_of(forge, comment);
	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };
	FILE *out = text_buffer_open(&text);

	fprintf(out, "%shead=%s pipeline=%jd -->\n", marker_of(comment, arena), head,
		(intmax_t)job->pipeline);
	if (comment->key)
		fprintf(out, "**`%s`**\n\n", comment->key);

	/* GitLab obeys a line that starts with a slash, and is not sure to know a block of code as one. */
	fprintf(out, "%s\n\n", text_trim(arena_replace(arena, comment->markdown, "\n/", "\n /")));

	if (job->head && *head)
		fprintf(out, "For the push of %.*s. ", human_commit_length(head), head);
	if (job->page && http_origin_length(job->page) > 0 &&
	    is_made_of(job->page, LETTERS_AND_DIGITS "-_./:", PAGE_MAX_BYTES))
		fprintf(out, "[The log](%s) has more.", job->page);
	return text_trim(arena_strdup(arena, text_buffer_flush(&text)));
}

/* A token may be allowed to comment and yet not to read this. If the request is not there at all, the list of
 * its comments will say so. */
static int ask_if_allowed(struct forge *forge, const char *path, json_t **ret, struct diag *diag)
{
	int result = api_call(forge, "GET", path, NULL, ret, diag);
	return result == -EACCES || result == -ENOENT ? 0 : result;
}

static int ask_for_request(struct posting *posting, struct diag *diag)
{
	struct forge *forge = posting->forge;
	AUTO_JSON json_t *json = NULL;

	TRY(ask_if_allowed(forge, forge->kind->request_path(&forge->job, &forge->arena), &json, diag));
	posting->now = forge->kind->read_request(json);
	arena_keep(&forge->arena, &posting->now.head);
	arena_keep(&forge->arena, &posting->now.test_merge);
	return 0;
}

static int ask_for_author(struct posting *posting, struct diag *diag)
{
	struct forge *forge = posting->forge;
	AUTO_JSON json_t *json = NULL;

	if (!forge->author)
		TRY(ask_if_allowed(forge, "user", &json, diag));
	const char *known = forge->author ?: json_text_at(json, forge->kind->login_key);
	posting->author = known ?: forge->kind->job_author;
	posting->author_is_guessed = !known;
	arena_keep(&forge->arena, &posting->author);
	return 0;
}

static const char *author_of(const struct posting *posting, const json_t *comment)
{
	const struct forge_kind *kind = posting->forge->kind;
	return json_text_at(json_object_get(comment, kind->author_key), kind->login_key);
}

static const char *marker_field(const char *fields, const char *name, struct arena *arena)
{
	const char *found = strstr(arena_strndup(arena, fields, strcspn(fields, "\n")), name);
	const char *value = found ? found + strlen(name) : "";
	return arena_strndup(arena, value, strcspn(value, " "));
}

static void consider_comment(void *context, const json_t *comment)
{
	struct posting *posting = context;
	struct arena *arena = &posting->forge->arena;
	const char *body = json_text_at(comment, "body") ?: "", *author = author_of(posting, comment);
	const char *fields = text_after_prefix(body, posting->marker);
	int64_t id = json_integer_value(json_object_get(comment, "id"));

	bool is_up_to_date = text_equal(body, posting->text);
	bool is_lost_post = posting->author_is_guessed && is_up_to_date && posting->lost_after_id >= 0 &&
			    id > posting->lost_after_id;
	bool is_by_us = author && posting->author && strcasecmp(author, posting->author) == 0;

	posting->newest_id = MAX(posting->newest_id, id);
	if (!fields || id <= 0 || !(is_by_us || is_lost_post))
		return;
	ARRAY_FOREACH(own, &posting->own)
		if (own->id == id)
			return; /* The pages have shifted. */
	struct own_comment own = { id, marker_field(fields, "head=", arena),
				   forge_number(marker_field(fields, "pipeline=", arena), INT64_MAX),
				   is_up_to_date || id == posting->posted_id };
	ARRAY_PUSH(&posting->own, own);
}

static int compare_ids(const void *left, const void *right)
{
	const struct own_comment *a = left, *b = right;
	return (a->id > b->id) - (a->id < b->id);
}

static int list_own(struct posting *posting, struct diag *diag)
{
	struct forge *forge = posting->forge;
	const char *path =
		arena_printf(&forge->arena, "%s?%s", forge->kind->comment_path(&forge->job, 0, &forge->arena),
			     forge->kind->list_query);
	posting->own.count = 0;
	TRY(api_list(forge, path, consider_comment, posting, diag));
	ARRAY_SORT(&posting->own, compare_ids);
	return 0;
}

static int call_on_comment(struct posting *posting, const char *method, int64_t id, json_t **ret,
			   struct diag *diag)
{
	struct forge *forge = posting->forge;
	AUTO_JSON json_t *body = text_equal(method, "DELETE")
					 ? NULL
					 : json_with(json_object(), "body", json_of_text(posting->text));
	return api_call(forge, method, forge->kind->comment_path(&forge->job, id, &forge->arena), body, ret,
			diag);
}

static bool is_current(const struct posting *posting, const char *commit)
{
	return text_equal(commit, posting->now.head) || text_equal(commit, posting->now.test_merge);
}

/* One push can have several pipelines, as after an edit of the description. */
static bool is_newer(const struct posting *posting, const struct own_comment *own)
{
	int64_t pipeline = posting->forge->job.pipeline;
	if (is_current(posting, own->head) != is_current(posting, posting->head))
		return is_current(posting, own->head);
	return pipeline > 0 && own->pipeline > pipeline;
}

static void remove_duplicate(struct posting *posting, int64_t id)
{
	struct diag diag;
	int result = call_on_comment(posting, "DELETE", id, NULL, &diag);
	if (result < 0 && result != -ENOENT)
		diag_warn(NULL, "a second comment of the same key stays: %s", diag.cause);
}

/* Makes one comment of those that are ours. -ENOENT if the oldest has been deleted meanwhile. */
static int settle(struct posting *posting, struct diag *diag)
{
	const struct own_comment *kept = &posting->own.items[0];

	ARRAY_FOREACH(own, &posting->own)
		if (is_newer(posting, own)) {
			if (posting->posted_id > kept->id)
				remove_duplicate(posting, posting->posted_id);
			return COMMENT_LATE;
		}
	if (!kept->is_up_to_date)
		TRY(call_on_comment(posting, posting->forge->kind->update_method, kept->id, NULL, diag));
	for (size_t i = 1; i < posting->own.count; i++)
		remove_duplicate(posting, posting->own.items[i].id);

	if (!kept->is_up_to_date)
		return COMMENT_UPDATED;
	return posting->posted_id || posting->lost_after_id >= 0 ? COMMENT_POSTED : COMMENT_UNCHANGED;
}

/* The answer says who the token is. */
static int post_new(struct posting *posting, struct diag *diag)
{
	AUTO_JSON json_t *made = NULL;
	TRY(call_on_comment(posting, "POST", 0, &made, diag));
	posting->posted_id = json_integer_value(json_object_get(made, "id"));

	const char *author = author_of(posting, made);
	if (author && (!posting->author || strcasecmp(author, posting->author) != 0)) {
		posting->author = arena_strdup(&posting->forge->arena, author);
		diag_warn("name it with --author, or each push will post a comment and delete it again",
			  "the token posts as '%s', which could not be known beforehand", author);
	}
	return 0;
}

/* The report stands by now, so a failure to look for duplicates is none of the job's. */
static int settle_after_post(struct posting *posting)
{
	struct diag diag;
	int result = list_own(posting, &diag);
	if (result >= 0)
		result = posting->own.count > 0 ? settle(posting, &diag) : COMMENT_POSTED;
	if (result < 0)
		diag_warn(NULL, "there may be a second comment of the same key: %s", diag.cause);
	return result < 0 ? COMMENT_POSTED : result;
}

static int post_or_update(struct posting *posting, struct diag *diag)
{
	for (int failures = 1;; failures++) {
		TRY(list_own(posting, diag));
		if (posting->own.count > 0) {
			int outcome = settle(posting, diag);
			if (outcome != -ENOENT)
				return outcome;
		}

		int result = post_new(posting, diag);
		if (result != -EINPROGRESS)
			return result < 0 ? result : settle_after_post(posting);
		if (posting->lost_after_id < 0)
			posting->lost_after_id = posting->newest_id;
		TRY(api_back_off(posting->forge, failures, diag));
	}
}

int comment_post(struct forge *forge, const struct comment *comment, struct diag *diag)
{
	struct forge_job *job = &forge->job;
	AUTO(posting_free)
	struct posting posting = { .forge = forge,
				   .marker = marker_of(comment, &forge->arena),
				   .text = comment_text(forge, comment),
				   .head = head_of(forge, comment),
				   .lost_after_id = -1 };

	if (job->head_repository) {
		int found = forge->kind->find_request(forge, diag);
		if (found <= 0)
			return found ?: COMMENT_NO_REQUEST;
		job->request = found;
		posting.now.head = job->head;
	} else {
		TRY(ask_for_request(&posting, diag));
	}

	if (posting.now.head && !is_current(&posting, posting.head)) {
		if (job->head)
			return COMMENT_LATE;
		diag_warn("--head names the push that a report is for",
			  "the report may not be of the request's head, which is %.*s",
			  human_commit_length(posting.now.head), posting.now.head);
	}
	TRY(ask_for_author(&posting, diag));
	return post_or_update(&posting, diag);
}
