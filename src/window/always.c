/* always.c: the window "always", under which any value is recorded and shown, and none fails. It is the
 * default for all but counts of instructions and paired times. */
#include <math.h>

#include "window/window.h"

static struct bounds always_bounds(const struct window *window, const struct window_basis *basis)
{
	(void)window, (void)basis;
	return (struct bounds){ -INFINITY, INFINITY };
}

const struct window_kind window_always = {
	.standalone = true,
	.never_fails = true,
	.bounds = always_bounds,
};
