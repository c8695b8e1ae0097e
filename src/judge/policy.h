/* policy.h: how to judge, settled from the flags, then the environment, then perfward.ini, then the defaults.
 */
#pragma once

#include "judge/check.h"
#include "window/rules.h"

/* Start from a zeroed one. */
struct policy {
	struct window_rules windows;
	bool ignore_increases, ignore_decreases;
	bool strict;
	double drift; /* the budget, as a fraction; 0 when drift is not judged */
	size_t drift_span;
	struct config config;
};

int policy_load(struct policy *policy, const struct check_options *options, const char *root,
		struct diag *diag);

void policy_free(struct policy *policy);
#define AUTO_POLICY __attribute__((cleanup(policy_free)))
