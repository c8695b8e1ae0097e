/* numeral.c: reads a number twice, with a point and with a comma for its decimal mark. The first number that
 * fits only one way settles the mark for the rest of its file. */
#include "input/numeral.h"

#include <string.h>

#include "util/array.h"
#include "util/text.h"

#define DIGITS "0123456789"
#define MARK_HINT "say which is the decimal mark: --decimal point or --decimal comma"

enum {
	NUMERAL_MAX_BYTES = 400,
	GROUP_DIGITS = 3
};

static const struct {
	const char *text;
	char plain;
} spellings[] = {
	{ "\u00a0", ' ' }, { "\u2009", ' ' }, { "\u202f", ' ' }, { "\u2019", ' ' },
	{ "'", ' ' },      { "_", ' ' },      { "\u2212", '-' },
};

struct numeral_style numeral_style_named(const char *name)
{
	if (!name)
		return (struct numeral_style){ 0 };
	return (struct numeral_style){ .mark = strcmp(name, "comma") == 0 ? ',' : '.' };
}

static void spell_plainly(char *to, const char *from)
{
	for (; *from; to++) {
		const char *rest = NULL;
		for (size_t i = 0; i < LENGTH(spellings) && !rest; i++) {
			rest = text_after_prefix(from, spellings[i].text);
			*to = rest ? spellings[i].plain : *from;
		}
		from = rest ?: from + 1;
	}
	*to = '\0';
}

/* Reads text as if mark were its decimal mark, so that the other one, or a blank, can only group digits. */
static bool read_with_mark(const char *text, char mark, quantity *ret)
{
	char plain[NUMERAL_MAX_BYTES + 1];
	size_t sign = *text == '-' || *text == '+';
	size_t lead = strspn(text + sign, DIGITS);
	char *to = mempcpy(plain, text, sign + lead);
	const char *from = text + sign + lead;

	char grouper = *from;
	bool may_group = grouper && grouper != mark && strchr("., ", grouper) && lead >= 1 &&
			 lead <= GROUP_DIGITS && text[sign] != '0';
	for (; may_group && *from == grouper; from += 1 + GROUP_DIGITS) {
		if (strspn(from + 1, DIGITS) != GROUP_DIGITS)
			return false;
		to = mempcpy(to, from + 1, GROUP_DIGITS);
	}
	if (*from == mark) {
		*to++ = '.';
		from++;
	}
	memcpy(to, from, strlen(from) + 1);
	return !strpbrk(from, ".,") && number_parse(plain, ret) == 0;
}

int numeral_parse(const char *text, struct numeral_style *style, quantity *ret, struct diag *diag)
{
	if ((style->mark == '.' || !strchr(text, '.')) && number_parse(text, ret) == 0)
		return 0;

	char buffer[NUMERAL_MAX_BYTES + 1] = "";
	if (strlen(text) <= NUMERAL_MAX_BYTES)
		spell_plainly(buffer, text);
	const char *plain = text_trim(buffer);

	quantity by_point = 0;
	quantity by_comma = 0;
	bool point_fits = read_with_mark(plain, '.', &by_point);
	bool comma_fits = read_with_mark(plain, ',', &by_comma);
	if (!point_fits && !comma_fits)
		return diag_fail(diag, -EINVAL, NULL, "the value '%.60s' is not a number", text);

	if (!style->mark && strpbrk(plain, ".,")) {
		if (point_fits && comma_fits && (style->distrust_point || strchr(plain, ',')))
			return diag_fail(diag, -EINVAL, MARK_HINT,
					 "the value '%s' is ambiguous: a fraction, or thousands", text);
		style->mark = point_fits ? '.' : ',';
	}
	if (style->mark == ',' ? !comma_fits : !point_fits)
		return diag_fail(diag, -EINVAL, "write every number of the file in one way",
				 "the value '%s' does not fit the file's decimal mark, '%c'", text,
				 style->mark);
	*ret = style->mark == ',' ? by_comma : by_point;
	return 0;
}
