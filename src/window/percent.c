/* percent.c: the window N%, which accepts the baseline ± N%. Counts get whole bounds, rounded exactly as
 * GHC's test driver rounds them. */
#include <math.h>
#include <string.h>

#include "model/unit.h"
#include "util/number.h"
#include "util/text.h"
#include "window/window.h"

/* Whole seconds or mebibytes are too coarse to round to. */
static bool is_finest(const char *unit)
{
	static const char *const finest[] = { UNIT_NS, UNIT_BYTES };
	for (size_t i = 0; i < LENGTH(finest); i++) {
		quantity size = 1;
		if (unit_convert(&size, unit, finest[i]))
			return size == 1;
	}
	return true;
}

static bool names_a_count(const char *metric)
{
	static const char *const counts[] = {
		"instructions*", "cycles*", "branches*", "*-misses*", "*-faults*",
		"*bytes*",       "alloc*",  "count",     NULL,
	};
	/* A ratio of counts is none. */
	const char *name = metric_name(metric);
	if (strchr(name, '/') || text_matches("*[-_ ]per[-_ ]*", name))
		return false;
	return text_matches_any(counts, name);
}

bool window_counts(const char *metric, const char *unit, quantity baseline, bool whole_samples)
{
	/* A ratio is a mean, however whole it looks: rounded bounds would let 1 allocs/op double. */
	if (unit && (unit_is_ratio(unit) || !is_finest(unit)))
		return false;
	/* A fraction of an instruction or a byte can only be a mean that was taken elsewhere. */
	return whole_samples || (fabsl(baseline) >= 1 && names_a_count(metric));
}

static int percent_window_parse(const char *body, struct window *ret, struct diag *diag)
{
	if (!text_ends_with(body, "%"))
		return 0;
	if (number_parse_percent(body, &ret->width) < 0)
		return diag_fail(diag, -EINVAL, "write it as 2% or +0.5%",
				 "'%s' is not a percentage of zero or more", body);
	return 1;
}

/* GHC's arithmetic, operation by operation: in doubles, 100 at 10% gives 90 to 111. */
static struct bounds count_bounds(quantity size, double percent)
{
	double whole = (double)truncl(size);
	double lower = trunc(whole * ((100 - percent) / 100));
	double upper = trunc(0.5 + ceil(whole * ((100 + percent) / 100)));

	/* Rounding must not shut out the baseline itself, as it could below 1 and past 2^53. */
	return (struct bounds){ fminl(lower, floorl(size)), fmaxl(upper, ceill(size)) };
}

static struct bounds percent_bounds(const struct window *window, const struct window_basis *basis)
{
	if (window->width == 0)
		return (struct bounds){ basis->baseline, basis->baseline };

	quantity size = fabsl(basis->baseline);
	struct bounds bounds = basis->counts ? count_bounds(size, (double)window->width)
					     : window_around(size, size * window->width / 100);
	return basis->baseline < 0 ? (struct bounds){ 0 - bounds.upper, 0 - bounds.lower } : bounds;
}

const struct window_kind window_percent = {
	.parse = percent_window_parse,
	.bounds = percent_bounds,
};
