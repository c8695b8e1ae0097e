/* policy.c: window rules from all three places go into one list, weakest first, in which the last match wins.
 * For every other setting the strongest place that has it decides. */
#include "judge/policy.h"

#include <string.h>

#include "baseline/ancestry.h"
#include "util/cleanup.h"
#include "util/number.h"
#include "util/text.h"

#define WINDOW_VARIABLE "PERFWARD_WINDOW"

enum {
	DEFAULT_DRIFT_SPAN = 50
};

static int add_configured_windows(struct policy *policy, struct diag *diag)
{
	ARRAY_FOREACH(rule, &policy->config.windows) {
		int result = window_rules_add(&policy->windows, &rule->pattern, rule->spec, diag);
		if (result < 0) {
			diag_prefix(diag, "%s:%d", policy->config.path, rule->line);
			return result;
		}
	}
	return 0;
}

/* Metrics hold spaces and a SPEC holds commas, so semicolons and newlines part the rules. */
static int add_variable_windows(struct policy *policy, struct diag *diag)
{
	AUTO_FREE char *rules = text_copy(text_getenv(WINDOW_VARIABLE) ?: "");
	for (char *rest = rules; rest;) {
		const char *rule = text_trim(strsep(&rest, ";\n"));
		int result = *rule ? window_rules_parse(&policy->windows, rule, diag) : 0;
		if (result < 0) {
			diag_prefix(diag, WINDOW_VARIABLE);
			return result;
		}
	}
	return 0;
}

static int parse_drift(const char *text, double *ret, struct diag *diag)
{
	*ret = 0;
	if (text_equal(text, "off"))
		return 0;
	quantity percent;
	if (number_parse_percent(text, &percent) < 0 || percent <= 0)
		return diag_fail(diag, -EINVAL, "write it as --drift 3%, or --drift off",
				 "the drift budget '%s' is not a percentage over zero", text);
	*ret = (double)(percent / 100);
	return 0;
}

int policy_load(struct policy *policy, const struct check_options *options, const char *root,
		struct diag *diag)
{
	TRY(config_load(&policy->config, &options->config, root, diag));
	const struct config_settings *settings = &policy->config.settings;

	TRY(add_configured_windows(policy, diag));
	TRY(add_variable_windows(policy, diag));
	ARRAY_FOREACH(rule, &options->windows)
		TRY(window_rules_parse(&policy->windows, *rule, diag));

	const char *ignore = options->ignore ?: settings->ignore;
	policy->ignore_increases = text_equal(ignore, "all") || text_equal(ignore, "increases");
	policy->ignore_decreases = text_equal(ignore, "all") || text_equal(ignore, "decreases");
	policy->strict = options->strict || settings->strict;

	policy->baseline_depth = settings->baseline_depth ?: BASELINE_DEFAULT_DEPTH;
	policy->drift_span = options->drift_span ?: settings->drift_span ?: DEFAULT_DRIFT_SPAN;
	policy->drift = settings->drift_pct / 100;
	return options->drift ? parse_drift(options->drift, &policy->drift, diag) : 0;
}

bool policy_ignores(const struct policy *policy, bool is_increase)
{
	return is_increase ? policy->ignore_increases : policy->ignore_decreases;
}

size_t policy_reach(const struct policy *policy)
{
	bool drift_goes_further = policy->drift > 0 && policy->drift_span > policy->baseline_depth;
	return drift_goes_further ? policy->drift_span : policy->baseline_depth;
}

void policy_free(struct policy *policy)
{
	window_rules_free(&policy->windows);
	config_free(&policy->config);
}
