/* scale.c: the scale is anchored at the newest value, so a series that never moves becomes all zeros, and
 * comes back from the scale without rounding. */
#include "stats/scale.h"

#include <math.h>

static struct scale scale_choose(const double *values, size_t count)
{
	struct scale scale = { .logarithmic = true };

	for (size_t i = 0; i < count; i++) {
		if (!isfinite(values[i]))
			continue;
		scale.origin = values[i];
		if (values[i] <= 0)
			scale.logarithmic = false;
		if (fabs(values[i]) > scale.unit)
			scale.unit = fabs(values[i]);
	}
	return scale;
}

size_t scale_series(const double *values, size_t count, struct scale *ret, double *ret_points,
		    size_t *ret_index)
{
	size_t kept = 0;

	*ret = scale_choose(values, count);
	for (size_t i = 0; i < count; i++) {
		if (!isfinite(values[i]))
			continue;
		if (ret_index)
			ret_index[kept] = i;
		ret_points[kept++] = scale_apply(ret, values[i]);
	}
	return kept;
}

double scale_apply(const struct scale *scale, double value)
{
	if (!scale->logarithmic)
		return scale->unit > 0 ? value / scale->unit - scale->origin / scale->unit : 0;

	double ratio = value / scale->origin;
	return isnormal(ratio) ? log(ratio) : log(value) - log(scale->origin);
}

double scale_undo(const struct scale *scale, double point)
{
	if (scale->logarithmic)
		return scale->origin * exp(point);
	return scale->origin + point * scale->unit;
}

double scale_fraction(const struct scale *scale, double difference)
{
	return scale->logarithmic ? expm1(difference) : difference;
}
