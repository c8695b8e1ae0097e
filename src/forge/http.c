/* http.c: curl prints an answer's head before its body, and this takes the two apart again. */
#include "forge/http.h"

#include <ctype.h>
#include <string.h>

#include "process/spawn.h"
#include "util/cleanup.h"
#include "util/text.h"

#define CONNECT_SECONDS "20"
#define EXCHANGE_SECONDS "60"
#define ANSWER_MAX_BYTES "134217728" /* a page of a hundred comments of GitLab's largest size */

/* curl's exit codes. */
enum {
	CURL_BAD_OPTION = 2,
	CURL_BAD_URL = 3,
	CURL_NO_PROXY = 5,
	CURL_NO_HOST = 6,
	CURL_NO_CONNECTION = 7,
	CURL_NO_HANDSHAKE = 35,
	CURL_BAD_CERTIFICATE = 60,
	CURL_TOO_LARGE = 63,
	CURL_BAD_AUTHORITIES = 77,
};

static void describe_failure(const struct capture *curl, struct http_answer *ret, struct arena *arena)
{
	*ret = (struct http_answer){ .headers = "", .body = arena_strdup(arena, curl->err) };
	switch (curl->status) {
	case CURL_BAD_OPTION:
	case CURL_BAD_URL:
	case CURL_BAD_CERTIFICATE:
	case CURL_BAD_AUTHORITIES:
	case CURL_TOO_LARGE:
		ret->is_lasting = true;
		break;
	case CURL_NO_PROXY:
	case CURL_NO_HOST:
	case CURL_NO_CONNECTION:
	case CURL_NO_HANDSHAKE:
		ret->was_not_sent = true;
		break;
	default:
		break;
	}
}

/* Heads with a status under 200 come before the real one. */
static void split_answer(const char *text, struct http_answer *ret, struct arena *arena)
{
	for (const char *end; text_after_prefix(text, "HTTP/") && (end = strstr(text, "\r\n\r\n"));) {
		const char *body = end + strlen("\r\n\r\n");
		long status = strtol(text + strcspn(text, " "), NULL, 10);
		if (status >= 200 && status <= 999) {
			*ret = (struct http_answer){ (int)status, arena_strndup(arena, text, end - text),
						     arena_strdup(arena, body) };
			return;
		}
		text = body;
	}
	*ret = (struct http_answer){ .headers = "", .body = "the answer is not HTTP" };
}

static void write_setting(FILE *out, const char *name, const char *value, size_t length)
{
	fprintf(out, "%s = \"", name);
	for (size_t i = 0; i < length; i++)
		fprintf(out, "%s%c", strchr("\"\\", value[i]) ? "\\" : "", value[i]);
	fputs("\"\n", out);
}

/* The address is among these since a server may have chosen it, and put anything in it. */
static void write_settings(FILE *out, const struct http_request *request)
{
	write_setting(out, "url", request->url, strlen(request->url));
	for (const char *line = request->headers, *end; (end = strchr(line, '\n')); line = end + 1)
		write_setting(out, "header", line, end - line);
}

int http_exchange(const struct http_request *request, struct http_answer *ret, struct arena *arena,
		  struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	AUTO_CAPTURE struct capture curl = { 0 };
	AUTO_TEXT_BUFFER struct text_buffer settings = { 0 };
	AUTO_CLOSE int body_fd = -1;

	/* --disable must come first. A .curlrc could otherwise follow redirects, or log the headers. */
	string_list_extend(&words,
			   WORDS("curl", "--disable", "--silent", "--show-error", "--globoff", "--include",
				 "--suppress-connect-headers", "--proto", "=http,https", "--connect-timeout",
				 CONNECT_SECONDS, "--max-time", EXCHANGE_SECONDS, "--max-filesize",
				 ANSWER_MAX_BYTES, "--config", "-", "--request", request->method));
	string_list_extend(&words, WORDS("--user-agent", "perfward/" PERFWARD_VERSION));
	if (request->json) {
		TRY(body_fd = spawn_memory_file(request->json, strlen(request->json), diag));
		string_list_extend(&words, WORDS("--header", "Content-Type: application/json", "--header",
						 "Expect:", "--data-binary"));
		words_add(&words, arena, "@/dev/fd/%d", body_fd);
	}

	struct spawn spawn = { .argv = words.items, .pass_fds = &body_fd, .n_pass_fds = body_fd >= 0 };
	write_settings(text_buffer_open(&settings), request);
	text_buffer_flush(&settings);
	int result = capture_start(&curl, &spawn, settings.bytes, settings.size, diag);
	if (result == -ENOENT)
		diag_hint(diag, "install curl, which makes the calls to the service");
	TRY(result);
	TRY(capture_finish(&curl, diag));
	if (curl.status == 0)
		split_answer(curl.out, ret, arena);
	else
		describe_failure(&curl, ret, arena);
	return 0;
}

const char *http_header(const struct http_answer *answer, const char *name, struct arena *arena)
{
	const char *all = NULL;
	size_t length = strlen(name);

	for (const char *line = answer->headers; (line = strchr(line, '\n'));) {
		line++;
		if (strncasecmp(line, name, length) != 0 || line[length] != ':')
			continue;
		const char *start = line + length + 1;
		const char *value = text_trim(arena_strndup(arena, start, strcspn(start, "\r\n")));
		all = all ? arena_printf(arena, "%s, %s", all, value) : value;
	}
	return all;
}

const char *http_next_link(const struct http_answer *answer, struct arena *arena)
{
	const char *link = http_header(answer, "Link", arena) ?: "";

	for (const char *end; (link = strchr(link, '<')) && (end = strchr(link, '>')); link = end) {
		const char *parameters = arena_strndup(arena, end, strcspn(end, "<"));
		if (strstr(parameters, "rel=\"next\"") || strstr(parameters, "rel=next"))
			return arena_strndup(arena, link + 1, end - link - 1);
	}
	return NULL;
}

size_t http_origin_length(const char *url)
{
	const char *host = text_after_prefix(url, "https://") ?: text_after_prefix(url, "http://");
	if (!host)
		return 0;
	for (const char *at = url; *at; at++)
		if (!isgraph((unsigned char)*at))
			return 0;
	size_t length = strcspn(host, "/?#@\\");
	return length > 0 && (!host[length] || host[length] == '/') ? (size_t)(host - url) + length : 0;
}

const char *http_encode(const char *text, struct arena *arena)
{
	char *encoded = arena_alloc(arena, strlen(text) + 1, strlen("%2F")), *end = encoded;
	for (; *text; text++)
		if (isalnum((unsigned char)*text) || strchr("-._~", *text))
			*end++ = *text;
		else
			end += sprintf(end, "%%%02X", (unsigned char)*text);
	return encoded;
}
