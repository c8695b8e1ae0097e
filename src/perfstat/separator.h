/* separator.h: `perf stat -x` takes any text for its separator. Private to the reader of perf_stat.h. */
#pragma once

#include <stdbool.h>

/* One of these, with or without blanks around it, can be split at as it stands. */
#define PERF_PLAIN_SEPARATORS ";,|\t@^~!"

enum {
	PERF_SEPARATOR_MAX_BYTES = 15
};

/* Finds a separator other than the plain ones, by what stands around the row's run-time and percent. Returns
 * false, and leaves ret alone, if there is none or it is a character that most names or numbers hold. */
bool perf_separator_find(const char *row, char ret[PERF_SEPARATOR_MAX_BYTES + 1]);

/* The row with a tab for each separator, for free(). */
char *perf_separator_to_tabs(const char *row, const char *separator);
