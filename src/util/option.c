/* option.c: reading an option's value from the text of a flag or a variable. The messages leave out the
 * option's name, which the caller adds as the user spelled it. */
#include "util/option.h"

#include <limits.h>
#include <string.h>

#include "util/number.h"
#include "util/text.h"

static int check_choice(const struct option_spec *option, const char *value, struct diag *diag)
{
	for (const char *choice = option->choices; *choice; choice += *choice == '|') {
		size_t length = strcspn(choice, "|");
		if (strlen(value) == length && strncmp(choice, value, length) == 0)
			return 0;
		choice += length;
	}
	return diag_fail(diag, -EINVAL, NULL, "'%s' is not one of %s", value, option->choices);
}

static int parse_count(const struct option_spec *option, const char *value, int *ret, struct diag *diag)
{
	quantity number;
	if (number_parse(value, &number) == 0 && number_is_whole(number) && number >= option->least &&
	    number <= (option->most ?: INT_MAX)) {
		*ret = (int)number;
		return 0;
	}
	if (option->most)
		return diag_fail(diag, -EINVAL, NULL, "'%s' is not a whole number from %d to %d", value,
				 option->least, option->most);
	return diag_fail(diag, -EINVAL, NULL, "'%s' is not a whole number of %d or more", value,
			 option->least);
}

int option_set(const struct option_spec *option, void *owner, const char *value, struct diag *diag)
{
	void *field = (char *)owner + option->offset;
	quantity number;

	if (option->type == OPTION_FLAG) {
		*(bool *)field = !option->switches_off && !text_equal(value, "0");
		return 0;
	}
	if (!value || !*value)
		return diag_fail(diag, -EINVAL, NULL, "the value is empty");
	if (option->choices)
		TRY(check_choice(option, value, diag));

	switch (option->type) {
	case OPTION_LIST:
		string_list_add(field, value);
		return 0;
	case OPTION_COUNT:
		return parse_count(option, value, field, diag);
	case OPTION_NUMBER:
		if (number_parse(value, &number) < 0 || number <= 0)
			return diag_fail(diag, -EINVAL, NULL, "'%s' is not a number over zero", value);
		*(double *)field = (double)number;
		return 0;
	default:
		*(const char **)field = value;
		return 0;
	}
}
