/* human.h: formats numbers, percentages and commits for people, and names the colours of a terminal. Each
 * function that takes a buffer returns it. */
#pragma once

#include <stddef.h>

#include "util/number.h"

enum {
	HUMAN_TEXT_MAX = 128
};

/* Counts in full ("1,234,567"), times and sizes in a fitting unit ("1.235 ms", "12.00 MiB"),
 * "-" for NAN and "none" for an open bound. unit may be NULL. */
char *human_quantity(char buffer[HUMAN_TEXT_MAX], quantity value, const char *unit);

/* The same, but never in another unit: "1,234,567 ns". */
char *human_exact(char buffer[HUMAN_TEXT_MAX], quantity value, const char *unit);

/* 0.02 is "+2.00%". A small change never shows as zero, an infinite one is "up from 0", and NAN is "-". */
char *human_percent(char buffer[HUMAN_TEXT_MAX], double fraction);

/* How many of its bytes to show: an object name is shortened, and a label is not. */
int human_commit_length(const char *commit);

/* "5,000", valid until the end of the block. */
#define HUMAN_COUNT(count) number_format_grouped((char[NUMBER_TEXT_MAX]){ 0 }, (quantity)(count))

enum tone {
	TONE_PLAIN,
	TONE_STRONG,
	TONE_FAINT,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD
};

/* The terminal sequence that starts a tone; TONE_PLAIN's ends any. */
const char *tone_sequence(enum tone tone);
