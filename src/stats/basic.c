/* basic.c: the arithmetic is done in quantities, and on differences where it can be, so that counts of 64
 * bits stay exact. */
#include "stats/basic.h"

#include <math.h>

#include "util/array.h"

quantity stats_mean(const quantity *values, size_t count)
{
	if (count == 0)
		return NAN;

	/* Summing the distances from the first value keeps large counts exact. */
	quantity sum = 0;
	for (size_t i = 1; i < count; i++)
		sum += values[i] - values[0];
	return values[0] + sum / count;
}

quantity stats_standard_error(const quantity *values, size_t count)
{
	if (count < 2)
		return count ? 0 : NAN;

	quantity mean = stats_mean(values, count);
	quantity squares = 0;
	for (size_t i = 0; i < count; i++)
		squares += (values[i] - mean) * (values[i] - mean);
	return sqrtl(squares / (count - 1) / count);
}

static int compare_quantities(const void *a, const void *b)
{
	quantity left = *(const quantity *)a;
	quantity right = *(const quantity *)b;
	return (left > right) - (left < right);
}

quantity stats_quantile(quantity *values, size_t count, double share)
{
	if (count == 0)
		return NAN;

	array_sort(values, count, sizeof(*values), compare_quantities);
	double position = share * (double)(count - 1);
	size_t below = (size_t)position;
	if (below + 1 >= count)
		return values[count - 1];
	return values[below] + (values[below + 1] - values[below]) * (position - (double)below);
}

quantity stats_median(quantity *values, size_t count)
{
	return stats_quantile(values, count, 0.5);
}
