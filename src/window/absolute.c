/* absolute.c: the window abs=N, which accepts the baseline ± N in the unit of the series. It suits metrics
 * near zero, where a percentage means little. */
#include "util/text.h"
#include "window/window.h"

static int absolute_parse(const char *body, struct window *ret, struct diag *diag)
{
	const char *number = text_after_prefix(body, "abs=");
	return number ? window_parse_width(number, "abs=4096", &ret->width, diag) : 0;
}

static struct bounds absolute_bounds(const struct window *window, const struct window_basis *basis)
{
	return window_around(basis->baseline, window->width);
}

const struct window_kind window_absolute = {
	.has_unit = true,
	.parse = absolute_parse,
	.bounds = absolute_bounds,
};
