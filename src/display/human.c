/* human.c: a time or a size is converted to its smallest unit, and then scaled up until four digits show it.
 * Units come from users, so they are escaped like any other text. */
#include "display/human.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/unit.h"
#include "util/array.h"
#include "util/text.h"

enum {
	SCALE_STEPS = 4,
	SIGNIFICANT_DIGITS = 4,
	PERCENT_DECIMALS_MAX = 6,
	SHA1_DIGITS = 40,
	SHORT_DIGITS = 10,
};

static const struct scale_of_units {
	const char *names[SCALE_STEPS];
	quantity step;
} scales[] = {
	{ { "ns", "µs", "ms", "s" }, 1000 },
	{ { "B", "KiB", "MiB", "GiB" }, 1024 },
};

char *human_exact(char buffer[HUMAN_TEXT_MAX], quantity value, const char *unit)
{
	if (isinf(value))
		return text_escape(buffer, HUMAN_TEXT_MAX, "none");

	size_t used = strlen(number_format_grouped(buffer, value));
	if (unit && *unit && !isnan(value)) {
		buffer[used++] = ' ';
		text_escape(buffer + used, HUMAN_TEXT_MAX - used, unit);
	}
	return buffer;
}

/* value is in the scale's first unit. per is "" or the rest of a unit such as "ns/iter". */
static char *format_scaled(char buffer[HUMAN_TEXT_MAX], quantity value, const struct scale_of_units *scale,
			   const char *per)
{
	size_t step = 0;
	for (; step + 1 < SCALE_STEPS && fabsl(value) >= scale->step; step++)
		value /= scale->step;

	char unit[HUMAN_TEXT_MAX];
	snprintf(unit, sizeof(unit), "%s%s", scale->names[step], per);
	if (step == 0 || fabsl(value) >= 1000)
		return human_exact(buffer, step == 0 ? value : roundl(value), unit);

	int whole_digits = 1 + (fabsl(value) >= 10) + (fabsl(value) >= 100);
	int used =
		snprintf(buffer, HUMAN_TEXT_MAX, "%.*f ", SIGNIFICANT_DIGITS - whole_digits, (double)value);
	text_escape(buffer + used, HUMAN_TEXT_MAX - used, unit);
	return buffer;
}

char *human_quantity(char buffer[HUMAN_TEXT_MAX], quantity value, const char *unit)
{
	if (!unit || !isfinite(value) || unit_is_of_bits(unit))
		return human_exact(buffer, value, unit);

	const char *per = strchrnul(unit, '/');
	for (size_t i = 0; i < LENGTH(scales); i++) {
		char smallest[HUMAN_TEXT_MAX];
		quantity converted = value;
		snprintf(smallest, sizeof(smallest), "%s%s", scales[i].names[0], per);
		if (unit_convert(&converted, unit, smallest))
			return format_scaled(buffer, converted, &scales[i], per);
	}
	return human_exact(buffer, value, unit);
}

char *human_percent(char buffer[HUMAN_TEXT_MAX], double fraction)
{
	double percent = fraction * 100;

	if (isnan(percent))
		return text_escape(buffer, HUMAN_TEXT_MAX, "-");
	if (isinf(percent))
		return text_escape(buffer, HUMAN_TEXT_MAX, percent > 0 ? "up from 0" : "down from 0");
	if (percent == 0)
		return text_escape(buffer, HUMAN_TEXT_MAX, "0.00%");

	int decimals = (int)fmax(2, ceil(-log10(fabs(percent))));
	if (decimals > PERCENT_DECIMALS_MAX || fabs(percent) >= 1e7)
		snprintf(buffer, HUMAN_TEXT_MAX, "%+.1e%%", percent);
	else
		snprintf(buffer, HUMAN_TEXT_MAX, "%+.*f%%", decimals, percent);
	return buffer;
}

int human_commit_length(const char *commit)
{
	size_t digits = strspn(commit, "0123456789abcdef");
	return digits >= SHA1_DIGITS && !commit[digits] ? SHORT_DIGITS : (int)strlen(commit);
}

const char *tone_sequence(enum tone tone)
{
	static const char *const sequences[] = {
		[TONE_PLAIN] = "\033[0m", [TONE_STRONG] = "\033[1m",   [TONE_FAINT] = "\033[2m",
		[TONE_GOOD] = "\033[32m", [TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[1;31m",
	};
	return sequences[tone];
}
