/* number.c: whole numbers are kept exact up to 64 bits. Fractions are rounded to a double, as the store keeps
 * them, so that a number reads back as it was written. */
#include "util/number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define DIGITS "0123456789"

int number_parse(const char *text, quantity *ret)
{
	/* Plain counts are nearly all input, and 19 digits always fit. */
	uint64_t count = 0;
	size_t length = 0;
	for (; length < 19 && text[length] >= '0' && text[length] <= '9'; length++)
		count = count * 10 + (text[length] - '0');
	if (length > 0 && !text[length]) {
		*ret = count;
		return 0;
	}

	/* strtold() alone would take blanks, hexadecimal, "inf" and "nan". */
	if (text[strspn(text, DIGITS "+-.eE")])
		return -EINVAL;
	char *end;
	quantity value = strtold(text, &end);
	if (end == text || *end)
		return -EINVAL;
	if (!number_is_whole(value))
		value = strtod(text, NULL);
	if (!isfinite(value))
		return -EINVAL;
	*ret = value == 0 ? 0 : value;
	return 0;
}

int number_parse_percent(const char *text, quantity *ret)
{
	char number[NUMBER_TEXT_MAX];
	size_t length = strlen(text);
	if (length > sizeof(number) || !text_ends_with(text, "%") || text[0] == '+' || text[0] == '-')
		return -EINVAL;
	snprintf(number, sizeof(number), "%.*s", (int)length - 1, text);
	return number_parse(number, ret);
}

bool number_is_whole(quantity value)
{
	quantity size = fabsl(value);
	return size < 0x1p64L && size == (quantity)(uint64_t)size;
}

char *number_format(char buffer[NUMBER_TEXT_MAX], quantity value)
{
	if (number_is_whole(value)) {
		snprintf(buffer, NUMBER_TEXT_MAX, "%s%" PRIu64, value < 0 ? "-" : "", (uint64_t)fabsl(value));
		return buffer;
	}
	for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(buffer, NUMBER_TEXT_MAX, "%.*g", digits, (double)value);
		if (strtod(buffer, NULL) == (double)value)
			break;
	}
	return buffer;
}

char *number_format_grouped(char buffer[NUMBER_TEXT_MAX], quantity value)
{
	char plain[NUMBER_TEXT_MAX];

	if (isnan(value))
		snprintf(plain, sizeof(plain), "-");
	else if (fabsl(value) >= 1e6 && number_is_whole(roundl(value)))
		number_format(plain, roundl(value));
	else
		snprintf(plain, sizeof(plain), "%.7Lg", value);

	const char *from = plain;
	char *to = buffer;
	if (*from == '-')
		*to++ = *from++;
	for (size_t digits_left = strspn(from, DIGITS); digits_left > 0; digits_left--) {
		*to++ = *from++;
		if (digits_left > 1 && digits_left % 3 == 1)
			*to++ = ',';
	}
	memcpy(to, from, strlen(from) + 1);
	return buffer;
}
