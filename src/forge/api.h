/* api.h: calls of a forge's REST API. They wait for rate limits, try again after a failure that may pass, and
 * follow redirects and pages. The token goes only to the scheme, host and port of the API's own address, and
 * is never in an error. */
#pragma once

#include "forge/forge.h"

/* path lies below the API's address. body and ret may be NULL, and *ret is NULL if the answer is empty.
 * Besides others, it gives these errors:
 *
 *	-ENOENT       the status is 404 or 410
 *	-EACCES       the status is 403, and not for a rate limit
 *	-EINPROGRESS  a POST may or may not have taken effect, and so was not made again */
int api_call(struct forge *forge, const char *method, const char *path, const json_t *body, json_t **ret,
	     struct diag *diag);

/* Gives each item of a list to take(), page by page. An item lives only until that returns. */
int api_list(struct forge *forge, const char *path, void (*take)(void *context, const json_t *item),
	     void *context, struct diag *diag);

/* Waits before another try, the longer the more tries have failed. If there is to be no other, it returns
 * -EIO and leaves diag to say why the last one failed. */
int api_back_off(struct forge *forge, int failures, const struct diag *diag);
