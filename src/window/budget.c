/* budget.c: the windows max=N and min=N. Each is a fixed limit, from above or from below, and so needs no
 * baseline. */
#include <math.h>

#include "util/text.h"
#include "window/window.h"

static int parse_limit(const char *number, struct window *ret, struct diag *diag)
{
	if (!number)
		return 0;
	if (number_parse(number, &ret->width) < 0)
		return diag_fail(diag, -EINVAL, "write it as max=1e9 or min=250", "'%s' is not a number",
				 number);
	return 1;
}

static int maximum_parse(const char *body, struct window *ret, struct diag *diag)
{
	return parse_limit(text_after_prefix(body, "max="), ret, diag);
}

static int minimum_parse(const char *body, struct window *ret, struct diag *diag)
{
	return parse_limit(text_after_prefix(body, "min="), ret, diag);
}

static struct bounds maximum_bounds(const struct window *window, const struct window_basis *basis)
{
	(void)basis;
	return (struct bounds){ -INFINITY, window->width };
}

static struct bounds minimum_bounds(const struct window *window, const struct window_basis *basis)
{
	(void)basis;
	return (struct bounds){ window->width, INFINITY };
}

const struct window_kind window_maximum = {
	.standalone = true,
	.has_unit = true,
	.parse = maximum_parse,
	.bounds = maximum_bounds,
};

const struct window_kind window_minimum = {
	.standalone = true,
	.has_unit = true,
	.parse = minimum_parse,
	.bounds = minimum_bounds,
};
