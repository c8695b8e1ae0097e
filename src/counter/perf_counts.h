/* perf_counts.h: asks perf stat for a list of events, and finds them again in what it wrote. It serves the
 * perf counter, and runs on a target. */
#pragma once

#include "counter/counter.h"

/* With these, perf writes the same for every user. */
#define PERF_COUNTS_VARIABLES WORDS("LC_ALL=C", "PERF_CONFIG=/dev/null")

/* Appends "-e" and a term for each event and group. The words live as long as the list. */
void perf_counts_ask(const struct event_list *list, string_list *words);

/* Fills one zeroed count for each event of the list from the text of perf's file. Intervals add up. */
int perf_counts_read(const struct event_list *list, const char *text, size_t size, struct count *counts,
		     struct diag *diag);

/* Whether text surely is all that perf is going to write. It may be so even if this says no. */
bool perf_counts_complete(const struct event_list *list, const char *text, size_t size);

/* Explains what a perf that would not start wrote to stderr. Returns -EINVAL if an event does not exist,
 * -EACCES for a lack of rights, -ENOTSUP if the machine lacks the first event of a group, else -EIO. */
int perf_counts_explain(const char *complaint, struct diag *diag);
