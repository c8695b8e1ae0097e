/* percent.c: checks the signs around the number, and leaves the number itself to number_parse(). */
#include "util/percent.h"

#include <string.h>

#include "util/text.h"

int percent_parse(const char *text, quantity *ret)
{
	char number[NUMBER_TEXT_MAX];
	size_t length = strlen(text);
	if (length > sizeof(number) || !text_ends_with(text, "%") || text[0] == '+' || text[0] == '-')
		return -EINVAL;
	snprintf(number, sizeof(number), "%.*s", (int)length - 1, text);
	return number_parse(number, ret);
}
