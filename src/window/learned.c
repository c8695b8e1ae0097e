/* learned.c: the window "learned", whose bounds come from the series' history by the rule of stats/learned.h.
 * With too little history it is a fixed percentage around the baseline. */
#include <math.h>

#include "window/window.h"

static struct bounds bounds_from_history(const struct window *window, const struct window_basis *basis)
{
	(void)window;
	if (basis->learned && !basis->learned->basis.fixed)
		return (struct bounds){ basis->learned->lower, basis->learned->upper };
	return window_around(basis->baseline, fabsl(basis->baseline) * LEARNED_FIXED_PERCENT / 100);
}

const struct window_kind window_learned = {
	.needs_history = true,
	.bounds = bounds_from_history,
};
