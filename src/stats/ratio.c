/* ratio.c: the estimate is a trimmed mean of logarithms, whose error comes from the winsorised sample and
 * follows Student's distribution (Tukey and McLaughlin, 1963). The two constants that pay for looking often
 * were set by simulation, and tests/unit/test_ratio.c holds them to their promises. */
#include "stats/ratio.h"

#include <math.h>

#include "util/array.h"
#include "util/cleanup.h"

enum {
	TRIMMED_ONE_IN = 5, /* at each end */
	BISECTIONS = 40
};

/* Sampling tends to stop where the spread happens to look small, so each tail gets less than 2.5%. */
#define INTERVAL_TAIL 0.01

/* Neighbouring looks mostly agree. Each doubling of the pairs costs about as much risk as so many would that
 * were independent. */
#define LOOKS_PER_DOUBLING 4.0

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

size_t ratio_count_trimmed(size_t pairs)
{
	return pairs / TRIMMED_ONE_IN;
}

static size_t count_kept(size_t pairs)
{
	return pairs - 2 * ratio_count_trimmed(pairs);
}

struct ratio_estimate ratio_estimate(const quantity *ratios, size_t count)
{
	struct ratio_estimate estimate = { NAN, NAN, count };
	AUTO_FREE double *logs = memory_alloc(count + 1, sizeof(*logs));
	for (size_t i = 0; i < count; i++)
		if (!isfinite(logs[i] = log((double)ratios[i])))
			return estimate;
	if (count == 0)
		return estimate;
	array_sort(logs, count, sizeof(*logs), compare_doubles);

	size_t cut = ratio_count_trimmed(count);
	double kept = (double)count_kept(count), least = logs[cut], most = logs[count - 1 - cut];
	double sum = 0, squares = 0;
	for (size_t i = cut; i < count - cut; i++)
		sum += logs[i];
	double winsorised_mean = (sum + (double)cut * (least + most)) / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += pow(fmin(fmax(logs[i], least), most) - winsorised_mean, 2);

	estimate.centre = sum / kept;
	estimate.error = count > 1 ? sqrt(squares / (kept * (kept - 1))) : NAN;
	return estimate;
}

/* The chance that Student's t exceeds sqrt(freedom) × tan(angle), by the finite series for whole degrees of
 * freedom. */
static double student_tail(double angle, size_t freedom)
{
	bool is_odd = freedom % 2 == 1;
	double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
	for (size_t power = is_odd; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
	}
	double inside = is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
	return (1 - inside) / 2;
}

static double student_reach(size_t pairs, double tail)
{
	size_t freedom = count_kept(pairs) - 1;
	double low = 0, high = M_PI_2;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;
		*(student_tail(middle, freedom) > tail ? &low : &high) = middle;
	}
	return sqrt((double)freedom) * tan(high);
}

static struct ratio_range range_with_tails(const struct ratio_estimate *estimate, double tail)
{
	if (isnan(estimate->error))
		return (struct ratio_range){ NAN, NAN };

	double reach = student_reach(estimate->pairs, tail) * estimate->error;
	return (struct ratio_range){ exp(estimate->centre - reach), exp(estimate->centre + reach) };
}

double ratio_interval_reach(size_t pairs)
{
	return pairs > 1 ? student_reach(pairs, INTERVAL_TAIL) : INFINITY;
}

struct ratio_range ratio_interval(const struct ratio_estimate *estimate)
{
	return range_with_tails(estimate, INTERVAL_TAIL);
}

/* Later looks get less of the risk, so that a clear case is settled in a few pairs. */
struct ratio_range ratio_sure_range(const struct ratio_estimate *estimate, double risk)
{
	double doublings = fmax(1, log2((double)estimate->pairs / 4));
	return range_with_tails(estimate, risk / (LOOKS_PER_DOUBLING * doublings * (doublings + 1)));
}
