/* always.c: the window "always", under which any value is recorded and shown, and none fails. It is the
 * default for all but counts of instructions. */
#include <math.h>
#include <string.h>

#include "window/window.h"

static int always_parse(const char *body, struct window *ret, struct diag *diag)
{
	(void)ret;
	(void)diag;
	return strcmp(body, "always") == 0;
}

static struct bounds always_bounds(const struct window *window, const struct window_basis *basis)
{
	(void)window;
	(void)basis;
	return (struct bounds){ -INFINITY, INFINITY };
}

const struct window_kind window_always = {
	.standalone = true,
	.never_fails = true,
	.parse = always_parse,
	.bounds = always_bounds,
};
