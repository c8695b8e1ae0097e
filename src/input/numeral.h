/* numeral.h: reads numbers as people and spreadsheets write them, such as "1,234.5", "1.234,5" and "1 234".
 * It never guesses: a number that could mean two things is refused. */
#pragma once

#include "util/diag.h"
#include "util/number.h"

/* What is known of one file's numbers. */
struct numeral_style {
	char mark;           /* the decimal mark: '.', ',' or 0 until a number shows it */
	bool distrust_point; /* "1.234" may be a thousand and more, as where semicolons separate fields */
};

/* The style for the value of --decimal, which may be NULL. */
struct numeral_style numeral_style_named(const char *name);

/* Refuses a number that can be read in two ways, and one whose mark differs from the earlier ones'. */
int numeral_parse(const char *text, struct numeral_style *style, quantity *ret, struct diag *diag);
