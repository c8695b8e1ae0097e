/* page_rows.c: packs the numbers of a history, which are most of a large page. A row has a field for each
 * measured commit, and commas between them. A field is an integer in base 36: how far the number lies from
 * what the fields before it predict. A gap is empty, and "FIELD*N" stands for N equal fields. */
#include <math.h>
#include <stdint.h>

#include "history/page.h"
#include "util/text.h"

enum {
	FRACTION_DIGITS = 8, /* that a row of fractions keeps of its largest value */
	EXACT_DIGITS = 15,   /* that a browser's numbers hold */
	TENS_LIMIT = 300,
	BASE = 36,
};

/* Integers below this, and their differences, are exact in a browser. page_data.js has both numbers too. */
#define EXACT_LIMIT 4e15
#define TIMING_SCALE 1e6

/* The power of ten by which the values become integers that a browser adds up exactly. */
static int choose_tens(const struct history_series *series)
{
	double largest = 0;
	bool whole = true;
	for (size_t i = series->first; i <= series->last; i++) {
		largest = fmax(largest, fabs(series->values[i]));
		whole &= isnan(series->values[i]) || series->values[i] == floor(series->values[i]);
	}
	int digits = largest > 0 ? (int)floor(log10(largest)) + 1 : 1;
	if (digits > EXACT_DIGITS)
		return EXACT_DIGITS - digits;
	return whole && digits > 2 ? 0 : (int)fmin(TENS_LIMIT, fmax(0, FRACTION_DIGITS - digits));
}

static void write_digits(FILE *out, uint64_t number)
{
	if (number >= BASE)
		write_digits(out, number / BASE);
	putc_unlocked("0123456789abcdefghijklmnopqrstuvwxyz"[number % BASE], out);
}

static bool fields_are_equal(double a, double b)
{
	return a == b || (isnan(a) && isnan(b));
}

static json_t *fields_json(const double *fields, size_t count)
{
	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };
	FILE *out = text_buffer_open(&text);
	while (count > 0 && isnan(fields[count - 1]))
		count--;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && fields_are_equal(fields[first], fields[end]))
			end++;
		if (first > 0)
			putc_unlocked(',', out);
		if (fields[first] < 0)
			putc_unlocked('-', out);
		if (!isnan(fields[first]))
			write_digits(out, (uint64_t)fabs(fields[first]));
		if (end - first > 1)
			fprintf(out, "*%zu", end - first);
	}
	return json_string_nocheck(text_buffer_flush(&text));
}

/* A number is predicted to be the one before it. Where there are values, it is predicted to have followed
 * them, as a bound follows its baseline. numbers is overwritten. */
static json_t *row_json(double *numbers, const double *values, size_t count)
{
	double previous = 0, its_baseline = 0, baseline = 0;
	for (size_t i = 0; i < count; i++) {
		double number = round(numbers[i]);
		double predicted =
			baseline == its_baseline ? previous : trunc(previous * baseline / its_baseline);
		numbers[i] = NAN;
		if (fabs(number) < EXACT_LIMIT) {
			numbers[i] = number - (fabs(predicted) < EXACT_LIMIT ? predicted : 0);
			previous = number;
			its_baseline = baseline;
		}
		if (values && !isnan(values[i]))
			baseline = values[i];
	}
	return fields_json(numbers, count);
}

static json_t *timings_json(const struct history_timing *timings, size_t count, double *numbers)
{
	static const char *const names[] = { "change", "low", "high", "pairs", "span" };
	json_t *rows = json_object();
	for (size_t row = 0; row < LENGTH(names); row++) {
		for (size_t i = 0; i < count; i++) {
			const struct history_timing *timing = &timings[i];
			double all[] = { timing->change * TIMING_SCALE, timing->low * TIMING_SCALE,
					 timing->high * TIMING_SCALE, (double)timing->pairs,
					 (double)timing->span };
			numbers[i] = timing->pairs > 0 ? all[row] : NAN;
		}
		json_with(rows, names[row], row_json(numbers, NULL, count));
	}
	return rows;
}

json_t *page_rows_json(const struct history_series *series)
{
	size_t count = series->last + 1;
	int tens = choose_tens(series);
	double scale = pow(10, tens);
	AUTO_FREE double *values = memory_alloc(count, sizeof(*values));
	AUTO_FREE double *lower = memory_alloc(count, sizeof(*lower));
	AUTO_FREE double *upper = memory_alloc(count, sizeof(*upper));
	for (size_t i = 0; i < count; i++) {
		values[i] = round(series->values[i] * scale);
		lower[i] = series->replayed[i].lower * scale;
		upper[i] = series->replayed[i].upper * scale;
	}

	json_t *rows = json_pack("{si so so}", "tens", tens, "lower", row_json(lower, values, count), "upper",
				 row_json(upper, values, count));
	json_with(rows, "values", row_json(values, NULL, count));
	return series->timings ? json_with(rows, "timings", timings_json(series->timings, count, lower))
			       : rows;
}
