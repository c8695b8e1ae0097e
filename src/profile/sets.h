/* sets.h: the labelled sets of a profile, from the user's options. */
#pragma once

#include "profile/profile.h"

enum {
	PROFILE_MAX_SETS = 16
};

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
