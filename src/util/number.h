/* number.h: the type of every measured quantity, and its conversions from and to text. */
#pragma once

#include <float.h>
#include <stdbool.h>

/* Holds every 64-bit count exactly. A stored fraction has the precision of a double. NAN means absent. */
typedef long double quantity;
_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold every 64-bit count");

enum {
	NUMBER_TEXT_MAX = 48
};

/* Reads all of text as a finite decimal number with a point: "12", "-0.25", "1e9". Returns 0 or -EINVAL. */
int number_parse(const char *text, quantity *ret);

/* Reads all of text as an unsigned number and a percent sign: "2.5%" gives 2.5. Returns 0 or -EINVAL. */
int number_parse_percent(const char *text, quantity *ret);

/* Whether value is an integer of at most 64 bits, of either sign. */
bool number_is_whole(quantity value);

/* The shortest text that number_parse() reads back as value. Returns buffer. */
char *number_format(char buffer[NUMBER_TEXT_MAX], quantity value);

/* For people: "1,234,567", "0.2513", and "-" for NAN. Fractions are rounded. Returns buffer. */
char *number_format_grouped(char buffer[NUMBER_TEXT_MAX], quantity value);
