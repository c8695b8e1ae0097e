/* profile.h: collecting with perf stat and perf record, several labelled sets at once, into plain files. */
#pragma once

#include "target/measure.h"
#include "util/arena.h"

/* A set is "[LABEL=]WORDS": perf's options, quoted as for a shell, of which a first bare word is the events.
 */
struct profile_options {
	string_list stats;   /* sets for perf stat */
	string_list records; /* sets for perf record */
	string_list reports; /* "[LABEL=]OPTIONS" for perf report; without a label, for every record set */
	const char *dir;
	struct target_scope scope;
	struct target_options target;
};

/* Start from a zeroed one. */
struct profile_result {
	string_list files; /* every file that was made, also after an error */
	struct target_outcome outcome;
	struct arena arena;
};

/* Without any set, records call graphs. A label whose files exist already gets a number: LABEL.2.data. */
int profile_collect(const struct profile_options *options, struct profile_result *result, struct diag *diag);
void profile_result_free(struct profile_result *result);
