/* decimal.h: exact arithmetic on the numbers that perf prints, so that a total over intervals and CPUs is
 * right to its last digit. */
#pragma once

#include "util/number.h"

/* A number of zero or more, in units of 10^-15: nine places for a value, and six for a share of it. */
__extension__ typedef unsigned __int128 decimal;

#define DECIMAL_ONE ((decimal)1000000000000000)

/* Reads digits with an optional point or comma: at most 20 before it, and 9 that count after it. */
bool decimal_parse(const char *text, decimal *ret);

/* value * percent / 100, for a percent of at most 100 with at most four places. */
decimal decimal_share(decimal value, decimal percent);

/* To a whole number, half up. */
decimal decimal_round(decimal value);

/* With a point and no trailing zeros. Returns buffer. */
char *decimal_format(char buffer[NUMBER_TEXT_MAX], decimal value);

quantity decimal_to_quantity(decimal value);
