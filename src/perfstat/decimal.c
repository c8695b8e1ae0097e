/* decimal.c: works on 128-bit integers, digit by digit. Doubles would lose the low digits of a sum of large
 * counts. */
#include "perfstat/decimal.h"

#include <ctype.h>
#include <stddef.h>

enum {
	WHOLE_DIGITS = 20,
	PLACES = 9,
	SHARE_STEPS = 1000000
};

bool decimal_parse(const char *text, decimal *ret)
{
	decimal value = 0;
	size_t digits = 0;

	for (; isdigit((unsigned char)*text); text++, digits++)
		value = value * 10 + (*text - '0') * DECIMAL_ONE;
	if (digits == 0 || digits > WHOLE_DIGITS)
		return false;

	if ((*text == '.' || *text == ',') && isdigit((unsigned char)text[1])) {
		decimal weight = DECIMAL_ONE;
		for (text++, digits = 1; isdigit((unsigned char)*text); text++, digits++) {
			if (digits > PLACES && *text != '0')
				return false;
			weight /= 10;
			value += (*text - '0') * weight;
		}
	}
	*ret = value;
	return !*text;
}

decimal decimal_share(decimal value, decimal percent)
{
	return value / SHARE_STEPS * (percent / (100 * DECIMAL_ONE / SHARE_STEPS));
}

decimal decimal_round(decimal value)
{
	return (value / DECIMAL_ONE + (value % DECIMAL_ONE >= DECIMAL_ONE / 2)) * DECIMAL_ONE;
}

char *decimal_format(char buffer[NUMBER_TEXT_MAX], decimal value)
{
	decimal weight = DECIMAL_ONE;
	while (value / weight >= 10)
		weight *= 10;

	char *to = buffer;
	for (; value > 0 || weight >= DECIMAL_ONE; weight /= 10) {
		if (weight == DECIMAL_ONE / 10)
			*to++ = '.';
		*to++ = (char)('0' + value / weight);
		value %= weight;
	}
	*to = '\0';
	return buffer;
}

quantity decimal_to_quantity(decimal value)
{
	char text[NUMBER_TEXT_MAX];
	quantity result = 0;
	number_parse(decimal_format(text, value), &result);
	return result;
}
