/* policy.h: how to judge: the windows, what to ignore, and how far back to look. Each part comes from the
 * flags, else from the variables, else from perfward.ini, else from its default. */
#pragma once

#include "judge/check.h"
#include "window/rules.h"

/* Start from a zeroed one. */
struct policy {
	struct window_rules windows;
	bool ignore_increases, ignore_decreases;
	bool strict;
	double drift;                      /* the budget, as a fraction; 0 when drift is not judged */
	size_t drift_span, baseline_depth; /* in commits */
	struct config config;
};

int policy_load(struct policy *policy, const struct check_options *options, const char *root,
		struct diag *diag);

/* Whether --ignore lets a change in this direction pass. */
bool policy_ignores(const struct policy *policy, bool is_increase);

/* How many commits back a judgement may look, for baselines or for drift. */
size_t policy_reach(const struct policy *policy);

void policy_free(struct policy *policy);
#define AUTO_POLICY __attribute__((cleanup(policy_free)))
