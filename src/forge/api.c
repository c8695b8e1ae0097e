/* api.c: both forges document the same order for a rate limit: Retry-After, then the time at which an empty
 * quota is reset, and otherwise a minute that doubles. Every wait comes out of one budget, and a wait that
 * would overrun it is not begun. */
#include "forge/api.h"

#include <math.h>
#include <string.h>

#include "forge/http.h"
#include "input/json.h"
#include "util/clock.h"
#include "util/keyset.h"
#include "util/text.h"

enum {
	MOST_TRIES = 5,
	MOST_REDIRECTS = 5,
	MOST_PAGES = 1000,
	RATE_LIMIT_WAIT_S = 60,
	MESSAGE_MAX_BYTES = 300,
};

/* One call, which may take several exchanges. */
struct call {
	struct forge *forge;
	struct http_request request;
	struct http_answer answer;
	struct arena arena;
};

static void call_free(struct call *call)
{
	arena_free(&call->arena);
}

/* A server may repeat what it was sent. */
static const char *without_token(struct call *call, const char *text)
{
	return arena_replace(&call->arena, text, call->forge->token, "[token]");
}

static bool wait_within_budget(struct forge *forge, double seconds, const struct diag *why)
{
	if (seconds > forge->wait_left_s)
		return false;
	forge->wait_left_s -= seconds;
	diag_warn(NULL, "%s; trying again in %.0f s", why->cause, seconds);
	struct timespec left = { .tv_sec = (time_t)ceil(seconds) };
	TEMP_FAILURE_RETRY(nanosleep(&left, &left));
	return true;
}

int api_back_off(struct forge *forge, int failures, const struct diag *diag)
{
	return failures < MOST_TRIES && wait_within_budget(forge, exp2(failures - 1), diag) ? 0 : -EIO;
}

/* A header's number, or its date in seconds since 1970; NAN if it has neither. */
static double header_number(struct call *call, const char *prefix, const char *name, bool *ret_is_date)
{
	const char *text =
		http_header(&call->answer, arena_printf(&call->arena, "%s%s", prefix, name), &call->arena)
			?: "";
	struct tm date = { 0 };
	quantity number;

	bool is_date = strptime(text, "%a, %d %b %Y %H:%M:%S GMT", &date);
	if (ret_is_date)
		*ret_is_date = is_date;
	return is_date ? (double)timegm(&date) : number_parse(text, &number) == 0 ? (double)number : NAN;
}

/* The seconds for which the answer tells us to stay away, or NAN. A time is taken by the server's own clock.
 */
static double asked_wait(struct call *call)
{
	const char *prefix = call->forge->kind->rate_prefix;
	bool is_date;
	double after = header_number(call, "", "Retry-After", &is_date);
	double now = header_number(call, "", "Date", NULL);
	double reset = header_number(call, prefix, "Reset", NULL);

	if (isnan(now))
		now = (double)time(NULL);
	if (!isnan(after))
		return fmax(after - (is_date ? now : 0), 0);
	if (header_number(call, prefix, "Remaining", NULL) == 0 && !isnan(reset))
		return fmax(reset - now, 0) + 1;
	return NAN;
}

static bool is_rate_limit(struct call *call)
{
	const struct http_answer *answer = &call->answer;
	return answer->status == 429 || (answer->status == 403 && (!isnan(asked_wait(call)) ||
								   strcasestr(answer->body, "rate limit")));
}

/* What the forge says is wrong. GitHub adds a list of errors, and GitLab's message may be an object. */
static const char *message_of(struct call *call)
{
	AUTO_JSON json_t *json = json_loads(call->answer.body, 0, NULL);
	const json_t *message = json_object_get(json, "message") ?: json_object_get(json, "error");
	const char *detail = json_text_at(json_array_get(json_object_get(json, "errors"), 0), "message")
				     ?: json_text_at(json, "error_description");
	if (!message)
		return "";
	AUTO_FREE char *spelled = json_to_text(message, JSON_ENCODE_ANY);
	return arena_printf(&call->arena, ": %s%s%s", json_string_value(message) ?: spelled,
			    detail ? ": " : "", detail ?: "");
}

static void describe(struct call *call, const char *what, struct diag *diag)
{
	const char *url = call->request.url;
	const char *address = arena_strndup(&call->arena, url, strcspn(url, "?"));
	diag_set(diag, NULL, "%s %.*s: %.*s", call->request.method, MESSAGE_MAX_BYTES,
		 without_token(call, address), MESSAGE_MAX_BYTES, without_token(call, what));
}

static void describe_answer(struct call *call, struct diag *diag)
{
	const struct http_answer *answer = &call->answer;
	describe(call,
		 answer->status == 0
			 ? answer->body
			 : arena_printf(&call->arena, "%s answered %d%s", call->forge->kind->title,
					answer->status, message_of(call)),
		 diag);
}

/* The address that a header names, or NULL if it does not lie on the API's own origin. */
static const char *own_address(struct call *call, const char *address)
{
	const char *api = call->forge->job.api;
	size_t length = http_origin_length(api);

	if (address[0] == '/' && address[1] != '/')
		address = arena_printf(&call->arena, "%.*s%s", (int)length, api, address);
	bool is_own = http_origin_length(address) == length && strncasecmp(address, api, length) == 0;
	return is_own ? address : NULL;
}

static int follow_redirect(struct call *call, int redirects, struct diag *diag)
{
	const char *url = own_address(call, http_header(&call->answer, "Location", &call->arena) ?: "");
	if (!url || redirects > MOST_REDIRECTS) {
		describe(call,
			 url ? "it is redirected too often" : "it is redirected away from the API's host",
			 diag);
		diag_hint(diag, "if the API or the repository has moved, give --api or --repository");
		return -EXDEV;
	}
	call->request.url = url;
	return 0;
}

static int wait_for_rate_limit(struct call *call, int failures, struct diag *diag)
{
	double asked = asked_wait(call);
	double seconds = isnan(asked) ? RATE_LIMIT_WAIT_S * exp2(failures - 1) : asked;

	if (failures >= MOST_TRIES)
		diag_hint(diag, "the rate limit held for %d tries; run the job again later", failures);
	else if (wait_within_budget(call->forge, seconds, diag))
		return 0;
	else
		diag_hint(diag,
			  "the rate limit holds for %.0f s more; run the job again then, or raise --wait",
			  seconds);
	return -EBUSY;
}

static int refuse(const struct call *call, struct diag *diag)
{
	int status = call->answer.status;
	if (status == 401)
		diag_hint(diag, "the token is wrong, or has expired");
	else if (status == 403)
		diag_hint(diag, "%s", call->forge->kind->token_advice);
	else if (status == 404)
		diag_hint(diag,
			  "check the repository and the request's number, and that the token may see them");
	return status == 403 ? -EACCES : status == 404 || status == 410 ? -ENOENT : -EIO;
}

/* Returns 0 if the call is to be made again. */
static int recover(struct call *call, int failures, struct diag *diag)
{
	const struct http_answer *answer = &call->answer;

	describe_answer(call, diag);
	if (is_rate_limit(call))
		return wait_for_rate_limit(call, failures, diag);
	if (answer->status == 0 ? answer->is_lasting : answer->status < 500 && answer->status != 408)
		return refuse(call, diag);

	double asked = asked_wait(call);
	if (asked > 0 && !wait_within_budget(call->forge, asked, diag))
		return -EBUSY;
	if (text_equal(call->request.method, "POST") && !answer->was_not_sent)
		return -EINPROGRESS;
	return asked > 0 && failures < MOST_TRIES ? 0 : api_back_off(call->forge, failures, diag);
}

static int read_body(struct call *call, json_t **ret, struct diag *diag)
{
	struct diag cause;
	if (!ret || !*call->answer.body || json_read_text(call->answer.body, ret, &cause) == 0)
		return 0;
	describe(call, "the answer is not JSON", diag);
	diag_hint(diag, "check the address of the API");
	return text_equal(call->request.method, "POST") ? -EINPROGRESS : -EPROTO;
}

static int make_call(struct call *call, json_t **ret, struct diag *diag)
{
	const struct forge_kind *kind = call->forge->kind;
	call->request.headers = arena_printf(&call->arena, "%s%s\n%s", kind->token_header, call->forge->token,
					     kind->other_headers);

	for (int failures = 0, redirects = 0;;) {
		TRY(http_exchange(&call->request, &call->answer, &call->arena, diag));
		int status = call->answer.status;
		if (status / 100 == 2)
			return read_body(call, ret, diag);
		if (status == 301 || status == 302 || status == 307 || status == 308)
			TRY(follow_redirect(call, ++redirects, diag));
		else
			TRY(recover(call, ++failures, diag));
	}
}

int api_call(struct forge *forge, const char *method, const char *path, const json_t *body, json_t **ret,
	     struct diag *diag)
{
	AUTO_FREE char *url = text_printf("%s/%s", forge->job.api, path);
	AUTO_FREE char *json = body ? json_to_text(body, JSON_COMPACT) : NULL;
	AUTO(call_free) struct call call = { forge, { .method = method, .url = url, .json = json } };
	return make_call(&call, ret, diag);
}

/* Behind a proxy, a forge may link to itself under another name. The query of such a link is then asked of
 * the address that we know. GitLab also gives the number of the next page. */
static const char *next_page(struct call *call, const char *first)
{
	struct arena *arena = &call->arena;
	const char *link = http_next_link(&call->answer, arena);
	int64_t number = forge_number(http_header(&call->answer, "X-Next-Page", arena), INT32_MAX);

	if (!link)
		return number ? arena_printf(arena, "%s&page=%d", first, (int)number) : NULL;
	const char *at_home =
		arena_printf(arena, "%.*s%s", (int)strcspn(first, "?"), first, strchrnul(link, '?'));
	return own_address(call, link) ?: own_address(call, at_home) ?: first;
}

int api_list(struct forge *forge, const char *path, void (*take)(void *context, const json_t *item),
	     void *context, struct diag *diag)
{
	AUTO_KEYSET struct keyset seen = { 0 };
	const char *first = arena_printf(&forge->arena, "%s/%s", forge->job.api, path);

	for (const char *url = first; url;) {
		AUTO(call_free) struct call call = { forge, { .method = "GET", .url = url } };
		AUTO_JSON json_t *page = NULL;

		if (!keyset_add(&seen, url, NULL) || seen.keys.count > MOST_PAGES) {
			describe(&call, "the pages of the list do not end", diag);
			return -EPROTO;
		}
		TRY(make_call(&call, &page, diag));
		if (!json_is_array(page)) {
			describe(&call, "the answer is not a list", diag);
			return -EPROTO;
		}
		for (size_t i = 0; i < json_array_size(page); i++)
			take(context, json_array_get(page, i));
		url = json_array_size(page) > 0 ? next_page(&call, first) : NULL;
		arena_keep(&forge->arena, &url);
	}
	return 0;
}
