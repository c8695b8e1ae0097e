/* paired.c: the rule for a paired result. Its window draws the bounds as for any value, but the result is
 * only known to lie in a range, so it is outside or inside only if all of that range is. */
#include <math.h>

#include "window/window.h"

/* The chance that a suite fails though none of its tests is past its window, and that one series passes
 * though it is. Both are reached only by a test that lies right on its bound. */
#define FALSE_ALARM_RISK 0.01
#define FALSE_PASS_RISK 0.05

enum {
	LEAST_PAIRS = 4 /* fewer tell too little about their own spread */
};

struct window_outcome window_judge_paired(const struct window *window, quantity base,
					  const struct ratio_estimate *ratio, size_t n_series)
{
	struct window_outcome outcome =
		window_judge(window, &(struct window_basis){ base }, base * exp(ratio->centre));
	if (window->kind->never_fails && ratio->pairs > 0)
		return outcome;

	const struct bounds *bounds = &outcome.bounds;
	struct ratio_range wide = ratio_sure_range(ratio, FALSE_ALARM_RISK / (double)n_series);
	struct ratio_range narrow = ratio_sure_range(ratio, FALSE_PASS_RISK);
	bool has_enough = ratio->pairs >= LEAST_PAIRS;
	if (has_enough && !outcome.pass &&
	    (base * wide.low > bounds->upper || base * wide.high < bounds->lower))
		return outcome;

	bool passes = has_enough &&
		      (window->sides == WINDOW_DECREASES || base * narrow.high <= bounds->upper) &&
		      (window->sides == WINDOW_INCREASES || base * narrow.low >= bounds->lower);
	if (!passes)
		outcome.verdict = VERDICT_INCONCLUSIVE;
	else if (narrow.low <= 1 && narrow.high >= 1)
		outcome.verdict = VERDICT_UNCHANGED; /* even if the estimate is past the bound that passes */
	outcome.pass = true;
	return outcome;
}
