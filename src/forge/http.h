/* http.h: one HTTP exchange, made by the curl program, so that no other verb pays for loading TLS. The
 * headers, which hold the token, reach curl on its standard input. Redirects are never followed here. */
#pragma once

#include "util/arena.h"

struct http_request {
	const char *method;
	const char *url;
	const char *headers; /* lines, each ended by a line feed */
	const char *json;    /* the body; NULL for none */
};

/* Its text lives in the arena. */
struct http_answer {
	int status;          /* 0 if no whole answer came */
	const char *headers; /* lines */
	const char *body;    /* with status 0, what curl said */
	bool was_not_sent;   /* with status 0: the server cannot have seen the request */
	bool is_lasting;     /* with status 0: another try would end in the same way */
};

/* Fails only if curl cannot be run. */
int http_exchange(const struct http_request *request, struct http_answer *ret, struct arena *arena,
		  struct diag *diag);

/* The value of a header, or NULL. Those of a header that is repeated are joined by commas. */
const char *http_header(const struct http_answer *answer, const char *name, struct arena *arena);

/* The address that the Link header gives for the next page, or NULL. */
const char *http_next_link(const struct http_answer *answer, struct arena *arena);

/* The length of the scheme, host and port with which url starts. It is 0 unless url is of http or https, and
 * has no user, blank or control character. */
size_t http_origin_length(const char *url);

/* Text as one part of a path, or as a value in a query. */
const char *http_encode(const char *text, struct arena *arena);
