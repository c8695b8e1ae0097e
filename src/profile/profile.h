/* profile.h: perfward profile, which runs perf stat and perf record on a target and leaves what they collect
 * in plain files. Each perf is described by a set: a label, which names its files, and perf's own options. */
#pragma once

#include "target/measure.h"

/* A set is "[LABEL=]WORDS". The words are perf's options, quoted as for a shell. If the first is not an
 * option, it is a list of events. */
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

enum {
	PROFILE_MAX_SETS = 16
};

/* A set as it is given to perf. The rest of this file is for profile.c and sets.c alone. */
struct profile_set {
	const char *label; /* safe as a file's name */
	const char *verb;  /* "stat" or "record" */
	bool records;
	string_list words; /* for perf, after the verb */
	string_list report_words;
};

struct profile_sets {
	struct profile_set items[PROFILE_MAX_SETS];
	size_t count;
	struct arena arena;
};

/* Fills zeroed sets, to be freed whatever the result. */
int profile_sets_parse(const struct profile_options *options, struct profile_sets *sets, struct diag *diag);
void profile_sets_free(struct profile_sets *sets);
